import numpy as np
import pytest

from model_training.end_examples import End
from model_training.end_labels import Label
from protocol.vocabulary import Box, Surface
from simulator.damage import Wear


@pytest.mark.parametrize(
    ("surface", "unstained", "wear", "expected"),
    [
        (Surface.FRESH, False, Wear(weathering=0.8), Surface.WEATHERED),
        (Surface.WEATHERED, False, Wear(stain=0.8), Surface.STAINED),
        (Surface.STAINED, False, Wear(weathering=0.8), Surface.STAINED),
        (None, False, Wear(stain=0.8), None),
        (None, True, Wear(weathering=0.8), Surface.WEATHERED),
        (None, True, Wear(stain=0.8), Surface.STAINED),
        (None, True, Wear(crack=0.8), None),
    ],
)
def test_paint_overrules_a_milder_surface_and_leaves_an_unsure_one(surface, unstained, wear, expected):
    label = Label("a.jpg", Box(5, 5, 40, 40), None, surface, unstained=unstained)
    assert End(np.full((50, 50, 3), 150, np.float32), label).painted(wear, 0).label.surface is expected
