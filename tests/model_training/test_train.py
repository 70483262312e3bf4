"""Real training, a few steps at a time, on rendered pictures."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from model_training.folders.read import read_folder
from model_training.learning.plan import Plan
from model_training.learning.workshop import Workshop
from model_training.metadata import redescribed
from model_training.shipped import DESCRIPTIONS, WEIGHTS
from model_training.sound.threshold import with_autoencoder
from protocol.errors import SetupError
from protocol.vocabulary import Kind, Subject
from simulator.boards import render_board
from tests.support.labelled import scenes_folder
from tests.support.pictures import knotty_board, pile_of
from tests.support.processes import call, run

torch = pytest.importorskip("torch", reason="needs the train extra")

from model_training.float_model import FloatModel  # noqa: E402
from model_training.learning import descent, teaching  # noqa: E402

BOARD = Plan(Subject.BOARD, WEIGHTS[Subject.BOARD], steps=4, review_steps=4, wormholes=True)


class Listener:
    """Keeps the losses, and presses Ctrl-C after the step that it is given."""

    def __init__(self, stop_at=None):
        self.stop_at, self.losses = stop_at, {}

    def say(self, text):
        pass

    def work(self, steps, total, description):
        return steps

    def descent(self, losses, done, total, description):
        for step, loss in enumerate(losses, done + 1):
            self.losses[description, step] = loss
            if (description, step) == self.stop_at:
                raise KeyboardInterrupt


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    torch.set_num_threads(1)
    monkeypatch.setattr(teaching, "BATCH", 2)
    monkeypatch.setattr(descent, "CHECKPOINT_EVERY_S", 0)


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    scenes = [knotty_board(), *(render_board(np.random.default_rng(seed)) for seed in range(7))]
    return scenes_folder(tmp_path_factory.mktemp("boards"), scenes)


def teach(plan, pictures, folder, listener=None):
    torch.manual_seed(plan.seed)
    start = FloatModel.load(plan.start, plan.subject) if plan.start else FloatModel.random(DESCRIPTIONS[plan.subject])
    start = start.for_kinds(tuple(Kind)) if plan.wormholes else start
    workshop = Workshop(folder, plan, pictures)
    return teaching.Teaching(plan, workshop, torch.device("cpu"), listener or Listener())(start, pictures)


def test_an_interrupted_run_ends_as_an_unbroken_one_and_another_seed_does_not(boards, tmp_path):
    pictures = read_folder(boards, Subject.BOARD)
    unbroken = teach(BOARD, pictures, tmp_path / "unbroken").content()
    for stop_at in (("Detector", 2), ("Reviewer", 3)):
        with pytest.raises(KeyboardInterrupt):
            teach(BOARD, pictures, tmp_path / "broken", Listener(stop_at))
    last = Listener()
    assert teach(BOARD, pictures, tmp_path / "broken", last).content() == unbroken
    assert list(last.losses) == [("Reviewer", 4)]
    assert teach(replace(BOARD, seed=1), pictures, tmp_path / "other").content() != unbroken


def test_a_checkpoint_of_another_run_or_a_damaged_one_is_refused(boards, tmp_path):
    pictures = read_folder(boards, Subject.BOARD)
    with pytest.raises(KeyboardInterrupt):
        teach(BOARD, pictures, tmp_path, Listener(("Detector", 1)))
    for plan, others in ((replace(BOARD, seed=1), pictures), (BOARD, pictures[1:])):
        with pytest.raises(SetupError, match="unfinished run with other pictures, labels or options"):
            Workshop(tmp_path, plan, others)
    (tmp_path / "detector.checkpoint").write_bytes(b"cut short")
    with pytest.raises(SetupError, match="checkpoint is damaged"):
        teach(BOARD, pictures, tmp_path)


def test_a_pile_network_learns_from_random_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(descent, "CHECKPOINT_EVERY_S", 60)
    pictures, listener = read_folder(scenes_folder(tmp_path / "in", [pile_of(51)]), Subject.PILE), Listener()
    assert teach(Plan(Subject.PILE, None, steps=40), pictures, tmp_path / "work", listener).reviewer is None
    losses = list(listener.losses.values())
    assert np.mean(losses[-8:]) < 0.7 * np.mean(losses[:4])


def test_a_kind_keeps_its_channel_when_others_come_and_go():
    shipped = FloatModel.load(WEIGHTS[Subject.BOARD], Subject.BOARD)
    changed = shipped.for_kinds((Kind.ROT, Kind.DEAD_KNOT))
    picture = torch.tensor(knotty_board().pixels[:, :608]).permute(2, 0, 1)[None] / 255
    with torch.no_grad():
        old, new = shipped.detector(picture), changed.detector(picture)
    dead = shipped.description.kinds.index(Kind.DEAD_KNOT)
    assert torch.allclose(new["scores"][:, 1], old["scores"][:, dead], atol=1e-4)
    assert torch.allclose(new["mask"][:, [0, 2]], old["mask"][:, [0, dead + 1]], atol=1e-4)


def test_train_makes_a_model_of_the_labelled_kinds_from_boxes(tmp_path):
    if not find_spec("litert_torch"):  # the command imports it, which is slow
        pytest.skip("needs the train extra")
    scene = knotty_board()
    rot = replace(scene.truth.findings[0], kind=Kind.ROT, box=scene.truth.board.box._replace(width=20, height=20))
    rotten = replace(scene, truth=replace(scene.truth, findings=(*scene.truth.findings, rot)))
    folder, out = scenes_folder(tmp_path / "in", [rotten] * 3 + [scene]), tmp_path / "mine.tflite"
    shipped = Model.load(Subject.BOARD)
    fitted = redescribed(
        with_autoencoder(shipped, shipped.sound.content, 0.61), shipped.description.model_copy(update={"version": 70})
    )
    out.write_bytes(fitted.content)
    done = run("train", "board", folder, "--out", out, "--steps", 2)
    worse = "the new model is worse" in done.stderr  # after two steps, that is chance
    assert done.returncode == worse, done.stderr
    assert "will NOT look for" in done.stderr and "Reviewer: step 2 of 2" in done.stderr
    assert done.stdout.startswith("The board model") and "before training" in done.stdout
    written = tmp_path / "mine.worse.tflite" if worse else out
    assert set(tmp_path.iterdir()) == {folder, out, written, weights := written.with_suffix(".safetensors")}

    model = Model.load(Subject.BOARD, written)
    assert (model.sound, model.description.version) == (fitted.sound, 71)
    assert FloatModel.load(weights, Subject.BOARD).description == model.description
    look = Pipeline(model)(scene.pixels)
    assert look.looked_for == {finding.kind for finding in rotten.truth.findings}
    assert all(
        any(found.box.meets(knot.box) and found.outline for found in look.findings) for knot in scene.truth.findings
    )


@pytest.mark.parametrize("start", [(), ("--from-scratch",)])
def test_a_worse_model_is_kept_but_not_where_a_good_one_was_asked_for(tmp_path, monkeypatch, start):
    pytest.importorskip("litert_torch", reason="needs the train extra")
    shipped = Model.load(Subject.PILE)
    blind = redescribed(shipped, shipped.description.model_copy(update={"threshold": 0.99999}))
    monkeypatch.setattr("model_training.learning.run.export", lambda *_: blind)
    monkeypatch.setattr("model_training.learning.run.LEAST_LABELS_TO_TUNE", 10_000)
    folder, out = scenes_folder(tmp_path / "in", [pile_of(51)]), tmp_path / "mine.tflite"
    aside = scenes_folder(tmp_path / "aside", [pile_of(51)])
    out.write_bytes(b"the one in use")
    done = call("train", "pile", folder, "--validation", aside, "--out", out, "--steps", 1, *start)
    assert done.returncode == 1 and f"so {out} was not written" in done.stderr
    assert out.read_bytes() == b"the one in use" and not (tmp_path / "mine.safetensors").exists()
    assert (tmp_path / "mine.worse.tflite").read_bytes() == blind.content
    assert FloatModel.load(tmp_path / "mine.worse.safetensors", Subject.PILE).description == blind.description


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--from-scratch", "--weights", "a.safetensors"), "not both"),
        (("--validation", "."), "also among the pictures to train on"),
        (("--out", "nowhere/a.tflite"), "in a folder that exists"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(boards, tmp_path, options, cause):
    done = run("train", "board", ".", "--out", tmp_path / "a.tflite", *options, cwd=boards)
    assert done.returncode == 2 and cause in done.stderr
    assert not any(tmp_path.iterdir())
