"""The shipped autoencoder, on rendered boards."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.unknown import as_walnut
from edge_node.vision import defects, network, sound
from edge_node.vision.model import SOUND_NAME, Model, metadata
from edge_node.vision.pipeline import Pipeline
from edge_node.vision.sound import MOST_MARKS
from protocol.errors import SetupError
from protocol.vocabulary import Box, Kind, Subject
from simulator import marks
from simulator.boards import render_board
from tests.support.pictures import knotty_board, marked, save
from tests.support.processes import call


def unknown_in(look):
    return [found for found in look.findings if found.kind is Kind.UNKNOWN]


def test_knots_are_explained(inspect_board):
    look = inspect_board(knotty_board().pixels)
    assert len(look.findings) >= 2 and not unknown_in(look)


def test_belt_that_shows_where_a_long_board_is_not_straight_is_no_mark(inspect_board, monkeypatch):
    scene = knotty_board()
    pixels, edge = np.vstack([scene.pixels, scene.pixels[::-1]] * 2), scene.truth.board.box.right
    pixels[len(pixels) // 2 :][:150, edge - 14 : edge + 2] = pixels[0, -1]
    assert not unknown_in(inspect_board(pixels))
    monkeypatch.setattr(sound, "BELT", -1)
    assert unknown_in(inspect_board(pixels))


@settings(max_examples=30)
@given(st.sampled_from([each for each in marks.MARKS if each is not marks.scratch]), st.integers(0, 1000))
def test_a_foreign_mark_does_not_pass_as_clear(inspect_board, painter, seed):
    pixels, mark = marked(painter, seed)
    look = inspect_board(pixels)
    assert any(found.box.meets(mark) for found in look.findings)
    for found in unknown_in(look):
        assert found.box.meets(mark) and len(found.outline) >= 3
        assert all(found.box.meets(Box(x, y, 1, 1)) for x, y in found.outline)


def test_a_mark_is_outlined_where_it_is_however_the_board_lies(inspect_board):
    pixels, mark = marked(marks.mould)
    for picture, box in (pixels, mark), (cv2.transpose(pixels), mark.transposed):
        (found,) = unknown_in(inspect_board(picture))
        assert np.allclose(
            np.add(found.box[:2], np.divide(found.box[2:], 2)), np.add(box[:2], np.divide(box[2:], 2)), atol=15
        )
        assert 0.6 < found.box.width * found.box.height / (box.width * box.height) < 1.2


@pytest.mark.parametrize(("colour", "half_axes"), [((200, 30, 30), (16, 7)), ((20, 18, 15), (28, 11))])
def test_red_paint_and_a_drilled_hole_are_not_given_the_name_of_a_defect(inspect_board, colour, half_axes):
    pixels, (_, place) = knotty_board().pixels.copy(), marked(marks.hole)
    cv2.ellipse(
        pixels, (place.left + place.width // 2, place.top + place.height // 2), half_axes, 0, 0, 360, colour, -1
    )
    with_it, without = inspect_board(pixels), Pipeline(Model.load(Subject.BOARD), unknowns=False)(pixels)
    assert any(found.box.meets(place) for found in without.findings)
    assert [found.kind for found in with_it.findings if found.box.meets(place)] == [Kind.UNKNOWN]


def test_a_dead_knot_that_is_too_large_for_a_wormhole_is_a_dead_knot(inspect_board, monkeypatch):
    def large_wormholes(look):
        return [it for it in look.findings if it.kind is Kind.WORMHOLE and it.box.width > 42 and it.box.height > 18]

    with monkeypatch.context() as patch:
        patch.setattr(defects, "LARGEST_WORMHOLE_PX", (999, 999))
        boards = (render_board(np.random.default_rng(seed), 448).pixels for seed in range(150))
        pixels, box = next(
            (pixels, found.box)
            for pixels in boards
            for found in large_wormholes(inspect_board(pixels))
            if found.alternatives
        )
    assert [found.kind for found in inspect_board(pixels).findings if found.box == box] == [Kind.DEAD_KNOT]


def test_a_black_defect_on_red_wood_keeps_its_name():
    pixels, (_, place) = as_walnut(knotty_board().pixels), marked(marks.hole)
    cv2.ellipse(
        pixels, (place.left + place.width // 2, place.top + place.height // 2), (14, 6), 0, 0, 360, (5, 5, 5), -1
    )
    with_it, without = (Pipeline(Model.load(Subject.BOARD), unknowns=on)(pixels) for on in (True, False))
    (named,) = (found for found in without.findings if found.box.meets(place))
    assert [found for found in with_it.findings if found.box.meets(place)] == [named]


def test_the_least_confidence_neither_makes_nor_explains_a_mark():
    pixels, _ = marked(marks.mould)
    answers = [unknown_in(Pipeline(Model.load(Subject.BOARD), least)(pixels)) for least in (0.01, None, 0.9)]
    assert answers[0] and answers == [answers[0]] * 3


def test_tiles_leave_no_seams(monkeypatch):
    pixels, _ = marked(marks.mould, scene=render_board(np.random.default_rng(1), 1792))
    whole = unknown_in(Pipeline(Model.load(Subject.BOARD))(pixels))
    monkeypatch.setattr(network, "PIXELS_AT_ONCE", 100_000)
    tiled = unknown_in(Pipeline(Model.load(Subject.BOARD))(pixels))
    assert whole and [found.box for found in tiled] == [found.box for found in whole]


def test_a_board_covered_in_marks_reports_a_bounded_number(inspect_board):
    scene, rng, taken = render_board(np.random.default_rng(1), 3584), np.random.default_rng(0), []
    for _ in range(80):
        mark = marks.paint_mark(rng, scene.pixels, marks.mould, scene.truth.board.box, taken)
        taken += [mark] if mark else []
    assert len(taken) > 1.5 * MOST_MARKS and len(unknown_in(inspect_board(scene.pixels))) == MOST_MARKS


def test_a_model_without_an_autoencoder_takes_the_shipped_one(inspect_board):
    shipped, (pixels, _) = Model.load(Subject.BOARD), marked(marks.mould)
    without = replace(shipped, content=shipped.content.replace(SOUND_NAME, SOUND_NAME.upper()))
    assert without.sound is None and unknown_in(Pipeline(without)(pixels)) == unknown_in(inspect_board(pixels)) != []


def test_a_damaged_autoencoder_is_refused_at_the_start(tmp_path):
    content = Model.load(Subject.BOARD).content
    inner = metadata(content, SOUND_NAME)
    (file := tmp_path / "damaged.tflite").write_bytes(content.replace(inner, bytes(len(inner))))
    with pytest.raises(SetupError, match="cannot run this model"):
        Model.load(Subject.BOARD, file)


def test_a_mark_sends_the_board_to_review_unless_the_search_is_off(tmp_path):
    file = save(tmp_path / "mouldy.jpg", marked(marks.mould)[0])
    on, off = (json.loads(call("inspect", "board", file, "--json", *more).stdout) for more in ([], ["--no-unknowns"]))
    assert "not checked: unknown findings" in on["grade"]["review"]
    assert [found for found in on["findings"] if found["kind"] != "unknown"] == off["findings"] != on["findings"]
