from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from edge_node.vision.judge import Judge
from edge_node.vision.model import SHIPPED
from protocol.errors import SetupError
from simulator.damage import Wear
from simulator.piles import render_pile, stack
from tests.support.pictures import save
from tests.support.processes import run
from timberwatch.training import train_judge

WEARS = (Wear(), Wear(crack=0.9), Wear(stain=0.7), Wear(weathering=0.9))


def worn_pile(seed, count):
    rng = np.random.default_rng(seed)
    return render_pile([replace(log, wear=WEARS[i % 4]) for i, log in enumerate(stack(rng, count))], rng)


def labelled_folder(folder, ends):
    rows = ["image,x,y,w,h,crack,surface"]
    for seed in range(2):
        scene = worn_pile(seed, ends)
        save(folder / "images" / f"{seed}.jpg", scene.pixels)
        rows += [
            ",".join(map(str, (f"{seed}.jpg", *end.box, end.condition.crack, end.condition.surface)))
            for end in scene.truth.findings
        ]
    (folder / "condition.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture
def brief_training(monkeypatch):
    pytest.importorskip("torch", reason="needs the train extra")
    monkeypatch.setattr("model_training.bp_network.STEPS", 250)


def test_a_users_labels_give_a_judge_that_works_and_the_same_one_again(tmp_path, brief_training, capsys):
    folder, first, second = labelled_folder(tmp_path, 16), tmp_path / "first.tflite", tmp_path / "second.tflite"
    train_judge(folder, first, (), version=7, validate=True)
    assert "open crack: balanced accuracy" in capsys.readouterr().out
    train_judge(folder, second, [(folder / "condition.csv").rename(folder / "mine.csv")], version=7, validate=False)
    assert first.read_bytes() == second.read_bytes()

    judge, unseen = Judge.load(first), worn_pile(9, 40)
    ends = unseen.truth.findings
    answers = zip(ends, judge(unseen.pixels, [end.box for end in ends]), strict=True)
    right = [(end.condition.crack, end.condition.surface) == (got.crack, got.surface) for end, got in answers]
    assert np.mean(right) >= 0.8
    assert judge.description.version == 7


def test_too_few_ends_are_refused(tmp_path, brief_training):
    with pytest.raises(SetupError, match="there are 6"):
        train_judge(labelled_folder(tmp_path, 3), tmp_path / "out.tflite", (), version=1, validate=True)


def test_the_command_names_a_bad_row_and_writes_nothing(tmp_path):
    (tmp_path / "more.csv").write_text("image,x,y,w,h,crack,surface\n0.jpg,1,2,30,40,none,mouldy\n")
    out = tmp_path / "out.tflite"
    done = run("train", "judge", labelled_folder(tmp_path, 3), "--out", out, "--labels", tmp_path / "more.csv")
    assert done.returncode == 2
    assert "more.csv, row 2: surface must be" in done.stderr
    assert not out.exists()


def test_the_shipped_judge_has_one_hidden_layer_in_int8():
    tensors = Interpreter(str(SHIPPED / "judge.tflite")).get_tensor_details()
    assert [tensor["dtype"] for tensor in tensors] == [np.int8, *[np.int8, np.int32, np.int8] * 2]
