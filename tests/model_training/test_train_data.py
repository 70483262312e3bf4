"""What training is shown, what is held back from it, and what the user is told at the end."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from model_training.evaluation.result import Figures, Status
from model_training.labelled import Label, Labelled
from model_training.learning.examples import UNSURE, Examples, examples_of
from model_training.learning.plan import hold_out
from model_training.learning.variation import Variation
from model_training.learning.verdict import is_worse, verdict
from model_training.shipped import DESCRIPTIONS
from protocol.errors import SetupError
from protocol.vocabulary import Box, Kind, Subject
from simulator.boards import render_board
from tests.support.labelled import write

BOARD = DESCRIPTIONS[Subject.BOARD]


def marked_board(tmp_path, turned=False):
    """At twice the network's size, with a blue L that is labelled as a crack."""
    pixels = render_board(np.random.default_rng(3)).pixels.repeat(2, 0).repeat(2, 1)
    shape = np.ones((80, 120), bool)
    shape[:40, 60:] = False
    pixels[100:180, 300:420][shape] = (0, 0, 255)
    label = Label(Kind.CRACK, Box(300, 100, 120, 80), shape)
    if turned:
        pixels, label = pixels.transpose(1, 0, 2).copy(), Label(Kind.CRACK, Box(100, 300, 80, 120), shape.T)
    return Labelled(write(tmp_path / "a.bmp", pixels), *pixels.shape[1::-1], (label,))


def blue(pixels):
    return pixels[..., 2].astype(int) - pixels[..., 0] > 40


@pytest.mark.parametrize("turned", [False, True])
def test_labels_stay_on_their_defects_through_presenting_and_variation(tmp_path, turned):
    examples = Examples(tmp_path / "examples", examples_of(marked_board(tmp_path, turned), BOARD))
    assert examples[0].boxes[0, 2] - examples[0].boxes[0, 0] == pytest.approx(60, rel=0.1)
    rng, checked = np.random.default_rng(0), 0
    for _ in range(30):
        crop = Variation(examples, BOARD, 0).crop(rng, 0, 288, 224)
        if (seen := blue(crop.pixels)).sum() > 1000:
            rows, columns = np.nonzero(seen)
            assert crop.boxes[0] == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=3)
            labelled = crop.mask == BOARD.kinds.index(Kind.CRACK) + 1
            assert (seen & labelled).sum() > 0.85 * (seen | labelled).sum()
            checked += 1
    assert checked > 10


def test_a_box_teaches_neither_defect_nor_clear_wood_in_its_corners(tmp_path):
    labelled = marked_board(tmp_path)
    (example,) = examples_of(replace(labelled, labels=(replace(labelled.labels[0], shape=None),)), BOARD)
    left, top, right, bottom = example.boxes[0].round().astype(int)
    assert example.mask[(top + bottom) // 2, (left + right) // 2] == BOARD.kinds.index(Kind.CRACK) + 1
    assert (example.mask[top + 1, left + 1], example.mask[top - 3, left - 3]) == (UNSURE, 0)


def test_the_held_out_block_leaves_every_kind_to_learn_from():
    kinds = [Kind.CRACK] * 10 + [Kind.ROT] * 2
    pictures = [Labelled(Path(f"{n}.jpg"), 9, 9, (Label(kind, Box(0, 0, 4, 4)),)) for n, kind in enumerate(kinds)]
    training, held_out = hold_out(pictures)
    assert held_out == pictures[8:10] and training == pictures[:8] + pictures[10:]
    with pytest.raises(SetupError, match="add more, or give --validation"):
        hold_out(pictures[:3])


def scores(**right):
    """Of 100 labels and 100 findings for each kind; None if the model does not know the kind."""
    kinds = {
        Kind(name): Figures(Status.NOT_KNOWN, 100, 0, 0) if count is None else Figures(Status.MEASURED, 100, 100, count)
        for name, count in right.items()
    }
    return SimpleNamespace(kinds=kinds, overall=Figures(Status.MEASURED, 200, 200, 160, f1=0.8))


def test_a_new_kind_does_not_hide_that_the_old_ones_got_worse():
    before = scores(crack=80, rot=None)
    assert [is_worse(before, scores(crack=right, rot=99)) for right in (79, 80, 81)] == [True, False, False]
    assert verdict(before, scores(crack=85, rot=75)) == [
        "F1 on the kinds that both know: 0.800 before training, 0.850 after."
    ]
