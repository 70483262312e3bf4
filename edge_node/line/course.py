"""The course of a board that wanders or lies askew, and its picture made straight."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_node.line.pieces import Piece
from edge_node.line.ribbon import Ribbon
from edge_node.picture import Pixels

# Shares of the board's width:
TRUE_EDGES = 0.03  # a line that is wider or narrower by more has a knot in an edge, or is part of a slanting end
SLACK = 0.012  # less wandering is not followed, so a straight board is not shaken by the coarseness of the cells
SMOOTHING = 0.12
MEDIAN_LINES = 7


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
        middles = np.interp((np.arange(rows) + 0.5) / height - 0.5, np.arange(last - first), self._middles[first:last])
        lefts = middles.round().astype(int) - half_width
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
        width = float(np.percentile(widths, 50, method="higher"))
        true = np.abs(widths - width) <= TRUE_EDGES * width + self._ribbon.cell_width
        known, middles = lines[true], spans[true].mean(1)
        middles = np.median(sliding_window_view(np.pad(middles, MEDIAN_LINES // 2, "edge"), MEDIAN_LINES), 1)
        slope = np.polyfit(known, middles, 1)[0] if len(known) > len(lines) / 3 + 1 else 0
        # Less its slope, a course can be held level past its ends and smoothed without bending them.
        level = np.interp(lines, known, middles - slope * known)
        reach = round(SMOOTHING * width / self._ribbon.cell_height / 2)
        smooth = sliding_window_view(np.pad(level, reach, "edge"), 2 * reach + 1).mean(1) + slope * lines
        middle = self._middles[-1] if self._middles else smooth[0]
        for wanted in smooth[len(self._middles) - first :].tolist():
            middle = min(max(middle, wanted - SLACK * width), wanted + SLACK * width)
            self._middles.append(middle)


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
