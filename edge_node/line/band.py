"""What a frame adds to the picture of the belt."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_node.picture import Pixels


class Travel(NamedTuple):
    """How boards pass through the frames."""

    upright: bool  # up or down, and not left or right
    backwards: bool = False  # the leading end is at the bottom, or on the right

    def sides(self, frame: Pixels) -> tuple[int, int]:
        """Its length along the belt, and its width across it."""
        height, width = frame.shape[:2]
        return (height, width) if self.upright else (width, height)

    def rows(self, frame: Pixels, start: int = 0, stop: int | None = None) -> Pixels:
        """Lines across the belt, as rows, counted from the side on which boards leave."""
        length = self.sides(frame)[0]
        stop = length if stop is None else stop
        if stop <= start:
            return np.empty((0, self.sides(frame)[1], *frame.shape[2:]), np.uint8)
        lines = slice(length - stop, length - start) if self.backwards else slice(start, stop)
        rows = frame[lines] if self.upright else cv2.transpose(frame[:, lines])
        return np.asarray(cv2.flip(rows, 0) if self.backwards else rows, np.uint8)


class Band(NamedTuple):
    """New rows of belt. Fed again from this frame on, a stream gives the same bands after this one."""

    frame: int  # its number in the stream
    travel: Travel | None = None  # None, with no rows, for a frame that showed nothing
    rows: Pixels | None = None
    missed: int = 0  # rows that passed unseen before these
    doubtful: bool = False  # how far the belt moved is a guess, so wood may be left out or shown twice
    still: Pixels | None = None  # in place of rows: a frame of wood that was never seen to move
