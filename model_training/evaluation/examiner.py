"""Runs the pipeline on one labelled picture, as few times as the figures allow."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import get_args

from edge_node import picture
from edge_node.vision.model import Cut, Model
from edge_node.vision.pipeline import Pipeline
from model_training.evaluation.matching import Claim, Comparison
from model_training.evaluation.outlines import Cover, covers
from model_training.excerpts import Excerpt, ExcerptReader
from model_training.labelled import Labelled
from protocol.errors import InputError
from protocol.vocabulary import Kind, Look, Subject, Unusable

RANKED_FROM = 0.01  # the least confidence that counts towards average precision
ROUNDING = 0.005  # findings carry their confidence rounded


@dataclass(frozen=True)
class Examined:
    comparison: Comparison  # at the threshold
    error: str | None
    faint: list[Claim]  # down to the least confidence
    ranked: list[Claim]  # the same, with each finding's alternatives
    covers: dict[Cut, dict[Kind | None, Cover]]


def examined(truth: Labelled, look: Look, faint: Look, by_cut: dict[Cut, Look], error: str | None = None) -> Examined:
    ranking = Comparison(truth, faint)
    return Examined(
        Comparison(truth, look),
        error,
        list(ranking.claims()),
        list(ranking.claims(alternatives=True)),
        {cut: covers(truth, outlined) for cut, outlined in by_cut.items()},
    )


class Examiner:
    """Not for sharing between threads.

    One look at the least confidence holds the findings at every threshold. Where cuts are compared it is made with the
    other cut, and a picture that has findings gets a second look, from the model as it is.
    """

    def __init__(self, model: Model, threshold: float, shapes: bool) -> None:
        self._subject, self._threshold, self._shapes = model.description.subject, threshold, shapes
        self._cut = self._faint_cut = model.description.outline_cut
        if shapes and self._subject is Subject.BOARD:
            (self._faint_cut,) = set(get_args(Cut)) - {self._cut}
        recut = replace(model, description=model.description.model_copy(update={"outline_cut": self._faint_cut}))
        # No label says whether an unknown finding is right.
        self._faintly = Pipeline(recut, min(threshold, RANKED_FROM), unknowns=False)
        self._as_it_is = Pipeline(model, threshold, unknowns=False)
        self._reader = cache(partial(ExcerptReader, model))

    def __call__(self, truth: Labelled) -> Examined:
        try:
            pixels = picture.load(truth.picture)
        except InputError as error:
            blank = Look(self._subject, truth.width, truth.height)
            return examined(truth, blank, blank, self._by_cut(blank, blank), str(error))
        if isinstance(truth, Excerpt) and self._subject is Subject.BOARD:
            look, faint = (
                self._reader(it)(truth, pixels) for it in (self._threshold, min(self._threshold, RANKED_FROM))
            )
            return examined(truth, look, faint, self._by_cut(look, look))
        faint = self._faintly(pixels)
        look = sure = replace(
            faint, findings=tuple(found for found in faint.findings if found.confidence >= self._threshold)
        )
        crowded = faint.unusable is Unusable.OTHER  # perhaps only by the number of faint findings
        on_the_line = any(abs(found.confidence - self._threshold) <= ROUNDING for found in faint.findings)
        if crowded or on_the_line or (sure.findings and self._cut != self._faint_cut):
            look = self._as_it_is(pixels)
        if crowded:
            faint = sure = look
        return examined(truth, look, faint, self._by_cut(look, sure))

    def _by_cut(self, look: Look, sure: Look) -> dict[Cut, Look]:
        return {self._faint_cut: sure, self._cut: look} if self._shapes else {}
