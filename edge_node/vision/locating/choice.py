"""Chooses the pieces of wood among the candidates of all masks. In doubt, the larger region stays."""

from math import dist

import cv2
import numpy as np

from edge_node.vision.locating.candidates import Candidate, on_belt, on_floor
from edge_node.vision.locating.piece import Piece
from edge_node.vision.locating.regions import masks
from edge_node.vision.locating.surface import PALER, UNLIKE, Surface
from edge_node.vision.survey import NEIGHBOURS, THUMBNAIL_PIXELS, WARM, Survey

LEAST_AREA = 0.04  # of the largest piece's
MOST_CANDIDATES = 60
BETTER_SEEN = 0.7  # of their areas in common: a ragged candidate gives way to a firm one
CONFIRMING_MASKS = 2
NO_GRAIN = 0.06
NARROW_PX = 100
BLEACHED = 238  # the red of overexposed wood, which has lost some of its warmth
COARSE, FINER = 8, 6  # a thumbnail that is shrunk this much can lose a lath; a second has this many times its pixels


def wooden_pieces(surveyed: Survey, wandering: bool = False) -> list[Candidate]:
    """Where no wood can be told from a background, the whole picture. On a belt, edges may be `wandering`."""
    ways = masks(surveyed)
    candidates = list(on_belt(next(ways), surveyed))
    if _all_the_wood(candidates, surveyed, wandering):
        return _boards_among(candidates)
    whole = Candidate(Piece.filling(surveyed.pixels), surveyed)
    candidates = [found for found in candidates if found.could_be_wood]
    chosen, unchanged = _narrowed(whole, candidates, surveyed), 0
    if _wood_all_round(surveyed):
        return chosen
    for mask in ways:
        candidates += list(on_floor(mask, surveyed, candidates))
        firm = [found for found in candidates if found.firm]
        candidates = [it for it in candidates if it.firm or not any(it.covers(other, BETTER_SEEN) for other in firm)]
        before, chosen = chosen, _narrowed(whole, candidates, surveyed)
        unchanged = unchanged + 1 if chosen == before and all(it.firm and it.surface.grainy for it in chosen) else 0
        if _all_the_wood(chosen, surveyed) or unchanged == CONFIRMING_MASKS or len(candidates) > MOST_CANDIDATES:
            break
    if chosen == [whole] and surveyed.shrink >= COARSE and surveyed.grey.size < 2 * THUMBNAIL_PIXELS:
        return wooden_pieces(Survey(surveyed.pixels, FINER * THUMBNAIL_PIXELS))
    return chosen


def _all_the_wood(found: list[Candidate], surveyed: Survey, wandering: bool = False) -> bool:
    """They are wood throughout, and there is no other: no further mask is needed."""
    if not found or not all(it.piece.bounded and (wandering or it.piece.straight) for it in found):
        return False
    wood = surveyed.warm if cv2.countNonZero(surveyed.warm) else surveyed.lit
    shares = [it.surface.share(wood) for it in found]
    covered = sum(share * it.surface.area for share, it in zip(shares, found, strict=True))
    return min(shares) > 0.93 and abs(covered / max(1, cv2.countNonZero(wood)) - 1) < 0.03


def _wood_all_round(surveyed: Survey) -> bool:
    """A close-up: each side of the picture shows grain, or belt."""
    rims = Surface(surveyed, surveyed.lit).rims()
    return all(rim.grainy and not rim.plain and rim.share(surveyed.warm) > 0.97 for rim in rims)


def _narrowed(outer: Candidate, candidates: list[Candidate], surveyed: Survey) -> list[Candidate]:
    """The pieces inside `outer`, if the rest of it is background."""
    area, mask = outer.surface.area, outer.surface.mask
    inside = [found for found in candidates if found.surface.area < area and found.surface.share(mask) > 0.9]
    taken, inner = np.zeros_like(mask), list[Candidate]()
    for found in sorted(_boards_among(inside), key=lambda found: -found.surface.area):
        if found.surface.share(taken) < 0.15:
            for part in _narrowed(found, inside, surveyed):
                taken |= part.surface.mask
                inner.append(part)
    if not inner:
        return [outer]
    rest = Surface(surveyed, mask & ~np.asarray(cv2.dilate(taken, NEIGHBOURS), np.uint8))
    if rest.area < 0.01 * area:
        return [outer] if outer.firm else inner
    return _boards_among(inner) if _is_background(rest, inner[0], outer) else [outer]


def _is_background(rest: Surface, wood: Candidate, outer: Candidate) -> bool:
    if rest.dark or rest.cold:
        return True
    own, piece = wood.surface, wood.piece
    if rest.warm and min(piece.width, piece.height) < NARROW_PX and not piece.in_full_view:
        return False  # that is pith, or a growth ring
    if rest.busy and (piece.bounded or not rest.warm):
        return True
    if own.warm and rest.warmth < WARM / 2:
        return True
    if wood.firm and rest.is_plain_beside(own) and (piece.in_full_view or not outer.piece.bounded):
        return True
    same_grain = rest.grainy and rest.uprightness * own.uprightness > 0
    bleached = own.warm and min(rest.colour[0], own.colour[0]) > BLEACHED
    if same_grain or bleached or (outer.piece.bounded and not wood.firm):
        return False  # a paler or darker part of the same board
    if own.warm and rest.warmth < own.warmth - PALER and not (rest.warm and rest.grainy):
        return not (rest.warm and outer.firm)
    apart = dist(own.colour, rest.colour)
    if rest.grainy or (outer.firm and (rest.warm or apart < 2 * UNLIKE)):
        return False
    if own.grainy and (not rest.warm or (wood.firm and abs(rest.uprightness) < NO_GRAIN)):
        return True
    return piece.bounded and apart > UNLIKE and (not rest.warm or own.grainy or own.brightness > rest.brightness)


def _boards_among(candidates: list[Candidate]) -> list[Candidate]:
    """Without the stretches of floor between and beside the boards, which have straight sides too."""
    if len(candidates) < 2:
        return candidates
    best = max(candidates, key=lambda it: (it.surface.warm + it.surface.grainy + 0.6 * it.firm, it.surface.area))

    def is_board(found: Candidate) -> bool:
        surface, like = found.surface, best.surface
        if surface.area < LEAST_AREA * like.area or surface.warm < like.warm:
            return False
        if best.firm and not found.piece.bounded and abs(surface.uprightness) < abs(like.uprightness) / 2:
            return False
        if not found.piece.bounded and surface.is_plain_beside(like):
            return False
        if surface.grainy:
            return True
        other_tone = not 0.72 < surface.brightness / like.brightness < 1.3
        if like.grainy and abs(surface.uprightness) < NO_GRAIN and other_tone:
            return False
        return surface.warmth > like.warmth - 2 * PALER and found.piece.bounded >= best.piece.bounded

    return [found for found in candidates if is_board(found)]
