"""The worst defect sets the grade."""

from bisect import bisect_left
from dataclasses import dataclass
from math import ceil

from aggregator.grading.measure import lay_out, measure
from aggregator.grading.rule_set import Limit, Measure, RuleSet
from protocol.vocabulary import Kind, Look, Scale

UNITS = {
    Measure.PERCENT_OF_WIDTH: ("%", " of the width"),
    Measure.PERCENT_OF_LENGTH: ("%", " of the length"),
    Measure.PERCENT_OF_FACE: ("%", " of the face"),
    Measure.COUNT_IN_WORST_METRE: ("", " in the worst metre"),
}


@dataclass(frozen=True, slots=True)
class Grade:
    """With anything `unchecked`, the board has this grade at best."""

    name: str
    reasons: list[str]
    unchecked: list[str]
    rules: str


def grade(look: Look, rules: RuleSet, scale: Scale | None) -> Grade | None:
    """None where no board could be seen."""
    if look.board is None:
        return None
    face = lay_out(look.board, look.findings, scale)
    measured, unchecked = [], []
    for limit in rules.limit:
        value = measure(face, limit)
        if unseen := [kind.label for kind in limit.kinds if kind not in look.looked_for]:
            unchecked.append(limit.name if len(unseen) == len(limit.kinds) else f"{limit.name} ({', '.join(unseen)})")
        if value is None:
            unchecked.append(f"{limit.name} per metre (no scale)")
        elif value:
            measured.append((bisect_left(limit.most, round(value, 9)), limit, value))

    rank = max((rank for rank, _, _ in measured), default=0)
    deciding = [(limit, value) for its_rank, limit, value in measured if its_rank == rank]
    if rank and not scale:
        small = (limit for limit, _ in deciding if limit.ignore_under_mm)
        unchecked += [f"{limit.name} under {limit.ignore_under_mm:g} mm (no scale)" for limit in small]
    if any(finding.kind is Kind.UNKNOWN for finding in look.findings):
        unchecked.append("unknown findings")
    if not look.board.edges_in_view(look.width, look.height):
        unchecked.append("full width (an edge is out of view)")
    by_length = any(limit.measure in (Measure.PERCENT_OF_LENGTH, Measure.PERCENT_OF_FACE) for limit, _ in deciding)
    if rank and by_length and not look.board.ends_in_view(look.width, look.height):
        unchecked.append("full length (graded as the piece in the picture)")
    reasons = [_reason(limit, value, rules, max(0, rank - 1)) for limit, value in deciding]
    unchecked += ["other face", *rules.not_seen]
    return Grade(
        rules.ranking[rank],
        reasons or ["no defect of a kind and size that these rules count"],
        unchecked,
        rules.version,
    )


def _reason(limit: Limit, value: float, rules: RuleSet, against: int) -> str:
    unit, basis = UNITS[limit.measure]
    shown = ceil(round(10 * value, 8)) / 10  # upwards, so that a value over its limit never reads as equal to it
    most = limit.most[against]
    allowed = "any" if most == float("inf") else f"{most:g}{unit}"
    return f"{limit.name}: {shown:g}{unit}{basis}; grade {rules.grades[against]} allows {allowed}"
