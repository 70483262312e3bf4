"""Gives each log its layer: log ends are bright, so the peaks of the brightness profile beneath one count the layers.

Only the cores of the ends that were found go into the profiles, since sky, snow and gravel are as bright as any end.
"""

from math import sqrt
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels

Values = NDArray[np.float64]

CORE_HEIGHT = 0.3  # of an end; any taller, and the layers of an uneven pile run together
REACH = 0.75  # diameters to either side: a profile takes in both logs that an end rests on
ROWS_PER_END, COLUMNS_PER_END = 10, 4
MAX_CELLS = 1_000_000
BENEATH = 0.4  # of an end's height, from its centre: a peak any nearer is its own layer
DARKEST_CORE = 64  # grey level: an end in deep shade still makes a peak
TILTS = np.radians(sorted(range(-20, 21, 2), key=abs))  # the least wins a tie
PLAIN_TILT = 1.35  # times sharper than the median profile; an uneven pile has no tilt that stands out so


def layers(pixels: Pixels, boxes: NDArray[Any]) -> list[int]:
    """For rows of left, top, width and height inside the picture. 1 is the lowest layer in view."""
    if not len(boxes):
        return []
    sizes = boxes[:, 2:].astype(float)
    centres = boxes[:, :2] + sizes / 2
    brightness = _core_brightness(pixels, centres, sizes)
    typical = np.sort(sizes, 0)[len(sizes) // 3]
    centres = _levelled(centres, brightness, typical[1])

    # The raster's rows run upwards, from below the lowest end.
    centres = centres * (1, -1)
    centres -= (centres - sizes).min(0)
    extent = (centres + sizes).max(0)
    cell = typical / (COLUMNS_PER_END, ROWS_PER_END)
    cell *= max(1, sqrt((extent / cell).prod() / MAX_CELLS))
    centres, sizes = centres / cell, sizes / cell

    rises = np.diff(_profiles(centres, sizes, brightness, extent / cell), axis=0)
    columns, rows = centres[:, 0].astype(int), (centres[:, 1] - BENEATH * sizes[:, 1]).astype(int)
    return [1 + peaks for peaks in _peaks_beneath(rises, columns, rows).tolist()]


def _core_brightness(pixels: Pixels, centres: Values, sizes: Values) -> Values:
    """Around the pith, which is often dark."""
    points = (centres + sizes * np.array([[[-0.2, 0]], [[0.2, 0]], [[0, -0.2]], [[0, 0.2]]])).astype(int)
    return np.asarray(np.maximum(pixels[points[..., 1], points[..., 0], 1].mean(0), DARKEST_CORE))


def _levelled(centres: Values, brightness: Values, height: float) -> Values:
    """Turned so that the layers lie level, where the ground or the camera is plainly not."""
    cosines, sines = np.cos(TILTS), np.sin(TILTS)
    heights = (np.outer(cosines, centres[:, 1]) - np.outer(sines, centres[:, 0])) * 4 / height
    bins = (heights - heights.min()).astype(int)
    length = int(bins.max()) + 2
    bins += length * np.arange(len(TILTS))[:, None]
    profiles = np.bincount(bins.ravel(), np.tile(brightness, len(TILTS)), length * len(TILTS)).reshape(-1, length)
    sharpness = np.square(profiles[:, 1:] + profiles[:, :-1]).sum(1)
    best = sharpness.argmax()
    if sharpness[best] < PLAIN_TILT * np.sort(sharpness)[len(TILTS) // 2]:
        return centres
    return np.asarray(centres @ np.array([[cosines[best], -sines[best]], [sines[best], cosines[best]]]))


def _profiles(centres: Values, sizes: Values, brightness: Values, extent: Values) -> NDArray[Any]:
    """A column for each place along the pile. Summing the cores' corners draws them all at once."""
    half = np.maximum(sizes * (REACH, CORE_HEIGHT / 2), 0.5)
    (left, low), (right, high) = np.rint(centres - half).astype(int).T, np.rint(centres + half).astype(int).T
    width, height = (extent + 3).astype(int).tolist()
    corners = np.concatenate([low * width + left, high * width + right, low * width + right, high * width + left])
    signed = np.outer([1, 1, -1, -1], brightness.round()).ravel()
    cores = cv2.integral(np.bincount(corners, signed, height * width).reshape(height, width))[1:, 1:]
    return np.asarray(cv2.sepFilter2D(cores.astype(np.float32), -1, np.ones(1), np.array([1, 2, 3, 2, 1.0])))


def _peaks_beneath(rises: NDArray[Any], columns: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """A peak is where a profile starts to fall, having last risen."""
    by_column = np.ascontiguousarray(rises.T).ravel()
    changes = np.flatnonzero(by_column != 0)
    rising = by_column[changes] > 0
    peaks = changes[1:][rising[:-1] & ~rising[1:]]
    feet = columns * len(rises)
    return np.asarray(peaks.searchsorted(feet + rows) - peaks.searchsorted(feet))
