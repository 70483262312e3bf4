"""The worst defect on the worse face sets the grade; and what would have to be different for another."""

from collections.abc import Iterable, Iterator, Sequence

from aggregator.grading.face import Defect, LaidOut
from aggregator.grading.measure import Reading, read
from aggregator.grading.rule_set import RuleSet
from protocol.vocabulary import Finding, Kind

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
    return max([reading.rank for reading in found], default=0)


def doubts(faces: Sequence[LaidOut], rules: RuleSet, found: list[Reading]) -> list[str]:
    """Why a grader should look at the board: only what would change its grade."""
    rank = worst(found)
    deciding = [reading for reading in found if reading.rank == rank] if rank else []
    asked = (_near_a_limit, _doubtful, _of_another_kind)
    return [reason for ask in asked for reason in ask(faces, rules, rank, deciding)]


def _near_a_limit(faces: Sequence[LaidOut], rules: RuleSet, rank: int, deciding: list[Reading]) -> Iterator[str]:
    margin = rules.review_within_percent
    for sign, word in ((1, "larger"), (-1, "smaller")) if rank else ((1, "larger"),):
        other = readings(faces, rules, 1 + sign * margin / 100)
        if (its_rank := worst(other)) != rank:
            near = max(other if sign > 0 else deciding, key=lambda reading: reading.rank).limit.name
            yield f"near the limit for {near}: grade {rules.ranking[its_rank]} if defects are {margin:g}% {word}"


def _doubtful(faces: Sequence[LaidOut], rules: RuleSet, rank: int, deciding: list[Reading]) -> Iterator[str]:
    least = rules.doubtful_under
    if doubtful := [defect for defect in _under(deciding) if defect.finding.confidence < least]:
        sure = (face._replace(defects=[d for d in face.defects if d.finding.confidence >= least]) for face in faces)
        if (its_rank := worst(readings(sure, rules))) != rank:
            yield f"doubtful {doubtful[0].kind.label}: grade {rules.ranking[its_rank]} without the doubtful defects"


def _of_another_kind(faces: Sequence[LaidOut], rules: RuleSet, rank: int, deciding: list[Reading]) -> Iterator[str]:
    if not any(_rival(defect.finding) for face in faces for defect in face.defects):
        return
    swapped = (
        face._replace(defects=[defect._replace(kind=_rival(defect.finding) or defect.kind) for defect in face.defects])
        for face in faces
    )
    if (its_rank := worst(other := readings(swapped, rules))) != rank:
        telling = [reading for reading in other if reading.rank == its_rank] if its_rank > rank else deciding
        for finding in (defect.finding for defect in _under(telling)):
            if rival := _rival(finding):
                yield f"{finding.kind.label} or {rival.label}: grade {rules.ranking[its_rank]} if it is the latter"
                return


def _under(found: list[Reading]) -> list[Defect]:
    """The defects that were measured, and then the others that those limits looked at: one may join two cracks."""
    measured = [defect for reading in found for defect in reading.defects]
    return measured + [defect for each in found for defect in each.face.defects if defect.kind in each.limit.kinds]


def _rival(finding: Finding) -> Kind | None:
    likeliest, least = None, RIVAL * finding.confidence
    for kind, chance in finding.alternatives.items():
        if chance >= least:
            likeliest, least = kind, chance
    return likeliest
