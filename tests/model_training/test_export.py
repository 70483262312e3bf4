import numpy as np
import pytest

from edge_node.vision.model import SHIPPED, Model
from edge_node.vision.network import Network
from model_training.shipped import DESCRIPTIONS, WEIGHTS
from protocol.errors import SetupError
from protocol.vocabulary import Subject
from tests.support.pictures import board_folder, knotty_board, pile_of
from tests.support.processes import call


def assert_answers_like_the_float_network(model, pixels):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from model_training.float_model import FloatModel

    subject = model.description.subject
    detector = FloatModel.load(WEIGHTS[subject], subject).detector
    with torch.no_grad():
        scores = detector(torch.tensor(pixels).permute(2, 0, 1)[None] / 255)["scores"]
    expected = scores.sigmoid()[0].permute(1, 2, 0).numpy()
    found = Network(model)(pixels)["scores"]
    chances = 1 / (1 + np.exp(-found.real(found.cells)))
    assert expected.max() > 0.6
    assert np.abs(chances - expected)[expected > 0.3].mean() < 0.04
    assert chances.max() == pytest.approx(expected.max(), abs=0.05)


@pytest.mark.parametrize("subject", Subject)
def test_a_shipped_model_is_its_float_weights_at_any_input_size(subject):
    pixels = knotty_board().pixels[:, 18:594] if subject is Subject.BOARD else pile_of(51).pixels
    assert_answers_like_the_float_network(Model.load(subject), np.ascontiguousarray(pixels))


@pytest.mark.parametrize("subject", Subject)
def test_a_shipped_model_carries_its_description_and_has_a_card(subject):
    description = Model.load(subject).description
    assert description == DESCRIPTIONS[subject]
    assert all(kind in (SHIPPED / f"{subject}.md").read_text() for kind in description.kinds)


def test_export_makes_a_model_that_answers_like_its_weights(tmp_path):
    pytest.importorskip("litert_torch", reason="needs the train extra")
    out, pictures = tmp_path / "mine.tflite", board_folder(tmp_path / "in", 16)
    done = call("export", "board", "--calibration", pictures, "--out", out, "--version", 7, "--threshold", 0.5)
    assert done.returncode == 0, done.stderr
    model = Model.load(Subject.BOARD, out)
    assert (model.description.version, model.description.threshold) == (7, 0.5)
    assert_answers_like_the_float_network(model, np.ascontiguousarray(knotty_board().pixels[:, :608]))


def test_weights_of_another_network_are_refused():
    pytest.importorskip("torch", reason="needs the train extra")
    from model_training.float_model import FloatModel

    with pytest.raises(SetupError, match="are for a pile, not a board"):
        FloatModel.load(WEIGHTS[Subject.PILE], Subject.BOARD)
    with pytest.raises(SetupError, match="cannot be read as float weights"):
        FloatModel.load(SHIPPED / "board.tflite", Subject.BOARD)
