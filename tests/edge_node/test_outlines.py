import numpy as np
import pytest

from edge_node.vision.network import Map
from edge_node.vision.outlines import outline

CORNERS = np.array([[40.0, 40.0], [80.0, 60.0]])


def mask_with(left_half, right_half):
    """Clear wood round a defect that fills CORNERS, with these log odds."""
    cells = np.zeros((32, 32, 2), np.int8)
    cells[..., 1] = -6
    cells[10:15, 10:15, 1], cells[10:15, 15:20, 1] = left_half, right_half
    return Map(cells, stride=4, step=1, zero=0)


@pytest.mark.parametrize("cut", ["fixed", "otsu"])
def test_a_defect_is_outlined_whole_though_one_half_is_surer(cut):
    points = outline(mask_with(6, 1), CORNERS, cut)
    assert np.array([points.min(0), points.max(0)]) == pytest.approx(CORNERS, abs=2)


def test_only_otsu_outlines_a_defect_that_is_faint_throughout():
    assert not len(outline(mask_with(-1, -1), CORNERS, "fixed"))
    points = outline(mask_with(-1, -1), CORNERS, "otsu")
    assert np.array([points.min(0), points.max(0)]) == pytest.approx(CORNERS, abs=2)
