"""The worst defect on the worse face sets the grade; and what would have to be different for another."""

from collections.abc import Iterable, Iterator, Sequence

from aggregator.grading.face import Defect, LaidOut
from aggregator.grading.measure import Reading, could_miss, read
from aggregator.grading.policy import Setting
from aggregator.grading.rule_set import Limit, RuleSet
from protocol.vocabulary import Finding, Kind

Case = tuple[LaidOut, Limit, list[Defect]]  # with the face's defects of the limit's kinds
Doubt = tuple[int, str]  # the rank that the board would then have, and why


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
    faces: Sequence[LaidOut], rules: RuleSet, setting: Setting, cases: list[Case], rank: int, at_rank: list[Reading]
) -> Iterator[str]:
    """Why a grader should look at the board: only what would change its grade."""
    deciding, asking, at_stake = at_rank if rank else [], setting.asking, setting.at_stake
    margin, least, share = asking.review_within_percent, asking.doubtful_under, asking.rival_share
    if (doubt := _if_larger(cases, rules, rank, margin)) and at_stake(rank, doubt[0]):
        yield doubt[1]
    if deciding and (doubt := _if_smaller(cases, rules, rank, deciding, margin)) and at_stake(rank, doubt[0]):
        yield doubt[1]
    if deciding and (doubt := _doubtful(faces, rules, rank, deciding, least)) and at_stake(rank, doubt[0]):
        yield doubt[1]
    rivals = _rivals_matter(faces, rules, share)
    if rivals and (doubt := _of_another_kind(faces, rules, rank, deciding, share)) and at_stake(rank, doubt[0]):
        yield doubt[1]


def _if_larger(cases: list[Case], rules: RuleSet, rank: int, margin: float) -> Doubt | None:
    """Larger defects never read better, so only the limits that they could miss are read again."""
    near, stretch = None, 1 + margin / 100
    for face, limit, defects in cases:
        reading = could_miss(limit, defects, rank) and read(face, limit, defects, stretch)
        if reading and reading.rank > rank:
            near, rank = limit, reading.rank
    return _near(near, rules, rank, margin, "larger") if near else None


def _if_smaller(cases: list[Case], rules: RuleSet, rank: int, deciding: list[Reading], margin: float) -> Doubt | None:
    """Smaller defects never read worse, so one limit that still gives the same rank settles it."""
    its_rank, stretch = 0, 1 - margin / 100
    for face, limit, defects in cases:
        if reading := read(face, limit, defects, stretch):
            if reading.rank == rank:
                return None
            its_rank = max(its_rank, reading.rank)
    return _near(deciding[0].limit, rules, its_rank, margin, "smaller")


def _near(limit: Limit, rules: RuleSet, its_rank: int, margin: float, word: str) -> Doubt:
    grade = rules.ranking[its_rank]
    return its_rank, f"near the limit for {limit.name}: grade {grade} if defects are {margin:.3g}% {word}"


def _doubtful(
    faces: Sequence[LaidOut], rules: RuleSet, rank: int, deciding: list[Reading], least: float
) -> Doubt | None:
    if doubtful := [defect for defect in _under(deciding) if defect.finding.confidence < least]:
        sure = (face.having([d for d in face.defects if d.finding.confidence >= least]) for face in faces)
        if (its_rank := worst(readings(sure, rules))) != rank:
            grade = rules.ranking[its_rank]
            return its_rank, f"doubtful {doubtful[0].kind.label}: grade {grade} without the doubtful defects"
    return None


def _of_another_kind(
    faces: Sequence[LaidOut], rules: RuleSet, rank: int, deciding: list[Reading], share: float
) -> Doubt | None:
    swapped = (face.having([_as_its_rival(defect, share) for defect in face.defects]) for face in faces)
    if (its_rank := worst(other := readings(swapped, rules))) != rank:
        telling = [reading for reading in other if reading.rank == its_rank] if its_rank > rank else deciding
        for finding in (defect.finding for defect in _under(telling)):
            if rival := _rival(finding, share):
                grade = rules.ranking[its_rank]
                return its_rank, f"{finding.kind.label} or {rival.label}: grade {grade} if it is the latter"
    return None


def _rivals_matter(faces: Sequence[LaidOut], rules: RuleSet, share: float) -> bool:
    """They do not where the same limits hold for both kinds."""
    for face in faces:
        for defect in face.defects:
            rival = defect.finding.alternatives and _rival(defect.finding, share)
            if rival and rules.limits_on[rival] != rules.limits_on[defect.kind]:
                return True
    return False


def _as_its_rival(defect: Defect, share: float) -> Defect:
    if not (rival := _rival(defect.finding, share)):
        return defect
    return Defect(defect.finding, rival, defect.left, defect.right, defect.start, defect.end, defect.stretch)


def _under(found: list[Reading]) -> list[Defect]:
    """The defects that were measured, and then the others that those limits looked at: one may join two cracks."""
    measured = [defect for reading in found for defect in reading.defects]
    return measured + [defect for each in found for defect in each.face.defects if defect.kind in each.limit.kinds]


def _rival(finding: Finding, share: float) -> Kind | None:
    likeliest, least = None, share * finding.confidence
    for kind, chance in finding.alternatives.items():
        if chance >= least:
            likeliest, least = kind, chance
    return likeliest
