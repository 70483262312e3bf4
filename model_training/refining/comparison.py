"""Whether a model that has learnt from the pool is better than the one that it came from."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edge_node.picture import Pixels
from edge_node.vision.model import Description, Model
from model_training.calibration import load
from model_training.excerpts import Excerpt, ExcerptReader
from model_training.labelled import Label
from model_training.learning.examples import examples_of
from model_training.learning.variation import with_wormholes
from model_training.refining.grafting import PAINTED, laid_on, painted
from protocol.vocabulary import Box, Kind

MOST_LUCK = 0.1
PAINTED_OF_A_KIND = 20
LEAST_FOUND, LEAST_KEPT = 6, 0.5  # a kind is weakened if the old model found so many, and the new a smaller share

Trial = tuple[Excerpt, Pixels]
Progress = Callable[[Iterator[Any], int, str], Iterator[Any]]


@dataclass(frozen=True)
class Judgement:
    right_before: int
    right_after: int
    luck: float
    weakened: list[Kind]

    @property
    def better(self) -> bool:
        return self.luck <= MOST_LUCK and not self.weakened


def compare(old: Model, new: Model, set_aside: Sequence[Excerpt], progress: Progress) -> Judgement:
    """A model is right if its surest finding at the judged place has the grader's kind, or clear wood has none.

    Where most crops were rejected, one that finds nothing would win by that alone. So it must also still find each
    kind: among the graders' defects, and among others that are painted on the same wood.
    """
    readers = [ExcerptReader(model, model.description.threshold) for model in (old, new)]
    right, gains = [0, 0], Counter[int]()
    real, rendered = ([Counter[Kind](), Counter[Kind]()] for _ in range(2))

    def answers(excerpt: Excerpt, pixels: Pixels, found: list[Counter[Kind]]) -> list[bool]:
        wanted = [label.kind for label in excerpt.labels]
        said = [[finding.kind for finding in read(excerpt, pixels).findings[:1]] for read in readers]
        for counts, kinds in zip(found, said, strict=True):
            counts.update(wanted if kinds else ())
        return [kinds == wanted for kinds in said]

    for excerpt in progress(iter(set_aside), len(set_aside), "Comparing"):
        before, after = answers(excerpt, load(excerpt.picture), real)
        right = [right[0] + before, right[1] + after]
        gains[excerpt.board] += after - before  # crops of one board are alike, so it counts as one piece of evidence
    for trial in _painted_on(set_aside, old.description):
        answers(*trial, rendered)
    weakened = [
        kind
        for kind in old.description.kinds
        if any(was[kind] >= LEAST_FOUND and now[kind] < LEAST_KEPT * was[kind] for was, now in (real, rendered))
    ]
    return Judgement(right[0], right[1], luck(list(gains.values())), weakened)


def luck(gains: Sequence[int]) -> float:
    """The exact chance of at least their sum, if each were as likely to have been a loss."""
    chances = np.ones(1)  # of each total of those that come out as gains
    for size in filter(None, map(abs, gains)):
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    return float(chances[sum(gain for gain in gains if gain > 0) :].sum())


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
