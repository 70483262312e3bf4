"""Measures defects on a board's face, as GB/T 4822 does, and holds them against a limit."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise

from aggregator.grading.face import Defect, LaidOut
from aggregator.grading.rule_set import ANY, NONE, Limit, Measure
from protocol.vocabulary import record

METRE_MM = 1000
SLACK = 1e-9  # a measure that equals its limit meets it, whatever the rounding

Measured = tuple[float, list[Defect]]  # with the defects that make it up


@record
class Reading:
    rank: int  # of the best grade that allows it
    limit: Limit
    face: LaidOut
    value: float | None  # None if it takes millimetres and there is no scale
    allowed: float  # by the grade just above its own, or by the best
    defects: list[Defect]


def read(face: LaidOut, limit: Limit, defects: list[Defect], stretch: float = 1) -> Reading | None:
    """For defects of the limit's kinds, as if they were `stretch` times their size. None if none counts."""
    if (least_mm := limit.ignore_under_mm) and face.across_mm:
        defects = _from_width(defects, least_mm / face.across_mm / stretch)
    if not defects:
        return None
    if not face.along_mm and limit.needs_scale:
        return _without_scale(face, limit, defects, stretch)
    if limit.ignore_under_percent_of_width:
        return _counted_for_each_grade(face, limit, defects, stretch)
    value, deciding = _MEASURES[limit.measure](face, defects, limit)
    if not limit.counts:
        value *= stretch
    plus = (percent := limit.plus_percent_of_width) and percent / 100 * (face.width_mm or 0)
    rank = bisect_left(limit.most, max(0, value - plus - SLACK) if plus else value - SLACK)
    most = limit.most[rank and rank - 1]
    return Reading(rank, limit, face, value, 0 if most == NONE else most + plus, deciding)


def could_miss(limit: Limit, defects: list[Defect], rank: int) -> bool:
    """False where the grade of this rank allows these defects, however large they are."""
    return rank < len(most := limit.most) and most[rank] < (len(defects) if limit.counts else ANY)


def _without_scale(face: LaidOut, limit: Limit, defects: list[Defect], stretch: float) -> Reading:
    """Certain are only that there is one, and whether it is wider than the share that is allowed on top."""
    if limit.measure is Measure.MILLIMETRES:
        percent, widest = _percent_of_width(face, defects, limit)
        rank = bisect_left(limit.most, SLACK if percent * stretch > limit.plus_percent_of_width + SLACK else 0)
    else:
        rank, widest = 0 if limit.ignore_under_percent_of_width else bisect_left(limit.most, 1), defects
    return Reading(rank, limit, face, None, 0, widest if rank else defects)


def _from_width(defects: list[Defect], least_px: float) -> list[Defect]:
    return [defect for defect in defects if defect.right - defect.left >= least_px - SLACK]


def _counted_for_each_grade(face: LaidOut, limit: Limit, defects: list[Defect], stretch: float) -> Reading | None:
    missed = None
    for rank, (most, least) in enumerate(zip(limit.most, limit.ignore_under_percent_of_width, strict=True)):
        counted = [] if most == ANY else _from_width(defects, least / 100 * face.width_px / stretch)
        if not counted:
            break
        value, deciding = _count_in_worst_metre(face, counted, limit)
        if value <= most:
            return missed or Reading(0, limit, face, value, most, deciding)
        missed = Reading(rank + 1, limit, face, value, max(0, most), deciding)
    return missed


def _widest(defects: list[Defect]) -> Measured:
    """Between two tangents that run along the board."""
    most, widest = -1.0, defects[0]
    for defect in defects:
        if (width := defect.right - defect.left) > most:
            most, widest = width, defect
    return most, [widest]


def _percent_of_width(face: LaidOut, defects: list[Defect], _: Limit) -> Measured:
    pixels, widest = _widest(defects)
    return 100 * pixels / face.width_px, widest


def _millimetres(face: LaidOut, defects: list[Defect], _: Limit) -> Measured:
    pixels, widest = _widest(defects)
    return pixels * (face.across_mm or 0), widest


def _count_in_worst_metre(face: LaidOut, defects: list[Defect], _: Limit) -> Measured:
    if len(defects) == 1:
        return 1, defects
    defects = sorted(defects, key=lambda defect: defect.start + defect.end)
    centres = [(defect.start + defect.end) / 2 * (face.along_mm or 0) for defect in defects]
    count = first = 0
    for at, centre in enumerate(centres):
        if (in_a_metre := bisect_left(centres, centre + METRE_MM - SLACK) - at) > count:
            count, first = in_a_metre, at
    return count, defects[first : first + count]


def _percent_of_length(face: LaidOut, defects: list[Defect], limit: Limit) -> Measured:
    """The longest run of defects that touch, or lie closer to each other than the limit's `join_under_mm`."""
    beside = max(limit.join_under_mm / face.across_mm if face.across_mm else 0, 1)
    behind = max(limit.join_under_mm / face.along_mm if face.along_mm else 0, 1)
    longest: Measured = 0, defects[:1]
    runs: list[tuple[Defect, list[Defect]]] = []  # each with its first part, and those that can still be reached
    for defect in sorted(defects, key=lambda defect: defect.start):
        first, joined, apart = defect, [defect], []
        for run_first, parts in runs:
            parts = [part for part in parts if defect.start - part.end < behind]
            if any(max(part.left - defect.right, defect.left - part.right) < beside for part in parts):
                first = min(first, run_first, key=lambda part: part.start)
                joined += parts
            elif parts:
                apart.append((run_first, parts))
        runs = [*apart, (first, joined)]
        last = max(joined, key=lambda part: part.end)
        if last.end - first.start > longest[0]:
            longest = last.end - first.start, [first] if first is last else [first, last]
    return 100 * longest[0] / face.length_px, longest[1]


def _percent_of_face(face: LaidOut, defects: list[Defect], _: Limit) -> Measured:
    return min(100, 100 * sum(map(_area, defects)) / (face.width_px * face.length_px)), defects


def _area(defect: Defect) -> float:
    box, outline = (defect.right - defect.left) * (defect.end - defect.start), tuple(defect.finding.outline)
    enclosed = abs(sum(x * next_y - next_x * y for (x, y), (next_x, next_y) in pairwise(outline + outline[:1]))) / 2
    return min(box, enclosed * defect.stretch**2 or box)


_MEASURES: dict[Measure, Callable[[LaidOut, list[Defect], Limit], Measured]] = {
    Measure.PERCENT_OF_WIDTH: _percent_of_width,
    Measure.MILLIMETRES: _millimetres,
    Measure.PERCENT_OF_LENGTH: _percent_of_length,
    Measure.PERCENT_OF_FACE: _percent_of_face,
    Measure.COUNT_IN_WORST_METRE: _count_in_worst_metre,
}
