"""Finds a board's edges and ends in the brightness profiles of the region of interest."""

from math import ceil
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.survey import Survey, survey
from protocol.vocabulary import Board, Box

BELT_SHARE = 0.35  # of the wood's brightness: a valley this deep at the margin is belt
BELT_MAX_GREY = 70  # and dark heartwood beside pale sapwood is not
EDGE_STEP = 15  # grey levels from one row or column to the next
MARGIN_SHARE = 0.01  # of the picture: any less background is not taken as an edge in view
PLAIN_GRAIN = 1.2  # times more gradient across it than along it
LONG = 3  # a piece in full view that is this many times longer than wide lies along its long side


def find_board(surveyed: Survey) -> list[Board]:
    """Both ways that it may lie, the likelier first, if neither its edges nor its grain decide.

    Where there is no background to tell it from, the board is the whole picture.
    """
    height, width = surveyed.grey.shape
    region = surveyed.textured or Box(0, 0, width, height)
    grey = surveyed.grey[region.slices]
    rim = ceil(2 * width / surveyed.thumbnail.shape[1])
    left, right = _wood(grey, 0, rim)
    top, bottom = _wood(grey[:, left:right], 1, rim)
    box = Box(region.left + left, region.top + top, right - left, bottom - top)

    sides_in_view = min(box.left, width - box.right) > MARGIN_SHARE * width
    top_and_bottom_in_view = min(box.top, height - box.bottom) > MARGIN_SHARE * height
    if sides_in_view != top_and_bottom_in_view:
        return [Board(box, upright=sides_in_view)]  # the board runs out of the picture along its length
    if max(box.width, box.height) >= LONG * min(box.width, box.height) and sides_in_view:
        return [Board(box, upright=box.height > box.width)]
    uprightness = survey(surveyed.pixels[box.slices]).uprightness
    ways = [Board(box, upright=uprightness >= 1), Board(box, upright=uprightness < 1)]
    return ways if 1 / PLAIN_GRAIN < uprightness < PLAIN_GRAIN else ways[:1]


def _wood(grey: Pixels, axis: int, rim: int) -> tuple[int, int]:
    """The columns (axis 0) or rows (axis 1) between the background on one side and on the other.

    A dark belt is a valley of any breadth. A plain table has been cut away already, but for a rim.
    """
    profile = cv2.reduce(grey, axis, cv2.REDUCE_AVG, dtype=cv2.CV_32F).ravel()
    lit = np.flatnonzero(profile >= min(BELT_SHARE * profile.max(), BELT_MAX_GREY))
    start, stop = int(lit[0]), int(lit[-1]) + 1
    if stop - start <= 4 * rim:
        return start, stop
    if start == 0:
        start = _past_step(profile[: rim + 1])
    if stop == len(profile):
        stop -= _past_step(profile[::-1][: rim + 1])
    return start, stop


def _past_step(profile: NDArray[Any]) -> int:
    steps = np.abs(np.diff(profile))
    return int(steps.argmax()) + 1 if steps.max() >= EDGE_STEP else 0
