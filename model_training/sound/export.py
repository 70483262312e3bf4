"""The autoencoder in int8."""

from collections.abc import Sequence

import numpy as np

from edge_node.vision.model import SoundDescription, SoundModel
from edge_node.vision.sound import Wood
from model_training.export import ChannelsLast, in_int8, pair_pixels
from model_training.metadata import described
from model_training.sound.lessons import LEAST, MOST, spoilt, window
from model_training.sound.network import Autoencoder

RANGES = {"picture": (LEAST, MOST), "size_output": (-10.0, 10.0)}
SAMPLES = 24


def export(network: Autoencoder, woods: Sequence[Wood]) -> SoundModel:
    """With the least threshold. Its int8 ranges are set on noisy wood, so that a mark does not overflow them."""
    rng = np.random.default_rng(0)
    samples = [{"picture": spoilt(rng, *window(rng, woods), woods)[None].astype(np.float32)} for _ in range(SAMPLES)]
    quantised = in_int8(ChannelsLast(network.cpu()), samples, RANGES)
    pair_pixels(quantised.subgraphs[0])
    return SoundModel(description := SoundDescription(threshold=0.5), described(quantised, description))
