"""Pruning a detector, and teaching it to answer as before."""

from dataclasses import replace

import numpy as np
import pytest

from model_training.shipped import DESCRIPTIONS
from protocol.vocabulary import Subject
from tests.support.pictures import knotty_board

torch = pytest.importorskip("torch", reason="needs the train extra")

from model_training.float_model import FloatModel  # noqa: E402
from model_training.network import Detector, as_batch  # noqa: E402
from model_training.slimming.__main__ import RECIPES  # noqa: E402
from model_training.slimming.matching import mismatch  # noqa: E402
from model_training.slimming.pruning import pruned  # noqa: E402

PICTURES = as_batch([knotty_board().pixels[:, :608]], torch.device("cpu"))


def wide(subject):
    torch.manual_seed(0)
    detector = Detector(len(DESCRIPTIONS[subject].kinds), subject is Subject.BOARD)
    for part in detector.modules():
        if isinstance(part, torch.nn.BatchNorm2d):
            part.momentum = 1
    with torch.no_grad():
        detector(PICTURES)
    return FloatModel(DESCRIPTIONS[subject], detector.eval())


def shapes(detector):
    return {name: values.shape for name, values in detector.state_dict().items()}


@torch.no_grad()
def test_the_less_a_block_loses_the_closer_it_answers():
    detector = wide(Subject.BOARD).detector

    def error(block, width):
        slim = pruned(detector, {block: width}, [PICTURES])
        return (slim(PICTURES)["scores"] - detector(PICTURES)["scores"]).abs().mean()

    for block, whole in (("down.1.1", 48), ("up.1.0", 96)):
        assert 10 * error(block, whole) < error(block, whole // 2) < error(block, 0)


@pytest.mark.parametrize("subject", Subject)
def test_a_pruned_file_loads_as_slim_and_a_board_s_has_the_shipped_shape(subject, tmp_path):
    model = wide(subject)
    slim = replace(model, detector=pruned(model.detector, RECIPES[subject].widths, [PICTURES]))
    assert shapes(slim.detector) != shapes(model.detector)
    shipped = slim if subject is Subject.BOARD else model
    assert shapes(shipped.detector) == shapes(FloatModel.random(model.description).detector)
    (tmp_path / "slim.safetensors").write_bytes(slim.content())
    loaded = FloatModel.load(tmp_path / "slim.safetensors", subject).detector
    with torch.no_grad():
        assert all(torch.equal(cells, loaded(PICTURES)[name]) for name, cells in slim.detector(PICTURES).items())


def test_a_mirrored_teacher_is_read_the_right_way_round():
    class Symmetric(torch.nn.Module):
        """Its boxes point up the slope of the brightness."""

        outlines = False

        def __init__(self, sign=1):
            super().__init__()
            self.sign = sign

        def forward(self, pictures):
            cells = torch.nn.functional.avg_pool2d(pictures[:, :1], 8)
            down, across = torch.gradient(cells, dim=(2, 3))
            return {"scores": cells, "boxes": torch.cat([9 * self.sign * across, 9 * down, cells, cells], 1)}

    rng = np.random.default_rng(0)
    assert all(mismatch(Symmetric(), Symmetric(), PICTURES, rng) < 1e-3 for _ in range(12))
    assert mismatch(Symmetric(-1), Symmetric(), PICTURES, rng) > 0.1
