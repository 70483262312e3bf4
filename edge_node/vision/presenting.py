"""Brings each board in a picture into the geometry that the network learned."""

from dataclasses import dataclass
from math import ceil, floor, sqrt

import cv2
import numpy as np

from edge_node.picture import Pixels
from edge_node.vision.known import LINE_SCAN, TRAINED_MM, Known
from edge_node.vision.layout import Layout, lay_out
from edge_node.vision.lighting import Light
from edge_node.vision.locating.piece import Piece, filled
from edge_node.vision.model import SIDE_STEP, Description
from edge_node.vision.survey import Survey
from edge_node.vision.window import ENLARGED, MAX_NETWORK_PIXELS, Window, widen
from protocol.vocabulary import Board, Box, Point

BOARD_MARGIN = 0.028  # of its width, at least: the network reads an edge knot best with some belt beside it
NEAR_ENOUGH = 1.15  # a board within this factor of the trained size is not resampled
CLOSE_UP = 0.7  # of a board's width: what a picture without both its edges is taken to show
ASKEW = 0.04  # a slope, or a drift over the board's width, that is worth straightening
STRETCHED = 0.05  # of its length: a board is stretched this far to fill the network's rows, before belt is added
SHARPENING = 0.6
BELT_GREY = 20
FRINGE_PX = 1.5  # of the floor, that an edge may leave on the board


@dataclass(frozen=True)
class Presented:
    board: Board
    pixels: Pixels  # straightened, turned and scaled, with the background darkened
    window: Window
    plain: Pixels  # the same, in its own light and with its own background
    face: Box  # a part of both that is all wood
    light: Light
    corners: list[Point]  # of the board, in both


def presented(pixels: Pixels, description: Description, known: Known | None = None) -> list[Presented]:
    """One for each board, whether or not the view is good enough to judge."""
    known = known or Known()
    return [
        present(layout, description, known, square=layout.square_odds(known) > 0)
        for layout in lay_out(Survey(pixels), known)
    ]


def present(layout: Layout, description: Description, known: Known, square: bool) -> Presented:
    """A known scale overrules `square`."""
    window = _window(layout, description.width, *_scales(layout, description, known, square))
    plain = window.cut(layout.surveyed.pixels)
    corners = [window.in_network((x, y) if layout.upright else (y, x)) for x, y in layout.piece.points]
    face = _clear_of_edges(corners, plain)
    light = Light.on(plain[face.slices], layout.surveyed)
    seen = light.restored(plain)
    if window.enlarged > ENLARGED:  # the network knows a crack or a knot's rim by its sharpness
        softer = cv2.blur(seen, (round(3 * window.enlarged) | 1, 1))
        seen = np.asarray(cv2.addWeighted(seen, 1 + SHARPENING, softer, -SHARPENING, 0), np.uint8)
    seen = seen if layout.alone else _on_belt(seen, corners, layout.piece)
    return Presented(layout.board, seen, window, plain, face, light, corners)


def _scales(layout: Layout, description: Description, known: Known, square: bool) -> tuple[float, float]:
    """Across the board, and along it."""
    piece, squeeze = layout.piece, LINE_SCAN if square else 1
    across = description.timber_px / layout.board.width_px
    if not piece.between_edges:
        across = min(across, max(1, CLOSE_UP * across))
    if known.scale:
        across_mm, along_mm = known.scale if layout.upright else known.scale[::-1]
        squeeze = min(max(LINE_SCAN * across_mm / along_mm, 1 / LINE_SCAN), LINE_SCAN**2)
        if not piece.between_edges:
            across = min(max(across_mm / TRAINED_MM, across / 3), 3 * across)
    across, squeeze = (1 if 1 / NEAR_ENOUGH < factor < NEAR_ENOUGH else factor for factor in (across, squeeze))
    most = sqrt(MAX_NETWORK_PIXELS * squeeze / (1.2 * layout.board.width_px * layout.board.length_px))
    return min(across, most), min(across, most) / squeeze


def _window(layout: Layout, usual_columns: int, across: float, along: float) -> Window:
    piece, (width, length) = layout.piece, layout.size
    rows = [y for _, y in piece.points]
    top = min(max(0, round(min(rows))), length - 1)
    extent = max(1, min(length, round(max(rows))) - top)
    steps = max(1, round(extent * along / SIDE_STEP))
    if abs(steps * SIDE_STEP / (extent * along) - 1) <= STRETCHED:
        height = steps * SIDE_STEP
    else:
        top, extent, height = widen(top, extent, length, along)
    askew = abs(piece.slope) > ASKEW * min(1, piece.width / extent)
    left, right = (side.at(top + extent / 2) for side in (piece.left, piece.right))
    if not askew:
        left, right = max(0, left), min(width, right)
    span = max(1, floor((right - left) * (1 + 2 * BOARD_MARGIN)))
    if piece.between_edges and (right - left) * across > usual_columns / 2:  # a new size takes time to prepare
        span = max(span, floor(usual_columns / across))
    start = ceil((left + right - span) / 2)
    if askew:  # it may leave the picture at one end, and keep its margin at the other
        _, span, columns = widen(0, span, 2 * span + ceil(SIDE_STEP / across), across)
        start = ceil((left + right - span) / 2)
    else:
        start, span, columns = widen(start, min(span, width), width, across)
    return Window.of(Box(start, top, span, extent), columns, height, layout.upright, piece.slope * askew)


def _clear_of_edges(corners: list[Point], seen: Pixels) -> Box:
    (_, left, right, _), (_, top, bottom, _) = map(sorted, zip(*corners, strict=True))
    inset = 0.03 * (right - left)
    left, right = (round(min(max(x, 0), seen.shape[1])) for x in (left + inset, right - inset))
    top, bottom = (round(min(max(y, 0), len(seen))) for y in (top + 3, bottom - 3))
    face = Box(left, top, right - left, bottom - top)
    return face if min(face.width, face.height) >= SIDE_STEP // 2 else Box(0, 0, *seen.shape[1::-1])


def _on_belt(seen: Pixels, corners: list[Point], piece: Piece) -> Pixels:
    """The network only ever saw a dark belt beside the wood, and takes the edge of a pale table for a defect."""
    left, top, right, bottom = (FRINGE_PX if side.in_view else -2 * FRINGE_PX for side in piece.sides)
    inwards = np.array([(left, top), (-right, top), (-right, -bottom), (left, -bottom)])
    darkened = np.full_like(seen, BELT_GREY)
    cv2.copyTo(seen, filled(inwards + corners, seen.shape), darkened)
    return darkened
