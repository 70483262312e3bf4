"""The regions of a mask that may be pieces of wood, each judged on its own."""

from collections.abc import Iterator
from functools import cached_property
from math import dist

import numpy as np

from edge_node.picture import Pixels
from edge_node.vision.locating.edges import measured
from edge_node.vision.locating.piece import Piece, filled
from edge_node.vision.locating.regions import regions
from edge_node.vision.locating.surface import GRAINY, PALER, UNLIKE, Surface
from edge_node.vision.survey import Survey

SAME_REGION = 0.95  # of either's area
TAPER = 0.08  # between the slopes of two opposite sides
MOST_SLOPE = 0.25  # of a lone edge
OBLIQUE = 0.3  # a slope: how far from square a board's corners may be
FLANK = 12  # thumbnail pixels
SMALL = 0.05  # of the picture
LONG = 4  # times its width


class Candidate:
    def __init__(self, piece: Piece, surveyed: Survey) -> None:
        self.piece, self._surveyed = piece, surveyed
        self.surface = Surface.of(piece, surveyed)
        pairs = (piece.left, piece.right), (piece.top, piece.bottom)
        self.tapers = [abs(a.slope - b.slope) for a, b in pairs if a.in_view and b.in_view]

    @cached_property
    def firm(self) -> bool:
        """It is a parallelogram with straight sides, of which two opposite ones are in view."""
        return self.piece.straight and max(self.tapers, default=1) < TAPER

    def covers(self, other: Candidate, share: float) -> bool:
        """Both have this much of their area in common."""
        small, large = sorted((self.surface, other.surface), key=lambda surface: surface.area)
        return small.area >= share * large.area and large.share(small.mask) >= share

    @cached_property
    def could_be_wood(self) -> bool:
        surface, (short, long) = self.surface, sorted((self.piece.width, self.piece.height))
        if surface.area < SMALL * surface.mask.size and long < LONG * short and not (self.firm and surface.grainy):
            return False  # a stone, or a knot
        if not self.piece.bounded and surface.area < 2 * SMALL * surface.mask.size:
            return False
        return not (surface.dark or surface.cold or surface.busy) and (surface.warm or surface.grainy or self.firm)

    def is_alone(self) -> bool:
        """All else is dark."""
        return bool(np.count_nonzero(self._surveyed.lit > self.surface.mask) < 0.02 * self.surface.area)

    def is_sharp(self) -> bool:
        """One side may be ragged, if two are straight or it is plainly wood."""
        sides, plainly = [side for side in self.piece.sides if side.in_view], self.surface.warm and self.surface.grainy
        if self.piece.obliqueness > OBLIQUE:
            return False
        if not self.tapers:
            return self.piece.straight and all(abs(side.slope) < MOST_SLOPE for side in sides)
        return min(self.tapers) < TAPER and sum(side.straight for side in sides) >= max(2 - plainly, len(sides) - 1)

    def goes_on(self) -> bool:
        """Beyond one of its sides lies more of the same wood: that side is only a growth ring."""
        corners, own = self.piece.corners / self._surveyed.pitch, self.surface
        for index, side in enumerate(self.piece.sides):
            if side.in_view:
                ends, outwards = corners[[index - 1, index]], np.roll((FLANK, 0), index) * (1 if index > 1 else -1)
                flank = Surface(self._surveyed, filled(np.vstack([ends, ends[::-1] + outwards]), own.mask.shape))
                if flank.is_plain_beside(own) or (self.piece.in_full_view and flank.is_smoother_than(own)):
                    continue
                apart = dist(flank.colour, own.colour)
                if apart < UNLIKE / 2 and not (own.grainy or flank.busy):
                    return True
                same_grain = flank.uprightness * own.uprightness > 0 and abs(flank.uprightness) > 1.5 * GRAINY
                if same_grain and abs(flank.warmth - own.warmth) < PALER and apart < 2 * UNLIKE:
                    return True
        return False


def on_belt(mask: Pixels, surveyed: Survey) -> Iterator[Candidate]:
    """Against the dark, a waney edge is an edge too."""
    for rough in regions(mask, surveyed):
        if _is_sound(rough) and _is_sound(piece := _settled(rough, surveyed, on_belt=True)):
            yield Candidate(piece, surveyed)


def _settled(rough: Piece, surveyed: Survey, on_belt: bool) -> Piece:
    """Measured. A side that is ragged or oblique, and runs into the picture's border, is more likely a flaw there."""
    piece = measured(rough, surveyed)
    sides, oblique = list(piece.sides), piece.obliqueness > OBLIQUE
    if (piece.straight or not on_belt) and not oblique:
        return piece
    for index, border in enumerate(Piece.filling(surveyed.pixels).sides):
        nearest = (piece.corners[[index - 1, index], index % 2] - border.offset) * (1 if index < 2 else -1)
        if nearest.min() < 1 and (not sides[index].straight or (oblique and abs(sides[index].slope) > OBLIQUE / 2)):
            sides[index] = border
    return Piece(*sides)


def on_floor(mask: Pixels, surveyed: Survey, known: list[Candidate]) -> Iterator[Candidate]:
    for rough in filter(_is_sound, regions(mask, surveyed)):
        found = Candidate(rough, surveyed)
        if min(found.tapers, default=0) > 3 * TAPER or any(it.firm and it.covers(found, SAME_REGION) for it in known):
            continue
        if _is_sound(piece := _settled(rough, surveyed, on_belt=False)):
            found = Candidate(piece, surveyed)
            if found.could_be_wood and found.is_sharp() and not found.goes_on():
                yield found


def _is_sound(piece: Piece) -> bool:
    """It has a side in view, and its sides do not cross."""
    (a, e), (b, f), (c, g), (d, h) = piece.points
    return min(b - a, c - d, h - e, g - f) >= 1 and any(side.in_view for side in piece.sides)
