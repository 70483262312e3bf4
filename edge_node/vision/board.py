"""Inspects a board: finds its edges, turns and scales it as the network learned it, and reads its defects."""

from dataclasses import replace

import cv2
import numpy as np

from edge_node.picture import Pixels
from edge_node.vision import view
from edge_node.vision.defects import DefectFinder
from edge_node.vision.known import Known
from edge_node.vision.model import Model
from edge_node.vision.segment import BELT_MAX_GREY, find_board
from edge_node.vision.survey import Survey, survey
from edge_node.vision.window import Window
from protocol.vocabulary import Board, Box, Look

BOARD_MARGIN = 0.08  # of its width: the network reads an edge knot best with some belt beside it
NEAR_ENOUGH = 1.15  # a board within this factor of the trained width is not resampled
DIM, WELL_LIT = 140, 200  # grey levels of a board's brightest hundredth
BELT_GREY = 20


class BoardInspector:
    def __init__(self, model: Model, threshold: float) -> None:
        self._model, self._find = model.description, DefectFinder(model, threshold)

    def __call__(self, pixels: Pixels, blank: Look, known: Known) -> tuple[Look, ...]:
        surveyed = survey(pixels)
        # The network is surest of defects that lie as it learned them.
        return (max((self._lying(board, surveyed, blank) for board in find_board(surveyed)), key=self._surest),)

    def _surest(self, look: Look) -> float:
        confidences = (finding.confidence for finding in look.findings)
        return max((confidence for confidence in confidences if confidence >= self._model.threshold), default=0)

    def _lying(self, board: Board, surveyed: Survey, blank: Look) -> Look:
        pixels = surveyed.pixels
        if unusable := view.judge_board(surveyed, board):
            return blank.refused(unusable)
        scale = self._model.timber_px / board.width_px
        margin = int(BOARD_MARGIN * board.width_px)
        region = board.box.widened(*((margin, 0) if board.upright else (0, margin)), blank.width, blank.height)
        window = Window.around(region, pixels, 1 if 1 / NEAR_ENOUGH < scale < NEAR_ENOUGH else scale, not board.upright)
        seen = window.cut(pixels)
        if (brightness := view.level(surveyed.thumbnail[surveyed.in_thumbnail(board.box)], 0.99)) < DIM:
            seen = np.asarray(cv2.convertScaleAbs(seen, alpha=WELL_LIT / brightness), np.uint8)
        findings = window.placed(self._find(_on_belt(seen, window.to_network(board.box))))
        return replace(blank, board=board, findings=tuple(found for found in findings if found.box.meets(board.box)))


def _on_belt(seen: Pixels, board: Box) -> Pixels:
    """The network only ever saw a dark belt beside the wood, and takes the edge of a pale table for a defect."""
    face = board.slices
    beside = seen.size - seen[face].size
    if sum(cv2.sumElems(seen)) - sum(cv2.sumElems(seen[face])) <= BELT_MAX_GREY * beside:
        return seen
    darkened = np.full_like(seen, BELT_GREY)
    darkened[face] = seen[face]
    return darkened
