"""One picture in; one look out for its pile, or for each of its boards."""

from dataclasses import replace

from edge_node.picture import Pixels
from edge_node.vision.board import BoardInspector, Finishing
from edge_node.vision.judge import Judge
from edge_node.vision.known import Known
from edge_node.vision.model import Model
from edge_node.vision.pile import PileInspector
from protocol.vocabulary import MAX_FINDINGS, Look, Subject, Unusable

LEAST_CONFIDENCE = 0.003  # the int8 scores end just below this


class Pipeline:
    """Not for sharing between threads."""

    def __init__(
        self, model: Model, min_confidence: float | None = None, judge: Judge | None = None, unknowns: bool = True
    ) -> None:
        """A pile's ends go to `judge`, or else to the shipped one. So too, a board's autoencoder is its model's own."""
        self.description = model.description
        wanted = self.description.threshold if min_confidence is None else min_confidence
        threshold = min(max(wanted, LEAST_CONFIDENCE), 1 - LEAST_CONFIDENCE)
        self._inspect = (
            BoardInspector(model, threshold, (model.sound or Model.load(Subject.BOARD).sound) if unknowns else None)
            if self.description.subject is Subject.BOARD
            else PileInspector(model, threshold, judge or Judge.load())
        )

    def looks(self, pixels: Pixels, known: Known | None = None, finish: Finishing | None = None) -> tuple[Look, ...]:
        """At least one. Boards that lie side by side come from left to right, or from top to bottom."""
        model, inspect = self.description, self._inspect
        blank = Look(model.subject, pixels.shape[1], pixels.shape[0], model_version=model.version)
        if isinstance(inspect, PileInspector):
            return (self._finished(inspect(pixels, blank)),)
        return tuple(map(self._finished, inspect(pixels, blank, known or Known(), finish)))

    def __call__(self, pixels: Pixels) -> Look:
        return together(self.looks(pixels))

    def _finished(self, look: Look) -> Look:
        if len(look.findings) > MAX_FINDINGS[look.subject]:
            return look.refused(Unusable.OTHER)
        return look if look.unusable else replace(look, looked_for=frozenset(self.description.kinds))


def together(looks: tuple[Look, ...]) -> Look:
    """A picture's findings, whichever board they are on. It is unusable if any of its boards is."""
    if len(looks) == 1:
        return looks[0]
    whole = replace(looks[0], board=None, findings=tuple(found for look in looks for found in look.findings))
    return next((look for look in looks if look.unusable), whole)
