"""The worst defect on the worse face sets the grade; and what would have to be different for another."""

from collections.abc import Iterable, Iterator, Sequence

from aggregator.grading.face import Defect, LaidOut
from aggregator.grading.measure import Reading, could_miss, read
from aggregator.grading.rule_set import Limit, RuleSet
from protocol.vocabulary import Finding, Kind

RIVAL = 0.6  # a finding's second kind is in doubt if it has this share of the confidence of its first

Case = tuple[LaidOut, Limit, list[Defect]]  # with the face's defects of the limit's kinds


def cases_of(faces: Iterable[LaidOut], rules: RuleSet) -> list[Case]:
    """Face by face, in the order of the limits."""
    cases, limits, limits_on = [], rules.limit, rules.limits_on
    for face in faces:
        under: dict[int, list[Defect]] = {}
        for defect in face.defects:
            for at in limits_on[defect.kind]:
                under.setdefault(at, []).append(defect)
        for at in sorted(under):
            cases.append((face, limits[at], under[at]))
    return cases


def read_all(cases: list[Case]) -> list[Reading]:
    return [reading for face, limit, defects in cases if (reading := read(face, limit, defects))]


def readings(faces: Iterable[LaidOut], rules: RuleSet) -> list[Reading]:
    return read_all(cases_of(faces, rules))


def worst(found: Iterable[Reading]) -> int:
    rank = 0
    for reading in found:
        if reading.rank > rank:
            rank = reading.rank
    return rank


def doubts(
    faces: Sequence[LaidOut], rules: RuleSet, cases: list[Case], rank: int, at_rank: list[Reading]
) -> Iterator[str]:
    """Why a grader should look at the board: only what would change its grade."""
    deciding = at_rank if rank else []
    if doubt := _if_larger(cases, rules, rank):
        yield doubt
    if deciding and (doubt := _if_smaller(cases, rules, rank, deciding)):
        yield doubt
    if deciding and (doubt := _doubtful(faces, rules, rank, deciding)):
        yield doubt
    if _rivals_matter(faces, rules) and (doubt := _of_another_kind(faces, rules, rank, deciding)):
        yield doubt


def _if_larger(cases: list[Case], rules: RuleSet, rank: int) -> str | None:
    """Larger defects never read better, so only the limits that they could miss are read again."""
    near, stretch = None, 1 + rules.review_within_percent / 100
    for face, limit, defects in cases:
        reading = could_miss(limit, defects, rank) and read(face, limit, defects, stretch)
        if reading and reading.rank > rank:
            near, rank = limit, reading.rank
    return _near(near, rules, rank, "larger") if near else None


def _if_smaller(cases: list[Case], rules: RuleSet, rank: int, deciding: list[Reading]) -> str | None:
    """Smaller defects never read worse, so one limit that still gives the same rank settles it."""
    its_rank, stretch = 0, 1 - rules.review_within_percent / 100
    for face, limit, defects in cases:
        if reading := read(face, limit, defects, stretch):
            if reading.rank == rank:
                return None
            its_rank = max(its_rank, reading.rank)
    return _near(deciding[0].limit, rules, its_rank, "smaller")


def _near(limit: Limit, rules: RuleSet, its_rank: int, word: str) -> str:
    margin = rules.review_within_percent
    return f"near the limit for {limit.name}: grade {rules.ranking[its_rank]} if defects are {margin:g}% {word}"


def _doubtful(faces: Sequence[LaidOut], rules: RuleSet, rank: int, deciding: list[Reading]) -> str | None:
    least = rules.doubtful_under
    if doubtful := [defect for defect in _under(deciding) if defect.finding.confidence < least]:
        sure = (face._replace(defects=[d for d in face.defects if d.finding.confidence >= least]) for face in faces)
        if (its_rank := worst(readings(sure, rules))) != rank:
            return f"doubtful {doubtful[0].kind.label}: grade {rules.ranking[its_rank]} without the doubtful defects"
    return None


def _of_another_kind(faces: Sequence[LaidOut], rules: RuleSet, rank: int, deciding: list[Reading]) -> str | None:
    swapped = (face._replace(defects=list(map(_as_its_rival, face.defects))) for face in faces)
    if (its_rank := worst(other := readings(swapped, rules))) != rank:
        telling = [reading for reading in other if reading.rank == its_rank] if its_rank > rank else deciding
        for finding in (defect.finding for defect in _under(telling)):
            if rival := _rival(finding):
                return f"{finding.kind.label} or {rival.label}: grade {rules.ranking[its_rank]} if it is the latter"
    return None


def _rivals_matter(faces: Sequence[LaidOut], rules: RuleSet) -> bool:
    """They do not where the same limits hold for both kinds."""
    for face in faces:
        for defect in face.defects:
            rival = defect.finding.alternatives and _rival(defect.finding)
            if rival and rules.limits_on[rival] != rules.limits_on[defect.kind]:
                return True
    return False


def _as_its_rival(defect: Defect) -> Defect:
    return defect._replace(kind=rival) if (rival := _rival(defect.finding)) else defect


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
