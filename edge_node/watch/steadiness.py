"""Tells a camera that sways from one that has moved, by finding tiles of its first picture again."""

from itertools import product
from math import atan2, degrees, hypot

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels

Motion = NDArray[np.float64]  # 2 x 3, from the view's first picture to this one

TILE = 36  # pixels of the small picture
REACH = 9  # about 3% of its width
ALIKE = 0.6  # correlation
LEAST_TILES = 4  # a time stamp or a piece of the housing stays put however the camera moves
MOST_ZOOM = 0.012
MOST_TURN_DEGREES = 1.0


def detail_of(small: Pixels) -> Pixels:
    """Local contrast, which is the same in sun and shade."""
    brightness = np.log(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32) + 8)
    return np.asarray(np.clip(128 + 150 * (brightness - cv2.blur(brightness, (9, 9))), 0, 255), np.uint8)


def find_motion(key: Pixels, detail: Pixels) -> Motion | None:
    """None if too little of `key` is in sight. Otherwise its tiles that are gone are renewed, as seasons pass."""
    height, width = key.shape
    corners = list(product(range(REACH, width - TILE - REACH, TILE), range(REACH, height - TILE - REACH, TILE)))
    shifts = {corner: _shift(key, detail, *corner) for corner in corners}
    found = np.array([(*corner, *shift) for corner, shift in shifts.items() if shift], np.float32)
    if len(found) < LEAST_TILES:
        return None
    centres = found[:, :2] + TILE / 2
    motion, agreeing = cv2.estimateAffinePartial2D(centres, centres + found[:, 2:], ransacReprojThreshold=0.8)
    if motion is None or agreeing.sum() < max(LEAST_TILES, len(found) / 2):
        return None
    steadied = steady(detail, np.asarray(motion, float))
    for (x, y), shift in shifts.items():
        if shift is None:
            key[y : y + TILE, x : x + TILE] = steadied[y : y + TILE, x : x + TILE]
    return np.asarray(motion, float)


def is_sway(motion: Motion) -> bool:
    """A shift leaves measurements as they were; turning and zooming do not."""
    along, across = motion[:, 0]
    return abs(hypot(along, across) - 1) <= MOST_ZOOM and abs(degrees(atan2(across, along))) <= MOST_TURN_DEGREES


def steady(picture: Pixels, motion: Motion) -> Pixels:
    """As it would be without the motion."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(picture, motion, picture.shape[1::-1], None, flags, cv2.BORDER_REPLICATE), np.uint8
    )


def _shift(key: Pixels, detail: Pixels, x: int, y: int) -> tuple[float, float] | None:
    tile, around = key[y : y + TILE, x : x + TILE], detail[y - REACH : y + TILE + REACH, x - REACH : x + TILE + REACH]
    likeness = cv2.matchTemplate(around, tile, cv2.TM_CCOEFF_NORMED)
    _, best, _, (column, row) = cv2.minMaxLoc(likeness)
    if best < ALIKE or not (0 < column < 2 * REACH and 0 < row < 2 * REACH):
        return None
    across, down = likeness[row, column - 1 : column + 2], likeness[row - 1 : row + 2, column]
    return column - REACH + _summit(*across.tolist()), row - REACH + _summit(*down.tolist())


def _summit(before: float, peak: float, after: float) -> float:
    return (after - before) / (4 * peak - 2 * before - 2 * after + 1e-6)
