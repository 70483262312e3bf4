"""Figures over all thresholds."""

from collections.abc import Sequence

import numpy as np

from model_training.evaluation.matching import Claim

RECALL_STEPS = 100
THRESHOLDS = [hundredths / 100 for hundredths in range(5, 96)]


def f1(right: int, found: int, labelled: int) -> float:
    return 2 * right / (found + labelled)


def average_precision(claims: Sequence[Claim], labelled: int) -> float:
    """As COCO has it: the mean, over recalls of 0, 0.01, ... 1, of the best precision with at least that recall."""
    ranked = sorted(claims, key=lambda claim: -claim.confidence)
    right = np.cumsum([claim.right for claim in ranked])
    precision = right / np.arange(1, len(ranked) + 1)
    best = [precision[right * RECALL_STEPS >= step * labelled].max(initial=0) for step in range(RECALL_STEPS + 1)]
    return float(np.mean(best))


def best_threshold(claims: Sequence[Claim], labelled: int, present: float) -> tuple[float, float] | None:
    """The threshold with the highest F1, and that F1; among equals, the nearest to the present one."""
    confidences, right = np.array([claim.confidence for claim in claims]), np.array([claim.right for claim in claims])
    if not right[confidences >= THRESHOLDS[0]].any():
        return None
    scores = {
        threshold: f1(int(right[confidences >= threshold].sum()), int((confidences >= threshold).sum()), labelled)
        for threshold in THRESHOLDS
    }
    return max(scores.items(), key=lambda entry: (entry[1], -abs(entry[0] - present)))
