"""Measures of how clear a grey picture is."""

from bisect import bisect_left
from itertools import accumulate

import cv2
import numpy as np

from edge_node.picture import Pixels

NEAR, FAR = 2, 8  # pixels
Directions = tuple[tuple[int, int], ...]  # steps down and across
ACROSS: Directions = ((0, 1),)
EVERY_WAY: Directions = ((0, 1), (1, 1), (1, 0), (1, -1))
ROW_STEP = 12
BLACK, NEARLY_WHITE = np.zeros(3), np.array((255, 255, 250.0))
GRAIN_GAIN = 1.9  # the lower quartile of the filtered noise, over its deviation


def levels(values: Pixels, *shares: float) -> list[int]:
    """The value that each share of the pixels does not exceed; a histogram is far quicker than sorting."""
    counts = list(accumulate(cv2.calcHist([values], [0], None, [256], [0, 256]).ravel().tolist()))
    return [bisect_left(counts, share * counts[-1]) for share in shares]


def crispness(grey: Pixels, directions: Directions = EVERY_WAY) -> float:
    """Differences over 2 pixels against those over 8, whatever the contrast: 0.25 on a ramp, 0.5 on a hard edge.

    In the direction where it is least, since a shaken camera blurs only one.
    """
    inner = grey[:-FAR, FAR:-FAR]

    def difference(down: int, across: int) -> float:
        return cv2.norm(inner, grey[down : down + inner.shape[0], FAR + across : FAR + across + inner.shape[1]])

    pairs = ((difference(NEAR * y, NEAR * x), difference(FAR * y, FAR * x)) for y, x in directions)
    return min((near / far for near, far in pairs if far), default=1)


def grain(grey: Pixels) -> float:
    """The sensor's noise in grey levels, from second differences where the picture is plainest."""
    if min(grey.shape) < 3:
        return 0
    above, row, below = (grey[first : len(grey) - 2 + first : ROW_STEP].astype(np.int16) for first in range(3))
    down = above + below - 2 * row
    both = np.abs(down[:, :-2] + down[:, 2:] - 2 * down[:, 1:-1])
    return levels(np.minimum(both, 255).astype(np.uint8), 0.25)[0] / GRAIN_GAIN


def blockiness(grey: Pixels, row_step: int = ROW_STEP) -> float:
    """Near 1 where a few columns hold all the steps, as in a picture of enlarged pixels; near 0 in a photograph."""
    rows = grey[::row_step]
    steps = cv2.reduce(cv2.absdiff(rows[:, 1:], rows[:, :-1]), 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)
    around = cv2.blur(steps, (33, 1))
    return cv2.norm(steps, around, cv2.NORM_L1) / (2 * cv2.norm(around, cv2.NORM_L1) + 1)


def flatness(pixels: Pixels) -> float:
    """The share of pixels that equal their neighbour, without being blown out. Heavy compression leaves little else."""
    same = cv2.inRange(cv2.absdiff(pixels[:, 1:], pixels[:, :-1]), BLACK, BLACK)
    exposed = cv2.inRange(pixels[:, 1:], BLACK, NEARLY_WHITE)
    return cv2.countNonZero(cv2.bitwise_and(same, exposed)) / same.size


def sharpness(grey: Pixels, differences: Pixels) -> float:
    """Second differences over first ones: about 1 in focus, 0.5 when blurred, whatever the contrast."""
    return cv2.norm(cv2.Laplacian(grey, cv2.CV_16S)) / (cv2.norm(differences) + 1)
