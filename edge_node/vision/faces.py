"""Cuts log ends out of a picture and brings them to one size, so that all can be measured at once.

Planes have a row for each pixel and a column for each end. Reading one pixel of every end is then one
short copy, and a profile along any path is a plain lookup. Positions are in radii from the middle of the face.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from protocol.vocabulary import Box

Values = NDArray[np.floating[Any]]
Places = NDArray[np.intp]

SIDE, DIAMETER = 56, 48  # of a cut, and of the face in the middle of it
COARSE_SIDE = SIDE // 2
MOST_HALVINGS = 3  # 64 samples for each pixel of a cut are enough, however large the end


def cut(pixels: Pixels, boxes: Sequence[Box]) -> Pixels:
    """A square for each box, in which the end is round. Beyond the frame, its last pixels repeat."""
    cuts = np.empty((len(boxes), SIDE, SIDE, 3), np.uint8)
    for box, target in zip(boxes, cuts, strict=True):
        across, down = box.width / DIAMETER, box.height / DIAMETER
        around = box.widened(int(5 * across) + 2, int(5 * down) + 2, pixels.shape[1], pixels.shape[0])
        source, shrink_x, shrink_y = _shrunk(pixels[around.slices], (across * down) ** 0.5)
        left = (box.left - around.left - (SIDE - DIAMETER - 1) / 2 * across) / shrink_x - 0.5
        top = (box.top - around.top - (SIDE - DIAMETER - 1) / 2 * down) / shrink_y - 0.5
        to_source = np.array(((across / shrink_x, 0, left), (0, down / shrink_y, top)))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(source, to_source, (SIDE, SIDE), target, flags, cv2.BORDER_REPLICATE)
    return cuts


def _shrunk(source: Pixels, step: float) -> tuple[Pixels, float, float]:
    """Averaged until a cut skips no pixel, or it would drop thin cracks. Exact halving is by far the cheapest way."""
    shrink_x = shrink_y = 1.0
    if step > 2 ** (MOST_HALVINGS + 1):
        height, width = source.shape[:2]
        size = SIDE * 2**MOST_HALVINGS
        source, step = np.asarray(cv2.resize(source, (size, size)), np.uint8), 2**MOST_HALVINGS
        shrink_x, shrink_y = width / size, height / size
    while step > 1.8 and min(source.shape[:2]) > 1:
        source, step = _halved(source), step / 2
        shrink_x, shrink_y = 2 * shrink_x, 2 * shrink_y
    return source, shrink_x, shrink_y


def _halved(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    return np.asarray(cv2.resize(pixels[: 2 * height, : 2 * width], (width, height)), np.uint8)


@dataclass(frozen=True)
class Faces:
    """Red, green and blue planes, at the size of a cut and at half of it."""

    fine: Pixels
    coarse: Pixels

    @classmethod
    def of(cls, cuts: Pixels) -> Self:
        def planes(pixels: Pixels) -> Pixels:
            turned = np.asarray(cv2.transpose(pixels.reshape(len(cuts), -1)), np.uint8)
            return np.ascontiguousarray(turned.reshape(-1, 3, len(cuts)).swapaxes(0, 1))

        return cls(planes(cuts), planes(_halved(cuts.reshape(-1, SIDE, 3))))


def places(turn: Values, along: Values | float, across: Values | float = 0, side: int = SIDE) -> Places:
    """The rows of a plane that lie `along` and `across` a bearing, which is in turns clockwise from the top."""
    sin, cos = np.sin(2 * np.pi * turn), np.cos(2 * np.pi * turn)
    x, y = (
        np.clip(side / 2 * (1 + offset * DIAMETER / SIDE), 0, side - 1).astype(np.intp)
        for offset in (along * sin + across * cos, across * sin - along * cos)
    )
    return np.asarray(y * side + x, np.intp)


def turns(count: int) -> Values:
    return (np.arange(count) + 0.5) / count


def closed(plane: Pixels, side: int) -> Pixels:
    """With every valley of up to six pixels filled: the largest value in each square, and then the least of those."""
    edge = np.zeros((6 * (side + 1), plane.shape[1]), np.uint8)
    plane = np.concatenate([edge, plane, edge])
    for pick in (np.maximum, np.minimum):
        for shift in (1, 2, 3, side, 2 * side, 3 * side):
            plane = pick(plane[shift:], plane[:-shift])
    return plane


def quantiles(values: NDArray[Any], *shares: float) -> Values:
    """Over all but the last axis. NumPy's own function costs several times as much."""
    ranked = np.array(values.reshape(-1, values.shape[-1]).T, np.float32, order="C")
    ranked.sort()
    return ranked[:, [round(share * (ranked.shape[1] - 1)) for share in shares]].T
