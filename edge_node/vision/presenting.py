"""Brings each board in a picture into the geometry that the network learned."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_node.picture import Pixels
from edge_node.vision import view
from edge_node.vision.known import Known
from edge_node.vision.model import Description
from edge_node.vision.segment import BELT_MAX_GREY, find_board
from edge_node.vision.survey import Survey, survey
from edge_node.vision.window import Window
from protocol.vocabulary import Board, Box

BOARD_MARGIN = 0.08  # of its width: the network reads an edge knot best with some belt beside it
NEAR_ENOUGH = 1.15  # a board within this factor of the trained width is not resampled
DIM, WELL_LIT = 140, 200  # grey levels of a board's brightest hundredth
BELT_GREY = 20


@dataclass(frozen=True)
class Presented:
    board: Board
    pixels: Pixels  # turned and scaled, with the background darkened
    window: Window


def presented(pixels: Pixels, description: Description, known: Known | None = None) -> list[Presented]:
    """One for each board, whether or not the view is good enough to judge."""
    surveyed = survey(pixels)
    return [present(surveyed, find_board(surveyed)[0], description)]


def present(surveyed: Survey, board: Board, description: Description) -> Presented:
    pixels = surveyed.pixels
    scale = description.timber_px / board.width_px
    margin = int(BOARD_MARGIN * board.width_px)
    region = board.box.widened(*((margin, 0) if board.upright else (0, margin)), *pixels.shape[1::-1])
    window = Window.around(region, pixels, 1 if 1 / NEAR_ENOUGH < scale < NEAR_ENOUGH else scale, not board.upright)
    seen = window.cut(pixels)
    if 0 < (brightness := view.level(surveyed.thumbnail[surveyed.in_thumbnail(board.box)], 0.99)) < DIM:
        seen = np.asarray(cv2.convertScaleAbs(seen, alpha=WELL_LIT / brightness), np.uint8)
    start, stop = window.to_network(np.array([board.box[:2], (board.box.right, board.box.bottom)])).round().astype(int)
    return Presented(board, _on_belt(seen, Box(*start, *(stop - start))), window)


def _on_belt(seen: Pixels, board: Box) -> Pixels:
    """The network only ever saw a dark belt beside the wood, and takes the edge of a pale table for a defect."""
    face = board.slices
    beside = seen.size - seen[face].size
    if sum(cv2.sumElems(seen)) - sum(cv2.sumElems(seen[face])) <= BELT_MAX_GREY * beside:
        return seen
    darkened = np.full_like(seen, BELT_GREY)
    darkened[face] = seen[face]
    return darkened
