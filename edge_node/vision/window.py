"""The part of a picture that the network sees, turned and scaled, and the way back to the picture."""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class Window:
    source: Box
    width: int  # after scaling, before turning
    height: int
    turned: bool

    @classmethod
    def around(cls, region: Box, pixels: Pixels, scale: float, turned: bool = False) -> Self:
        scale = min(scale, sqrt(MAX_NETWORK_PIXELS / (region.width * region.height)))
        left, source_width, width = _widen(region.left, region.width, pixels.shape[1], scale)
        top, source_height, height = _widen(region.top, region.height, pixels.shape[0], scale)
        return cls(Box(left, top, source_width, source_height), width, height, turned)

    @property
    def scale(self) -> float:
        return sqrt(self.width * self.height / (self.source.width * self.source.height))

    def cut(self, pixels: Pixels) -> Pixels:
        scaled = resize(pixels[self.source.slices], self.width, self.height)
        return np.asarray(cv2.transpose(scaled), np.uint8) if self.turned else scaled

    def to_network(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """For x, y along the last axis, measured from pixel corners."""
        scaled = (points - np.array(self.source[:2])) * (
            self.width / self.source.width,
            self.height / self.source.height,
        )
        return np.asarray(scaled[..., ::-1] if self.turned else scaled)

    def to_picture(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """For x, y along the last axis, measured from pixel corners."""
        stretch = np.array([self.source.width / self.width, self.source.height / self.height])
        return np.asarray((points[..., ::-1] if self.turned else points) * stretch + self.source[:2])

    def placed(self, spots: list[Spot]) -> list[Finding]:
        """In the pixels of the picture."""
        findings = []
        for spot in spots:
            left, top, right, bottom = self.to_picture(spot.corners).round().astype(int).ravel().tolist()
            if right > left and bottom > top:
                points = self.to_picture(spot.outline).astype(int).clip((left, top), (right - 1, bottom - 1))
                box, outline = Box(left, top, right - left, bottom - top), tuple(map(tuple, points.tolist()))
                findings.append(Finding(spot.kind, spot.confidence, box, outline, spot.alternatives))
        return findings


def _widen(start: int, length: int, limit: int, scale: float) -> tuple[int, int, int]:
    """Start, length and scaled length: widened to a whole number of steps, or stretched where the picture ends."""
    steps = max(1, min(ceil(length * scale / SIDE_STEP), round(limit * scale / SIDE_STEP)))
    widened = min(limit, max(length, round(steps * SIDE_STEP / scale)))
    return min(max(0, start - (widened - length) // 2), limit - widened), widened, steps * SIDE_STEP
