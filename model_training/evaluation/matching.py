"""Pairs findings with labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_training.labelled import Label, Labelled
from protocol.vocabulary import Box, Finding, Kind, Look

OVERLAP = 0.5  # the intersection over union that a pair must exceed


class Pair(NamedTuple):
    label: Label | None  # None: a false finding
    finding: Finding | None  # None: a missed label

    @property
    def right(self) -> bool:
        return bool(self.label and self.finding and self.label.kind is self.finding.kind)


class Mistakes(NamedTuple):
    missed: int
    false: int
    wrong_kind: int


class Claim(NamedTuple):
    """That a kind is in some place. None stands for any kind."""

    kind: Kind | None
    confidence: float
    right: bool


@dataclass(frozen=True)
class Comparison:
    truth: Labelled
    look: Look

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each label and each finding once. Those that agree in kind are paired first."""
        labels, findings = self.truth.labels, self.look.findings
        partners: dict[int, int] = {}
        for kind in (*dict.fromkeys(finding.kind for finding in findings), None):
            waiting = {row: confidence for row, confidence in self._confidences(kind).items() if row not in partners}
            partners |= self._paired(waiting, self._labelled(kind) - set(partners.values()))
        return [
            *(Pair(labels[partners[row]] if row in partners else None, found) for row, found in enumerate(findings)),
            *(Pair(labels[column], None) for column in sorted(self._labelled(None) - set(partners.values()))),
        ]

    @property
    def mistakes(self) -> Mistakes:
        wrong = [pair for pair in self.pairs if not pair.right]
        missed, false = sum(not pair.finding for pair in wrong), sum(not pair.label for pair in wrong)
        return Mistakes(missed, false, len(wrong) - missed - false)

    def claims(self, alternatives: bool = False) -> Iterator[Claim]:
        """Kind by kind, and once more for any kind."""
        for kind in (*Kind, None):
            confidences = self._confidences(kind, alternatives)
            partners = self._paired(confidences, self._labelled(kind))
            yield from (Claim(kind, confidence, row in partners) for row, confidence in confidences.items())

    def _labelled(self, kind: Kind | None) -> set[int]:
        return {column for column, label in enumerate(self.truth.labels) if kind in (label.kind, None)}

    def _confidences(self, kind: Kind | None, alternatives: bool = False) -> dict[int, float]:
        """By the finding's number, surest first."""
        confidences = {}
        for row, finding in enumerate(self.look.findings):
            if kind in (finding.kind, None):
                confidences[row] = finding.confidence
            elif alternatives and kind and kind in finding.alternatives:
                confidences[row] = finding.alternatives[kind]
        return dict(sorted(confidences.items(), key=lambda entry: -entry[1]))

    def _paired(self, rows: dict[int, float], columns: set[int]) -> dict[int, int]:
        """In turn, each finding takes the free label that it overlaps most."""
        if not rows or not columns:
            return {}
        truth, look, partners = self.truth, self.look, {}
        free = sorted(columns)
        # Each side is stretched by the other's size, so that both are in one frame and still whole numbers.
        labels = _corners([truth.labels[column].box for column in free], look.width, look.height)
        findings = _corners([look.findings[row].box for row in rows], truth.width, truth.height)
        areas, taken = _area(labels[:, 0], labels[:, 1]), np.zeros(len(free), np.bool_)
        for row, (low, high) in zip(rows, findings, strict=True):
            shared = _area(np.maximum(low, labels[:, 0]), np.minimum(high, labels[:, 1]))
            overlaps = np.where(taken, 0, shared / (areas + _area(low, high) - shared))
            if overlaps[best := overlaps.argmax()] > OVERLAP:
                partners[row], taken[best] = free[best], True
        return partners


def _corners(boxes: Sequence[Box], across: int, down: int) -> NDArray[np.float64]:
    return np.asarray(np.array(boxes, np.float64).reshape(-1, 2, 2).cumsum(1) * (across, down))


def _area(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.maximum(high - low, 0).prod(-1))
