"""The picture of the belt as one long ribbon, of which only the recent part is kept."""

from collections import deque
from math import ceil

import cv2
import numpy as np

from edge_node.picture import Pixels

CELLS_ACROSS = 200


class Ribbon:
    """Rows are counted from the start of the stream. How the stream was cut into bands leaves no trace."""

    def __init__(self, frame_width: int, shrink: int, fed: int = 0, first_row: int = 0) -> None:
        """A pixel of the ribbon is `shrink` pixels of the frames each way. Rows before `first_row` are thrown away."""
        self.frame_width, self.shrink, self.width = frame_width, shrink, frame_width // shrink
        self.cell_width = max(1, round(self.width / CELLS_ACROSS))
        self.cell_height = max(2, ceil(self.cell_width / 2))
        self.fed = fed  # in the frames' rows
        self.end = max(first_row, ceil(fed / shrink / self.cell_height) * self.cell_height)
        self.gaps: list[tuple[int, int]] = []  # before which row, and how many were missed; they take no room
        self.doubts: list[tuple[int, int]] = []  # from a row to a row
        self._blocks = deque[tuple[int, Pixels]]()
        self._spare: Pixels = np.empty((0, frame_width, 3), np.uint8)  # less than a line of cells

    def add(self, rows: Pixels) -> Pixels:
        """The new lines of cells: a coarse picture, to find wood in."""
        unwanted = max(0, self.end * self.shrink - self.fed)
        self.fed += len(rows)
        rows, unit = rows[unwanted:], self.cell_height * self.shrink
        lacking = -len(self._spare) % unit
        head, rows = np.concatenate([self._spare, rows[:lacking]]), rows[lacking:]
        if len(head) % unit:
            self._spare = head
            return self._stored(head[:0])
        whole = len(rows) // unit * unit
        self._spare = rows[whole:]
        return np.concatenate([self._stored(head), self._stored(rows[:whole])])

    def _stored(self, rows: Pixels) -> Pixels:
        across = self.width // self.cell_width
        if not len(rows):
            return np.empty((0, across, 3), np.uint8)
        rows = rows[:, : self.width * self.shrink]
        while rows.shape[1] > self.width:
            rows = np.asarray(cv2.resize(rows, (rows.shape[1] // 2, len(rows) // 2)), np.uint8)
        self._blocks.append((self.end, rows))
        self.end += len(rows)
        lines = rows[self.cell_height // 2 :: self.cell_height, : across * self.cell_width]
        return np.asarray(cv2.resize(lines, (across, len(lines)), interpolation=cv2.INTER_AREA), np.uint8)

    def cut(self, top: int, bottom: int, left: int, right: int, beyond: tuple[float, ...]) -> Pixels:
        """A copy, with the colour `beyond` where it reaches past the ribbon's sides."""
        cut = np.empty((bottom - top, right - left, 3), np.uint8)
        inside = slice(max(left, 0) - left, min(right, self.width) - left)
        line = np.empty_like(cut[:1])
        line[:] = beyond
        cut[:, : inside.start], cut[:, inside.stop :] = line[:, : inside.start], line[:, inside.stop :]
        for start, rows in self._blocks:
            if (first := max(top, start)) < (last := min(bottom, start + len(rows))):
                cut[first - top : last - top, inside] = rows[first - start : last - start, max(left, 0) : right]
        return cut

    @property
    def start(self) -> int:
        """The first row that is still kept."""
        return self._blocks[0][0] if self._blocks else self.end

    def forget(self, pixels_before: int, notes_before: int) -> None:
        while self._blocks and self._blocks[0][0] + len(self._blocks[0][1]) <= pixels_before:
            self._blocks.popleft()
        self.gaps = [gap for gap in self.gaps if gap[0] >= notes_before]
        self.doubts = [doubt for doubt in self.doubts if doubt[1] >= notes_before]
