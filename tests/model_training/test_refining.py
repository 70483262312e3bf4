"""Learning from the pool: real steps, but few."""

import json
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert.tools import flatbuffer_utils

from edge_node.vision.model import Model, metadata
from edge_node.vision.network import Network
from model_training.evaluation import evaluate
from model_training.excerpts import Excerpt
from model_training.labelled import Label
from model_training.learning.examples import examples_of
from model_training.metadata import attach, described
from model_training.sound.threshold import with_autoencoder
from protocol.vocabulary import Box, Kind, Subject
from tests.support.bench import Bench
from tests.support.pictures import knotty_board
from tests.support.pool import crop_of, label_all, pooled, send_boards
from tests.support.processes import call

torch = pytest.importorskip("torch", reason="needs the train extra")

from model_training.learning.detector_loss import detector_loss  # noqa: E402
from model_training.network import as_batch  # noqa: E402
from model_training.refining import comparison, teaching  # noqa: E402
from model_training.refining.twin import DetectorTwin  # noqa: E402

SHIPPED = Model.load(Subject.BOARD)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    torch.set_num_threads(1)
    monkeypatch.setattr(teaching, "BATCH", 2)
    monkeypatch.setattr(comparison, "PAINTED_OF_A_KIND", 2)


def excerpt_of(folder, crop, label=None, judged=None, board=0):
    (path := folder / f"{hash(crop.jpeg)}.jpg").write_bytes(crop.jpeg)
    labels = (Label(label, crop.finding.box),) if label else ()
    return Excerpt(path, crop.width, crop.height, labels, judged or crop.finding.box, (), board)


def test_the_file_answers_as_its_twin_does_after_a_change():
    twin, pixels = DetectorTwin(SHIPPED.content), np.ascontiguousarray(knotty_board().pixels[:, :608])
    torch.manual_seed(0)
    with torch.no_grad():
        for values in twin.parameters():
            values += 0.015 * torch.randn_like(values)
        wanted = twin(as_batch([pixels], "cpu"))["scores"][0].permute(1, 2, 0).numpy().clip(-6, 4)

    def error(model):
        scores = Network(model)(pixels)["scores"]
        return abs(scores.real(scores.cells) - wanted)[wanted > -5].mean()

    assert error(replace(SHIPPED, content=described(twin.file(), SHIPPED.description))) < 0.15 < error(SHIPPED) / 2


def test_a_defect_beside_the_judged_place_is_neither_taught_as_clear_nor_scored_as_false(tmp_path):
    class Answers(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.scores = torch.nn.Parameter(torch.zeros(1, len(SHIPPED.description.kinds), 16, 32))

        def forward(self, _):
            return {"scores": self.scores, "boxes": torch.zeros(1, 4, 16, 32)}

    excerpt = excerpt_of(tmp_path, crop_of(), judged=Box(8, 8, 24, 24))
    detector_loss(
        answers := Answers(), list(examples_of(excerpt, SHIPPED.description)), DetectorTwin(SHIPPED.content)
    ).backward()
    pushed_down = answers.scores.grad[0].sum(0)
    assert pushed_down[2, 2] > 0 and pushed_down[8, 16] == 0
    on_the_knot = replace(excerpt, judged=crop_of().finding.box)
    assert [evaluate(SHIPPED, [each]).any_kind.found for each in (excerpt, on_the_knot)] == [0, 1]


def test_a_model_that_wins_by_finding_nothing_is_not_better_and_one_that_finds_more_is(tmp_path):
    twin = DetectorTwin(SHIPPED.content)
    next(layer for layer in twin.layers.values() if len(layer.bias) == len(SHIPPED.description.kinds)).shift.data -= 5
    blind = replace(SHIPPED, content=described(twin.file(), SHIPPED.description))
    knots = [excerpt_of(tmp_path, crop_of(Kind.LIVE_KNOT, seed=n), Kind.LIVE_KNOT, board=n) for n in range(8)]
    rejected = [replace(each, labels=(), board=10 + n) for n, each in enumerate(knots * 3)]

    def judged(old, new, excerpts):
        return comparison.compare(old, new, excerpts, lambda steps, *_: steps)

    worse = judged(SHIPPED, blind, knots + rejected)
    assert worse.luck < 0.01 and worse.weakened == [Kind.LIVE_KNOT] and not worse.better
    assert judged(blind, SHIPPED, knots).better
    assert not judged(blind, SHIPPED, [replace(each, board=0) for each in knots]).better


@pytest.mark.parametrize("data", ["sqlite"], indirect=True)
def test_a_lesson_adds_a_kind_keeps_the_rest_of_the_file_and_learns_nothing_set_aside(data, tmp_path, monkeypatch):
    own = with_autoencoder(SHIPPED, SHIPPED.sound.content, 0.61)
    file = flatbuffer_utils.read_model_from_bytearray(bytearray(own.content))
    attach(file, b"timberwatch.other", b"kept")
    (start := tmp_path / "start.tflite").write_bytes(described(file, SHIPPED.description))
    bench, seen, teach = Bench(data), [], teaching.Refining.__call__
    with bench.database:
        bench.enrol("a")
        send_boards(bench, [[crop_of(seed=seed % 6)] for seed in range(60)], version=9)
        label_all(bench, ["rot"] * 60)
        crops = pooled(bench)
    assert "version 9 of the model" in call("pool", "learn", "--data", data).stderr

    monkeypatch.setattr(teaching.Refining, "__call__", lambda *given: seen.extend(given[2]) or teach(*given))
    monkeypatch.setattr(teaching, "DETECTOR", teaching.DETECTOR._replace(rate=2e-3, first_layers=0))
    monkeypatch.setattr(teaching, "REVIEWER", teaching.REVIEWER._replace(rate=2e-3, first_layers=0))
    done = call("pool", "learn", "--data", data, "--model", start, "--steps", 12, "--out", tmp_path / "new", "--json")
    lesson = json.loads(done.stdout)
    assert {each.board for each in seen} == {crop.board for crop in crops if not crop.set_aside}
    assert lesson["state"] == "on_offer" and lesson["outcome"]["right_before"] == 0, done.stdout
    new = Model.load(Subject.BOARD, tmp_path / "new")
    assert (new.description.kinds, new.description.version) == ((*SHIPPED.description.kinds, Kind.ROT), 3)
    assert metadata(new.content, b"timberwatch.other") == b"kept" and new.sound == own.sound != SHIPPED.sound
    assert "goes to a" in call("pool", "roll-out", "--data", data).stderr
