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
PLAIN = 0.045  # the same, in the rougher direction: uneven light on a table gives no more
SMOOTHER = 0.5  # of the wood's gradient
UNLIKE = 30  # the distance between two colours
PALER = 0.12  # less warmth than the wood has
FRINGE = np.ones((5, 5), np.uint8)  # an edge is no grain
RIMS = 6  # a picture's rim is this many times narrower than it
LEAST_PIXELS = 150


class Surface:
    def __init__(self, surveyed: Survey, mask: Pixels) -> None:
        self._surveyed, self.mask, self.area = surveyed, mask, cv2.countNonZero(mask)

    @classmethod
    def of(cls, piece: Piece, surveyed: Survey) -> Self:
        return cls(surveyed, filled(piece.corners / surveyed.pitch, surveyed.grey.shape))

    def rims(self) -> list[Surface]:
        """Its parts along the picture's left, right, top and bottom."""
        rows, columns = (max(1, length // RIMS) for length in self.mask.shape)
        rims = []
        for part in np.s_[:, :columns], np.s_[:, -columns:], np.s_[:rows], np.s_[-rows:]:
            mask = np.zeros_like(self.mask)
            mask[part] = self.mask[part]
            rims.append(Surface(self._surveyed, mask))
        return rims

    @cached_property
    def _inner(self) -> Pixels | None:
        inner = np.asarray(cv2.erode(self.mask, FRINGE), np.uint8)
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
    def plain(self) -> bool:
        return 0 < max(self._gradients) < PLAIN * self.brightness

    def is_smoother_than(self, wood: Self) -> bool:
        return 0 < max(self._gradients) < SMOOTHER * max(wood._gradients)

    def is_plain_beside(self, wood: Self) -> bool:
        """Whichever way the light falls off across it, that is no grain."""
        return self.plain and self.is_smoother_than(wood)

    @property
    def busy(self) -> bool:
        return min(self._gradients) > BUSY * self.brightness and not self.grainy
