"""What a setting costs on boards that a grader has graded: the value lost to misgrades, and the reviews."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from aggregator.grading.face import LaidOut
from aggregator.grading.grade import judge
from aggregator.grading.policy import ASKING, Layer, Policy, Setting
from aggregator.grading.rule_set import RuleSet
from aggregator.luck import luck
from protocol.vocabulary import Face, Kind

LEAST_FINDINGS = 20  # of a kind, or nothing is learnt of it
HALVINGS = 8

Floats = NDArray[np.float64]


class Seen(NamedTuple):
    """A board as the cameras saw it."""

    faces: Sequence[LaidOut]
    lacking: Mapping[Face, str]

    def decided(self, rules: RuleSet, setting: Setting | None = None) -> tuple[int, bool]:
        """Its rank, and whether it goes to review."""
        verdict = judge(self.faces, rules, self.lacking, setting)
        return verdict.rank, any(verdict.review())


class Example(NamedTuple):
    seen: Seen
    rank: int  # the grader's
    size: float = 1  # in proportion to its area
    weight: float = 1  # in proportion to the boards that it stands for


class Costs(NamedTuple):
    """For each example. A misgrade costs the difference in price, in either direction; a review puts it right."""

    wrong_by: Floats  # as a share of what all are worth
    asked: NDArray[np.bool]
    shares: Floats  # of all boards

    @classmethod
    def of(cls, examples: Sequence[Example], decisions: Iterable[tuple[int, bool]], worth: Sequence[float]) -> Self:
        ranks, asked = zip(*decisions, strict=True)
        whole = sum(worth[each.rank] * each.size * each.weight for each in examples) or 1
        pairs, weights = zip(examples, ranks, strict=True), sum(each.weight for each in examples)
        wrong_by = [abs(worth[rank] - worth[each.rank]) * each.size * each.weight / whole for each, rank in pairs]
        shares = [each.weight / weights for each in examples]
        return cls(np.array(wrong_by), np.array(asked), np.array(shares))

    @property
    def losses(self) -> Floats:
        return np.where(self.asked, 0, self.wrong_by)

    @property
    def lost(self) -> float:
        return float(self.losses.sum())

    @property
    def review_share(self) -> float:
        return float(self.shares @ self.asked)

    @property
    def review_price(self) -> float:
        """What one review more or less is worth: halfway between what it saves on a doubtful board and on another."""
        saved, share = float(self.wrong_by.sum()) - self.lost, self.review_share
        return (saved / (share or 1) + self.lost / (1 - share or 1)) / 2

    def lost_at(self, review_share: float) -> float:
        """If chance chose the reviews that have to be dropped, or added, to come to that share."""
        own, lost = self.review_share, self.lost
        if own > review_share:
            return lost + (float(self.wrong_by.sum()) - lost) * (1 - review_share / own)
        return lost * (1 - review_share) / (1 - own) if own < 1 else 0


def tried(examples: Sequence[Example], rules: RuleSet, setting: Setting | None = None) -> Costs:
    return Costs.of(examples, (each.seen.decided(rules, setting) for each in examples), rules.worth)


def review_share(boards: Sequence[Seen], rules: RuleSet) -> float:
    return sum(board.decided(rules)[1] for board in boards) / len(boards)


def by_chance(old: Costs, new: Costs) -> float:
    """How often so large a gain would come about if neither were better."""
    gains: Floats = old.losses - new.losses
    return luck(gains.tolist())


def starting_point(examples: Sequence[Example], rules: RuleSet) -> Setting:
    """It decides on them as the written rules do, and has knobs for the kinds that are limited and often seen."""
    found = [defect.finding for each in examples for face in each.seen.faces for defect in face.defects]
    counts = Counter[Kind](finding.kind for finding in found if finding.kind is not Kind.UNKNOWN)
    kinds = [kind for kind in Kind if rules.limits_on[kind] and counts[kind] >= LEAST_FINDINGS]
    floor = min([0.5, *(finding.confidence for finding in found if finding.kind in kinds)])  # nodes send no less
    worth = tuple(round(price / (max(rules.worth) or 1), 4) for price in rules.worth)
    return Setting(dict.fromkeys(kinds, (floor, 0)), rules.as_written.asking, worth)


def within_reviews(
    setting: Setting, network: Sequence[Layer], rules: RuleSet, boards: Sequence[Seen], most: float
) -> Policy:
    """Turned to ask as often as it may. That takes no grader's word, so the boards can be any that passed."""

    def asking_more(by: float) -> Policy:
        return Policy.of(setting.turned([0.0] * (setting.knobs - len(ASKING)) + [by] * len(ASKING)), network)

    def fits(by: float) -> bool:
        return review_share(boards, rules.with_policy(asking_more(by))) <= most

    low, high = (0.0, 1.0) if fits(0) else (-2.0, 0.0)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return asking_more(low)
