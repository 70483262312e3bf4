"""Whether a model that has learnt from the pool is better than the one that it came from."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from aggregator.luck import luck
from edge_node.picture import Pixels
from edge_node.vision.model import Description, Model
from model_training.calibration import load
from model_training.excerpts import FAINT, Excerpt, ExcerptReader
from model_training.labelled import Label
from model_training.learning.examples import examples_of
from model_training.learning.variation import with_wormholes
from model_training.refining.grafting import PAINTED, laid_on, painted
from protocol.vocabulary import Box, Kind

MOST_LUCK = 0.1
POINTS = 20  # for full confidence
PAINTED_OF_A_KIND = 20
LEAST_FOUND, LEAST_KEPT = 6, 0.5  # a kind is weakened if the old model found so many, and the new a smaller share

Trial = tuple[Excerpt, Pixels]
type Answered = list[tuple[Excerpt, Answer, Answer]]  # by the old model and the new
Progress = Callable[[Iterator[Any], int, str], Iterator[Any]]


@dataclass(frozen=True)
class Judgement:
    right_before: int
    right_after: int
    luck: float
    weakened: list[Kind]

    @property
    def better(self) -> bool:
        return self.right_after > self.right_before and self.luck <= MOST_LUCK and not self.weakened


class Answer(NamedTuple):
    """A model's, on one judged place."""

    found: bool  # anything
    right: bool  # its surest finding has the grader's kind, or clear wood has none
    points: int  # for its confidence in what the grader said


class Candidate:
    def __init__(self, model: Model) -> None:
        self._threshold = model.description.threshold
        self._read = ExcerptReader(model, min(FAINT, self._threshold))

    def __call__(self, excerpt: Excerpt, pixels: Pixels) -> Answer:
        wanted = excerpt.labels[0].kind if excerpt.labels else None
        surest = next(iter(self._read(excerpt, pixels).findings), None)
        chances = surest.alternatives | {surest.kind: surest.confidence} if surest else {}
        said = surest.kind if surest and surest.confidence >= self._threshold else None
        confidence = chances.get(wanted, 0) if wanted else 1 - max(chances.values(), default=0)
        return Answer(said is not None, said is wanted, round(POINTS * confidence))


def compare(old: Model, new: Model, set_aside: Sequence[Excerpt], progress: Progress) -> Judgement:
    """A count of right answers is too coarse to tell a gain from luck on a few dozen crops, so confidences tell that.

    Where most crops were rejected, a model that finds nothing would win. So it must also still find each kind: among
    the graders' defects, and among others that are painted on the same wood.
    """
    was, now = Candidate(old), Candidate(new)

    def answered(trials: Iterable[Trial], total: int) -> Answered:
        return [(each[0], was(*each), now(*each)) for each in progress(iter(trials), total, "Comparing")]

    real = answered(((each, load(each.picture)) for each in set_aside), len(set_aside))
    rendered = answered(trials := list(_painted_on(set_aside, old.description)), len(trials))
    gains = Counter[int]()  # crops of one board are alike, so it counts as one piece of evidence
    for excerpt, before, after in real:
        gains[excerpt.board] += after.points - before.points
    return Judgement(
        right_before=sum(before.right for _, before, _ in real),
        right_after=sum(after.right for _, _, after in real),
        luck=luck(gains.values()),
        weakened=[kind for kind in old.description.kinds if _is_lost(kind, real) or _is_lost(kind, rendered)],
    )


def _is_lost(kind: Kind, answered: Answered) -> bool:
    own = [(before, after) for excerpt, before, after in answered if any(it.kind is kind for it in excerpt.labels)]
    found_before = sum(before.found for before, _ in own)
    return found_before >= LEAST_FOUND and sum(after.found for _, after in own) < LEAST_KEPT * found_before


def _painted_on(excerpts: Sequence[Excerpt], description: Description) -> Iterator[Trial]:
    rng = np.random.default_rng(0)
    for kind in (kind for kind in (*PAINTED, Kind.WORMHOLE) if kind in description.kinds):
        for number in rng.integers(len(excerpts), size=PAINTED_OF_A_KIND).tolist():
            excerpt, channel = replace(excerpts[number], labels=()), description.kinds.index(kind)
            (wood,) = examples_of(excerpt, description)
            if kind is Kind.WORMHOLE:
                wood = with_wormholes(rng, replace(wood, pixels=wood.pixels.copy()), channel, 1)
            else:
                wood = laid_on(rng, wood, painted(rng, kind, channel), strength=1)
            for left, top, right, bottom in wood.boxes[:1].astype(int).tolist():
                box = Box(left, top, right - left, bottom - top)
                yield replace(excerpt, labels=(Label(kind, box),), judged=box), wood.pixels
