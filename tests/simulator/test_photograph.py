"""One pile in many circumstances, read by the real network."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from numpy.random import default_rng

from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol.vocabulary import Crack, Subject, Surface
from simulator.damage import Wear
from simulator.loader import BLUE, Loader
from simulator.photograph import Circumstances, Marker
from simulator.piles import GROUND, render_pile, stack
from simulator.pose import Pose
from simulator.weather import EVENING, NIGHT, OVERCAST, Shadow

LOGS = stack(default_rng(1), 60)


@cache
def pipeline():
    return Pipeline(Model.load(Subject.PILE))


def scene(logs=LOGS, **circumstances):
    return render_pile(logs, default_rng(0), circumstances=Circumstances(**circumstances))


@pytest.mark.parametrize(
    "circumstances",
    [{"light": OVERCAST}, {"light": EVENING}, {"shadow": Shadow(300)}, {"pose": Pose().moved(9, -6, 2).oblique(0.1)}],
)
def test_the_network_finds_the_true_boxes_in_any_daylight_and_pose(circumstances):
    taken = scene(**circumstances)
    found = np.array([finding.box for finding in pipeline()(taken.pixels).findings])
    assert len(found) == pytest.approx(len(LOGS), abs=1)
    for box in (end.box for end in taken.truth.findings):
        assert abs(found - box).max(1).min() <= 0.2 * box.width


@pytest.mark.parametrize("circumstances", [{"light": NIGHT}, {"fog": 1}, {"covered": True}, {"loader": Loader(384)}])
def test_night_fog_a_sack_and_the_loader_hide_most_logs(circumstances):
    assert (pipeline()(scene(**circumstances).pixels).log_count or 0) < len(LOGS) / 2


def test_the_loader_stands_on_the_ground_in_front_of_the_pile():
    changed = abs(scene(loader=Loader(384, BLUE)).pixels.astype(int) - scene().pixels).max(2) > 30
    assert changed[GROUND + 30].sum() > 100
    assert not changed[:100].any()


def test_snow_whitens_the_ground_and_the_top_of_the_pile():
    pixels = scene(snow=1).pixels
    highest = min(LOGS, key=lambda log: log.y - log.radius)
    assert pixels[GROUND + 10 :].mean() > 190
    assert pixels[highest.box.top + 2, round(highest.x)].min() > 190


def test_wear_shows_on_its_own_end_only_and_in_the_truth():
    worn = scene([replace(LOGS[0], wear=Wear(stain=0.8, crack=0.9)), *LOGS[1:]])
    changed = (worn.pixels != scene().pixels).any(2)
    assert changed.sum() == changed[LOGS[0].box.widened(3, 3, 768, 544).slices].sum() > 300
    states = [(end.condition.crack, end.condition.surface) for end in worn.truth.findings]
    assert states == [(Crack.OPEN, Surface.STAINED)] + 59 * [(Crack.NONE, Surface.FRESH)]


def test_opencv_finds_the_marker_where_the_pose_puts_it():
    pose = Pose().moved(20, -10, 3).oblique(0.1)
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100))
    corners, ids, _ = detector.detectMarkers(scene(marker=Marker(300, 350, 70), pose=pose).pixels)
    assert ids.ravel().tolist() == [0]
    assert corners[0][0] == pytest.approx(pose.to_picture([(300, 350), (370, 350), (370, 420), (300, 420)]), abs=2)
