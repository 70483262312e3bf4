"""The pictures whose activations set a model's int8 ranges."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from edge_node import picture
from edge_node.picture import Pixels
from edge_node.vision.model import Description
from edge_node.vision.presenting import presented
from protocol.errors import InputError, SetupError
from protocol.vocabulary import Kind, Subject
from simulator.wormholes import paint_wormholes

CALIBRATION_PICTURES = 96


def load(path: Path) -> Pixels:
    """A picture that the work cannot do without."""
    try:
        return picture.load(path)
    except InputError as error:
        raise SetupError(f"{path}: {error}") from error


def calibration_frames(paths: Sequence[Path], description: Description) -> Iterator[Pixels]:
    """From an even spread of `paths`, at the size of the model's input."""
    rng = np.random.default_rng(0)
    for number, index in enumerate(np.unique(np.linspace(0, len(paths) - 1, CALIBRATION_PICTURES).astype(int))):
        pixels = load(paths[index])
        if description.subject is Subject.BOARD:
            pixels = next((shown.pixels for shown in presented(pixels, description)), pixels)
            top = rng.integers(max(0, len(pixels) - description.height) + 1)
            pixels = pixels[top : top + description.height]
        frame = picture.resize(pixels, description.width, description.height).copy()
        if Kind.WORMHOLE in description.kinds and number % 4 == 0:  # few folders show any
            paint_wormholes(rng, frame, (), 3)
        yield frame
