from itertools import combinations
from math import hypot

import numpy as np
import pytest
from numpy.random import default_rng

from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol.vocabulary import Box, Kind, Subject
from simulator.boards import render_board
from simulator.defects import scatter
from simulator.piles import GROUND, MAX_LOGS, render_pile, stack

METRE_PX = 1450


@pytest.fixture(scope="module")
def boards():
    """Each scene with the pipeline's look at it: single frames, then whole boards."""
    pipeline = Pipeline(Model.load(Subject.BOARD))
    scenes = [render_board(default_rng(7000 + i), length) for i, length in enumerate([224] * 50 + [METRE_PX] * 6)]
    return [(scene, pipeline(scene.pixels)) for scene in scenes]


@pytest.fixture(scope="module")
def logs():
    return stack(default_rng(7000), MAX_LOGS)


@pytest.fixture(scope="module")
def pile_pipeline():
    return Pipeline(Model.load(Subject.PILE))


def overlap(a, b):
    across, down = min(a.right, b.right) - max(a.left, b.left), min(a.bottom, b.bottom) - max(a.top, b.top)
    shared = max(0, across) * max(0, down)
    return shared / (a.width * a.height + b.width * b.height - shared)


def assert_boxes_inside(scene):
    truth = scene.truth
    assert scene.pixels.shape == (truth.height, truth.width, 3)
    assert scene.pixels.dtype == np.uint8
    for box in (finding.box for finding in truth.findings):
        assert 0 <= box.left < box.right <= truth.width
        assert 0 <= box.top < box.bottom <= truth.height


def test_the_pipeline_finds_every_board_where_it_lies(boards):
    for scene, look in boards:
        assert look.unusable is None
        assert look.board.upright
        assert overlap(look.board.box, scene.truth.board.box) > 0.98


@pytest.mark.parametrize(("by_kind", "least_f1"), [(False, 0.85), (True, 0.75)])
def test_the_network_finds_the_drawn_defects(boards, by_kind, least_f1):
    # Drawn defects never touch, so no finding can match two of them.
    matched = sum(
        any(
            overlap(drawn.box, found.box) >= 0.5 and (found.kind is drawn.kind or not by_kind)
            for found in look.findings
        )
        for scene, look in boards
        for drawn in scene.truth.findings
    )
    assert 2 * matched / sum(len(scene.truth.findings) + len(look.findings) for scene, look in boards) >= least_f1


def test_clear_boards_give_few_findings(boards):
    clear = [look for scene, look in boards if not scene.truth.findings]
    assert len(clear) >= 10
    assert sum(len(look.findings) for look in clear) <= 0.1 * len(clear)


def test_boards_show_every_kind_looked_for_and_most_are_good(boards):
    metres = [scatter(default_rng(seed), Box(37, 0, 538, METRE_PX), heart=300) for seed in range(200)]
    assert {defect.kind for metre in metres for defect in metre} == boards[0][0].truth.looked_for
    good = sum(
        all(defect.kind is not Kind.CRACK and defect.box.width < 0.15 * 538 for defect in metre) for metre in metres
    )
    assert 0.5 < good / len(metres) < 0.8


def test_defects_lie_inside_the_picture_at_any_length(boards):
    for scene in [scene for scene, _ in boards] + [
        render_board(default_rng(rows), rows) for rows in range(32, 224, 13)
    ]:
        assert_boxes_inside(scene)


def test_a_seed_fixes_the_board():
    first, again, other = (render_board(default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first.pixels, again.pixels)
    assert first.truth == again.truth
    assert not np.array_equal(first.pixels, other.pixels)


@pytest.mark.parametrize(("count", "site"), [(0, 0), (0, 1), (5, 0), (30, 1), (140, 0), (MAX_LOGS, 1)])
def test_the_network_counts_a_pile_within_two_percent(pile_pipeline, logs, count, site):
    scene = render_pile(logs[:count], default_rng(count), site)
    assert_boxes_inside(scene)
    assert scene.truth.log_count == count
    assert pile_pipeline(scene.pixels).log_count == pytest.approx(count, rel=0.02)


def test_logs_do_not_overlap(logs):
    assert all(hypot(a.x - b.x, a.y - b.y) > a.radius + b.radius - 0.01 for a, b in combinations(logs, 2))


def test_every_log_rests_on_the_ground_or_between_earlier_logs(logs):
    for index, log in enumerate(logs):
        sides = {
            below.x < log.x
            for below in logs[:index]
            if below.y > log.y - 2 and hypot(below.x - log.x, below.y - log.y) < below.radius + log.radius + 1
        }
        assert log.y + log.radius == pytest.approx(GROUND) or len(sides) == 2


@pytest.mark.parametrize("count", [-1, MAX_LOGS + 1])
def test_a_count_that_cannot_be_stacked_is_refused(count):
    with pytest.raises(ValueError, match="0 to 250 logs"):
        stack(default_rng(0), count)


def test_a_seed_fixes_the_pile():
    first, again = (render_pile(stack(default_rng(1), 20), default_rng(2)) for _ in range(2))
    assert np.array_equal(first.pixels, again.pixels)


def test_only_light_and_noise_change_between_looks_at_a_site(logs):
    first, later, elsewhere = (
        render_pile(logs[:30], default_rng(seed), site).pixels.ravel() for seed, site in ((1, 0), (2, 0), (1, 1))
    )
    assert not np.array_equal(first, later)
    assert np.corrcoef(first, later)[0, 1] > 0.99 > np.corrcoef(first, elsewhere)[0, 1]
