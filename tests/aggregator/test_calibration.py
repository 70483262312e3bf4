from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggregator.stock.calibration import ByCorners, ByDistance, ByMarker, check_polygon, to_face
from aggregator.stock.plane import diameters, ends_of
from edge_node.vision.marker import find_marker
from protocol.errors import InputError
from protocol.vocabulary import Framing
from simulator.photograph import Circumstances, Marker
from simulator.piles import Log, render_pile
from tests.support.piles import STILL, seen, stacked

LOGS = stacked()
RECTANGLE = [(200, 250), (560, 250), (560, 450), (200, 450)]  # in a scene of 5 mm a pixel
LOOK = seen(LOGS)


def measured_over_true(calibration, look):
    found = diameters(to_face(calibration, look), ends_of(look), look.frame)
    return np.array([size.mean_mm / (10 * log.radius) for size, log in zip(found, LOGS, strict=True)])


def test_two_points_and_their_distance():
    ratios = measured_over_true(ByDistance(points=[(400, 500), (100, 100)], distance_mm=2500), LOOK)
    assert ratios == pytest.approx(1, abs=0.03)


@given(st.floats(-0.35, 0.35), st.floats(-15, 15), st.permutations(RECTANGLE))
def test_four_corners_in_any_order_undo_an_oblique_view(taper, degrees, corners):
    pose = STILL.oblique(taper).moved(0, -30, degrees)
    logs = [log for log in LOGS if (box := pose.box_of(log)) and 0 < box.left < box.right < 768 and box.bottom < 544]
    look = seen(logs, pose=pose)
    mapping = to_face(ByCorners(corners=pose.to_picture(corners).tolist(), width_mm=1800, height_mm=1000), look)
    assert [size.mean_mm for size in diameters(mapping, ends_of(look), look.frame)] == pytest.approx(
        [10 * log.radius for log in logs], rel=0.045
    )


@pytest.mark.parametrize("zoom", [1, 5])
def test_a_marker_on_the_pile_gives_the_scale(zoom):
    pixels = render_pile(LOGS, np.random.default_rng(0), 0, Circumstances(marker=Marker(350, 380, 56))).pixels
    corners = np.array(find_marker(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC))) / zoom
    assert corners.ravel() == pytest.approx([350, 380, 406, 380, 406, 436, 350, 436], abs=0.7)
    look = replace(LOOK, framing=Framing(marker=tuple(map(tuple, corners))))
    assert measured_over_true(ByMarker(marker_mm=280), look).mean() == pytest.approx(1, abs=0.015)


def test_an_end_that_the_frame_cuts_keeps_its_diameter():
    look = seen([Log(5, 300, 20, 0), Log(300, 540, 20, 0)])
    assert diameters(np.diag([5.0, 5, 1]), ends_of(look), look.frame) == [(200, 200)] * 2


def test_logs_are_not_taken_for_a_marker():
    assert find_marker(render_pile(LOGS, np.random.default_rng(0)).pixels) == ()


@pytest.mark.parametrize(
    ("calibration", "marker", "cause"),
    [
        (ByDistance(points=[(10, 10), (15, 10)], distance_mm=1000), (), "20 pixels apart"),
        (ByDistance(points=[(10, 10), (2000, 10)], distance_mm=1000), (), "outside the picture of 768 x 544"),
        (ByDistance(points=[(10, 10), (700, 10)], distance_mm=250), (), "give lengths in millimetres"),
        (ByCorners(corners=[(0, 0), (99, 0), (200, 0), (0, 99)], width_mm=999, height_mm=999), (), "rectangle"),
        (ByCorners(corners=RECTANGLE, width_mm=1000, height_mm=1800), (), "width before the height"),
        (ByMarker(marker_mm=150), (), "no marker was found"),
        (ByMarker(marker_mm=150), ((0, 0), (20, 0), (20, 20), (0, 20)), "print it larger"),
        (ByMarker(marker_mm=150), ((0, 0), (40, 0), (40, 50), (0, 50)), "four corners"),
    ],
)
def test_a_measurement_that_cannot_be_right_is_refused(calibration, marker, cause):
    with pytest.raises(InputError, match=cause):
        to_face(calibration, replace(LOOK, framing=Framing(marker=marker)))


@pytest.mark.parametrize("polygon", [[(0, 0), (1, 0), (1, 1)], [(0, 0), (500, 0), (0, 500), (500, 500)]])
def test_a_polygon_in_shares_or_out_of_order_is_refused(polygon):
    with pytest.raises(InputError, match="in order round the pile"):
        check_polygon(polygon, LOOK)
