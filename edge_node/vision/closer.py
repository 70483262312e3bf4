"""A closer look at the parts of a picture where ends are small, on a grid of cells. Sizes are network pixels."""

from collections.abc import Iterator
from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.vision.ends import Ends, Indices, Values, neighbours
from edge_node.vision.sight import Sight
from edge_node.vision.window import Window
from protocol.vocabulary import Box

Cells = NDArray[np.bool_]

HINT = 0.12  # the confidence from which a small end counts towards a closer look
MISSED, SMALL, LARGE = 16, 20, 110  # a quarter of the ends of the first size are missed
CROWD, CROWD_SHARE = 5, 0.3  # so many small ends together, and such a share: a few thin logs call for no closer look
CELL, BLOCK, MARGIN = 96, 6, 48  # one run answers for up to BLOCK x BLOCK cells, and sees a margin round them
LONG_STRIDE, LARGE_PILE = MARGIN + CELL, 100  # past so many ends it spreads faster, to spend less on margins
MAX_WORK = 80_000_000  # enough for as many ends as a report holds


class TooManyEnds(Exception):
    """The search has used up its work."""


def crowded(ends: Ends, sight: Sight, scale: float, crowd: int = CROWD) -> Ends:
    """The small ends that lie where many are small, so that smaller ones will have been missed."""
    if (ends.diameters * scale < SMALL).sum() < crowd:
        return Ends()
    ends = ends.at_least(HINT).whole(sight.width, sight.height)
    small = ends[ends.diameters * scale < SMALL]
    of_small, of_all = (
        cv2.boxFilter(_tally(each.centres, sight, scale), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        for each in (small, ends)
    )
    return small[((of_small >= crowd) & (of_small >= CROWD_SHARE * of_all))[_cells(small.centres, sight, scale)]]


def look_closer(sight: Sight, hints: Ends, scale: float, last_scale: float, sure: float) -> Ends:
    """Starts at the hints, and spreads for as long as it meets ends that the last scale would have missed."""
    wanted = _around(hints, sight, scale, MARGIN)
    seen, found = np.zeros_like(wanted), Ends()
    while (due := wanted & ~seen).any():
        parts = []
        for block in _blocks(due):
            parts.append(_look(sight, block, scale))
            seen[block.slices] = True
        found = Ends.of(found, *parts)
        latest = Ends.of(*parts).at_least(sure)
        leads = latest[(latest.diameters * last_scale < MISSED) & (neighbours(latest, sure) >= 1)]
        wanted = _around(leads, sight, scale, LONG_STRIDE if len(leads) > LARGE_PILE else MARGIN)
    return found


def _look(sight: Sight, block: Box, scale: float) -> Ends:
    if sight.work > MAX_WORK:
        raise TooManyEnds
    margin = round(MARGIN / scale)
    own = Box(*(int(value * CELL / scale) for value in block))
    window = Window.around(own.widened(margin, margin, sight.width, sight.height), sight.pixels, scale)
    ends = sight.ends_in(sight.cut(window), window)
    # Blocks overlap a little in what they answer for, or an end on the line between two could fall to neither.
    beyond = np.maximum((own.left, own.top) - ends.centres, ends.centres - (own.right, own.bottom)).max(1)
    return ends[(beyond < margin / 8) & (ends.diameters * scale < LARGE)]


def _grid(sight: Sight, scale: float) -> tuple[int, int]:
    return ceil(sight.height * scale / CELL), ceil(sight.width * scale / CELL)


def _cells(points: Values, sight: Sight, scale: float) -> tuple[Indices, Indices]:
    rows, columns = (points[:, ::-1] * scale / CELL).astype(int).clip(0, np.subtract(_grid(sight, scale), 1)).T
    return rows, columns


def _tally(points: Values, sight: Sight, scale: float) -> NDArray[np.float32]:
    counts = np.zeros(_grid(sight, scale), np.float32)
    np.add.at(counts, _cells(points, sight, scale), 1)
    return counts


def _around(ends: Ends, sight: Sight, scale: float, reach: int) -> Cells:
    steps = np.arange(-reach, reach + 1, CELL) / scale
    points = ends.centres[:, None] + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    return _tally(points.reshape(-1, 2), sight, scale) > 0


def _blocks(due: Cells) -> Iterator[Box]:
    """Rectangles of cells that cover those that are due."""
    due = due.copy()
    while due.any():
        top, column = divmod(int(due.argmax()), due.shape[1])
        band, left = due[top : top + BLOCK].max(0), column
        while left and band[left - 1] and column - left < BLOCK - 1:
            left -= 1
        width = int(np.append(band[left : left + BLOCK], False).argmin())
        height = int(np.flatnonzero(due[top : top + BLOCK, left : left + width].max(1))[-1]) + 1
        block = Box(left, top, width, height)
        due[block.slices] = False
        yield block
