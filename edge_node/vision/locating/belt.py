"""The usual view over a saw line, settled from a few lines of pixels: one board that runs through a dark picture."""

import cv2

from edge_node.picture import Pixels, to_grey
from edge_node.vision.locating.edges import line_through
from edge_node.vision.locating.piece import Piece, Side
from edge_node.vision.survey import Survey, at_least, warm_among

LINES = 12
LEAST_AGREEING = 9  # lines: a knot or a chip may spoil the others
SPECK = 3  # thumbnail pixels: anything narrower is not the board
STEEPEST = 0.05
LEAST_AT_ENDS = 0.9  # of its width: with less in the first or the last line, it may end there
LEAST_IN_A_ROW = 0.6  # of its width: with less anywhere, these may be two boards end to end
LEAST_SOLID, MOST_BESIDE = 0.95, 0.01  # of its area
LEAST_WARM = 0.98  # of all that is lit


def lone_board(surveyed: Survey) -> Piece | None:
    """None wherever there is any doubt, which leaves the picture to the full search."""
    for turned, pixels in (False, surveyed.pixels), (True, surveyed.pixels.transpose(1, 0, 2)):
        if piece := _upright(pixels, surveyed):
            return piece.transposed(turned) if _is_all_there_is(piece, turned, surveyed) else None
    return None


def _upright(pixels: Pixels, surveyed: Survey) -> Piece | None:
    height, width = pixels.shape[:2]
    rows = [line * (height - 1) // (LINES - 1) for line in range(LINES)]
    colours = pixels[rows]
    mask = at_least(to_grey(colours), surveyed.least_lit)
    if 0 < cv2.countNonZero(warm_among(colours, mask)) < LEAST_WARM * cv2.countNonZero(mask):
        return None  # a grey camera shows no warmth at all
    lit = mask.tobytes()
    wood, lefts, rights, unbroken = b"\1" * SPECK * surveyed.shrink, [], [], False
    for index, row in enumerate(rows):
        line = lit[index * width : (index + 1) * width]
        start, stop = line.find(wood), line.rfind(wood) + len(wood)
        if start < surveyed.shrink or stop > width - surveyed.shrink:
            return None
        lefts.append((row + 0.5, start))
        rights.append((row + 0.5, stop))
        unbroken = unbroken or line.find(0, start, stop) < 0  # a gap between two boards breaks every line
    left, right = (line_through(edge, LEAST_AGREEING, surveyed.shrink) for edge in (lefts, rights))
    if not (unbroken and left and right) or max(abs(left[1]), abs(right[1])) > STEEPEST:
        return None
    piece = Piece(Side(*left, True, True), Side(0), Side(*right, True, True), Side(height))
    return piece if min(lit.count(1, 0, width), lit.count(1, -width)) >= LEAST_AT_ENDS * piece.width else None


def _is_all_there_is(piece: Piece, turned: bool, surveyed: Survey) -> bool:
    """Between the lines too, it is whole, and nothing else is lit."""
    lit, pitch = surveyed.lit.T if turned else surveyed.lit, surveyed.pitch[turned]
    first = int(min(piece.left.at(0), piece.left.at(piece.height)) / pitch)
    last = int(max(piece.right.at(0), piece.right.at(piece.height)) / pitch)
    by_row = cv2.reduce(lit[:, max(0, first) : last + 1], 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel().tolist()
    width, own = piece.width / pitch, sum(by_row)
    whole = min(by_row) >= LEAST_IN_A_ROW * width and own >= LEAST_SOLID * width * len(lit)
    return bool(whole and cv2.countNonZero(surveyed.lit) - own <= MOST_BESIDE * own)
