"""A small picture of a long board, gathered as it passes."""

import cv2
import numpy as np

from edge_node.picture import Pixels, sample
from edge_node.vision.view import WHITE

BOARD_WIDTH_PX = 160
GLARE = 0.6  # of a row, pure white


class Overview:
    def __init__(self, board_width: int) -> None:
        self._scale = min(1, BOARD_WIDTH_PX / board_width)
        self._parts: list[Pixels] = []
        self._rows = 0

    def add(self, rows: Pixels) -> list[tuple[int, int]]:
        """The next rows, centred on the board. Gives the stretches of them that are in glare."""
        scale, before = self._scale, self._rows
        self._rows += len(rows)
        height = max(1, round(self._rows * scale) - round(before * scale))
        self._parts.append(small := sample(rows, max(1, round(rows.shape[1] * scale)), height))
        white = cv2.inRange(small, (WHITE,) * 3, (255,) * 3).mean(1) > 255 * GLARE
        stretches = np.flatnonzero(np.diff(white, prepend=False, append=False)).reshape(-1, 2) / scale
        return [(round(start), round(stop)) for start, stop in stretches.tolist()]

    def picture(self, middle: int, start: int, size: tuple[int, int], belt: tuple[float, ...]) -> Pixels:
        """Of a picture of this width and height, with the board's middle in this column and its start in this row."""
        width, height = (max(1, round(side * self._scale)) for side in size)
        picture = np.full((1, width, 3), belt, np.uint8).repeat(height, 0)
        row = round(start * self._scale)
        for part in self._parts:
            column = round(middle * self._scale - part.shape[1] / 2)
            room = picture[row : row + len(part), max(0, column) : max(0, column + part.shape[1])]
            room[:] = part[: len(room), max(0, -column) :][:, : room.shape[1]]
            row += len(part)
        return picture
