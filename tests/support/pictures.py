"""Rendered pictures with known truth."""

from functools import cache
from itertools import count

import numpy as np

from edge_node.picture import to_jpeg
from protocol.vocabulary import Kind
from simulator.boards import render_board
from simulator.marks import paint_mark
from simulator.piles import render_pile, stack


@cache
def knotty_board():
    """A board whose only defects are two or more plain knots."""
    for seed in count():
        scene = render_board(np.random.default_rng(seed))
        found = scene.truth.findings
        if len(found) >= 2 and all(f.kind in (Kind.LIVE_KNOT, Kind.DEAD_KNOT) and 25 < f.box.width < 70 for f in found):
            return scene
    raise AssertionError


def marked(painter, seed=0, scene=None):
    """A board with a foreign mark on it, and the mark's box."""
    scene = scene or knotty_board()
    pixels, taken = scene.pixels.copy(), [found.box for found in scene.truth.findings]
    face = scene.truth.board.box._replace(top=8, height=len(pixels) - 16)
    return pixels, paint_mark(np.random.default_rng(seed), pixels, painter, face, taken)


@cache
def pile_of(logs):
    rng = np.random.default_rng(logs)
    return render_pile(stack(rng, logs), rng)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(to_jpeg(pixels, 95))
    return path


@cache
def _board_file(seed):
    return to_jpeg(render_board(np.random.default_rng(seed)).pixels, 95)


def board_folder(folder, boards, first=0):
    for number in range(first, first + boards):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(_board_file(number))
    return folder
