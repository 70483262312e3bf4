"""The shipped reviewer, as a node runs it."""

import numpy as np
import pytest

from edge_node.vision.defects import DefectFinder
from edge_node.vision.model import Model
from edge_node.vision.review import CLOSE_UP, SKETCH, Reviewer, Sketch, close_up
from protocol.vocabulary import Subject
from simulator.boards import render_board
from tests.support.pictures import knotty_board


@pytest.mark.parametrize("size", [(20, 10), (300, 150)])
def test_a_close_up_is_centred_on_its_box_and_keeps_a_hairline(size):
    seen = np.full((224, 608, 3), 200, np.uint8)
    seen[:, 300] = 0
    darkness = 200 - close_up(seen, np.array([300.5, 112]), np.array(size, float))[20, :, 0].astype(float)
    assert darkness.max() > 15
    assert np.average(np.arange(CLOSE_UP[0]) + 0.5, weights=darkness) == pytest.approx(CLOSE_UP[0] / 2, abs=0.1)


def test_a_sketch_has_half_the_say_where_it_lies_and_none_elsewhere():
    sketch = Sketch(np.ones(SKETCH[::-1], np.float32), np.array([140.0, 70]), np.array([40.0, 20]))
    mixed = sketch.mixed_into(np.full((40, 80), 0.2, np.float32), left=100, top=50)
    assert mixed[12:28, 22:58] == pytest.approx(0.6)
    assert mixed[:8] == pytest.approx(0.2) and mixed[:, 62:] == pytest.approx(0.2)


def test_the_reviewer_draws_a_loose_box_in_and_drops_one_on_clear_wood():
    scene, model = knotty_board(), Model.load(Subject.BOARD)
    knot = scene.truth.findings[0].box
    true = np.array([knot[:2], (knot.right, knot.bottom)], float)
    loose = true + np.array([(-0.15, -0.15), (0.15, 0.15)]) * knot[2:]
    clear = np.tile(scene.pixels[:1, :608], (224, 1, 1))
    review, scores = Reviewer(model.reviewer), np.eye(len(model.description.kinds))[:1] * 0.3 + 0.01
    ((corners, *_),) = review(scene.pixels, loose[None], scores, 0.35)
    assert abs(corners - true).sum() < 0.7 * abs(loose - true).sum()
    assert not review(clear, loose[None], scores, 0.35)


def test_a_lower_threshold_only_adds_findings():
    model = Model.load(Subject.BOARD)
    seen = np.ascontiguousarray(render_board(np.random.default_rng(1), 768).pixels[:, :608])
    sure, faint = (DefectFinder(model, threshold)(seen) for threshold in (0.35, 0.01))
    assert 0 < len(sure) < len(faint) and faint[len(sure)].confidence <= 0.35
    assert np.allclose([spot.corners for spot in sure], [spot.corners for spot in faint[: len(sure)]], atol=0.01)
