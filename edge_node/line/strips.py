"""Lays the strips of a line-scan camera end to end."""

import cv2
import numpy as np

from edge_node.line.band import Band, Travel
from edge_node.picture import Pixels, resize, sample, to_grey
from edge_node.vision.survey import GRADIENT_CAP
from edge_node.vision.view import LEAST_BOARD_WIDTH_PX

PLAIN = 6  # grey levels of deviation: a strip or a line with less shows nothing
THUMBNAIL_SIDE = 96
SAME_WIDTH = 0.1  # some scanners crop each strip to the board; one that differs by more is from another setting


class Strips:
    """The earliest line of a strip is its top row or, if they run across, its left column."""

    lost = False  # strips always fit

    def __init__(self, travel: Travel | None = None, width: int = 0) -> None:
        self.travel, self.width = travel, width
        self._held: list[tuple[int, Pixels]] = []  # until the next one shows which way they run

    @property
    def held(self) -> set[int]:
        """The earlier strips that may still give a band."""
        return {number for number, _ in self._held}

    def feed(self, number: int, strip: Pixels, missed: int) -> list[Band]:
        if self.travel and self.width and not _alike(self.travel.sides(strip)[1], self.width):
            self.travel, self.width = None, 0
        held, self._held = self._held, []
        self.travel = self.travel or _by_shape(strip) or (_by_seam(held[-1][1], strip) if held else None)
        if self.travel is None:
            self._held = [*held[-1:], (number, strip)]  # the bare belt before a board shows that it begins there
            return [Band(earlier) for earlier, _ in held[:-1]]
        return [*(self._band(*each) for each in held), self._band(number, strip, missed)]

    def finish(self) -> list[Band]:
        held, self._held = self._held, []
        self.travel = _by_grain(held[-1][1]) if held else self.travel
        return [self._band(*each) for each in held]

    def _band(self, number: int, strip: Pixels, missed: int = 0) -> Band:
        if self.travel is None:
            return Band(number)
        rows = self.travel.rows(strip)
        self.width = self.width if _alike(rows.shape[1], self.width) else rows.shape[1]
        return Band(number, self.travel, resize(rows, self.width, len(rows)), missed * len(rows))


def _alike(width: int, other: int) -> bool:
    return abs(width - other) <= SAME_WIDTH * other


def _by_shape(strip: Pixels) -> Travel | None:
    height, width = strip.shape[:2]
    return Travel(upright=height < width) if min(height, width) < LEAST_BOARD_WIDTH_PX else None


def _by_seam(first: Pixels, second: Pixels) -> Travel | None:
    """Strips meet in two lines that show the same pattern. None if the first strip is of no use anyway."""
    fits = {}
    for travel in (Travel(upright=True), Travel(upright=False)):
        (length, width), (_, next_width) = travel.sides(first), travel.sides(second)
        if _alike(next_width, width):
            last, following = travel.rows(first, length - 1), resize(travel.rows(second, 0, 1), width, 1)
            fits[travel] = float(np.cov(to_grey(last)[0], to_grey(following)[0])[0, 1])
    if len(fits) == 1 or max(fits.values(), default=0) > PLAIN**2:
        return max(fits, key=lambda travel: fits[travel])
    return _by_grain(first)


def _by_grain(strip: Pixels) -> Travel | None:
    grey = to_grey(sample(strip, THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    if grey.std() < PLAIN:
        return None
    across, down = (np.minimum(np.abs(gradient), GRADIENT_CAP).mean() for gradient in cv2.spatialGradient(grey))
    return Travel(upright=bool(across >= down))
