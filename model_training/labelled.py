"""A labelled picture, whatever format its folder has."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from protocol.vocabulary import Box, Kind


@dataclass(frozen=True, slots=True)
class Label:
    kind: Kind
    box: Box
    shape: NDArray[np.bool_] | None = None  # which pixels of the box it covers; None if only the box was labelled

    @property
    def shape_pixels(self) -> int:
        return 0 if self.shape is None else self.shape.size


@dataclass(frozen=True, slots=True)
class Labelled:
    """Labels are in a frame of `width` x `height` that covers the picture as a viewer shows it.

    That is the picture's own size, unless its mask has another.
    """

    picture: Path
    width: int
    height: int
    labels: tuple[Label, ...]
