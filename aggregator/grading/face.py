"""Lays a look out in the board's own axes, however the board lay in the picture."""

from math import hypot
from typing import NamedTuple

from protocol.vocabulary import Board, Face, Finding, Kind, Look, Point, Scale

ROUND = tuple(  # the outline of a finding that has none, in a box from 0 to 1
    (0.5 + x / 2, 0.5 + y / 2)
    for sign in (-1, 1)
    for x, y in ((sign, 0), (0, sign), (0.7 * sign, 0.7), (0.7 * sign, -0.7))
)


class Defect(NamedTuple):
    """A finding, cut off at the board's edges. Pixels run from the board's left edge, and from its top or left end."""

    finding: Finding
    kind: Kind
    left: float
    right: float
    start: float
    end: float


class LaidOut(NamedTuple):
    look: Look
    face: Face | None  # None where it makes no difference
    width_px: float
    length_px: float
    across_mm: float | None  # a pixel
    along_mm: float | None
    defects: list[Defect]

    @property
    def width_mm(self) -> float | None:
        return self.across_mm and self.across_mm * self.width_px

    @property
    def length_mm(self) -> float | None:
        return self.along_mm and self.along_mm * self.length_px


def lay_out(look: Look, scale: Scale | None, face: Face | None = None) -> LaidOut | None:
    """None where no board could be seen. What lies off the board is background, and left out."""
    if (board := look.board) is None:
        return None
    width, length, defects = board.width_px, board.length_px, []
    for finding in look.findings:
        x, y = _straightened(finding, board)
        (left, right), (start, end) = (x, y) if board.upright else (y, x)
        if left < width and right > 0 and start < length and end > 0:
            defects.append(
                Defect(finding, finding.kind, max(0, left), min(width, right), max(0, start), min(length, end))
            )
    across_mm, along_mm = _pitch(board, scale) if scale else (None, None)
    return LaidOut(look, face, width, length, across_mm, along_mm, defects)


def _straightened(finding: Finding, board: Board) -> tuple[Point, Point]:
    """From where to where it runs, to the right and downwards, on the straightened board."""
    box, frame = finding.box, board.box
    left, top = box.left - frame.left, box.top - frame.top
    if not (board.lean or board.tilt):
        return (left, left + box.width), (top, top + box.height)
    # The box of a thing that lies askew is wider than the thing. So its outline is measured, fitted to the box.
    xs, ys = zip(*(finding.outline or ROUND), strict=True)
    xs, ys = _fitted(xs, left - frame.width / 2, box.width), _fitted(ys, top - frame.height / 2, box.height)
    lean, tilt = board.lean / frame.height, board.tilt / frame.width
    across = [(x - lean * y) / (1 - lean * tilt) + frame.width / 2 for x, y in zip(xs, ys, strict=True)]
    down = [(y - tilt * x) / (1 - lean * tilt) + frame.height / 2 for x, y in zip(xs, ys, strict=True)]
    return (min(across), max(across)), (min(down), max(down))


def _fitted(values: tuple[float, ...], start: float, length: int) -> tuple[float, ...]:
    least, span = min(values), max(values) - min(values)
    return tuple(start + length * (value - least) / (span or 1) for value in values)


def _pitch(board: Board, scale: Scale) -> tuple[float, float]:
    """Millimetres a pixel of the straightened board: square to its length, and along it."""
    lean, tilt = board.lean / board.box.height, board.tilt / board.box.width
    along = hypot(lean * scale.x_mm, scale.y_mm) if board.upright else hypot(scale.x_mm, tilt * scale.y_mm)
    return scale.x_mm * scale.y_mm * (1 - lean * tilt) / along, along
