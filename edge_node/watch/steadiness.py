"""Tells a camera that sways from one that has moved, by finding tiles of its first picture again."""

from itertools import product
from math import atan2, degrees, hypot
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.view import level

Motion = NDArray[np.float64]  # 2 x 3, from the view's first picture to this one

TILE = 36  # pixels of the small picture
REACH = 9  # about 3% of its width
SLACK = 0.8
ALIKE = 0.6  # correlation
LEAST_TILES = 4  # a time stamp or a piece of the housing stays put however the camera moves
VEILED = 0.4
MOST_CREDIT = 300  # looks
MOST_ZOOM = 0.012
MOST_TURN_DEGREES = 1.0


def detail_of(small: Pixels) -> Pixels:
    """Local contrast, which is the same in sun and shade."""
    brightness = np.log(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32) + 8)
    return np.asarray(np.clip(128 + 150 * (brightness - cv2.blur(brightness, (9, 9))), 0, 255), np.uint8)


class Found(NamedTuple):
    motion: Motion
    is_sway: bool  # a shift leaves measurements as they were; turning, zooming and another standpoint do not


def find_motion(key: Pixels, detail: Pixels) -> Found | None:
    """None if too little of `key` is in sight."""
    shifts = ((corner, _shift(key, detail, *corner)) for corner in tiles_of(key))
    found = np.array([(*corner, *shift) for corner, shift in shifts if shift], np.float32)
    if len(found) < LEAST_TILES:
        return None
    then, now = found[:, :2] + TILE / 2, found[:, :2] + TILE / 2 + found[:, 2:]
    fitted, agreeing = cv2.estimateAffinePartial2D(then, now, ransacReprojThreshold=SLACK)
    if fitted is None:
        return None
    motion, agreed = np.asarray(fitted, float), int(agreeing.sum())
    if agreed < 0.7 * len(found) and len(found) >= 3 * LEAST_TILES:
        in_perspective = cv2.findHomography(then, now, cv2.RANSAC, SLACK)[1]
        if in_perspective is not None and in_perspective.sum() >= 0.85 * len(found):
            return Found(motion, is_sway=False)
    if agreed < max(LEAST_TILES, len(found) / 2):
        return None
    along, across = motion[:, 0].tolist()
    zoom, turn = hypot(along, across), degrees(atan2(across, along))
    return Found(motion, abs(zoom - 1) <= MOST_ZOOM and abs(turn) <= MOST_TURN_DEGREES)


def renew(key: Pixels, credit: NDArray[np.int64], steadied: Pixels) -> None:
    """As seasons pass. A tile earns credit while it is seen, so that it outlasts a night, a fog or a machine."""
    for index, (x, y) in enumerate(tiles_of(key)):
        old, new = key[y : y + TILE, x : x + TILE], steadied[y : y + TILE, x : x + TILE]
        if cv2.matchTemplate(new, old, cv2.TM_CCOEFF_NORMED)[0, 0] >= ALIKE:
            credit[index] = min(credit[index] + 2, MOST_CREDIT)
        elif new.std() >= VEILED * old.std():
            if credit[index]:
                credit[index] -= 1
            else:
                old[:] = new


def tiles_of(key: Pixels) -> list[tuple[int, int]]:
    height, width = key.shape
    return list(product(range(REACH, width - TILE - REACH, TILE), range(REACH, height - TILE - REACH, TILE)))


def is_veiled(key: Pixels, detail: Pixels) -> bool:
    """Most of the scene has lost its contrast, so that it says nothing of where the camera points."""
    was, now = (level(np.asarray(cv2.absdiff(each, np.full_like(each, 128)), np.uint8), 0.7) for each in (key, detail))
    return now < VEILED * was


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
