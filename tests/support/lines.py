"""Rendered boards with known defects, for a conveyor."""

from functools import cache

import numpy as np

from edge_node.line.joiner import Joiner
from protocol.vocabulary import Box, Finding, Kind
from simulator.conveyor import plank

WIDTH = 538


def _plank(length, *defects):
    return plank(np.random.default_rng(length), length, [Finding(kind, 1, Box(*box)) for kind, *box in defects])


@cache
def knotty():
    """Two knots in line, close behind each other, and a third near the trailing end."""
    knots = (100, 400, 70, 40), (105, 480, 56, 34), (340, 760, 80, 44)
    return _plank(900, *((Kind.DEAD_KNOT, *box) for box in knots))


@cache
def cracked():
    return _plank(1100, (Kind.CRACK, 200, 150, 26, 800))


@cache
def short():
    return _plank(300, (Kind.DEAD_KNOT, 100, 90, 70, 40))


@cache
def clear():
    return _plank(800)


def joined(pipeline, kind, frames):
    joiner = Joiner(pipeline, kind)
    return [passed for frame in frames for passed in joiner.feed(frame)] + joiner.finish()
