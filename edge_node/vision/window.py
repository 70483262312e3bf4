"""The part of a picture that the network sees, straightened, turned and scaled, and the way back to the picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels, resize
from edge_node.vision.defects import Spot
from edge_node.vision.model import SIDE_STEP
from protocol.vocabulary import Box, Finding, Point

MAX_NETWORK_PIXELS = 16_000_000  # bounds one look's time and memory, whatever the picture's shape
ELLIPSE = np.column_stack([wave(np.arange(24) * np.pi / 12) for wave in (np.cos, np.sin)])
ENLARGED = 1.3  # times: from here, it pays to interpolate sharply
ROWS_AT_ONCE = 1024  # of a leaning window


@dataclass(frozen=True)
class Window:
    source: Box  # straightened about its centre
    width: int  # after scaling, before turning
    height: int
    turned: bool
    lean: float = 0  # how far the source moves sideways for each pixel along the network's columns

    @classmethod
    def around(cls, region: Box, pixels: Pixels, scale: float) -> Self:
        scale = min(scale, sqrt(MAX_NETWORK_PIXELS / (region.width * region.height)))
        left, source_width, width = widen(region.left, region.width, pixels.shape[1], scale)
        top, source_height, height = widen(region.top, region.height, pixels.shape[0], scale)
        return cls(Box(left, top, source_width, source_height), width, height, turned=False)

    @classmethod
    def of(cls, source: Box, across: int, along: int, upright: bool, lean: float = 0) -> Self:
        """On a board. `source` is transposed unless the board is upright."""
        if upright:
            return cls(source, across, along, False, lean)
        return cls(source.transposed, along, across, True, lean)

    @property
    def scale(self) -> float:
        return sqrt(self.width * self.height / (self.source.width * self.source.height))

    @property
    def enlarged(self) -> float:
        """Times, along the network's rows."""
        return self.height / self.source.height if self.turned else self.width / self.source.width

    def cut(self, pixels: Pixels) -> Pixels:
        if self.lean:
            return self._straightened(pixels)
        scaled = resize(pixels[self.source.slices], self.width, self.height, sharply=self.enlarged > ENLARGED)
        return np.asarray(cv2.transpose(scaled), np.uint8) if self.turned else scaled

    def _straightened(self, pixels: Pixels) -> Pixels:
        """A stretch at a time, so that the floor beside a long board costs nothing."""
        rows, columns = (self.width, self.height) if self.turned else (self.height, self.width)
        seen = np.zeros((rows, columns, *pixels.shape[2:]), np.uint8)
        shrink = np.minimum(1, (self.width / self.source.width, self.height / self.source.height))
        for first in range(0, rows, ROWS_AT_ONCE):
            part = seen[first : first + ROWS_AT_ONCE]
            corners = self.to_picture(
                np.array([(x, y) for x in (-2, columns + 2) for y in (first - 2, first + len(part) + 2)])
            )
            start = np.maximum(np.floor(corners.min(0)), 0).astype(int)
            size = np.minimum(np.ceil(corners.max(0)), pixels.shape[1::-1]).astype(int) - start
            if size.min() > 0:
                reduced = np.ceil(size * shrink).astype(int)
                near = resize(pixels[Box(*start, *size).slices], *reduced.tolist())
                centres = self.to_picture(np.array([(0, first), (1, first), (0, first + 1)]) + 0.5)
                origin, right, down = (centres - start) * reduced / size - 0.5
                way = np.column_stack([right - origin, down - origin, origin])
                cv2.warpAffine(
                    near, way, part.shape[1::-1], part, cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
                )
        return seen

    def in_network(self, point: Sequence[float]) -> Point:
        """For x and y, measured from pixel corners."""
        (x, y), (left, top, width, height) = point, self.source
        if self.turned:
            y = y - self.lean * (x - left - width / 2)
        else:
            x = x - self.lean * (y - top - height / 2)
        x, y = (x - left) / (width / self.width), (y - top) / (height / self.height)
        return (y, x) if self.turned else (x, y)

    def in_picture(self, point: Sequence[float]) -> Point:
        """For x and y, measured from pixel corners."""
        (x, y), (left, top, width, height) = point[::-1] if self.turned else point, self.source
        x, y = left + x * (width / self.width), top + y * (height / self.height)
        if self.turned:
            return x, y + self.lean * (x - left - width / 2)
        return x + self.lean * (y - top - height / 2), y

    def to_network(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """For x, y along the last axis."""
        return _each(self.in_network, points)

    def to_picture(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """For x, y along the last axis."""
        return _each(self.in_picture, points)

    def placed(self, spots: list[Spot], frame: Box) -> list[Finding]:
        """In the pixels of the picture, whose `frame` cuts them off."""
        findings = []
        for spot in spots:
            corners = self._tight(spot) if self.lean else map(self.in_picture, spot.corners.tolist())
            (left, top), (right, bottom) = ((round(x), round(y)) for x, y in corners)
            left, top, right, bottom = max(left, 0), max(top, 0), min(right, frame.width), min(bottom, frame.height)
            if right > left and bottom > top:
                points = map(self.in_picture, spot.outline.tolist())
                outline = tuple(
                    (min(max(int(x), left), right - 1), min(max(int(y), top), bottom - 1)) for x, y in points
                )
                box = Box(left, top, right - left, bottom - top)
                findings.append(Finding(spot.kind, spot.confidence, box, outline, spot.alternatives))
        return findings

    def _tight(self, spot: Spot) -> list[Point]:
        """The box of its outline, or of an ellipse, drawn out to fill the network's box: a box's corners are empty."""
        shape = spot.outline if len(spot.outline) else ELLIPSE
        extent = np.ptp(shape, axis=0).clip(1e-6)
        filling = (shape - shape.min(0)) / extent
        points = self.to_picture(spot.corners[0] + filling * (spot.corners[1] - spot.corners[0]))
        return [points.min(0).tolist(), points.max(0).tolist()]


def _each(move: Callable[[Any], Point], points: NDArray[np.floating]) -> NDArray[np.float64]:
    """The arithmetic for one point serves for a column of x and one of y."""
    return np.stack(move(np.moveaxis(points.astype(np.float64), -1, 0)), -1)


def widen(start: int, length: int, limit: int, scale: float) -> tuple[int, int, int]:
    """Start, length and scaled length: widened to a whole number of steps, or stretched where the picture ends."""
    steps = max(1, min(ceil(length * scale / SIDE_STEP), round(limit * scale / SIDE_STEP)))
    widened = min(limit, max(length, round(steps * SIDE_STEP / scale)))
    return min(max(0, start - (widened - length) // 2), limit - widened), widened, steps * SIDE_STEP
