"""Inspects a board: finds its edges, turns and scales it as the network learned it, and reads its defects."""

from dataclasses import replace

from edge_node.picture import Pixels
from edge_node.vision import view
from edge_node.vision.defects import DefectFinder
from edge_node.vision.known import Known
from edge_node.vision.model import Model
from edge_node.vision.presenting import present
from edge_node.vision.segment import find_board
from edge_node.vision.survey import Survey, survey
from protocol.vocabulary import Board, Look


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
        if unusable := view.judge_board(surveyed, board):
            return blank.refused(unusable)
        shown = present(surveyed, board, self._model)
        findings = shown.window.placed(self._find(shown.pixels))
        return replace(blank, board=board, findings=tuple(found for found in findings if found.box.meets(board.box)))
