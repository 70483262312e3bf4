"""Applies a policy to a board's findings, before the rules measure them."""

from collections.abc import Collection, Sequence
from math import log1p

from aggregator.grading.face import Defect, LaidOut
from aggregator.grading.measure import read
from aggregator.grading.policy import Setting
from aggregator.grading.rank import cases_of, worst
from aggregator.grading.rule_set import RuleSet
from protocol.vocabulary import Kind

STRETCHES = 1, 0.85, 1.15


def setting_for(faces: Sequence[LaidOut], rules: RuleSet) -> Setting:
    if (policy := rules.policy) is None or not policy.suits(face.look.model_version for face in faces):
        return rules.as_written
    if not policy.network:
        return policy.setting
    return policy.setting.turned(policy.actions(features(faces, rules, policy.setting.by_kind)))


def features(faces: Sequence[LaidOut], rules: RuleSet, kinds: Collection[Kind]) -> list[float]:
    """From -1 to 1. Stored networks rest on them, so they must stay as they are.

    The board's rank, and whether it would differ with smaller or larger defects; and for each kind, how many there
    are, and the size and confidence of the largest.
    """
    cases = cases_of(faces, rules)
    rank, smaller, larger = (worst(filter(None, (read(*case, each) for case in cases))) for each in STRETCHES)
    values = [rank / len(rules.grades), float(smaller < rank), float(larger > rank)]
    for kind in kinds:
        own = [
            (max((it.right - it.left) / face.width_px, (it.end - it.start) / face.length_px), it.finding.confidence)
            for face in faces
            for it in face.defects
            if it.kind is kind
        ]
        share, confidence = max(own, default=(0, 0.5))
        values += [min(1, log1p(len(own)) / 3), min(1, 2 * share), 2 * confidence - 1]
    return values


def adjusted(faces: Sequence[LaidOut], setting: Setting) -> Sequence[LaidOut]:
    """A kind that the setting does not name stays as it was found, and it can never name `unknown`."""
    if not (by_kind := setting.by_kind):
        return faces
    trusted = []
    for face in faces:
        defects = []
        for defect in face.defects:
            least, margin = by_kind.get(defect.kind, (0, 0))
            if defect.finding.confidence >= least:
                defects.append(_stretched(defect, face, margin / 100) if margin else defect)
        trusted.append(face.having(defects))
    return trusted


def _stretched(defect: Defect, face: LaidOut, by: float) -> Defect:
    """About its centre, as far as the board goes."""
    left, right, start, end = defect.left, defect.right, defect.start, defect.end
    across, along = by * (right - left) / 2, by * (end - start) / 2
    left, right, start, end = left - across, right + across, start - along, end + along
    if by > 0:
        left, right, start, end = max(0, left), min(face.width_px, right), max(0, start), min(face.length_px, end)
    return Defect(defect.finding, defect.kind, left, right, start, end, 1 + by)
