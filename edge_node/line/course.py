"""The course of a board that wanders or lies askew, and its picture made straight."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_node.line.pieces import Piece
from edge_node.line.ribbon import Ribbon
from edge_node.picture import Pixels
from protocol.vocabulary import Box

# Shares of the board's width:
TRUE_EDGES = 0.03  # a line that is wider or narrower by more has a knot in an edge, or is part of a slanting end
SLACK = 0.012  # less wandering is not followed, so a straight board is not shaken by the coarseness of the cells
SMOOTHING = 0.12
SMALL, STEP = 0.04, 0.004  # a box, and the jump of an edge within it
MEDIAN_LINES = 5


class Course:
    """A row's middle is fixed when it is first asked for, so that two slabs agree where they overlap."""

    def __init__(self, piece: Piece, ribbon: Ribbon) -> None:
        self._piece, self._ribbon = piece, ribbon
        self._middles: list[float] = []  # of each line, in pixels

    def straight(self, first: int, last: int, half_width: int, belt: tuple[float, ...]) -> Pixels:
        """These lines of the piece, counted from its start, about its middle, and without its neighbours."""
        piece, ribbon = self._piece, self._ribbon
        self._follow(first, last)
        rows, height = (last - first) * ribbon.cell_height, ribbon.cell_height
        lefts = np.repeat(self._middles[first:last], height).round().astype(int) - half_width
        left, right = int(lefts.min()), int(lefts.max()) + 2 * half_width
        top = (piece.start + first) * height
        cut = ribbon.cut(top, top + rows, left, right, belt)
        hide_neighbours(cut, left, piece.rooms[first:last], ribbon, belt)
        if right - left == 2 * half_width:
            return cut
        windows = sliding_window_view(cut.reshape(rows, -1), 2 * half_width * 3, axis=1)
        return np.asarray(windows[np.arange(rows), 3 * (lefts - left)].reshape(rows, -1, 3))

    def _follow(self, first: int, last: int) -> None:
        if last <= len(self._middles):
            return
        spans = np.array(self._piece.spans[first:last]) * self._ribbon.cell_width
        widths, lines = spans[:, 1] - spans[:, 0], np.arange(first, last)
        width = int(np.sort(widths)[len(widths) // 2])
        true = np.abs(widths - width) <= TRUE_EDGES * width + self._ribbon.cell_width
        known, middles = lines[true], (spans[true, 0] + spans[true, 1]).astype(np.float32) / 2
        middles = cv2.medianBlur(middles[None], MEDIAN_LINES)[0].astype(float)
        # A jump between two strips is followed at once, and left out of the smoothing.
        steps, jumps = np.diff(middles), np.zeros(len(lines))
        sudden = (np.abs(steps) > SLACK * width + self._ribbon.cell_width) & (np.diff(known) == 1)
        jumps[known[1:][sudden] - first] = steps[sudden]
        middles -= jumps.cumsum()[true]
        centred = known - known.mean()
        slope = (centred * middles).sum() / (centred**2).sum() if len(known) > len(lines) / 3 + 1 else 0
        # Less its slope, a course can be held level past its ends and smoothed without bending them.
        level = np.interp(lines, known, middles - slope * known)
        reach = round(SMOOTHING * width / self._ribbon.cell_height / 2)
        level = cv2.blur(level[None], (2 * reach + 1, 1), borderType=cv2.BORDER_REPLICATE)[0]
        smooth = level + slope * lines + jumps.cumsum()
        middle = self._middles[-1] if self._middles else smooth[0]
        for wanted, jump in np.stack([smooth, jumps], 1)[len(self._middles) - first :].tolist():
            middle = min(max(middle + jump, wanted - SLACK * width), wanted + SLACK * width)
            self._middles.append(middle)


def is_step(slab: Pixels, box: Box, width: int, belt: tuple[float, ...]) -> bool:
    """An edge that jumps between two strips looks like a small missing knot; but after a knot the edge comes back."""
    reach = max(2, round(SMALL * width / 2))
    from_middle = abs(box.left + box.width / 2 - slab.shape[1] / 2)
    if max(box.width, box.height) > SMALL * width or from_middle < (0.5 - SMALL) * width:
        return False
    around = box.widened(reach, reach, slab.shape[1], len(slab))
    unlike_belt = np.abs(slab[around.slices] - np.array(belt)).sum(2)
    wood = (unlike_belt > unlike_belt.max(1, keepdims=True) / 2).sum(1)
    return bool(abs(np.median(wood[: reach // 2 + 1]) - np.median(wood[-reach // 2 - 1 :])) > STEP * width)


def hide_neighbours(
    cut: Pixels, left: int, rooms: list[tuple[int, int]], ribbon: Ribbon, belt: tuple[float, ...]
) -> None:
    """Paints belt over them, in a cut from column `left` with a room for each of its lines."""
    cell, height, colour = ribbon.cell_width, ribbon.cell_height, np.array(belt, np.uint8)
    for line, (start, stop) in enumerate(rooms):
        if start:
            cut[line * height : (line + 1) * height, : max(0, (start + 1) * cell - left)] = colour
        if stop < ribbon.width // cell:
            cut[line * height : (line + 1) * height, max(0, (stop - 1) * cell - left) :] = colour
