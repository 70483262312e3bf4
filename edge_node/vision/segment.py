"""Finds a board's edges and ends in the brightness profiles of the region of interest."""

import cv2
import numpy as np

from edge_node.picture import Pixels
from edge_node.vision.survey import Survey
from protocol.vocabulary import Board, Box

BELT_SHARE = 0.35  # of the wood's brightness: a valley this deep at the margin is belt
BELT_MAX_GREY = 70  # and dark heartwood beside pale sapwood is not
MARGIN_SHARE = 0.01  # of the picture: any less background is not taken as an edge in view
LONG = 3  # a piece in full view that is this many times longer than wide lies along its long side


def find_board(survey: Survey) -> Board:
    """Where there is no background to tell it from, the board is the whole picture."""
    height, width = survey.grey.shape
    region = survey.textured or Box(0, 0, width, height)
    grey = survey.grey[region.top : region.bottom, region.left : region.right]
    left, right = _lit(grey, 0)
    top, bottom = _lit(grey[:, left:right], 1)
    box = Box(region.left + left, region.top + top, right - left, bottom - top)

    sides_in_view = min(box.left, width - box.right) > MARGIN_SHARE * width
    top_and_bottom_in_view = min(box.top, height - box.bottom) > MARGIN_SHARE * height
    if sides_in_view != top_and_bottom_in_view:
        return Board(box, upright=sides_in_view)  # the board runs out of the picture along its length
    if max(box.width, box.height) >= LONG * min(box.width, box.height) and sides_in_view:
        return Board(box, upright=box.height > box.width)
    return Board(box, upright=survey.uprightness >= 1)


def _lit(grey: Pixels, axis: int) -> tuple[int, int]:
    """From the first to the last column (axis 0) or row (axis 1) that is brighter than the belt."""
    profile = cv2.reduce(grey, axis, cv2.REDUCE_AVG, dtype=cv2.CV_32F).ravel()
    lit = np.flatnonzero(profile >= min(BELT_SHARE * profile.max(), BELT_MAX_GREY))
    return int(lit[0]), int(lit[-1]) + 1
