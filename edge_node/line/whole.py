"""Inspects, in one picture, a piece that is no longer along the belt than across it: it is short, or lies sideways."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from edge_node.line.course import hide_neighbours
from edge_node.line.dark_lines import bridged
from edge_node.line.draft import Draft
from edge_node.line.merging import chained
from edge_node.line.pieces import Piece
from edge_node.line.placing import turned
from edge_node.line.ribbon import Ribbon
from edge_node.line.slabs import MARGIN
from edge_node.picture import Pixels
from edge_node.previews import shrunk
from protocol.vocabulary import Box, Look, Subject


def whole_drafts(
    piece: Piece,
    ribbon: Ribbon,
    inspect: Callable[[Pixels], tuple[Look, ...]],
    ends_seen: tuple[bool, bool],
    belt: tuple[float, ...],
) -> list[Draft]:
    """More than one if the inspector finds that boards touch."""
    cell, height = ribbon.cell_width, ribbon.cell_height
    top, bottom = piece.start * height, piece.end * height
    margin = max(2 * cell, round(MARGIN * (piece.hull[1] - piece.hull[0]) * cell))
    left, right = max(0, piece.hull[0] * cell - margin), min(ribbon.width, piece.hull[1] * cell + margin)
    cut = ribbon.cut(top, bottom, left, right, belt)
    hide_neighbours(cut, left, piece.rooms, ribbon, belt)
    above, below = (max(2 * cell, round(MARGIN * len(cut))) * seen for seen in ends_seen)
    cut = np.asarray(cv2.copyMakeBorder(cut, above, below, 0, 0, cv2.BORDER_CONSTANT, value=belt), np.uint8)
    preview, looks = shrunk(cut, Subject.BOARD), [_streaks_joined(look, cut) for look in inspect(cut)]
    last = len(looks) - 1
    return [
        Draft(_run_out(look, not above and index == 0, not below and index == last), top - above, preview)
        for index, look in enumerate(looks)
    ]


def _streaks_joined(look: Look, cut: Pixels) -> Look:
    if look.board is None:
        return look
    upright, width = look.board.upright, look.board.width_px
    wood, findings = (cut, look.findings) if upright else (cut.swapaxes(0, 1), map(turned, look.findings))
    joined = chained(bridged(list(findings), width, lambda top, bottom: wood[top:bottom]), width)
    return replace(look, findings=tuple(joined if upright else map(turned, joined)))


def _run_out(look: Look, at_top: bool, at_bottom: bool) -> Look:
    """A side that the stream did not show is not in view, whatever the inspector made of the picture's rim."""
    if look.board is None:
        return look
    box = look.board.box
    top, bottom = 0 if at_top else box.top, look.height if at_bottom else box.bottom
    return replace(look, board=replace(look.board, box=Box(box.left, top, box.width, bottom - top)))
