"""A board as it lies on the ribbon, and the look that it makes in the pixels of the frames."""

from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from edge_node.line.merging import STREAKS
from edge_node.line.placing import mapped, turned
from edge_node.line.ribbon import Ribbon
from edge_node.picture import Pixels
from edge_node.previews import shrunk
from protocol.vocabulary import MAX_FINDINGS, Board, Box, Finding, Look, Subject, Unusable

LEAST_JUDGED = 0.5  # of a board: with less, it is refused
UNSEEN_GREY = 128


@dataclass(frozen=True)
class Draft:
    """The belt runs down, and missed rows take no room yet."""

    look: Look
    top: int  # the ribbon's row at the top of its picture
    preview: Pixels  # of the same picture, at any size
    unjudged: tuple[tuple[int, int], ...] = ()  # from a row of the ribbon to a row
    reason: Unusable = Unusable.OTHER  # for most of those


def finished(draft: Draft, ribbon: Ribbon, upright: bool) -> tuple[Look, Pixels]:
    """And its preview."""
    look, shrink = draft.look, ribbon.shrink
    box = look.board.box if look.board else look.frame
    near = 2 * ribbon.cell_height
    gaps = [
        (min(max(row - draft.top, box.top), box.bottom), missed)
        for row, missed in ribbon.gaps
        if box.top - near <= row - draft.top <= box.bottom + near
    ]

    down = partial(_down, gaps, shrink)

    size = look.width * shrink, down(look.height)
    whole = replace(look, width=size[0], height=size[1])
    if board := look.board:
        top = box.top * shrink
        box = Box(box.left * shrink, top, box.width * shrink, down(box.bottom) - top)
        unjudged = _covered([*draft.unjudged, *ribbon.doubts], draft.top + board.box.top, draft.top + board.box.bottom)
        unseen = shrink * (unjudged + sum(missed for _, missed in gaps)) / box.height
        board = Board(box, board.upright, board.lean * shrink, board.tilt * shrink)
        findings = tuple(_placed(found, gaps, shrink, near) for found in look.findings)
        whole = replace(whole, board=replace(board, unseen_px=round(unseen * board.length_px)), findings=findings)
        if unseen > 1 - LEAST_JUDGED or len(findings) > MAX_FINDINGS[look.subject]:
            whole = whole.refused(draft.reason)
    preview = _preview(draft, gaps, size)
    return (whole, preview) if upright else (_across(whole), np.asarray(cv2.transpose(preview), np.uint8))


def _down(gaps: list[tuple[int, int]], shrink: int, row: int) -> int:
    return shrink * (row + sum(missed for at, missed in gaps if at <= row))


def _placed(found: Finding, gaps: list[tuple[int, int]], shrink: int, near: int) -> Finding:
    """A streak that shows on both sides of a gap runs through it. Anything else stays on the side of its centre."""
    box = found.box

    def clear_of_it(at: int) -> int:
        if found.kind in STREAKS and box.top + 2 * near < at < box.bottom - 2 * near:
            return at
        return min(at, box.top) if at <= box.top + box.height / 2 else max(at, box.bottom + 1)

    return mapped(found, lambda x: x * shrink, partial(_down, [(clear_of_it(at), rows) for at, rows in gaps], shrink))


def _covered(stretches: list[tuple[int, int]], top: int, bottom: int) -> int:
    rows = 0
    for start, stop in sorted(stretches):
        rows += max(0, min(stop, bottom) - max(start, top))
        top = max(top, stop)
    return rows


def _preview(draft: Draft, gaps: list[tuple[int, int]], size: tuple[int, int]) -> Pixels:
    pitch = len(draft.preview) / draft.look.height
    rows = [round(at * pitch) for at, missed in gaps for _ in range(round(missed * pitch))]
    return shrunk(np.insert(draft.preview, rows, UNSEEN_GREY, axis=0) if rows else draft.preview, Subject.BOARD, size)


def _across(look: Look) -> Look:
    findings, board = tuple(map(turned, look.findings)), look.board
    if board:
        board = Board(board.box.transposed, not board.upright, board.tilt, board.lean, board.unseen_px)
    return replace(look, width=look.height, height=look.width, findings=findings, board=board)
