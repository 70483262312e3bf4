"""One picture in, one look out. `inspect` and a running node both come through here."""

from dataclasses import replace

from edge_node.picture import Pixels
from edge_node.vision.board import BoardInspector
from edge_node.vision.judge import Judge
from edge_node.vision.model import Model
from edge_node.vision.pile import PileInspector
from protocol.vocabulary import MAX_FINDINGS, Look, Subject, Unusable

LEAST_CONFIDENCE = 0.003  # the int8 scores end just below this


class Pipeline:
    """Not for sharing between threads."""

    def __init__(self, model: Model, min_confidence: float | None = None, judge: Judge | None = None) -> None:
        """A pile's ends go to `judge`, or else to the shipped one."""
        self._model = model.description
        wanted = self._model.threshold if min_confidence is None else min_confidence
        threshold = min(max(wanted, LEAST_CONFIDENCE), 1 - LEAST_CONFIDENCE)
        self._inspect = (
            BoardInspector(model, threshold)
            if self._model.subject is Subject.BOARD
            else PileInspector(model, threshold, judge or Judge.load())
        )

    def __call__(self, pixels: Pixels) -> Look:
        model = self._model
        blank = Look(model.subject, pixels.shape[1], pixels.shape[0], model_version=model.version)
        look = self._inspect(pixels, blank)
        if len(look.findings) > MAX_FINDINGS[model.subject]:
            return blank.refused(Unusable.OTHER)
        return look if look.unusable else replace(look, looked_for=frozenset(model.kinds))
