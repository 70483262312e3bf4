"""Runs the int8 network over a picture of any size, in overlapping tiles where it is large."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, prod
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.model import SIDE_STEP, Model, SoundModel, input_shape

PIXELS_AT_ONCE = 500_000  # the network needs about 60 bytes of working memory for each
PIXELS_KEPT = 620_000  # an overview of a pile, and the small looks that go with it
TILE_SIDE = 704
TILE_MARGIN = 64  # context that a tile sees but does not answer for


@dataclass(frozen=True)
class Map:
    """One output of the network. It stays int8, since only a few of its cells are ever read."""

    cells: NDArray[np.int8]
    stride: int
    step: float
    zero: int

    def real(self, cells: NDArray[np.int8]) -> NDArray[np.float32]:
        return (cells.astype(np.float32) - self.zero) * np.float32(self.step)


class Network:
    """Not for sharing between threads."""

    def __init__(self, model: Model | SoundModel, step: int = SIDE_STEP, border: int = 0) -> None:
        """`step` is its deepest stride, and `border` the value that it takes to lie round a picture."""
        self._model, self._step, self._border = model, step, border
        self._runners: dict[tuple[int, int], Any] = {}
        outputs = self._sized(SIDE_STEP, SIDE_STEP).get_output_details()
        self._quantization = {name: output["quantization"] for name, output in outputs.items()}

    def _sized(self, height: int, width: int) -> Any:
        """Preparing a size takes a third as long as a look, so the latest sizes are kept while memory allows."""
        if (height, width) in self._runners:
            self._runners[height, width] = self._runners.pop((height, width))
        else:
            while self._runners and height * width + sum(map(prod, self._runners)) > PIXELS_KEPT:
                del self._runners[next(iter(self._runners))]
            self._runners[height, width] = self._model.interpreter(height, width).get_signature_runner()
        return self._runners[height, width]

    def __call__(self, pixels: Pixels) -> dict[str, Map]:
        """For sides that are multiples of its step. Tiles are joined before they are read, so leave no seams."""
        height, width = pixels.shape[:2]
        longest = max(height, width) if height * width <= PIXELS_AT_ONCE else TILE_SIDE
        maps: dict[str, Map] = {}
        for rows, first_row in _tiles(height, longest, self._step):
            for columns, first_column in _tiles(width, longest, self._step):
                tile = pixels[rows, columns]
                run = self._sized(*tile.shape[:2])
                for name, (cells,) in run(picture=_as_input(tile, self._border)).items():
                    stride = len(tile) // len(cells)
                    if tile.shape == pixels.shape:
                        maps[name] = Map(cells, stride, *self._quantization[name])
                        continue
                    if name not in maps:
                        whole = np.empty((height // stride, width // stride, cells.shape[2]), np.int8)
                        maps[name] = Map(whole, stride, *self._quantization[name])
                    covered = maps[name].cells[_cells(rows, stride), _cells(columns, stride)]
                    answered = np.s_[first_row // stride :, first_column // stride :]
                    covered[answered] = cells[answered]
        return maps


def _as_input(pixels: Pixels, border: int) -> NDArray[np.int8]:
    framed = np.asarray(cv2.copyMakeBorder(pixels, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=[border] * 3), np.uint8)
    framed ^= 0x80
    return framed.view(np.int8).reshape(input_shape(*pixels.shape[:2]))


def _cells(pixels: slice, stride: int) -> slice:
    return slice(pixels.start // stride, pixels.stop // stride)


def _tiles(length: int, longest: int, step: int) -> Iterator[tuple[slice, int]]:
    """Equal tiles over one axis, each with the offset from which it overrules the tile before it."""
    overlap = 2 * TILE_MARGIN
    count = 1 if length <= longest else ceil((length - overlap) / (longest - overlap))
    side = ceil((length + (count - 1) * overlap) / count / step) * step
    for index in range(count):
        start = min(index * (side - overlap), length - side)
        yield slice(start, start + side), TILE_MARGIN if index else 0
