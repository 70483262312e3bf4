"""`train sound`, a few steps long, on rendered pictures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.unknown import as_walnut
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from edge_node.vision.sound import NEUTRAL, SHRINK
from model_training.folders.read import read_folder
from model_training.sound.gathering import Gatherer
from model_training.sound.threshold import alarm, hold_out, least_held_out, threshold_for
from protocol.vocabulary import Subject
from simulator import marks
from simulator.boards import render_board
from tests.support.labelled import scenes_folder
from tests.support.pictures import board_folder, knotty_board, marked, save
from tests.support.processes import call
from timberwatch import sound_training


@given(st.floats(0.005, 0.5), st.integers(0, 300), st.integers(0, 2**32))
def test_a_new_picture_raises_a_false_alarm_no_more_often_than_was_chosen(rate, more, seed):
    """Each of the pictures is in turn the new one."""
    scores = np.random.default_rng(seed).random(least_held_out(rate) + more + 1).tolist()
    alarms = sum(new > threshold_for(scores[:at] + scores[at + 1 :], rate) for at, new in enumerate(scores))
    assert rate * len(scores) - 1 < alarms <= rate * len(scores) + 1e-6


@given(st.floats(0.01, 0.5), st.integers(110, 5000))
def test_enough_pictures_are_held_out_and_none_of_them_is_learnt(rate, count):
    learnt, held_out = hold_out(range(count), rate)
    assert [*learnt, *held_out] == [*range(count)] and len(held_out) >= least_held_out(rate) and len(learnt) >= 10


def test_no_defect_is_learnt_as_sound_wood(tmp_path):
    (labelled,) = read_folder(scenes_folder(tmp_path, [knotty_board()]), Subject.BOARD)
    for source in labelled, labelled.picture:
        (wood,) = Gatherer(Model.load(Subject.BOARD))(source)
        assert 0.6 < wood.face.mean() < 0.9
        for left, top, width, height in (found.box for found in knotty_board().truth.findings):
            centre = (top + height // 2) // SHRINK, (left + width // 2) // SHRINK
            assert not wood.face[centre] and (wood.codes[centre] == NEUTRAL).all()


def test_a_mill_gets_a_model_for_its_own_wood(tmp_path):
    pytest.importorskip("litert_torch", reason="needs the train extra")
    scenes = [render_board(np.random.default_rng(seed)) for seed in range(21)]
    for number, scene in enumerate(scenes[1:]):
        save(tmp_path / f"in/{number}.jpg", as_walnut(scene.pixels))
    (tmp_path / "in/1 notes.jpg").write_text("no picture")
    out = tmp_path / "mine.tflite"
    done = call("train", "sound", tmp_path / "in", "--out", out, "--steps", 3, "--false-alarms", 20)
    assert done.returncode == 1 and "1 notes.jpg: not a picture" in done.stderr
    assert "of the 7 pictures held out" in done.stdout and (tmp_path / "mine.sound.safetensors").exists()

    mine, shipped = Model.load(Subject.BOARD, out), Model.load(Subject.BOARD)
    assert mine.description.version == shipped.description.version + 1 and mine.reviewer == shipped.reviewer
    assert mine.sound.content != shipped.sound.content
    pixels, truth = as_walnut(scenes[0].pixels), scenes[0].truth
    marks.paint_mark(np.random.default_rng(0), pixels, marks.mould, truth.board.box, [f.box for f in truth.findings])
    assert alarm(Pipeline(mine)(pixels)) > mine.sound.description.threshold


def test_marked_boards_among_the_sound_ones_are_named_and_the_training_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(sound_training, "_taught", lambda *_: (b"weights", Model.load(Subject.BOARD).sound.content))
    save((folder := board_folder(tmp_path / "in", 14)) / "mouldy.jpg", marked(marks.mould)[0])
    done = call("train", "sound", folder, "--out", tmp_path / "m.tflite", "--false-alarms", 20)
    assert done.returncode == 2 and f"find nothing: {folder / 'mouldy.jpg'}. Take" in done.stderr
    assert [file.name for file in tmp_path.glob("m.*")] == ["m.sound.safetensors"]


@pytest.mark.parametrize(
    ("pictures", "options", "cause"),
    [
        (3, [], "2% of false alarms takes 59 pictures, and there are 3"),
        (0, [], "there is no such folder"),
        (3, ["--labelled"], "no labels found"),
    ],
)
def test_a_folder_that_will_not_do_is_refused_by_its_cause(tmp_path, pictures, options, cause):
    done = call("train", "sound", board_folder(tmp_path / "in", pictures), "--out", tmp_path / "m.tflite", *options)
    assert done.returncode == 2 and cause in done.stderr and not (tmp_path / "m.tflite").exists()
