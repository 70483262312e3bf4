"""Sets the autoencoder's threshold for a chosen share of pictures with a false alarm."""

from collections.abc import Sequence
from math import ceil, floor

from ai_edge_litert.tools import flatbuffer_utils

from edge_node.vision.model import SOUND_NAME, Model, SoundDescription
from model_training.metadata import attach, described
from protocol.errors import SetupError
from protocol.vocabulary import Kind, Look

HELD_OUT_SHARE, MOST_HELD_OUT = 1 / 3, 1000
LEAST_TO_LEARN = 10


def least_held_out(rate: float) -> int:
    """One more picture has the highest score of n + 1 with a chance of 1 in n + 1."""
    return ceil(round(1 / rate, 6)) - 1


def hold_out[T](pictures: Sequence[T], rate: float) -> tuple[Sequence[T], Sequence[T]]:
    """Those to learn from, and the last by name, since neighbours often show one board."""
    size = max(least_held_out(rate), min(MOST_HELD_OUT, round(HELD_OUT_SHARE * len(pictures))))
    if len(pictures) < (needed := size + LEAST_TO_LEARN):
        raise SetupError(
            f"setting a threshold for {100 * rate:g}% of false alarms takes {needed} pictures, and there are "
            f"{len(pictures)}; add more, or raise --false-alarms"
        )
    return pictures[:-size], pictures[-size:]


def alarm(look: Look) -> float:
    """The highest threshold that a picture's findings reach."""
    return max((found.confidence for found in look.findings if found.kind is Kind.UNKNOWN), default=0.5)


def threshold_for(alarms: Sequence[float], rate: float) -> float:
    """A new picture like these lies above it with a chance of `rate` at most."""
    if len(alarms) < least_held_out(rate):
        raise SetupError(
            f"only {len(alarms)} of the pictures that were held out can be judged, and {100 * rate:g}% of false alarms "
            f"takes {least_held_out(rate)}; add more, or raise --false-alarms"
        )
    return sorted(alarms)[-floor(round(rate * (len(alarms) + 1), 6))]


def with_autoencoder(model: Model, autoencoder: bytes, threshold: float) -> Model:
    """In place of any that it has."""
    inner, outer = map(flatbuffer_utils.read_model_from_bytearray, (autoencoder, model.content), strict=True)
    attach(outer, SOUND_NAME, described(inner, SoundDescription(threshold=threshold)))
    return Model(model.description, described(outer, model.description))
