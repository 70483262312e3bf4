"""The crosscuts that make a board worth the most. Each piece is graded as a board of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, floor

from aggregator.grading.adjust import adjusted, setting_for
from aggregator.grading.face import Defect, LaidOut
from aggregator.grading.rank import readings, worst
from aggregator.grading.rule_set import Measure, RuleSet

CLEARANCE_MM = 10  # between a cut and a defect, for the kerf and for what the camera gets wrong
GRID_MM = 10
MOST_DEFECTS = 16  # the largest give the places to try
MOST_FINDINGS = 300
BY_SIZE = Measure.PERCENT_OF_WIDTH, Measure.MILLIMETRES


@dataclass(frozen=True)
class Piece:
    from_mm: int
    to_mm: int
    grade: str | None  # None for an offcut


@dataclass(frozen=True)
class Crosscuts:
    """Millimetres run from the board's leading end, which in a picture is its top or left one."""

    cuts_mm: list[int]
    pieces: list[Piece]
    gain_percent: float | None  # None where the uncut board is worth nothing
    priced: bool  # by the rules' own prices


def crosscuts(faces: Sequence[LaidOut], rules: RuleSet) -> Crosscuts | None:
    """None if no cut pays, or if the board was not seen whole and to scale."""
    if not all(face.along_mm and face.look.board and not face.look.board.unseen_px for face in faces):
        return None
    length = round(min(face.length_mm or 0 for face in faces))
    if length <= rules.shortest_piece_mm or sum(len(face.defects) for face in faces) > MOST_FINDINGS:
        return None
    faces, prices = adjusted(faces, setting_for(faces, rules)), rules.worth
    uncut = prices[worst(readings(faces, rules))] * length
    toll = rules.least_gain_percent / 100 * max(prices) * length
    sized = _graded_by_size(faces, rules, length)
    places = _places(faces, rules, length)

    # The most that the board up to each place is worth, less a toll for every cut, and its pieces.
    best: dict[int, tuple[float, list[Piece]]] = {0: (toll, [])}
    for end in places[1:]:
        top: tuple[float, list[Piece]] = -float("inf"), []
        for start, (before, pieces) in best.items():
            worth, name = before - toll, None
            if end - start >= rules.shortest_piece_mm:
                at_best = max([0, *(rank for first, last, rank in sized if first < end and last > start)])
                if worth + max(prices[at_best:]) * (end - start) <= top[0]:
                    continue
                rank = worst(readings([_piece(face, start / length, end / length) for face in faces], rules))
                worth, name = worth + prices[rank] * (end - start), rules.ranking[rank]
            if worth > top[0]:
                top = worth, [*pieces, Piece(start, end, name)]
        best[end] = top
    worth, pieces = best[length]
    if len(pieces) == 1:
        return None
    gain = round(100 * ((worth + toll * (len(pieces) - 1)) / uncut - 1), 1) if uncut else None
    return Crosscuts([piece.to_mm for piece in pieces[:-1]], pieces, gain, bool(rules.prices))


def _graded_by_size(faces: Sequence[LaidOut], rules: RuleSet, length: int) -> list[tuple[float, float, int]]:
    """Where each defect lies that holds any piece down to a rank, whatever else is on that piece."""
    alone = (
        (face, defect, worst(each for each in found if each.limit.measure in BY_SIZE))
        for face in faces
        for defect in face.defects
        if (found := readings([face.having([defect])], rules))
    )
    return [
        (d.start / face.length_px * length, d.end / face.length_px * length, rank) for face, d, rank in alone if rank
    ]


def _places(faces: Sequence[LaidOut], rules: RuleSet, length: int) -> list[int]:
    """Before and behind the largest defects that the rules limit, and the shortest piece away from either end."""
    limited = {kind for limit in rules.limit for kind in limit.kinds}
    spans = sorted(
        (
            -max((defect.right - defect.left) / face.width_px, (defect.end - defect.start) / face.length_px),
            (defect.start - _shrunk_by(defect)) / face.length_px * length - CLEARANCE_MM,
            (defect.end + _shrunk_by(defect)) / face.length_px * length + CLEARANCE_MM,
        )
        for face in faces
        for defect in face.defects
        if defect.kind in limited
    )
    shortest = ceil(rules.shortest_piece_mm)
    places = {shortest, (length - shortest) // GRID_MM * GRID_MM}
    for _, start, end in spans[:MOST_DEFECTS]:
        places |= {floor(start / GRID_MM) * GRID_MM, ceil(end / GRID_MM) * GRID_MM}
    return [0, *sorted(place for place in places if 0 < place < length), length]


def _shrunk_by(defect: Defect) -> float:
    """At each end, by a policy. The saw has to clear it as it was found."""
    return (defect.end - defect.start) * max(0, 1 / defect.stretch - 1) / 2


def _piece(face: LaidOut, from_share: float, to_share: float) -> LaidOut:
    start, end = from_share * face.length_px, to_share * face.length_px
    on_it = [
        defect
        if start <= defect.start and defect.end <= end
        else replace(defect, start=max(start, defect.start), end=min(end, defect.end))
        for defect in face.defects
        if defect.start < end and defect.end > start
    ]
    return replace(face, length_px=end - start, defects=on_it)
