"""`train board` and `export` keep a mill's autoencoder, and `train sound` its detector."""

import pytest

from edge_node.vision.model import Model
from model_training.metadata import redescribed
from model_training.sound.threshold import with_autoencoder
from protocol.errors import SetupError
from protocol.vocabulary import Subject
from tests.support.pictures import board_folder
from tests.support.processes import call
from timberwatch import sound_training
from timberwatch.own_models import autoencoder_to_keep

SHIPPED = Model.load(Subject.BOARD)


def test_the_autoencoder_is_that_named_or_replaced_or_gone_on_from_or_the_only_one_beside(tmp_path):
    def write(name, threshold):
        (tmp_path / f"{name}.tflite").write_bytes(with_autoencoder(SHIPPED, SHIPPED.sound.content, threshold).content)
        (tmp_path / f"{name}.sound.safetensors").touch()

    def kept(out, named=None, weights=None):
        model = autoencoder_to_keep(named, tmp_path / f"{out}.tflite", weights)
        return model and model.sound.description.threshold

    (tmp_path / "plain.tflite").write_bytes(SHIPPED.content)
    (tmp_path / "junk.tflite").write_text("no model")
    assert kept("new") is kept("plain") is kept("junk") is None
    write("oak", 0.61)
    assert (kept("new"), kept("plain"), kept("oak", "shipped")) == (0.61, 0.61, None)
    write("ash", 0.62)
    assert (kept("ash"), kept("ash", str(tmp_path / "oak.tflite"))) == (0.62, 0.61)
    assert kept("new", weights=tmp_path / "ash.safetensors") == 0.62
    with pytest.raises(SetupError, match="choose with --sound"):
        kept("new")


def test_train_sound_keeps_the_detector_of_the_model_that_it_overwrites(tmp_path, monkeypatch):
    monkeypatch.setattr(sound_training, "_taught", lambda *_: (b"weights", SHIPPED.sound.content))
    own = SHIPPED.description.model_copy(update={"version": 70, "threshold": 0.4})
    (out := tmp_path / "mine.tflite").write_bytes(redescribed(SHIPPED, own).content)
    assert call("train", "sound", board_folder(tmp_path / "in", 15), "--out", out, "--false-alarms", 20).returncode == 0
    assert Model.load(Subject.BOARD, out).description == own.model_copy(update={"version": 71})


def test_export_keeps_the_autoencoder_of_the_model_that_it_overwrites(tmp_path, monkeypatch):
    pytest.importorskip("litert_torch", reason="needs the train extra")
    monkeypatch.setattr("model_training.export.export", lambda weights, _: redescribed(SHIPPED, weights.description))
    own, out = with_autoencoder(SHIPPED, SHIPPED.sound.content, 0.61), tmp_path / "mine.tflite"
    out.write_bytes(own.content)
    words = "export", "board", "--calibration", board_folder(tmp_path / "in", 1), "--out", out
    assert call(*words).returncode == 0
    exported = Model.load(Subject.BOARD, out)
    assert (exported.sound, exported.description.version) == (own.sound, own.description.version + 1)
    assert call(*words, "--sound", "shipped").returncode == 0
    assert Model.load(Subject.BOARD, out).sound == SHIPPED.sound
