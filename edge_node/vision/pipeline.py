"""One picture in, one look out. `inspect` and a running node both come through here."""

from collections.abc import Iterable
from dataclasses import replace
from math import sqrt
from statistics import median

import cv2
import numpy as np

from edge_node.picture import Pixels
from edge_node.vision import view
from edge_node.vision.findings import read_findings
from edge_node.vision.model import Model
from edge_node.vision.network import Network
from edge_node.vision.segment import BELT_MAX_GREY, find_board
from edge_node.vision.survey import Survey, survey
from edge_node.vision.window import Window
from protocol.vocabulary import MAX_FINDINGS, Board, Box, Finding, Look, Subject, Unusable

LEAST_CONFIDENCE = 0.003  # the int8 scores end just below this
BOARD_MARGIN = 0.08  # of its width: the network reads an edge knot best with some belt beside it
NEAR_ENOUGH = 1.15  # a board within this factor of the trained width is not resampled
DIM, WELL_LIT = 140, 200  # grey levels of a board's brightest hundredth
BELT_GREY = 20
PILE_MARGIN = 0.02
WORTH_CROPPING = 0.8  # of the picture; a smaller saving does not pay for preparing the network at another size
SMALL_END, LARGE_END = 0.5, 3.0  # times the diameter that the network reads best
CLOSER_LOOK = 2.5


class Pipeline:
    """Not for sharing between threads."""

    def __init__(self, model: Model, min_confidence: float | None = None) -> None:
        self._model = model.description
        self._network = Network(model)
        wanted = self._model.threshold if min_confidence is None else min_confidence
        self._threshold = min(max(wanted, LEAST_CONFIDENCE), 1 - LEAST_CONFIDENCE)

    def __call__(self, pixels: Pixels) -> Look:
        model = self._model
        blank = Look(model.subject, pixels.shape[1], pixels.shape[0], model_version=model.version)
        inspect = self._board if model.subject is Subject.BOARD else self._pile
        look = inspect(survey(pixels), blank)
        if len(look.findings) > MAX_FINDINGS[model.subject]:
            return replace(blank, unusable=Unusable.OTHER)
        return look if look.unusable else replace(look, looked_for=frozenset(model.kinds))

    def _board(self, surveyed: Survey, blank: Look) -> Look:
        looks = [self._board_lying(board, surveyed, blank) for board in find_board(surveyed)]
        # The network is surest of defects that lie as it learned them.
        return max(looks, key=lambda look: max((found.confidence for found in self._sure(look.findings)), default=0))

    def _board_lying(self, board: Board, surveyed: Survey, blank: Look) -> Look:
        pixels = surveyed.pixels
        if unusable := view.judge_board(surveyed, board):
            return replace(blank, unusable=unusable)
        scale = self._model.timber_px / board.width_px
        margin = int(BOARD_MARGIN * board.width_px)
        region = board.box.widened(*((margin, 0) if board.upright else (0, margin)), blank.width, blank.height)
        window = Window.around(region, pixels, 1 if 1 / NEAR_ENOUGH < scale < NEAR_ENOUGH else scale, not board.upright)
        seen = window.cut(pixels)
        if (brightness := view.level(surveyed.thumbnail[surveyed.in_thumbnail(board.box)], 0.99)) < DIM:
            seen = np.asarray(cv2.convertScaleAbs(seen, alpha=WELL_LIT / brightness), np.uint8)
        findings = (
            finding
            for finding in self._find(_on_belt(seen, window.to_network(board.box)), window)
            if finding.box.meets(board.box)
        )
        return replace(blank, board=board, findings=tuple(findings))

    def _pile(self, surveyed: Survey, blank: Look) -> Look:
        pixels = surveyed.pixels
        if unusable := view.judge_pile(surveyed):
            return replace(blank, unusable=unusable)
        whole = Box(0, 0, blank.width, blank.height)
        region = surveyed.textured or whole
        margin = int(PILE_MARGIN * max(region.width, region.height))
        region = region.widened(margin, margin, blank.width, blank.height)
        if region.width * region.height > WORTH_CROPPING * whole.width * whole.height:
            region = whole
        scale = sqrt(self._model.width * self._model.height / (blank.width * blank.height))
        window = Window.around(region, pixels, scale)
        ends = self._find(window.cut(pixels), window)
        if (better := self._better_scale(ends, scale)) is not None:
            window = Window.around(region, pixels, better)
            ends = max(ends, self._find(window.cut(pixels), window), key=lambda found: len(self._sure(found)))
        return replace(blank, findings=tuple(ends))

    def _better_scale(self, ends: list[Finding], scale: float) -> float | None:
        """Another scale to try, where the first left the ends outside the sizes that the network knows."""
        if sure := self._sure(ends):
            size = median(sqrt(end.box.width * end.box.height) for end in sure) * scale / self._model.timber_px
            if SMALL_END <= size <= LARGE_END:
                return None
            better = min(1, scale / size)
        else:
            better = min(1, scale * CLOSER_LOOK)
        return None if 1 / NEAR_ENOUGH < better / scale < NEAR_ENOUGH else better

    def _sure(self, findings: Iterable[Finding]) -> list[Finding]:
        return [finding for finding in findings if finding.confidence >= self._model.threshold]

    def _find(self, seen: Pixels, window: Window) -> list[Finding]:
        return read_findings(self._network(seen), self._model.kinds, self._threshold, window)


def _on_belt(seen: Pixels, board: Box) -> Pixels:
    """The network only ever saw a dark belt beside the wood, and takes the edge of a pale table for a defect."""
    face = board.slices
    beside = seen.size - seen[face].size
    if sum(cv2.sumElems(seen)) - sum(cv2.sumElems(seen[face])) <= BELT_MAX_GREY * beside:
        return seen
    darkened = np.full_like(seen, BELT_GREY)
    darkened[face] = seen[face]
    return darkened
