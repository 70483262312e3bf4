"""Tells boards that lie side by side from one board with a long crack or pith. In doubt, it is one board.

Pieces here are upright: transpose the others, and their picture.
"""

from functools import cmp_to_key
from itertools import pairwise
from math import dist, log1p

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels, some_rows
from edge_node.vision.locating.piece import Piece, Side, picked

ROWS, LEAST_COLUMNS, MOST_COLUMNS = 16, 128, 2400
MISSED_ROWS = 1  # a seam shows in all the others
LINE_STEP, LINE_CONTRAST = 24, 2  # the sum over red, green and blue; and against the grain's own straight lines
BLACK = 0.25  # of the wood's brightness: pith and closed cracks are paler
WIDE_GAP = 0.014  # of two boards' width: wider than any crack that is straight from end to end
WIDEST_PITH = 0.07
LEAST_PART = 0.4  # of its neighbour's width
EVEN = 0.06  # boards of one size differ by no more
RIM = 14  # no seam is sought this near to an edge, as a fraction of the width
HUE = -0.6, 1, -0.4  # of the colours' logarithms: much the same in heartwood and sapwood
OTHER_HUE, HUE_BY_A_GAP = 0.06, 0.02  # a change that is enough by itself, and one that is enough beside a black line
FINE_JOINT = 5  # the same contrast, for joints that have nothing but their even spacing to show for them
QUICK_COLUMNS = 700  # in a narrower piece such joints are not sought
BESIDE = np.ones((1, 3), np.uint8)

Run = tuple[int, int]  # columns


def boards_of(pieces: list[Piece], pixels: Pixels) -> list[Piece]:
    """From left to right, and from top to bottom where they lie end to end."""
    pieces = sorted(pieces, key=lambda piece: piece.centre)
    joined = pieces[:1]
    for neighbour, piece in pairwise(pieces):
        if _may_be_one(neighbour, piece, pixels):
            wider = max(joined[-1], piece, key=lambda part: part.width)
            joined[-1] = Piece(joined[-1].left, wider.top, piece.right, wider.bottom)
        else:
            joined.append(piece)
    return sorted((board for piece in joined for board in _parted(piece, pixels)), key=cmp_to_key(_order))


def _order(one: Piece, other: Piece) -> int:
    (x, y), (other_x, other_y) = one.centre, other.centre
    end_to_end = abs(x - other_x) < min(one.width, other.width) / 2
    return round(y - other_y if end_to_end else x - other_x)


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
    if not like_the_floor and 0.15 * wood[0] < red < 0.55 * wood[0] and blue / red <= wood[2] / wood[0] + 0.05:
        return True  # brown, as pith is
    ragged = not (first.right.straight and second.left.straight) and gap < WIDEST_PITH / 2
    return bool(ragged and red < BLACK * wood[0])


def _rows(piece: Piece, pixels: Pixels, columns: int) -> Pixels:
    """A few lines from side to side."""
    _, top, _, length = piece.face(pixels.shape[1], len(pixels), 0.02)
    rows = top + (np.arange(ROWS) + 0.5) * (length / ROWS)
    left, right = (side.offset + side.slope * rows[:, None] for side in (piece.left, piece.right))
    return picked(pixels, rows, left + (right - left) * ((np.arange(columns) + 0.5) / columns))


def _parted(piece: Piece, pixels: Pixels) -> list[Piece]:
    columns, face = min(round(piece.width), MOST_COLUMNS), piece.face(pixels.shape[1], len(pixels), 0.02)
    if min(columns, face.width) < LEAST_COLUMNS:
        return [piece]
    true = abs(piece.slope) * face.height < 0.05 * face.width
    even = true and _is_of_a_piece(some_rows(pixels[face.slices], ROWS))
    if even and columns < QUICK_COLUMNS:
        return [piece]

    def side(column: int) -> Side:
        offset, slope = (a + column / columns * (b - a) for a, b in zip(piece.left[:2], piece.right[:2], strict=True))
        return Side(offset, slope, in_view=True, straight=True)

    seams = _seams(_rows(piece, pixels, columns), even)
    lefts, rights = (
        [piece.left, *(side(stop) for _, stop in seams)],
        [*(side(start) for start, _ in seams), piece.right],
    )
    return [Piece(left, piece.top, right, piece.bottom) for left, right in zip(lefts, rights, strict=True)]


def _is_of_a_piece(lines: Pixels) -> bool:
    """No black line runs through it, and its hue is even. This spares most boards the search."""
    red = cv2.extractChannel(lines, 0)[:, lines.shape[1] // RIM : -lines.shape[1] // RIM]
    black = BLACK * 1.1 * cv2.mean(red)[0]
    if cv2.minMaxLoc(red)[0] < black and np.count_nonzero(red.min(1) < black) >= ROWS - MISSED_ROWS:
        return False
    parts = cv2.resize(cv2.reduce(lines, 0, cv2.REDUCE_AVG), (12, 1), interpolation=cv2.INTER_AREA)[0]
    hues = [HUE[0] * log1p(r) + HUE[1] * log1p(g) + HUE[2] * log1p(b) for r, g, b in parts.tolist()]
    return max(hues) - min(hues) < OTHER_HUE


def _seams(lines: Pixels, of_a_piece: bool) -> list[Run]:
    """Straight lines where the wood changes, or several that part it evenly."""
    columns, red = lines.shape[1], cv2.extractChannel(lines, 0)
    gaps = [] if of_a_piece else _runs((cv2.erode(red, BESIDE) >= BLACK * np.median(red)).sum(0) <= MISSED_ROWS)
    steps = cv2.transform(cv2.absdiff(lines, np.roll(lines, 2, 1)), np.ones((1, 3)))
    straight = np.asarray(cv2.dilate(steps, BESIDE), np.uint8)
    for _ in range(MISSED_ROWS):
        straight[straight.argmin(0), np.arange(columns)] = 255
    straight = straight.min(0)
    usual = float(np.median(straight))
    strongest = straight == cv2.dilate(straight[None], np.ones((1, columns // RIM), np.uint8))[0]
    joints = [
        ((start + stop) // 2 - 1, (start + stop) // 2 - 1)
        for start, stop in _runs(
            strongest & (straight >= max(LINE_STEP, (FINE_JOINT if of_a_piece else LINE_CONTRAST) * usual))
        )
        if all(not first - columns / RIM < start < last + columns / RIM for first, last in gaps)
    ]
    sure = []
    if not of_a_piece:
        hues = np.log(np.median(lines, 0) + 1) @ HUE
        sure = sorted(run for run in gaps + joints if _change(hues, run) > (HUE_BY_A_GAP if run in gaps else OTHER_HUE))
    for boards in range(min(len(gaps + joints) + 1, columns // LEAST_COLUMNS * 2), 2, -1):
        places = [part * columns / boards for part in range(1, boards)]
        seams = [min(gaps + joints, key=lambda run: abs(sum(run) / 2 - place)) for place in places]
        widths = _widths(seams, columns)
        plain = (straight[start - 2 : start + 3].max() > FINE_JOINT * usual for start, _ in seams)
        if max(widths) < (1 + EVEN) * min(widths) and (gaps or sure or all(plain)):
            return seams
    return sure if all(min(pair) > LEAST_PART * max(pair) for pair in pairwise(_widths(sure, columns))) else []


def _runs(marked: NDArray[np.bool_]) -> list[Run]:
    runs = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [(start, stop) for start, stop in runs if len(marked) / RIM < start and stop < len(marked) * (1 - 1 / RIM)]


def _change(hues: NDArray[np.floating], run: Run) -> float:
    """From one side to the other, both near by and further off."""
    start, stop = run
    reach = min(start, len(hues) - stop, len(hues) // 5)
    return min(
        abs(float(np.median(hues[start - part : start]) - np.median(hues[stop : stop + part])))
        for part in (reach, reach // 3)
    )


def _widths(seams: list[Run], columns: int) -> list[int]:
    return [start - stop for (_, stop), (start, _) in pairwise([(0, 0), *seams, (columns, columns)])]
