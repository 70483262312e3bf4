"""Measures defects on a board's face, as GB/T 4822 does."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from aggregator.grading.rule_set import Limit, Measure
from protocol.vocabulary import Board, Finding, Scale

METRE_MM = 1000


class Defect(NamedTuple):
    """A finding in the board's own axes, cut off at its edges, in pixels."""

    finding: Finding
    left: int
    right: int
    start: int
    end: int


class Face(NamedTuple):
    width_px: int
    length_px: int
    across_mm: float | None  # a pixel
    along_mm: float | None
    defects: list[Defect]


def lay_out(board: Board, findings: tuple[Finding, ...], scale: Scale | None) -> Face:
    edge, defects = board.box, []
    for finding in findings:
        if (box := finding.box).meets(edge):
            x = max(box.left, edge.left), min(box.right, edge.right)
            y = max(box.top, edge.top), min(box.bottom, edge.bottom)
            defects.append(Defect(finding, *x, *y) if board.upright else Defect(finding, *y, *x))
    across_mm, along_mm = (scale if board.upright else scale[::-1]) if scale else (None, None)
    return Face(board.width_px, board.length_px, across_mm, along_mm, defects)


def measure(face: Face, limit: Limit) -> float | None:
    """None if it takes millimetres and there is no scale."""
    least_px = limit.ignore_under_mm / face.across_mm if face.across_mm else 0
    counted = [
        defect
        for defect in face.defects
        if defect.finding.kind in limit.kinds and defect.right - defect.left >= least_px - 1e-9
    ]
    return _MEASURES[limit.measure](face, counted, limit) if counted else 0.0


def _percent_of_width(face: Face, defects: list[Defect], _: Limit) -> float:
    """Between two tangents that run along the board."""
    return 100 * max(defect.right - defect.left for defect in defects) / face.width_px


def _count_in_worst_metre(face: Face, defects: list[Defect], _: Limit) -> float | None:
    if face.along_mm is None:
        return None
    centres = sorted((defect.start + defect.end) / 2 * face.along_mm for defect in defects)
    return max(bisect_left(centres, centre + METRE_MM) - first for first, centre in enumerate(centres))


def _percent_of_length(face: Face, defects: list[Defect], limit: Limit) -> float:
    """The longest run of defects that touch, or lie closer to each other than the limit's `join_under_mm`."""
    beside = max(limit.join_under_mm / face.across_mm if face.across_mm else 0, 1)
    behind = max(limit.join_under_mm / face.along_mm if face.along_mm else 0, 1)
    longest = 0
    runs: list[tuple[int, list[Defect]]] = []  # each with its start, and those of its parts that can still be reached
    for defect in sorted(defects, key=lambda defect: defect.start):
        start, joined, apart = defect.start, [defect], []
        for run_start, parts in runs:
            parts = [part for part in parts if defect.start - part.end < behind]
            if any(max(part.left - defect.right, defect.left - part.right) < beside for part in parts):
                start = min(start, run_start)
                joined += parts
            elif parts:
                apart.append((run_start, parts))
        runs = [*apart, (start, joined)]
        longest = max(longest, max(part.end for part in joined) - start)
    return 100 * longest / face.length_px


def _percent_of_face(face: Face, defects: list[Defect], _: Limit) -> float:
    return min(100, 100 * sum(map(_area, defects)) / (face.width_px * face.length_px))


def _area(defect: Defect) -> float:
    box, outline = (defect.right - defect.left) * (defect.end - defect.start), defect.finding.outline
    enclosed = abs(sum(x * next_y - next_x * y for (x, y), (next_x, next_y) in pairwise(outline + outline[:1]))) / 2
    return min(box, enclosed or box)


_MEASURES: dict[Measure, Callable[[Face, list[Defect], Limit], float | None]] = {
    Measure.PERCENT_OF_WIDTH: _percent_of_width,
    Measure.PERCENT_OF_LENGTH: _percent_of_length,
    Measure.PERCENT_OF_FACE: _percent_of_face,
    Measure.COUNT_IN_WORST_METRE: _count_in_worst_metre,
}
