"""Puts a measurement and its limit into words, and into fields for programs."""

from dataclasses import dataclass
from math import ceil, floor

from aggregator.grading.measure import Reading
from aggregator.grading.rule_set import ANY, Measure
from protocol.vocabulary import Box, Face, Kind

UNITS = {
    Measure.PERCENT_OF_WIDTH: ("%", " of the width"),
    Measure.MILLIMETRES: (" mm", " wide"),
    Measure.PERCENT_OF_LENGTH: ("%", " of the length"),
    Measure.PERCENT_OF_FACE: ("%", " of the face"),
    Measure.COUNT_IN_WORST_METRE: ("", " in the worst metre"),
}


@dataclass(frozen=True)
class Deciding:
    """The first of the reasons, for programs. `box` encloses the defects that were measured."""

    limit: str
    kind: Kind | None  # None where they are of several
    face: Face | None
    box: tuple[int, int, int, int]
    measure: Measure
    measured: float | None
    allowed: float | None  # None for no limit, or one that takes a scale
    allowed_in_grade: str


def _shown(reading: Reading) -> tuple[float | None, float | None]:
    """The measure is rounded up and the limit down, so that a value over its limit never reads as equal to it."""
    value = None if reading.value is None else ceil(round(10 * reading.value, 8)) / 10
    if reading.allowed == ANY or (value is None and not reading.rank):
        return value, None
    allowed = floor(round(10 * reading.allowed, 8)) / 10
    return value if reading.rank or value is None else min(value, allowed), allowed


def _kind(reading: Reading) -> Kind | None:
    kinds = {defect.kind for defect in reading.defects}
    return kinds.pop() if len(kinds) == 1 else None


def in_words(reading: Reading, against: str) -> str:
    limit, face, kind = reading.limit, reading.face, _kind(reading)
    (unit, basis), (value, allowed) = UNITS[limit.measure], _shown(reading)
    which = [kind.label] if kind and kind.label not in limit.name else []
    if face.along_mm:
        start, end = (at * face.along_mm / 1000 for at in _extent(reading))
        which.append(f"at {(start + end) / 2:.2f} m" if end - start < 0.1 else f"from {start:.2f} to {end:.2f} m")
    if face.face:
        which.append(f"on the {face.face} face")
    where = f" ({' '.join(which)})" if which else ""
    if value is None and not reading.rank:
        return f"{limit.name}: {len(reading.defects)} found{where}, and not measured without a scale"
    measured = "present" if value is None else f"{value:g}{unit}{basis}"
    most = "any" if allowed is None else f"{allowed:g}{unit}" if allowed else "none"
    if value is None and limit.plus_percent_of_width and limit.most[reading.rank - 1] == 0:
        most = f"none over {limit.plus_percent_of_width:g}% of the width"
    return f"{limit.name}: {measured}{where}; grade {against} allows {most}"


def _extent(reading: Reading) -> tuple[float, float]:
    return min(defect.start for defect in reading.defects), max(defect.end for defect in reading.defects)


def in_fields(reading: Reading, against: str) -> Deciding:
    limit, box = reading.limit, Box.around([defect.finding.box for defect in reading.defects])
    return Deciding(limit.name, _kind(reading), reading.face.face, box, limit.measure, *_shown(reading), against)
