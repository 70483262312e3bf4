"""How each board lies in a picture: where, which way, and in pixels of what shape."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log

from edge_node.vision.grain import Grain, read_grain
from edge_node.vision.known import Known
from edge_node.vision.locating.belt import lone_board
from edge_node.vision.locating.choice import wooden_pieces
from edge_node.vision.locating.piece import Piece
from edge_node.vision.locating.seams import boards_of
from edge_node.vision.locating.surface import Surface
from edge_node.vision.survey import Survey
from protocol.vocabulary import Board

SURE = 6  # log odds
LONG = 2.5  # times its width: from here, a piece in full view is likely to lie along its long side
IN_DOUBT = 1.5  # log odds
SLIVER = 0.6  # of the widest board: a neighbour that the picture's side cuts to less is left to another picture
LATH = 0.25  # of the widest board
SHORTEST = 0.5  # of its width: no area camera shows so little of a board, and few boards are so short
LINE_SCAN_FRAME, ORDINARY_FRAME = -2.5, 0.3  # log odds of square pixels


@dataclass(frozen=True)
class Layout:
    surveyed: Survey
    piece: Piece  # transposed unless it is upright, so that left and right are always the board's edges
    upright: bool
    alone: bool  # on a dark belt, with nothing else in view
    way_in_doubt: bool = False

    @property
    def size(self) -> tuple[int, int]:
        """Of the picture: across the board, and along it."""
        height, width = self.surveyed.pixels.shape[:2]
        return (width, height) if self.upright else (height, width)

    @cached_property
    def board(self) -> Board:
        return self.piece.transposed(not self.upright).board(self.upright, *self.surveyed.pixels.shape[1::-1])

    @cached_property
    def grain(self) -> Grain:
        return read_grain(self.surveyed, self.piece, self.upright)

    def the_other_way(self) -> Layout:
        return replace(self, piece=self.piece.transposed(), upright=not self.upright)

    def is_strip(self, known: Known) -> bool:
        """So little of its length is in view that it is likely to come from a line-scan camera. Any slab is short."""
        return known.upright is None and self.piece.height < SHORTEST * self.piece.width

    def square_odds(self, known: Known) -> float:
        """The log odds of square pixels, from the wood and from its proportions."""
        return self.grain.square + (LINE_SCAN_FRAME if self.is_strip(known) else ORDINARY_FRAME)


def lay_out(surveyed: Survey, known: Known) -> list[Layout]:
    """At least one, from left to right or from top to bottom. Where no wood can be made out, the whole picture."""
    if lone := lone_board(surveyed):
        pieces = [_oriented(Layout(surveyed, lone, True, True), known)]
    else:
        found = wooden_pieces(surveyed, wandering=known.upright is not None)
        alone = len(found) == 1 and found[0].is_alone()
        pieces = [_oriented(Layout(surveyed, it.piece, True, alone), known) for it in found]
    layouts = []
    for upright, pixels in (True, surveyed.pixels), (False, surveyed.pixels.transpose(1, 0, 2)):
        own = {layout.piece: layout for layout in pieces if layout.upright is upright}
        boards = boards_of([*own], pixels) if own else []
        layouts += [own.get(board) or Layout(surveyed, board, upright, False) for board in boards]
    widest = max(layout.piece.width for layout in layouts)
    return [it for it in layouts if it.piece.width >= (LATH if it.piece.between_edges else SLIVER) * widest]


def _oriented(upright: Layout, known: Known) -> Layout:
    piece = upright.piece
    if known.upright is not None:
        return upright if known.upright else upright.the_other_way()
    if piece.between_edges != piece.between_ends:
        # It runs out of the picture along its length. That is surer than the grain, which a shaken camera redraws.
        return upright if piece.between_edges else upright.the_other_way()
    across, surface = upright.the_other_way(), Surface.of(piece, upright.surveyed)
    odds = _shape_odds(upright.piece) - _shape_odds(across.piece)
    likelier, other = (upright, across) if odds + 4 * surface.uprightness >= 0 else (across, upright)
    odds *= 1 if likelier is upright else -1
    if odds + likelier.grain.lengthwise > SURE:
        return likelier
    odds += (likelier.grain.lengthwise - other.grain.lengthwise) / 2
    best = likelier if odds >= 0 else other
    return replace(best, way_in_doubt=True) if abs(odds) < IN_DOUBT else best


def _shape_odds(piece: Piece) -> float:
    """That its left and right sides are the board's edges."""
    if not piece.between_edges:
        return float(piece.left.in_view or piece.right.in_view)
    return min(2 * max(0, log(piece.height / piece.width / LONG)), SURE)
