"""What a part of the picture is like: its colour, and whether it has a grain."""

from functools import cached_property
from math import log
from typing import Self

import cv2
import numpy as np

from edge_node.picture import Pixels
from edge_node.vision.locating.piece import Piece, filled
from edge_node.vision.survey import WARM, Survey

LEAST_RED = 0.8  # of green and blue: wood is warm, or at the coldest grey
GRAINY = 0.15  # the logarithm of how much more gradient there is one way than the other
BUSY = 0.19  # of the brightness: the gradient even in the calmer direction, as on gravel
UNLIKE = 30  # the distance between two colours
PALER = 0.12  # less warmth than the wood has
RIM = np.ones((5, 5), np.uint8)  # an edge is no grain
LEAST_PIXELS = 150


class Surface:
    def __init__(self, surveyed: Survey, mask: Pixels) -> None:
        self._surveyed, self.mask, self.area = surveyed, mask, cv2.countNonZero(mask)

    @classmethod
    def of(cls, piece: Piece, surveyed: Survey) -> Self:
        return cls(surveyed, filled(piece.corners / surveyed.pitch, surveyed.grey.shape))

    @cached_property
    def _inner(self) -> Pixels | None:
        inner = np.asarray(cv2.erode(self.mask, RIM), np.uint8)
        return inner if cv2.countNonZero(inner) >= LEAST_PIXELS else None

    @cached_property
    def colour(self) -> tuple[float, ...]:
        return tuple(cv2.mean(self._surveyed.colours, self.mask)[:3])

    @property
    def brightness(self) -> float:
        return sum(self.colour) / 3

    def share(self, of: Pixels) -> float:
        return cv2.countNonZero(self.mask & of) / max(1, self.area)

    @cached_property
    def dark(self) -> bool:
        return self.share(self._surveyed.lit) < 0.3

    @property
    def warmth(self) -> float:
        return 1 - (self.colour[2] + 1) / (self.colour[0] + 1)

    @property
    def warm(self) -> bool:
        return self.warmth >= WARM

    @property
    def cold(self) -> bool:
        return self.colour[0] < LEAST_RED * max(self.colour)

    @cached_property
    def _gradients(self) -> tuple[float, float]:
        """Across and down. A narrow part shows none."""
        if self._inner is None:
            return 0, 0
        across, down = (cv2.mean(gradient, self._inner)[0] for gradient in self._surveyed.gradients)
        return across, down

    @property
    def uprightness(self) -> float:
        """Above 0 where the grain runs up the picture, below 0 where it runs across."""
        across, down = self._gradients
        return log((across + 2) / (down + 2))

    @property
    def grainy(self) -> bool:
        return abs(self.uprightness) >= GRAINY

    @property
    def busy(self) -> bool:
        return min(self._gradients) > BUSY * self.brightness and not self.grainy
