"""Decides whether a pile still looks as it did in an earlier, full report."""

from collections import Counter

import numpy as np

from protocol.discs import discs_of, pair
from protocol.vocabulary import Finding, Look

SURE = 0.6  # an end below this confidence comes and goes with the noise
WAVERING_SHARE = 0.15  # of the ends: so many lie on the border between two states
LASTING_LOOKS, LASTING_STATE_LOOKS = 3, 6  # wood changes more slowly than it is moved


class Sameness:
    """Always against that report, so that a slow change adds up."""

    def __init__(self, sequence: int, base: Look) -> None:
        self.sequence, self.view_id, self._base = sequence, base.framing.view_id, base
        self._ends = discs_of((end.box for end in base.findings), base.framing.sway)
        self._streaks = Counter[int]()

    def holds(self, look: Look) -> bool:
        base = self._base
        if _setting(look) != _setting(base):
            return False
        own, theirs = pair(discs_of((end.box for end in look.findings), look.framing.sway), self._ends)
        new = np.setdiff1d(np.arange(len(look.findings)), own).tolist()
        gone = np.setdiff1d(np.arange(len(base.findings)), theirs).tolist()
        unpaired = [look.findings[index] for index in new] + [base.findings[index] for index in gone]
        if any(end.confidence >= SURE for end in unpaired):
            return False
        pairs = zip(own.tolist(), theirs.tolist(), strict=True)
        altered = [
            old for index, old in pairs if _state(look.findings[index]) not in (None, _state(base.findings[old]))
        ]
        differences = dict.fromkeys(altered, LASTING_STATE_LOOKS) | dict.fromkeys(
            [*gone, *range(-len(new), 0)], LASTING_LOOKS
        )
        self._streaks = Counter({difference: self._streaks[difference] + 1 for difference in differences})
        lasting = any(self._streaks[difference] >= looks for difference, looks in differences.items())
        return not lasting and len(differences) <= 1 + WAVERING_SHARE * len(base.findings)


def _setting(look: Look) -> tuple[int, ...]:
    return len(look.framing.hidden), look.model_version


def _state(end: Finding) -> object:
    return end.condition and (end.condition.crack, end.condition.surface, end.condition.broken)
