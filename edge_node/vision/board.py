"""Inspects each board in a picture. Where the wood alone leaves its geometry in doubt, the network has a say."""

from collections.abc import Callable
from dataclasses import replace
from math import log
from typing import NamedTuple

from edge_node.picture import Pixels
from edge_node.vision import view
from edge_node.vision.defects import DefectFinder, Spot
from edge_node.vision.known import Known
from edge_node.vision.layout import LINE_SCAN_FRAME, Layout, lay_out
from edge_node.vision.model import Model, SoundModel
from edge_node.vision.presenting import Presented, present
from edge_node.vision.sound import UnknownFinder
from edge_node.vision.survey import Survey
from protocol.vocabulary import Kind, Look, Unusable

MOST_BOARDS = 24
KNOTS = Kind.LIVE_KNOT, Kind.DEAD_KNOT, Kind.CRACKED_KNOT, Kind.MISSING_KNOT
# The logarithm of a knot's width over its height, halfway between that of square pixels and of a line-scan camera's.
BETWEEN_SHAPES = {False: 0.1, True: 0.8}  # by whether the pixels were taken to be square
KNOT_WEIGHT, SUREST_KNOT, SUREST_KNOTS = 4, 1.5, 4  # in log odds: a spike knot is wide in any pixels
WIDEST_PIXEL = 1.3  # across the board, over along it
SLACK = 0.01  # of the board's width: how far beyond an edge a finding's centre may lie

Finishing = Callable[[Look, Presented], Look]  # has a board's look, and what the network saw of it


class Reading(NamedTuple):
    layout: Layout
    shown: Presented
    spots: list[Spot]


class BoardInspector:
    def __init__(self, model: Model, threshold: float, sound: SoundModel | None) -> None:
        self._model, self._threshold = model.description, threshold
        self._find = DefectFinder(model, min(threshold, self._model.threshold))
        self._unknowns = sound and UnknownFinder(sound)

    def __call__(self, pixels: Pixels, blank: Look, known: Known, finish: Finishing | None) -> tuple[Look, ...]:
        if min(pixels.shape[:2]) < view.LEAST_SIDE_PX:
            return (blank.refused(Unusable.TOO_SMALL),)
        layouts = lay_out(Survey(pixels), known)
        if len(layouts) > MOST_BOARDS:
            return (blank.refused(Unusable.OTHER),)
        remembered = known.square_odds(blank.width, blank.height)
        looks, shown_by_picture = [], 0.0
        for layout in layouts:  # they share a camera, so each adds to what the next starts from
            reading, odds = self._inspect(layout, known, remembered + shown_by_picture / 2)
            looks.append(
                blank.refused(reading) if isinstance(reading, Unusable) else self._look(reading, blank, finish)
            )
            shown_by_picture += odds
        if all(look.unusable for look in looks):
            return (looks[0],)
        known.note(blank.width, blank.height, shown_by_picture)
        return tuple(looks)

    def _inspect(self, layout: Layout, known: Known, expected: float) -> tuple[Reading | Unusable, float]:
        """Also the log odds of square pixels, from this board alone."""
        if known.scale and known.scale[not layout.upright] > WIDEST_PIXEL * known.scale[layout.upright]:
            known = replace(known, scale=None)  # its two numbers are more likely swapped, so the wood decides
        # The grain of a strip is read only if something speaks against a line-scan camera.
        taken_on_trust = bool(known.scale) or (layout.is_strip(known) and expected <= 0)
        odds = LINE_SCAN_FRAME if taken_on_trust else layout.square_odds(known)
        square = expected + odds > 0
        shown = present(layout, self._model, known, square)
        if unusable := view.judge_board(layout, shown):
            return unusable, 0
        reading = Reading(layout, shown, self._find(shown.pixels))
        if layout.way_in_doubt and not view.too_small(other := layout.the_other_way()):
            # The network is surest of defects that lie as it learned them.
            turned = self._read(other, known, expected + other.square_odds(known) > 0)
            if self._surest(turned) > self._surest(reading) and not view.judge_board(other, turned.shown):
                return turned, 0
        if not known.scale:
            knots = self._knots_say(reading, square)
            odds = knots + (layout.square_odds(known) if knots > 0 else odds)
            if (expected + odds > 0) != square:
                reading = self._read(layout, known, not square)
        return reading, odds * (not known.scale)

    def _read(self, layout: Layout, known: Known, square: bool) -> Reading:
        shown = present(layout, self._model, known, square)
        return Reading(layout, shown, self._find(shown.pixels))

    def _sure(self, reading: Reading) -> list[Spot]:
        """Whatever is reported, the geometry rests on these."""
        return [spot for spot in reading.spots if spot.confidence >= self._model.threshold]

    def _surest(self, reading: Reading) -> float:
        return max((spot.confidence for spot in self._sure(reading)), default=0)

    def _knots_say(self, reading: Reading, square: bool) -> float:
        odds = 0.0
        for spot in self._sure(reading):
            (left, top), (right, bottom) = spot.corners.tolist()
            if spot.kind in KNOTS and 1 < top < bottom < len(reading.shown.pixels) - 1 and left < right:
                tallness = BETWEEN_SHAPES[square] - log((right - left) / (bottom - top))
                odds += min(max(KNOT_WEIGHT * tallness, -SUREST_KNOT), SUREST_KNOT)
        return min(max(odds, -SUREST_KNOTS), SUREST_KNOTS)

    def _look(self, reading: Reading, blank: Look, finish: Finishing | None) -> Look:
        layout = reading.layout
        piece, slack = layout.piece.transposed(not layout.upright), SLACK * layout.piece.width
        spots = self._unknowns(reading.shown, reading.spots, self._model.threshold) if self._unknowns else reading.spots
        spots = [spot for spot in spots if spot.confidence >= round(self._threshold, 3)]
        findings = tuple(
            found
            for found in reading.shown.window.placed(spots, blank.frame)
            if piece.holds(found.box.left + found.box.width / 2, found.box.top + found.box.height / 2, slack)
        )
        look = replace(blank, board=layout.board, findings=findings)
        return finish(look, reading.shown) if finish else look
