"""Tells an empty belt from a camera that sees nothing."""

from edge_node.line.belt import DARK_BELT, Belt
from edge_node.picture import Pixels, sample, to_grey
from edge_node.vision.clarity import levels
from edge_node.vision.view import WHITE
from protocol.vocabulary import Unusable

SIDE_PX = 64
BLACK = 8  # grey levels: even a black belt returns more light
CHANGED = 2  # times darker, or paler, than the belt was beside the last board
PLAIN = 2  # grey levels from the darkest twentieth to the brightest


def why_empty(frame: Pixels, belt: Belt) -> Unusable:
    grey = to_grey(sample(frame, min(SIDE_PX, frame.shape[1]), min(SIDE_PX, len(frame))))
    darkest, middle, brightest = levels(grey, 0.05, 0.5, 0.95)
    usual = belt.grey
    if brightest < (BLACK if usual is None else usual / CHANGED):
        return Unusable.TOO_DARK
    if usual is not None and darkest > max(CHANGED * usual, DARK_BELT):
        return Unusable.BLOWN_OUT if middle >= WHITE else Unusable.COVERED
    if usual is None and middle > DARK_BELT and brightest - darkest <= PLAIN:
        return Unusable.BLOWN_OUT if middle >= WHITE else Unusable.COVERED
    return Unusable.NO_BOARD
