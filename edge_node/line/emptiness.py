"""Tells an empty belt from a camera that sees nothing."""

import numpy as np

from edge_node.line.belt import DARK_BELT, Belt
from edge_node.picture import Pixels, sample, to_grey
from edge_node.vision.clarity import levels
from edge_node.vision.view import WHITE
from protocol.vocabulary import Unusable

SIDE_PX = 64
BLACK = 8  # grey levels: even a black belt returns more light
CHANGED = 2  # times darker, or paler, than the belt was beside the last board
PLAIN = 2  # grey levels from the darkest twentieth to the brightest
COLOURLESS = 4  # between its channels, all over the picture of a grey camera: video leaves a cast
BARE = 20  # as PLAIN, on a belt with nothing on it


def why_empty(frame: Pixels, belt: Belt) -> Unusable:
    darkest, middle, brightest = levels(to_grey(_thumbnail(frame)), 0.05, 0.5, 0.95)
    usual = belt.grey
    if brightest < (BLACK if usual is None else usual / CHANGED):
        return Unusable.TOO_DARK
    if usual is not None and darkest > max(CHANGED * usual, DARK_BELT):
        return Unusable.BLOWN_OUT if middle >= WHITE else Unusable.COVERED
    if usual is None and middle > DARK_BELT and brightest - darkest <= PLAIN:
        return Unusable.BLOWN_OUT if middle >= WHITE else Unusable.COVERED
    return Unusable.NO_BOARD


def grey_on_pale(frame: Pixels, so_far: bool) -> bool:
    """There is something in view, and neither colour nor a dark belt to tell wood by. A bare belt leaves it open."""
    small = _thumbnail(frame)
    darkest, brightest = levels(to_grey(small), 0.05, 0.95)
    if darkest < DARK_BELT or np.ptp(small, axis=2).max() > COLOURLESS:
        return False
    return so_far or brightest - darkest > BARE


def _thumbnail(frame: Pixels) -> Pixels:
    return sample(frame, min(SIDE_PX, frame.shape[1]), min(SIDE_PX, len(frame)))
