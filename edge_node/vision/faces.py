"""Cuts log ends out of a picture and brings them to one size, so that all can be measured at once.

Planes have a row for each pixel and a column for each end. Reading one pixel of every end is then one
short copy, and a profile along any path is a plain lookup. Positions are in radii from the middle of the face.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import sqrt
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
FIRST_CENTRE = (SIDE - DIAMETER - 1) / 2  # from the middle of a cut's first pixel to the face
SAMPLING = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
LONGEST_STEP = 1.8  # between samples that each read two pixels
LONGEST_WARP = 2**15 - 1  # OpenCV's limit on a side
MOST_HALVINGS = 3  # 64 samples for each pixel of a cut are enough, however large the end


def cut(pixels: Pixels, boxes: Sequence[Box]) -> Pixels:
    """A square for each box, in which the end is round. Beyond the frame, its last pixels repeat."""
    cuts = np.empty((len(boxes), SIDE, SIDE, 3), np.uint8)
    for box, target in zip(boxes, cuts, strict=True):
        source, (left, top, width, height) = _near(pixels, box)
        across, down = width / DIAMETER, height / DIAMETER
        to_source = np.array(
            ((across, 0, left - FIRST_CENTRE * across - 0.5), (0, down, top - FIRST_CENTRE * down - 0.5))
        )
        cv2.warpAffine(source, to_source, (SIDE, SIDE), target, SAMPLING, cv2.BORDER_REPLICATE)
    return cuts


def _near(pixels: Pixels, box: Box) -> tuple[Pixels, tuple[float, float, float, float]]:
    """The end and its place, averaged until a cut skips no pixel: that would drop thin cracks."""
    step = sqrt(box.width * box.height) / DIAMETER
    if step <= LONGEST_STEP and max(pixels.shape) < LONGEST_WARP:
        return pixels, box
    around = box.widened(box.width // 12 + 2, box.height // 12 + 2, pixels.shape[1], pixels.shape[0])
    source, across, down = pixels[around.slices], 1.0, 1.0
    if step > 2 * 2**MOST_HALVINGS or max(source.shape) >= LONGEST_WARP:
        size = SIDE * 2**MOST_HALVINGS
        source, step = np.asarray(cv2.resize(source, (size, size)), np.uint8), 2**MOST_HALVINGS
        across, down = size / around.width, size / around.height
    while step > LONGEST_STEP and min(source.shape[:2]) > 1:  # exact halving is by far the cheapest way
        source, step, across, down = _halved(source), step / 2, across / 2, down / 2
    left, top = box.left - around.left, box.top - around.top
    return source, (left * across, top * down, box.width * across, box.height * down)


def _halved(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    return np.asarray(cv2.resize(pixels[: 2 * height, : 2 * width], (width, height)), np.uint8)


@dataclass(frozen=True)
class Faces:
    """The red plane at the size of a cut, since cracks show best in it; and red, green and blue at half of that."""

    red: Pixels
    coarse: Pixels

    @classmethod
    def of(cls, cuts: Pixels) -> Self:
        halves = _halved(cuts.reshape(-1, SIDE, 3)).reshape(len(cuts), -1, 3)
        coarse = np.empty((3, COARSE_SIDE**2, len(cuts)), np.uint8)
        for channel, plane in zip(cv2.split(halves), coarse, strict=True):
            cv2.transpose(channel, plane)
        red = cv2.transpose(cv2.extractChannel(cuts.reshape(len(cuts), -1, 3), 0))
        return cls(np.asarray(red, np.uint8), coarse)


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


def spread(plane: Pixels, side: int, steps: Sequence[int], *picks: np.ufunc) -> Pixels:
    """The largest or least value in a square round each pixel, whose side is one more than the sum of `steps`."""
    edge = np.zeros((len(picks) * sum(steps) // 2 * (side + 1), plane.shape[1]), np.uint8)
    plane = np.concatenate([edge, plane, edge])
    for pick in picks:
        for shift in (*steps, *(side * step for step in steps)):
            plane = pick(plane[shift:], plane[:-shift])
    return plane


def quantiles(values: NDArray[Any], *shares: float) -> Values:
    """Over all but the last axis."""
    return quantiles_of_each(values[None], *shares)


def quantiles_of_each(parts: NDArray[Any], *shares: float) -> Values:
    """A row for each share of each part. NumPy's own function costs several times as much."""
    ranked = parts.reshape(len(parts), -1, parts.shape[-1]).swapaxes(1, 2).astype(np.float32, order="C")
    ranked.sort()
    return ranked.swapaxes(1, 2)[:, _ranks(ranked.shape[2], shares)].reshape(-1, parts.shape[-1])


@cache
def _ranks(count: int, shares: tuple[float, ...]) -> Places:
    return np.array([round(share * (count - 1)) for share in shares], np.intp)
