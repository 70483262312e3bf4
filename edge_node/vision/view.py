"""Judges whether a view of a board can be inspected at all.

Each limit lies near the point where the network, on degraded training pictures, starts to miss what it should find.
"""

from math import copysign

import numpy as np

from edge_node.picture import Pixels, sample, some_rows, to_grey
from edge_node.vision.clarity import ACROSS, blockiness, crispness, flatness, grain, levels, sharpness
from edge_node.vision.layout import Layout
from edge_node.vision.locating.surface import LEAST_RED, Surface
from edge_node.vision.presenting import Presented
from edge_node.vision.survey import BELT_MAX_GREY, differences
from protocol.vocabulary import Unusable

LEAST_SIDE_PX = 32
LEAST_BOARD_WIDTH_PX = 128  # for a camera over a line: below it, the smallest defects are lost
NARROWEST_PX = 80  # for a photograph of a whole board: below it, most are
SHORTEST = 0.004  # of its width: the network would see two rows of it
DARKEST_BOARD = 45  # the grey level of the brightest hundredth
AMPLIFIED = 110  # a noisy picture with a lower median is a night at high gain
NOISY = 0.09  # of that median
WHITE = 250
LEAST_DETAIL = 8  # the eight-direction difference of the most detailed hundredth
FAINT, BLANK = 0.1, 0.06  # the same, over the brightness
FOGGY = 2.2  # times too little contrast and colour
SOFT, IN_BLOCKS, FLAT = 0.315, 0.72, 0.62
BLURRED, BLURRED_IF_FAINT = 0.72, 0.8
LINES = 32
WARM_RED = 1.1  # times blue
PLAIN_GRAIN, FAINT_GRAIN = 0.25, 0.1  # the logarithm of how much more gradient there is one way than the other
SURE_GRAIN = 3  # log odds
BUSY = 0.12  # of the brightness: the median eight-direction difference


def level(values: Pixels, share: float) -> int:
    return levels(values, share)[0]


def too_small(layout: Layout) -> bool:
    width = layout.board.width_px
    return width < NARROWEST_PX or layout.board.length_px < max(LEAST_SIDE_PX, SHORTEST * width)


def judge_board(layout: Layout, shown: Presented) -> Unusable | None:
    """On the board alone: a black belt or a white table is no fault, and a sharp floor is no merit."""
    light, surveyed = shown.light, layout.surveyed
    own = surveyed.pixels[shown.board.box.slices]
    if light.brightest < DARKEST_BOARD or (light.middle < AMPLIFIED and grain(to_grey(own)) > NOISY * light.middle):
        return Unusable.TOO_DARK
    if light.bright >= WHITE:
        return Unusable.BLOWN_OUT
    if light.detail < LEAST_DETAIL and level(surveyed.differences, 0.99) < LEAST_DETAIL:
        return Unusable.COVERED
    if too_small(layout):
        return Unusable.TOO_SMALL
    if _glare_hides_an_edge(layout):
        return Unusable.BLOWN_OUT
    if light.faded > FOGGY and light.colour[0] > light.colour[2] + 1:
        return Unusable.FOGGY
    if not _could_be_wood(layout, *light.colour):
        return Unusable.NO_BOARD
    return Unusable.FOGGY if light.faded > FOGGY else _too_little_detail(layout, shown)


def _too_little_detail(layout: Layout, shown: Presented) -> Unusable | None:
    """On a few lines over the board and its edges, no finer than the picture or the network has them."""
    enlarged = max(1, shown.window.enlarged)
    rows = shown.plain[shown.face.top : shown.face.bottom]
    lines = some_rows(rows, LINES)
    across = to_grey(sample(lines, max(LINES, round(lines.shape[1] / enlarged)), LINES))
    if blockiness(across, row_step=2) > IN_BLOCKS or flatness(lines[:, shown.face.slices[1]]) > FLAT * enlarged**0.2:
        return Unusable.TOO_COARSE
    grey, rough = shown.light.grey, shown.light.differences
    if enlarged > 1:
        grey = sample(grey, max(3, round(grey.shape[1] / enlarged)), max(3, round(len(grey) / enlarged)))
        rough = differences(grey)
    detail = (level(rough, 0.99) if enlarged > 1 else shown.light.detail) / max(1, shown.light.middle)
    if layout.piece.between_edges:
        soft = crispness(across, ACROSS) < SOFT
    else:  # wide rings are soft even in focus
        soft = detail < BLANK or (crispness(across, ACROSS) < SOFT and detail < 1.5 * FAINT)
    return (
        Unusable.BLURRED if soft or sharpness(grey, rough) < (BLURRED_IF_FAINT if detail < FAINT else BLURRED) else None
    )


def _glare_hides_an_edge(layout: Layout) -> bool:
    """Pure white on one side and a dark belt on the other is no table: the board goes on under the glare.

    A black shadow ends, and the table goes on beyond it.
    """
    if not layout.piece.between_edges or layout.alone:
        return False
    grey = layout.surveyed.grey if layout.upright else layout.surveyed.grey.T
    piece = layout.piece.scaled(*layout.surveyed.pitch[:: 1 if layout.upright else -1])
    row = grey[min(max(0, int(piece.centre[1])), len(grey) - 1)]
    left, right = (min(max(1, round(side.at(piece.centre[1]))), len(row) - 1) for side in (piece.left, piece.right))
    beside = row[:left][::-1], row[right:]
    white, belt = sorted(beside, key=lambda side: -side[:6].mean())
    return bool(np.median(white[:6]) >= WHITE and np.percentile(belt, 90) < BELT_MAX_GREY)


def _grain_reaches_a_side(face: Surface, layout: Layout) -> bool:
    """As in a close-up. Otherwise a board lies there whose edges were not found, and its floor would be inspected."""
    rims = face.rims()[:2] if layout.upright else face.rims()[2:]
    return any(copysign(1, face.uprightness) * rim.uprightness > FAINT_GRAIN for rim in rims)


def _could_be_wood(layout: Layout, red: float, green: float, blue: float) -> bool:
    if red < LEAST_RED * max(green, blue):
        return False
    edged = layout.piece.between_edges
    if edged and layout.alone:
        return True
    surveyed = layout.surveyed
    face = Surface.of(layout.piece.transposed(not layout.upright), surveyed)
    if not face.area:
        return False
    warm = red > WARM_RED * blue
    if not (warm or layout.piece.left.in_view or layout.piece.right.in_view or _grain_reaches_a_side(face, layout)):
        return False
    if level(surveyed.differences[face.mask > 0], 0.5) <= BUSY * face.brightness:
        return warm or edged or abs(face.uprightness) > PLAIN_GRAIN  # an empty belt is grey, and has no edges
    # A pile or a yard is busy, and so is a narrow board. Only that has a grain, and the colour of wood if any shows.
    grainy = layout.grain.lengthwise > SURE_GRAIN if edged else abs(face.uprightness) > PLAIN_GRAIN
    return grainy and (face.warm or not surveyed.warm.any())
