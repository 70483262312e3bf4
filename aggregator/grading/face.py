"""Lays a look out in the board's own axes, however the board lay in the picture."""

from collections.abc import Sequence
from math import hypot

from protocol.vocabulary import Board, Face, Finding, Kind, Look, Point, Scale, record

ROUND = tuple(  # the outline of a finding that has none, in a box from 0 to 1
    (0.5 + x / 2, 0.5 + y / 2)
    for sign in (-1, 1)
    for x, y in ((sign, 0), (0, sign), (0.7 * sign, 0.7), (0.7 * sign, -0.7))
)


@record
class Defect:
    """A finding, cut off at the board's edges. Pixels run from the board's left edge, and from its top or left end."""

    finding: Finding
    kind: Kind
    left: float
    right: float
    start: float
    end: float
    stretch: float = 1  # that a policy has given it


@record
class LaidOut:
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

    def having(self, defects: list[Defect]) -> LaidOut:
        """The same face with others. `replace` takes ten times as long."""
        return LaidOut(self.look, self.face, self.width_px, self.length_px, self.across_mm, self.along_mm, defects)


def lay_out(look: Look, scale: Scale | None, face: Face | None = None) -> LaidOut | None:
    """None where no board could be seen. What lies off the board is background, and left out."""
    if (board := look.board) is None:
        return None
    width, length, defects = board.width_px, board.length_px, []
    straightened = _askew if board.lean or board.tilt else _square
    for finding in look.findings:
        left, right, start, end = straightened(finding, board)
        if not board.upright:
            left, right, start, end = start, end, left, right
        if left < width and right > 0 and start < length and end > 0:
            left, right = left if left > 0 else 0, right if right < width else width
            start, end = start if start > 0 else 0, end if end < length else length
            defects.append(Defect(finding, finding.kind, left, right, start, end, 1))
    across_mm, along_mm = _pitch(board, scale) if scale else (None, None)
    return LaidOut(look, face, width, length, across_mm, along_mm, defects)


def _square(finding: Finding, board: Board) -> tuple[float, float, float, float]:
    """From where to where it runs on the board, to the right and downwards."""
    left, top, width, height = finding.box
    left, top = left - board.box.left, top - board.box.top
    return left, left + width, top, top + height


def _askew(finding: Finding, board: Board) -> tuple[float, float, float, float]:
    """The box of a thing that lies askew is wider than the thing. So its outline is measured, fitted to the box."""
    box, frame = finding.box, board.box
    left, top = box.left - frame.left, box.top - frame.top
    columns, rows = zip(*(finding.outline or ROUND), strict=True)
    xs, ys = _fitted(columns, left - frame.width / 2, box.width), _fitted(rows, top - frame.height / 2, box.height)
    lean, tilt = board.lean / frame.height, board.tilt / frame.width
    return _reach(xs, ys, lean, 1 - lean * tilt, frame.width) + _reach(ys, xs, tilt, 1 - lean * tilt, frame.height)


def _fitted(values: Sequence[float], start: float, length: int) -> list[float]:
    ordered = sorted(values)  # quicker than min and max
    least, span = ordered[0], ordered[-1] - ordered[0] or 1
    return [start + length * (value - least) / span for value in values]


def _reach(own: Sequence[float], other: Sequence[float], slope: float, shrink: float, size: int) -> Point:
    """On one axis of the straightened board, of points that are given from its centre."""
    sheared = sorted([at - slope * beside for at, beside in zip(own, other, strict=True)])
    return sheared[0] / shrink + size / 2, sheared[-1] / shrink + size / 2


def _pitch(board: Board, scale: Scale) -> tuple[float, float]:
    """Millimetres a pixel of the straightened board: square to its length, and along it."""
    lean, tilt = board.lean / board.box.height, board.tilt / board.box.width
    x_mm, y_mm = scale.x_mm, scale.y_mm
    along = hypot(lean * x_mm, y_mm) if board.upright else hypot(x_mm, tilt * y_mm)
    return x_mm * y_mm * (1 - lean * tilt) / along, along
