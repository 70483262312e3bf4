"""The worst defect on the worse face sets the grade; and what would have to be different for another."""

from collections.abc import Callable, Iterable, Sequence

from aggregator.grading.face import Defect, LaidOut
from aggregator.grading.measure import Reading, read
from aggregator.grading.rule_set import RuleSet
from protocol.vocabulary import Kind

RIVAL = 0.6  # a finding's second kind is in doubt if it has this share of the confidence of its first


def readings(faces: Iterable[LaidOut], rules: RuleSet, stretch: float = 1) -> list[Reading]:
    found = []
    for face in faces:
        present = {defect.kind for defect in face.defects}
        for limit in rules.limit:
            if not present.isdisjoint(kinds := limit.kinds):
                reading = read(face, limit, [defect for defect in face.defects if defect.kind in kinds], stretch)
                if reading:
                    found.append(reading)
    return found


def worst(found: Iterable[Reading]) -> int:
    return max([0, *(reading.rank for reading in found)])


def doubts(faces: Sequence[LaidOut], rules: RuleSet, found: list[Reading]) -> list[str]:
    """Why a grader should look at the board: only what would change its grade."""
    rank, ranking, reasons = worst(found), rules.ranking, []
    margin = rules.review_within_percent
    for sign, word in ((1, "larger"), (-1, "smaller")) if rank else ((1, "larger"),):
        other = readings(faces, rules, 1 + sign * margin / 100)
        if (its_rank := worst(other)) != rank:
            near = max(other if sign > 0 else found, key=lambda reading: reading.rank).limit.name
            reasons.append(f"near the limit for {near}: grade {ranking[its_rank]} if defects are {margin:g}% {word}")

    def otherwise(change: Callable[[Defect], Defect | None]) -> tuple[int, list[Reading]]:
        changed = [face._replace(defects=[new for old in face.defects if (new := change(old))]) for face in faces]
        other = found if changed == faces else readings(changed, rules)
        return worst(other), other

    def sure(defect: Defect) -> Defect | None:
        return defect if defect.finding.confidence >= rules.doubtful_under else None

    deciding = [defect for reading in found if reading.rank == rank for defect in reading.defects]
    doubtful = next((defect for defect in deciding if not sure(defect)), None)
    if rank and doubtful and (its_rank := otherwise(sure)[0]) != rank:
        reasons.append(f"doubtful {doubtful.kind.label}: grade {ranking[its_rank]} without the doubtful defects")
    its_rank, other = otherwise(_as_rival)
    if its_rank != rank:
        changed = [defect for reading in other if reading.rank == its_rank for defect in reading.defects]
        for finding in [defect.finding for defect in (changed if its_rank > rank else deciding)]:
            if rival := _rival(finding.alternatives, finding.confidence):
                reasons.append(f"{finding.kind.label} or {rival.label}: grade {ranking[its_rank]} if it is the latter")
                break
    return reasons


def _rival(alternatives: dict[Kind, float], confidence: float) -> Kind | None:
    kind = max(alternatives, key=alternatives.__getitem__, default=None)
    return kind if kind and alternatives[kind] >= RIVAL * confidence else None


def _as_rival(defect: Defect) -> Defect:
    rival = defect.finding.alternatives and _rival(defect.finding.alternatives, defect.finding.confidence)
    return defect._replace(kind=rival) if rival else defect
