"""A board model's detector and its autoencoder are trained by different commands. Neither may undo the other's work."""

from contextlib import suppress
from pathlib import Path

from ai_edge_litert.tools import flatbuffer_utils

from edge_node.vision.model import SOUND_NAME, Model, metadata
from model_training.metadata import attach, described
from protocol.errors import SetupError
from protocol.vocabulary import Subject
from timberwatch.console import say

SHIPPED = "shipped"
SOUND_WEIGHTS = ".sound.safetensors"  # `train sound` leaves them beside its model


def board_model_in(file: Path) -> Model | None:
    with suppress(SetupError):
        return Model.load(Subject.BOARD, file)
    return None


def autoencoder_to_keep(named: str | None, out: Path, weights: Path | None) -> Model | None:
    """The model that has it. None stands for the shipped one."""
    if named == SHIPPED:
        return None
    if named:
        if not (model := Model.load(Subject.BOARD, Path(named))).sound:
            raise SetupError(f"--sound {named}: this model holds no autoencoder; `timberwatch train sound` makes one")
        return model
    forebears = [out, *([weights.with_suffix(".tflite")] if weights else [])]
    beside = (
        it.with_name(f"{it.name.removesuffix(SOUND_WEIGHTS)}.tflite") for it in out.parent.glob(f"*{SOUND_WEIGHTS}")
    )
    found = _with_their_own(forebears)[:1] or _with_their_own(sorted(beside))
    if len({metadata(model.content, SOUND_NAME) for _, model in found}) > 1:
        files = ", ".join(str(file) for file, _ in found)
        raise SetupError(f"{files}: each has an autoencoder of its own; choose with --sound FILE, or --sound {SHIPPED}")
    if not found:
        say("Unknown findings will come from the shipped autoencoder. --sound FILE keeps that of a model of your own.")
        return None
    say(f"Keeping the autoencoder of {found[0][0]}; --sound names another.")
    return found[0][1]


def _with_their_own(files: list[Path]) -> list[tuple[Path, Model]]:
    usual = b"", metadata(Model.load(Subject.BOARD).content, SOUND_NAME)
    models = ((file, board_model_in(file)) for file in files)
    return [(file, model) for file, model in models if model and metadata(model.content, SOUND_NAME) not in usual]


def with_autoencoder_of(other: Model, model: Model, version: int | None) -> Model:
    """With its threshold. Unless a `version` is asked for, it comes after both, so that reports tell them apart."""
    version = version or min(max(model.description.version, other.description.version + 1), 2**32 - 1)
    description = model.description.model_copy(update={"version": version})
    file = flatbuffer_utils.read_model_from_bytearray(bytearray(model.content))
    attach(file, SOUND_NAME, metadata(other.content, SOUND_NAME))
    return Model(description, described(file, description))
