"""The quick way to find one board on a dark belt, and the pictures that it must leave to the full search."""

import numpy as np
import pytest

from edge_node.vision.locating.belt import lone_board
from edge_node.vision.survey import Survey

WOOD, BELT, WHITE = (220, 180, 120), (20, 20, 20), (240, 240, 240)


def frame(*patches):
    pixels = np.full((224, 612, 3), BELT, np.uint8)
    pixels[:, 50:550] = WOOD
    for part, colour in patches:
        pixels[part] = colour
    return pixels


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "patches",
    [[], [(np.s_[90:120, 50:80], BELT)], [(np.s_[:, 20:22], WOOD)], [(np.s_[:150, 300:304], BELT)]],
    ids=["clear", "a hole in its edge", "a thread on the belt", "a crack"],
)
def test_its_edges_are_found(patches, turned):
    pixels = frame(*patches)
    piece = lone_board(Survey(np.ascontiguousarray(pixels.swapaxes(0, 1)) if turned else pixels))
    assert piece.transposed(turned).points == [(50, 0), (550, 0), (550, 224), (50, 224)]


@pytest.mark.parametrize(
    "patch",
    [
        (np.s_[:, 300:312], BELT),
        (np.s_[106:114], BELT),
        (np.s_[:5], BELT),
        (np.s_[-5:], BELT),
        (np.s_[:, 550:], WOOD),
        (np.s_[:, 50:100], WHITE),
        (np.s_[:, :], BELT),
    ],
    ids=[
        "side by side",
        "end to end",
        "its first end",
        "its last end",
        "an edge out of view",
        "on a white strip",
        "no board",
    ],
)
def test_other_pictures_are_left_to_the_full_search(patch):
    assert lone_board(Survey(frame(patch))) is None
