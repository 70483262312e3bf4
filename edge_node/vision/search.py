"""Finds log ends of every size: an overview, a look from afar for huge ends, and closer looks where they are small.

Sizes here are network pixels. The network finds half of the ends of 13 px, nearly all from 20 to 300, and few beyond.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import resize
from edge_node.vision.ends import Ends, distinct, neighbours
from edge_node.vision.model import SIDE_STEP
from edge_node.vision.scout import FEW_ENDS, scout
from edge_node.vision.sight import FINEST_SCALE, Sight
from edge_node.vision.window import Window
from protocol.vocabulary import Box

Cells = NDArray[np.bool_]

HINT = 0.12  # the confidence from which a small end counts towards a closer look
MISSED, SMALL, BEST, LARGE, HUGE = 16, 20, 30, 110, 200
CROWD, CROWD_SHARE = 5, 0.3  # so many small ends together, and such a share: a few thin logs call for no closer look
LEAST_STEP, MOST_STEP = 1.5, 3  # from one scale to the next
NEARLY_FINEST = 2
AFAR, STEP_BACK = 5, 2  # times smaller than the overview
HESITANT = 0.68  # median confidence; blur and noise that hide large ends from the network fade at half the size
NOISY = 0.08  # of the picture's range of greys
SURE_FROM_AFAR = 0.45
CELL, BLOCK, MARGIN = 96, 6, 48  # a closer look answers for up to BLOCK x BLOCK cells, and sees a margin round them
MAX_WORK = 40_000_000  # network pixels; enough for as many ends as a report holds


class TooManyEnds(Exception):
    """The search would not finish in bounded time."""


def search(sight: Sight, sure: float) -> Ends:
    """With the doubtful ends too, which never steer the result for those of confidence `sure`."""
    ends = sight.ends_in(sight.overview, sight.window)
    found = Ends.of(ends, _from_afar(sight, AFAR, HUGE).at_least(SURE_FROM_AFAR))
    if ends.at_least(HINT).median_confidence < HESITANT or sight.noise > NOISY:
        found = Ends.of(found, _from_afar(sight, STEP_BACK, SMALL))
    known = found.at_least(sure)
    crowded = _crowded(ends, sight, sight.scale, 1 if len(known) < FEW_ENDS else CROWD)
    hints = Ends.of(crowded, scout(sight, known))
    scale = sight.scale
    while len(hints) and scale < NEARLY_FINEST:
        step = float(np.clip(BEST / scale / np.median(hints.diameters), LEAST_STEP, MOST_STEP))
        last_scale, scale = scale, scale * step if scale * step < NEARLY_FINEST else FINEST_SCALE
        ends = _closer(sight, hints, scale, last_scale, sure)
        found = Ends.of(found, ends)
        unseen = hints[(hints.scales > sight.scale) & (hints.diameters * scale < MISSED)]
        hints = Ends.of(_crowded(ends, sight, scale), unseen)
    found = distinct(found, sure)
    if scale == sight.scale:
        return found
    # Among the many stones and leaves of a closer look some pass for an end, but seldom several side by side.
    return found[(found.scales <= sight.scale) | (neighbours(found, sure) >= 2)]


def _from_afar(sight: Sight, times: int, least_size: int) -> Ends:
    """Padded, since an end that fills the frame is only known by its rim."""
    height, width = (max(1, side // times) for side in sight.grey.shape)
    down, across = (ceil(side / SIDE_STEP + 0.5) * SIDE_STEP - side for side in (height, width))
    top, left = down // 2, across // 2
    seen = np.full((height + down, width + across, 3), sight.darkest, np.uint8)
    seen[top : top + height, left : left + width] = resize(sight.overview, width, height)
    window = Window(sight.window.source, width, height, turned=False)
    ends = sight.ends_in(seen, window)
    corners = (ends.corners - window.to_picture(np.array([left, top], float))).clip(0, (sight.width, sight.height))
    ends = replace(ends, corners=corners)
    return ends[(ends.sizes.min(1) >= 1) & (ends.diameters * sight.scale >= least_size)]


def _crowded(ends: Ends, sight: Sight, scale: float, crowd: int = CROWD) -> Ends:
    """The small ends that lie where many are small, so that smaller ones will have been missed."""
    ends = ends.at_least(HINT).whole(sight.width, sight.height)
    small = ends[ends.diameters * scale < SMALL]
    if len(small) < crowd:
        return Ends()
    of_small, of_all = (
        cv2.boxFilter(_tally(each.centres, sight, scale), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        for each in (small, ends)
    )
    columns, rows = (small.centres * scale / CELL).astype(int).T
    return small[((of_small >= crowd) & (of_small >= CROWD_SHARE * of_all))[rows, columns]]


def _closer(sight: Sight, hints: Ends, scale: float, last_scale: float, sure: float) -> Ends:
    """Starts at the hints, and spreads for as long as it meets ends that the last scale would have missed."""
    wanted = _around(hints, sight, scale, MARGIN)
    seen, parts, reach = np.zeros_like(wanted), [], MARGIN
    while (due := wanted & ~seen).any():
        for block in _blocks(due):
            ends = _look(sight, block, scale)
            columns, rows = (ends.centres * scale / CELL).astype(int).T
            parts.append(ends[~seen[rows, columns] | (ends.confidences >= sure)])
            seen[block.slices] = True
        ends = Ends.of(*parts).at_least(sure)
        ends = ends[(ends.diameters * last_scale < MISSED) & (neighbours(ends, sure) >= 2)]
        wanted, reach = _around(ends, sight, scale, reach), min(2 * reach, 2 * CELL) if len(ends) > 100 else MARGIN
    return Ends.of(*parts)


def _look(sight: Sight, block: Box, scale: float) -> Ends:
    if sight.work > MAX_WORK:
        raise TooManyEnds
    cell, margin = CELL / scale, round(MARGIN / scale)
    own = Box(*(int(value * cell) for value in block))
    window = Window.around(own.widened(margin, margin, sight.width, sight.height), sight.pixels, scale)
    ends = sight.ends_in(sight.cut(window), window)
    # Blocks overlap a little in what they answer for, or an end on the line between two could fall to neither.
    slack = margin / 8
    inside = (ends.centres > (own.left - slack, own.top - slack)) & (
        ends.centres < (own.right + slack, own.bottom + slack)
    )
    return ends[inside.all(1) & (ends.diameters * scale < LARGE)]


def _tally(points: NDArray[np.float64], sight: Sight, scale: float) -> NDArray[np.float32]:
    height, width = ceil(sight.height * scale / CELL), ceil(sight.width * scale / CELL)
    columns, rows = (points * scale / CELL).astype(int).clip(0, (width - 1, height - 1)).T
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width).astype(np.float32)


def _around(ends: Ends, sight: Sight, scale: float, reach: int) -> Cells:
    steps = np.arange(-reach, reach + 1, CELL) / scale
    points = ends.centres[:, None] + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    return _tally(points.reshape(-1, 2), sight, scale) > 0


def _blocks(due: Cells) -> Iterator[Box]:
    """Rectangles of cells that cover those that are due."""
    due = due.copy()
    while due.any():
        top, column = divmod(int(due.argmax()), due.shape[1])
        band = due[top : top + BLOCK].max(0)
        left = column
        while left and band[left - 1] and column - left < BLOCK - 1:
            left -= 1
        run = np.append(band[left : left + BLOCK], False).argmin()
        _, _, width, height = cv2.boundingRect(due[top : top + BLOCK, left : left + run].astype(np.uint8))
        block = Box(left, top, width, height)
        due[block.slices] = False
        yield block
