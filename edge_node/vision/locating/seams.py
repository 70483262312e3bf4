"""Tells boards that lie side by side from one board with a long crack or pith. In doubt, it is one board.

Pieces here are upright: transpose the others, and their picture.
"""

from itertools import pairwise
from math import dist

import cv2
import numpy as np

from edge_node.picture import Pixels
from edge_node.vision.locating.piece import Piece, Side, picked

ROWS, MOST_COLUMNS = 16, 2400
MISSED_ROWS = 1  # a seam shows in all the others
LINE_STEP, LINE_CONTRAST = 36, 3.5  # the sum over red, green and blue; and against the grain's own straight lines
BLACK = 0.25  # of the wood's brightness: pith and closed cracks are paler
WIDE_GAP = 0.014  # of two boards' width: wider than any crack that is straight from end to end
WIDEST_PITH = 0.07
LEAST_PART = 0.4  # of its neighbour's width
EVEN = 0.06  # boards of one size differ by no more
HUE = np.array((-0.6, 1, -0.4))  # of the colours' logarithms: much the same in heartwood and sapwood
OTHER_HUE, OTHER_TONE = 0.06, 0.025  # a change that is enough by itself, and one that is enough beside a black line


def boards_of(pieces: list[Piece], pixels: Pixels) -> list[Piece]:
    """From left to right."""
    joined: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: piece.centre):
        if joined and _may_be_one(joined[-1], piece, pixels):
            before = joined.pop()
            longer = max(before, piece, key=lambda part: part.width)
            piece = Piece(before.left, longer.top, piece.right, longer.bottom)
        joined.append(piece)
    return [board for piece in joined for board in _parted(piece, pixels)]


def _may_be_one(first: Piece, second: Piece, pixels: Pixels) -> bool:
    between = Piece(first.right, first.top, second.left, first.bottom)
    (x, y), span = between.centre, first.width + second.width
    gap = (second.left.at(y) - first.right.at(y)) / span
    stagger = max(abs(first.top.at(x) - second.top.at(x)), abs(first.bottom.at(x) - second.bottom.at(x)))
    if not -WIDEST_PITH < gap < WIDEST_PITH or stagger > 0.05 * min(first.height, span):
        return False
    if gap < WIDE_GAP:
        return True
    (red, _, blue), wood = np.median(_rows(between, pixels, 5)[:, 2], 0), _rows(first, pixels, 9).mean((0, 1))
    beyond = Piece(first.left._replace(offset=first.left.offset - 0.05 * span), first.top, first.left, first.bottom)
    like_the_floor = dist(np.median(_rows(beyond, pixels, 5), (0, 1))[::2], (red, blue)) < 20
    if not like_the_floor and 0.15 < red / wood[0] < 0.55 and blue / red <= wood[2] / wood[0] + 0.05:
        return True  # brown, as pith is
    ragged = not (first.right.straight and second.left.straight) and gap < WIDEST_PITH / 2
    return bool(ragged and red < BLACK * wood[0])


def _rows(piece: Piece, pixels: Pixels, columns: int) -> Pixels:
    """A few lines from side to side."""
    height, width = pixels.shape[:2]
    _, top, _, length = piece.face(width, height, 0.02)
    rows = top + (np.arange(ROWS) + 0.5) * (length / ROWS)
    left, right = (side.offset + side.slope * rows[:, None] for side in (piece.left, piece.right))
    at = left + (right - left) * ((np.arange(columns) + 0.5) / columns)
    return picked(pixels, rows, at)


def _parted(piece: Piece, pixels: Pixels) -> list[Piece]:
    columns = min(round(piece.width), MOST_COLUMNS)
    if columns < 8 * ROWS:
        return [piece]
    face = piece.face(pixels.shape[1], len(pixels), 0.02)
    true = abs(piece.slope) * face.height < 0.05 * face.width and face.width > 4 * ROWS
    if true and _is_of_a_piece(np.ascontiguousarray(pixels[face.slices][np.arange(ROWS) * face.height // ROWS])):
        return [piece]
    lines = _rows(piece, pixels, columns)
    steps = cv2.transform(cv2.absdiff(lines[:, 2:], lines[:, :-2]), np.ones((1, 3)))
    straight = np.sort(cv2.dilate(steps, np.ones((1, 3), np.uint8)), 0)[MISSED_ROWS]
    margin = columns // 14
    least = max(LINE_STEP, LINE_CONTRAST * int(np.sort(straight)[columns // 2]))
    if not len(found := np.flatnonzero(straight[margin:-margin] >= least) + margin + 1):
        return [piece]
    runs = np.split(found, np.flatnonzero(np.diff(found) > max(4, 1.5 * WIDE_GAP * columns)) + 1)
    seams = _seams([(int(run[0]), int(run[-1]) + 1) for run in runs], lines)

    def side(column: float) -> Side:
        share = column / columns
        offset, slope = (a + share * (b - a) for a, b in zip(piece.left[:2], piece.right[:2], strict=True))
        return Side(offset, slope, in_view=True, straight=True)

    middles = [((start + stop) / 2, max(0, (stop - start) / 2 - 2)) for start, stop in seams]
    lefts = [piece.left, *(side(middle + half) for middle, half in middles)]
    rights = [*(side(middle - half) for middle, half in middles), piece.right]
    return [Piece(left, piece.top, right, piece.bottom) for left, right in zip(lefts, rights, strict=True)]


def _is_of_a_piece(lines: Pixels) -> bool:
    """No black line runs through it, and its hue is even. This spares most boards the search."""
    red = cv2.extractChannel(lines, 0)[:, lines.shape[1] // 14 : -lines.shape[1] // 14]
    black = np.count_nonzero(red.min(1) < BLACK * 1.1 * cv2.mean(red)[0]) >= ROWS - MISSED_ROWS
    parts = cv2.resize(cv2.reduce(lines, 0, cv2.REDUCE_AVG), (12, 1), interpolation=cv2.INTER_AREA)[0]
    hues = (np.log(parts + 1.0) @ HUE).tolist()
    return not black and max(hues) - min(hues) < OTHER_HUE


def _seams(runs: list[tuple[int, int]], lines: Pixels) -> list[tuple[int, int]]:
    """Of the straight lines, those where the wood changes, or several that part it evenly."""
    columns, profile = lines.shape[1], np.log(np.median(lines, 0) + 1)
    hues, wood = profile @ HUE, np.median(lines[..., 0])
    sure, black = [], []
    for start, stop in runs:
        reach = min(start, columns - stop, columns // 5)
        change = min(
            abs(np.median(hues[start - part : start]) - np.median(hues[stop : stop + part]))
            for part in (reach, reach // 3)
        )
        darkest = np.sort(lines[:, start:stop, 0].min(1))[-1 - MISSED_ROWS]
        if is_black := darkest < BLACK * wood:
            black.append((start, stop))
        if change > (OTHER_TONE if is_black else OTHER_HUE):
            sure.append((start, stop))
    for seams in runs, black, sorted({*black, *sure}):
        widths = _widths(seams, columns)
        if len(seams) > 1 and max(widths) < (1 + EVEN) * min(widths) and (black or sure):
            return seams
    widths = _widths(sure, columns)
    return sure if all(min(pair) > LEAST_PART * max(pair) for pair in pairwise(widths)) else []


def _widths(seams: list[tuple[int, int]], columns: int) -> list[int]:
    return [start - stop for (_, stop), (start, _) in pairwise([(0, 0), *seams, (columns, columns)])]
