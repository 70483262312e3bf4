"""The part of a picture that the network sees, straightened, turned and scaled, and the way back to the picture."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, sqrt
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels, resize
from edge_node.vision.defects import Spot
from edge_node.vision.model import SIDE_STEP
from protocol.vocabulary import Box, Finding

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
        return cls(Box(source.top, source.left, source.height, source.width), along, across, True, lean)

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

    def to_network(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """For x, y along the last axis, measured from pixel corners."""
        scaled = (points - self._drift(points) - self.source[:2]) / self._stretch
        return np.asarray(scaled[..., ::-1] if self.turned else scaled)

    def to_picture(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """For x, y along the last axis, measured from pixel corners."""
        straight = (points[..., ::-1] if self.turned else points) * self._stretch + self.source[:2]
        return np.asarray(straight + self._drift(straight))

    @cached_property
    def _stretch(self) -> NDArray[np.float64]:
        return np.array([self.source.width / self.width, self.source.height / self.height])

    def _drift(self, points: NDArray[np.floating]) -> NDArray[np.floating] | float:
        if not self.lean:
            return 0
        left, top, width, height = self.source
        from_centre = points - np.array([left + width / 2, top + height / 2])
        return np.asarray(from_centre[..., ::-1] * ((0, self.lean) if self.turned else (self.lean, 0)))

    def placed(self, spots: list[Spot], frame: Box) -> list[Finding]:
        """In the pixels of the picture, whose `frame` cuts them off."""
        findings = []
        for spot in spots:
            corners = self._tight(spot) if self.lean else self.to_picture(spot.corners)
            left, top, right, bottom = corners.round().clip(0, frame[2:]).astype(int).ravel().tolist()
            if right > left and bottom > top:
                points = self.to_picture(spot.outline).astype(int).clip((left, top), (right - 1, bottom - 1))
                box, outline = Box(left, top, right - left, bottom - top), tuple(map(tuple, points.tolist()))
                findings.append(Finding(spot.kind, spot.confidence, box, outline, spot.alternatives))
        return findings

    def _tight(self, spot: Spot) -> NDArray[np.float64]:
        """The box of its outline, or of an ellipse, drawn out to fill the network's box: a box's corners are empty."""
        shape = spot.outline if len(spot.outline) else ELLIPSE
        filling = (shape - shape.min(0)) / np.maximum(np.ptp(shape, axis=0), 1e-6)
        points = self.to_picture(spot.corners[0] + filling * (spot.corners[1] - spot.corners[0]))
        return np.stack([points.min(0), points.max(0)])


def widen(start: int, length: int, limit: int, scale: float) -> tuple[int, int, int]:
    """Start, length and scaled length: widened to a whole number of steps, or stretched where the picture ends."""
    steps = max(1, min(ceil(length * scale / SIDE_STEP), round(limit * scale / SIDE_STEP)))
    widened = min(limit, max(length, round(steps * SIDE_STEP / scale)))
    return min(max(0, start - (widened - length) // 2), limit - widened), widened, steps * SIDE_STEP
