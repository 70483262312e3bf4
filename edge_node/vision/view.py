"""Judges whether a view of a board can be inspected at all.

Each limit lies near the point where the network, on degraded training pictures, starts to miss what it should find.
"""

import cv2

from edge_node.picture import Pixels, sample
from edge_node.vision.clarity import ACROSS, blockiness, crispness, grain, levels
from edge_node.vision.segment import BELT_MAX_GREY
from edge_node.vision.survey import Survey
from protocol.vocabulary import Board, Unusable

LEAST_SIDE_PX = 32
LEAST_BOARD_WIDTH_PX = 128
DARKEST_BOARD = 45  # the grey level of the brightest hundredth
AMPLIFIED = 110  # a noisy picture with a lower median is a night at high gain
NOISY = 0.09  # of that median
WHITE, MOST_WHITE = 250, 0.4
LEAST_DETAIL = 8  # the eight-direction difference of the most detailed hundredth
FAINT_DETAIL = 26
FADED = 28  # grey levels between the strongest colour and the weakest
SOFT, IN_BLOCKS = 0.315, 0.72
LINES, SEEN_WIDTH_PX = 32, 540
WARM_RED = 1.1  # times blue
LEAST_RED = 0.8  # of green and blue: wood is warm, or at the coldest grey


def level(values: Pixels, share: float) -> int:
    return levels(values, share)[0]


def judge_board(survey: Survey, board: Board) -> Unusable | None:
    """Exposure is judged on the board alone: a black belt or a white table is no fault."""
    if min(survey.grey.shape) < LEAST_SIDE_PX:
        return Unusable.TOO_SMALL
    face = survey.in_thumbnail(board.box)
    middle, bright, brightest = levels(survey.thumbnail[face], 0.5, 1 - MOST_WHITE, 0.99)
    if brightest < DARKEST_BOARD or (middle < AMPLIFIED and grain(survey.grey[board.box.slices]) > NOISY * middle):
        return Unusable.TOO_DARK
    if bright >= WHITE:
        return Unusable.BLOWN_OUT
    detail = level(survey.differences, 0.99)
    if survey.textured is None or detail < LEAST_DETAIL:
        return Unusable.COVERED
    if board.width_px < LEAST_BOARD_WIDTH_PX or board.length_px < LEAST_SIDE_PX:
        return Unusable.TOO_SMALL
    if _glare_hides_an_edge(survey, board):
        return Unusable.BLOWN_OUT
    colour = cv2.mean(survey.pixels[board.box.slices][::8])[:3]
    if not _could_be_wood(survey, board, *colour):
        return Unusable.NO_BOARD
    # A clear board is as plain as a foggy one, but keeps its colour. A grey camera has none to lose.
    if detail < FAINT_DETAIL and 1 < max(colour) - min(colour) < FADED and level(survey.thumbnail, 0.01) > AMPLIFIED:
        return Unusable.FOGGY
    across = _across_the_grain(survey, board)
    if blockiness(across, row_step=2) > IN_BLOCKS:
        return Unusable.TOO_COARSE
    soft = _sharpness(survey) < (0.75 if detail < FAINT_DETAIL else 0.6) or crispness(across, ACROSS) < SOFT
    return Unusable.BLURRED if soft else None


def _across_the_grain(survey: Survey, board: Board) -> Pixels:
    """A few lines over the board, no finer than the network sees them."""
    height, width = survey.grey.shape
    shrink = min(1, SEEN_WIDTH_PX / board.width_px)
    if board.upright:
        return sample(survey.grey[board.box.top : board.box.bottom], max(LINES, int(width * shrink)), LINES)
    return sample(survey.grey[:, board.box.left : board.box.right], LINES, max(LINES, int(height * shrink))).T.copy()


def _glare_hides_an_edge(survey: Survey, board: Board) -> bool:
    """Pure white on one side and a dark belt on the other is no table: the board goes on under the glare."""
    if not board.edges_in_view(*survey.grey.shape[::-1]):
        return False
    rows, columns = survey.in_thumbnail(board.box)
    grey, across, along = (survey.thumbnail, columns, rows) if board.upright else (survey.thumbnail.T, rows, columns)
    sides = grey[along, max(0, across.start - 2)].mean(), grey[along, min(across.stop + 1, grey.shape[1] - 1)].mean()
    return bool(max(sides) >= WHITE and min(sides) < BELT_MAX_GREY)


def _could_be_wood(survey: Survey, board: Board, red: float, green: float, blue: float) -> bool:
    if red < LEAST_RED * max(green, blue):
        return False
    if not 0.75 < survey.uprightness < 1.3:
        return True
    # Without a plain grain: a pile or a yard is busy in every direction, and an empty belt is grey and has no edges.
    face = survey.in_thumbnail(board.box)
    busy = level(survey.differences[face], 0.5) > 0.12 * level(survey.thumbnail[face], 0.5)
    return not busy and (red > WARM_RED * blue or board.edges_in_view(*survey.grey.shape[::-1]))


def _sharpness(survey: Survey) -> float:
    """Second differences over first ones: about 1 in focus, 0.5 when blurred, whatever the contrast."""
    return cv2.norm(cv2.Laplacian(survey.thumbnail, cv2.CV_16S)) / cv2.norm(survey.differences)
