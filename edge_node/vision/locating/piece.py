"""A piece of wood in a picture, as four straight sides."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from protocol.vocabulary import Board, Box, Point

Points = NDArray[np.float64]  # x and y along the last axis, measured from pixel corners
FRACTION_BITS = 4
TRUE = 0.01  # of its width: a board that drifts no further lies straight
STEEPEST = 0.7


class Side(NamedTuple):
    """For a left or right side, x = offset + slope * y. For the other two, x and y change places."""

    offset: float
    slope: float = 0
    in_view: bool = False  # otherwise this is the picture's border, and the wood goes on
    straight: bool = False  # a sharp step was measured all along it

    def at(self, along: float) -> float:
        return self.offset + self.slope * along

    def inset(self, by: float) -> Self:
        """The picture's border stays where it is."""
        return self._replace(offset=self.offset + by) if self.in_view and by else self

    def crossing(self, level: Side) -> tuple[float, float]:
        x = self.at(level.offset) / (1 - self.slope * level.slope)
        return x, level.at(x)


@dataclass(frozen=True)
class Piece:
    left: Side
    top: Side
    right: Side
    bottom: Side

    @classmethod
    def filling(cls, pixels: Pixels) -> Self:
        return cls(Side(0), Side(0), Side(pixels.shape[1]), Side(pixels.shape[0]))

    @property
    def sides(self) -> tuple[Side, Side, Side, Side]:
        return self.left, self.top, self.right, self.bottom

    @cached_property
    def points(self) -> list[Point]:
        """Its corners, clockwise from the top left. They may lie outside the picture."""
        pairs = (self.left, self.top), (self.right, self.top), (self.right, self.bottom), (self.left, self.bottom)
        return [side.crossing(level) for side, level in pairs]

    @cached_property
    def corners(self) -> Points:
        """The same, as an array."""
        return np.array(self.points)

    @cached_property
    def centre(self) -> tuple[float, float]:
        (a, e), (b, f), (c, g), (d, h) = self.points
        return (a + b + c + d) / 4, (e + f + g + h) / 4

    @cached_property
    def width(self) -> float:
        return self.right.at(self.centre[1]) - self.left.at(self.centre[1])

    @cached_property
    def height(self) -> float:
        return self.bottom.at(self.centre[0]) - self.top.at(self.centre[0])

    @cached_property
    def slope(self) -> float:
        """Of its left and right sides, as far as they are in view."""
        slopes = [side.slope for side in (self.left, self.right) if side.in_view]
        return min(max(sum(slopes) / max(1, len(slopes)), -STEEPEST), STEEPEST)

    @property
    def between_edges(self) -> bool:
        return self.left.in_view and self.right.in_view

    @property
    def between_ends(self) -> bool:
        return self.top.in_view and self.bottom.in_view

    @property
    def bounded(self) -> bool:
        """Two opposite sides are in view."""
        return self.between_edges or self.between_ends

    @property
    def in_full_view(self) -> bool:
        return self.between_edges and self.between_ends

    @property
    def straight(self) -> bool:
        return all(side.straight for side in self.sides if side.in_view)

    @property
    def obliqueness(self) -> float:
        """How far its worst corner in view is from square, as a slope."""
        corners = product((self.left, self.right), (self.top, self.bottom))
        return max((abs(a.slope + b.slope) for a, b in corners if a.in_view and b.in_view), default=0)

    def transposed(self, really: bool = True) -> Piece:
        return Piece(self.top, self.left, self.bottom, self.right) if really else self

    def scaled(self, x_pitch: float, y_pitch: float) -> Piece:
        """In pixels of this size."""
        pitches = ((x_pitch, y_pitch), (y_pitch, x_pitch)) * 2
        pairs = zip(self.sides, pitches, strict=True)
        return Piece(*(Side(side.offset / own, side.slope * other / own, *side[2:]) for side, (own, other) in pairs))

    def face(self, width: int, height: int, inset: float) -> Box:
        """Straightened, and clear of its edges and ends by a share of its width. In a picture of this size."""
        (_, top_left), (_, top_right), (_, bottom_right), (_, bottom_left) = self.points
        clear = inset * self.width
        at_ends = min(clear, self.height / 8)
        top, bottom = max(top_left, top_right), min(bottom_left, bottom_right)
        top, bottom = _span(
            Side(top + at_ends * self.top.in_view), Side(bottom - at_ends * self.bottom.in_view), 0, height
        )
        sides = Side(self.left.offset + clear, self.left.slope), Side(self.right.offset - clear, self.right.slope)
        left, right = _span(*sides, (top + bottom) / 2, width)
        return Box(left, top, right - left, bottom - top)

    def holds(self, x: float, y: float, slack: float = 0) -> bool:
        return (
            self.left.at(y) - slack <= x <= self.right.at(y) + slack
            and self.top.at(x) - slack <= y <= self.bottom.at(x) + slack
        )

    def board(self, upright: bool, width: int, height: int) -> Board:
        """In a picture of this size. The box reaches the picture's border exactly where a side is out of view."""
        (x, y), (left, top, right, bottom) = self.centre, self.sides
        # Between two sides that slant, a row or a column is longer than the straightened board's.
        level_slope = self.transposed().slope
        shorter = 1 - 1 / (1 - self.slope * level_slope)
        across, down = shorter * self.width / 2, shorter * self.height / 2
        first, last = _span(left.inset(across), right.inset(-across), y, width)
        upper, lower = _span(top.inset(down), bottom.inset(-down), x, height)
        box = Box(first, upper, last - first, lower - upper)
        drifts = self.slope * box.height, level_slope * box.width
        slack = max(2, TRUE * (box.width if upright else box.height))
        lean, tilt = (round(drift) if abs(drift) > slack else 0 for drift in drifts)
        return Board(box, upright, lean, tilt)


def _span(first: Side, last: Side, along: float, limit: int) -> tuple[int, int]:
    start = min(max(round(first.at(along)), int(first.in_view)), limit - 1)
    return start, max(min(round(last.at(along)), limit - last.in_view), start + 1)


def filled(corners: Points, shape: tuple[int, ...]) -> Pixels:
    """A mask that is 1 inside a convex polygon."""
    mask = np.zeros(shape[:2], np.uint8)
    fixed = ((corners - 0.5) * 2**FRACTION_BITS).round().astype(np.int32)
    cv2.fillConvexPoly(mask, fixed, 1, shift=FRACTION_BITS)
    return mask


def picked(pixels: Pixels, rows: Points, columns: Points) -> Pixels:
    """From each of the rows, the pixels at its own columns, or at the picture's side. It may be a transposed view."""
    height, width = pixels.shape[:2]
    down, across = rows.astype(int)[:, None], np.minimum(np.maximum(columns, 0), width - 1).astype(int)
    if pixels.flags.c_contiguous:  # several times quicker than two indices
        return np.asarray(pixels.reshape(-1, 3).take(down * width + across, 0))
    if (stored := pixels.transpose(1, 0, 2)).flags.c_contiguous:
        return np.asarray(stored.reshape(-1, 3).take(across * height + down, 0))
    return np.asarray(pixels[down, across])
