"""Labels from boxes, polygons and pixels. Coordinates are measured from pixel corners."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from model_training.folders.files import Size
from model_training.labelled import Label
from protocol.errors import InputError
from protocol.vocabulary import Box, Kind

MAX_LABELS = 10_000  # on one picture
MAX_SHAPE_PIXELS = 500_000_000  # the same; each takes a byte
MAX_POLYGON_POINTS = 20_000
MAX_OUTLINE_PX = 2_000_000  # up and down its edges

Points = NDArray[np.float64]  # x and y along the last axis


def boxed(kind: Kind, points: Points, frame: Size) -> Label:
    """The box round the points, cut to the frame, and at least a pixel large."""
    low, high = points.min(0), points.max(0)
    if (low > frame).any() or (high < 0).any():
        raise InputError("the label lies outside the picture")
    low = low.round().clip(0, np.subtract(frame, 1))
    high = high.round().clip(low + 1, frame)
    return Label(kind, Box(*map(int, low), *map(int, high - low)))


def outlined(kind: Kind, polygons: Sequence[Points], frame: Size) -> Label:
    """One label from all its parts. It has no shape if it is too thin to cover a pixel's centre."""
    if sum(map(len, polygons)) > MAX_POLYGON_POINTS:
        raise InputError(f"the polygon has more than the limit of {MAX_POLYGON_POINTS:,} points")
    if sum(np.abs(polygon[:, 1] - np.roll(polygon[:, 1], 1)).sum() for polygon in polygons) > MAX_OUTLINE_PX:
        raise InputError(f"the polygon's edges are longer than the limit of {MAX_OUTLINE_PX:,} pixels")
    box = boxed(kind, np.vstack(polygons), frame).box
    shape = np.zeros((box.height, box.width), np.bool_)
    for polygon in polygons:
        own = polygon - box[:2]
        left, top = np.floor(own.min(0)).clip(0).astype(int)
        right, bottom = np.ceil(own.max(0)).clip(0).astype(int)
        part = shape[top:bottom, left:right]
        part |= _inside(own - (left, top), part.shape[1], part.shape[0])
    return Label(kind, box, shape if shape.any() else None)


def painted(kind: Kind, pixels: NDArray[np.bool_]) -> Label:
    """From a mask of the whole frame."""
    box = Box(*cv2.boundingRect(np.ascontiguousarray(pixels).view(np.uint8)))
    if not box.width:
        raise InputError("the mask is empty")
    return Label(kind, box, pixels[box.slices].copy())


def within_limits(labels: Iterable[Label]) -> tuple[Label, ...]:
    """One picture's labels."""
    taken, pixels = [], 0
    for label in labels:
        taken.append(label)
        pixels += label.shape_pixels
        if len(taken) > MAX_LABELS:
            raise InputError(f"more than the limit of {MAX_LABELS:,} labels on one picture")
        if pixels > MAX_SHAPE_PIXELS:
            raise InputError(f"one picture's shapes span more than the limit of {MAX_SHAPE_PIXELS // 10**6} megapixels")
    return tuple(taken)


def _inside(polygon: Points, width: int, height: int) -> NDArray[np.bool_]:
    """The pixels whose centres it holds. OpenCV's fill adds all that the edge touches, which fattens a crack."""
    start, end = polygon, np.roll(polygon, -1, 0)
    levels = np.ceil(polygon[:, 1] - 0.5).clip(0, height).astype(int)  # the first row whose centre is not above it
    first, counts = np.minimum(levels, np.roll(levels, -1)), np.abs(levels - np.roll(levels, -1))
    edges = np.repeat(np.arange(len(polygon)), counts)
    rows = np.arange(len(edges)) + (first + counts - counts.cumsum())[edges]
    (x, y), (across, down) = start[edges].T, (end - start)[edges].T
    columns = np.ceil(x + (rows + 0.5 - y) * across / down - 0.5).clip(0, width).astype(int)
    crossings = np.zeros((height, width + 1), np.bool_)
    np.logical_xor.at(crossings, (rows, columns), True)
    return np.logical_xor.accumulate(crossings[:, :width], axis=1)
