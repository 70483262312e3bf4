"""Cuts the ribbon into boards, and has each inspected."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil
from typing import NamedTuple

from edge_node.line.belt import Belt
from edge_node.line.draft import Draft
from edge_node.line.pieces import Piece, Pieces, runs_in
from edge_node.line.ribbon import Ribbon
from edge_node.line.slabs import Slabs
from edge_node.line.whole import whole_drafts
from edge_node.picture import Pixels
from edge_node.vision.view import LEAST_BOARD_WIDTH_PX, LEAST_SIDE_PX
from protocol.vocabulary import Look, Unusable

LONGEST_BOARD = 150  # times its width, in pixels: a longer one is cut there
LONGEST_GAP = 2  # times the frame's width: after missing more, the board that follows is taken for another
SIDEWAYS = 3  # with square pixels, a piece that is this much wider than it is long lies across the belt
DEBRIS_PX = LEAST_BOARD_WIDTH_PX // 2  # anything narrower is no board, and not even one that is too small

Inspect = Callable[[Pixels, bool | None], tuple[Look, ...]]  # a picture, and whether its board is upright


class Patch(NamedTuple):
    """Where a piece lay on the ribbon: in lines, and the cells that its middle kept between."""

    start: int
    end: int
    left: float
    right: float


class Ended(NamedTuple):
    draft: Draft
    patch: Patch
    abreast: int
    position: int


class Boards:
    def __init__(self, ribbon: Ribbon, belt: Belt, inspect: Inspect, square: bool, reported: list[Patch]) -> None:
        """Pieces that were `reported` before a restart are passed over. `square` says that the pixels are."""
        self._ribbon, self._belt, self._inspect, self._square, self._reported = ribbon, belt, inspect, square, reported
        self._least_cells = ceil(LEAST_BOARD_WIDTH_PX / ribbon.cell_width)
        self._pieces = Pieces(ribbon.width // ribbon.cell_width, self._least_cells)
        self._slabs: dict[Piece, Slabs] = {}
        self._line = ribbon.end // ribbon.cell_height
        self.lengthwise: bool | None = None  # how the last board lay that left no doubt of it
        self._watching = False  # the line before was seen
        self._belt_colour: tuple[float, ...] = (0, 0, 0)  # at that line

    @property
    def first_open_line(self) -> int:
        """From the line before it, the ribbon would give again every board that has not ended."""
        return min((piece.start for piece in self._pieces.open), default=self._line)

    @property
    def passing(self) -> bool:
        return bool(self._pieces.open)

    @property
    def refusal(self) -> Unusable | None:
        """Why what is passing cannot be judged."""
        return next((slabs.refusal for slabs in self._slabs.values() if slabs.refusal), None)

    def miss(self, rows: int) -> list[Ended]:
        ribbon = self._ribbon
        rows += ribbon.gaps.pop()[1] if ribbon.gaps and ribbon.gaps[-1][0] == ribbon.end else 0
        ribbon.gaps.append((ribbon.end, min(rows, LONGEST_GAP * ribbon.width)))
        return self.close() if rows > LONGEST_GAP * ribbon.width else []

    def add(self, rows: Pixels) -> list[Ended]:
        ribbon, ended = self._ribbon, []
        if not len(cells := ribbon.add(rows)):
            return []
        reading = self._belt.read(cells, self._least_cells)
        for runs, blind, colour, disowned in zip(
            runs_in(reading.wood), reading.blind.tolist(), reading.colours.tolist(), reading.disowned, strict=True
        ):
            if disowned:
                self._pieces.open, self._slabs = [], {}
            self._belt_colour = tuple(colour)
            runs = [run for run in runs if not self._was_reported(sum(run) / 2)] if self._reported else runs
            for piece in self._pieces.step(self._line, runs, self._watching):
                ended += self._end(piece, seen=not blind)
            self._line, self._watching = self._line + 1, not blind
            for piece in list(self._pieces.open):
                ended += self._carry(piece)
        return ended

    def tidy(self) -> None:
        """Once the drafts that have ended are finished."""
        height = self._ribbon.cell_height
        needed = (
            self._slabs[piece].first_row_needed if piece in self._slabs else piece.start * height
            for piece in self._pieces.open
        )
        self._ribbon.forget(min(needed, default=self._line * height), (self.first_open_line - 2) * height)
        self._reported = [patch for patch in self._reported if patch.end >= self._line]

    def close(self) -> list[Ended]:
        """The stream has broken off."""
        pieces, self._pieces.open, self._watching = self._pieces.open, [], False
        return [each for piece in pieces for each in self._end(piece, seen=False)]

    def _was_reported(self, middle: float) -> bool:
        return any(start <= self._line < end and left <= middle <= right for start, end, left, right in self._reported)

    def _carry(self, piece: Piece) -> list[Ended]:
        ribbon = self._ribbon
        length = len(piece.spans) * ribbon.cell_height
        if not piece.lengthwise:
            if length < max((piece.hull[1] - piece.hull[0]) * ribbon.cell_width, LEAST_BOARD_WIDTH_PX):
                return []
            if piece.width * ribbon.cell_width < DEBRIS_PX:
                self._pieces.open.remove(piece)
                return []
            piece.lengthwise = True
            self.lengthwise = True if piece.width >= self._least_cells else self.lengthwise
            self._slabs[piece] = self._slabs_of(piece)
        slabs = self._slabs[piece]
        slabs.keep_up(self._belt_colour)
        if length < LONGEST_BOARD * slabs.width:
            return []
        self._pieces.open.remove(piece)
        self._watching = False
        return self._end(piece, seen=False)

    def _slabs_of(self, piece: Piece) -> Slabs:
        return Slabs(piece, self._ribbon, lambda slab: self._inspect(slab, True), stretch=2 if self._square else 1)

    def _end(self, piece: Piece, seen: bool) -> list[Ended]:
        ribbon, height = self._ribbon, self._ribbon.cell_height
        start_seen, end_seen = (
            shown and not any(abs(row - line * height) <= height for row, _ in ribbon.gaps)
            for shown, line in ((piece.start_seen, piece.start), (seen, piece.end))
        )
        length, width = len(piece.spans) * height, piece.width * ribbon.cell_width
        slabs, whole = self._slabs.pop(piece, None), start_seen and end_seen
        fence = width < LEAST_BOARD_WIDTH_PX and not (start_seen or end_seen)
        if (slabs and fence) or (slabs is None and (width < DEBRIS_PX or length < LEAST_SIDE_PX)):
            return []
        if self._square and whole and width > SIDEWAYS * length:
            self.lengthwise = False
        # A piece of which an end was not shown may be far longer than it looks.
        if slabs or self.lengthwise or (self.lengthwise is None and not whole):
            drafts = [(slabs or self._slabs_of(piece)).draft(start_seen, end_seen, self._belt_colour)]
        else:
            drafts = whole_drafts(
                piece,
                ribbon,
                lambda cut: self._inspect(cut, self.lengthwise),
                (start_seen, end_seen),
                self._belt_colour,
            )
        if self._belt.like_wood:
            drafts = [replace(draft, unjudged=((0, ribbon.end),), reason=Unusable.OTHER) for draft in drafts]
        middles = [sum(span) / 2 for span in piece.spans]
        patch = Patch(piece.start, piece.end, min(middles) - 2, max(middles) + 2)
        beside = [other for other, lines in piece.beside.items() if lines * height >= min(length, width) / 2]
        position = sum(other.middle < piece.middle for other in beside)
        piece.beside.clear()  # or each board would keep all before it alive
        return [Ended(draft, patch, len(beside), position) for draft in drafts]
