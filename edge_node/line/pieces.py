"""Follows each piece of wood down the ribbon, line by line, until a gap ends it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from edge_node.line.belt import Mask

Run = tuple[int, int]  # from a cell up to a cell

CRACK_CELLS = 1  # a valley no wider does not part two boards


@dataclass(eq=False)
class Piece:
    """In cells, and in lines of them."""

    start: int
    start_seen: bool
    spans: list[Run] = field(default_factory=list)  # one for each line
    rooms: list[Run] = field(default_factory=list)  # the same, up to the neighbours
    hull: Run = (2**31, 0)
    beside: dict[Piece, int] = field(default_factory=dict)  # for how many lines
    lengthwise: bool = False  # longer than it is wide, so it is inspected as it passes

    @property
    def end(self) -> int:
        return self.start + len(self.spans)

    @property
    def width(self) -> float:
        return median(right - left for left, right in self.spans)

    @property
    def middle(self) -> float:
        return median(left + right for left, right in self.spans) / 2

    def grow(self, span: Run, room: Run) -> None:
        self.spans.append(span)
        self.rooms.append(room)
        if span[0] < self.hull[0] or span[1] > self.hull[1]:
            self.hull = _hull(self.hull, span)

    def absorb(self, other: Piece) -> None:
        """One that began no earlier, and has turned out to be a part of this."""
        for line, span in enumerate(other.spans, other.start - self.start):
            self.spans[line] = _hull(self.spans[line], span)
            self.rooms[line] = _hull(self.rooms[line], other.rooms[line + self.start - other.start])
        self.hull = _hull(self.hull, other.hull)


def runs_in(wood: Mask) -> Iterator[list[Run]]:
    """For each line."""
    lines, cells = np.nonzero(np.diff(wood, axis=1, prepend=False, append=False))
    edges, bounds = cells.tolist(), np.searchsorted(lines, np.arange(len(wood) + 1)).tolist()
    for line in range(len(wood)):
        runs: list[Run] = []
        for index in range(bounds[line], bounds[line + 1], 2):
            left = runs.pop()[0] if runs and edges[index] - runs[-1][1] <= CRACK_CELLS else edges[index]
            runs.append((left, edges[index + 1]))
        yield runs


class Pieces:
    def __init__(self, cells_across: int, least_cells: int) -> None:
        self.open: list[Piece] = []  # from left to right
        self._across, self._least = cells_across, least_cells

    def step(self, line: int, runs: list[Run], start_seen: bool) -> list[Piece]:
        """The pieces that this line has ended."""
        if len(runs) == len(self.open) == 1 and _meet(self.open[0].spans[-1], runs[0]):
            self.open[0].grow(runs[0], (0, self._across))  # nearly every line, so it is spared the rest
            return []
        spans: dict[Piece, Run] = {}
        for run in runs:
            owners = [piece for piece in self.open if _meet(piece.spans[-1], run)]
            if len(owners) > 1:
                owners = self._reconciled(owners, spans)
            left = run[0]
            for index, piece in enumerate(owners or [Piece(line, start_seen)], 1):
                # Boards that have come to touch keep the border that they had.
                right = (piece.spans[-1][1] + owners[index].spans[-1][0]) // 2 if index < len(owners) else run[1]
                spans[piece], left = _hull(spans.get(piece, (left, right)), (left, right)), right
        ended = [piece for piece in self.open if piece not in spans]
        self.open = list(spans)
        broad = [piece for piece, (left, right) in spans.items() if right - left >= self._least]
        for piece, span in spans.items():
            room = 0, self._across
            for other in broad:
                if other is not piece:
                    piece.beside[other] = piece.beside.get(other, 0) + 1
                    left, right = spans[other]
                    room = (max(room[0], right), room[1]) if left < span[0] else (room[0], min(room[1], left))
            piece.grow(span, room)
        return ended

    def _reconciled(self, owners: list[Piece], spans: dict[Piece, Run]) -> list[Piece]:
        """The prongs of a split end, or what a knot cut off, are one board with the rest."""
        boards = [piece for piece in owners if piece.lengthwise] or [min(owners, key=lambda piece: piece.start)]
        for piece in owners:
            if piece not in boards:
                board = min(boards, key=lambda board: abs(sum(board.spans[-1]) - sum(piece.spans[-1])))
                if piece.start >= board.start:
                    board.absorb(piece)
                if piece in spans:
                    spans[board] = _hull(spans.pop(piece), spans.get(board, board.spans[-1]))
                self.open.remove(piece)
                for other in self.open:
                    other.beside.pop(piece, None)
        return boards


def _meet(one: Run, other: Run) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _hull(one: Run, other: Run) -> Run:
    return min(one[0], other[0]), max(one[1], other[1])
