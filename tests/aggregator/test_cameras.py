"""Several cameras on one pile."""

import pytest

from aggregator.stock.calibration import ByCorners
from tests.support.piles import HOUR_S, STILL, seen, stacked

LOGS = stacked(120)
POSES = {"a": STILL.moved(300, 0), "b": STILL.moved(-310, -20).oblique(0.1)}  # they share a fifth of the scene
APART = {"a": STILL.moved(384, 0), "b": STILL.moved(-384, 0)}
RECTANGLES = {"a": 100, "b": 450}  # their left sides in the scene, which has 5 mm a pixel


def look(pile, logs, times=1, poses=POSES):
    for _ in range(times):
        for node, pose in poses.items():
            pile.look(seen(logs, pose=pose), node=node, every_s=HOUR_S // 2)


def calibrate(pile, poses=POSES, error_mm=0):
    for node, left in RECTANGLES.items():
        corners = poses[node].to_picture([(left, 300), (left + 200, 300), (left + 200, 490), (left, 490)]).tolist()
        left_mm = 5 * left + error_mm * (node == "b")
        pile.calibrate(ByCorners(corners=corners, width_mm=1000, height_mm=950, left_mm=left_mm), node)


@pytest.mark.parametrize("error_mm", [0, 40, -1750])  # the last forgets left_mm
def test_overlapping_cameras_count_each_log_once_through_removal_and_delivery(pile, error_mm):
    look(pile, LOGS[:90], 3)
    calibrate(pile, error_mm=error_mm)
    assert pile.now().log_count == 90
    assert sum(len(log.boxes) == 2 for log in pile.now().logs) >= 10
    look(pile, LOGS, 4)
    assert pile.now().log_count == 120
    look(pile, LOGS[:70], 4)
    assert pile.now().log_count == 70 == sum(change for _, change in pile.movements())


@pytest.mark.parametrize("error_mm", [0, 100, 150, -1750])
@pytest.mark.parametrize("at_a_time", [12, 120])
def test_cameras_calibrated_on_an_empty_bay_are_checked_as_it_fills(pile, error_mm, at_a_time):
    look(pile, [])
    calibrate(pile, error_mm=error_mm)
    for count in range(at_a_time, 121, at_a_time):
        look(pile, LOGS[:count], 3)
    assert pile.now().log_count == 120


def test_an_outage_of_both_cameras_hands_nothing_over(pile):
    for every_s in (HOUR_S, 30 * HOUR_S):
        pile.look(seen(stacked(60, seed=1)), node="a")
        pile.look(seen(stacked(30, seed=2)), node="b", every_s=every_s)
    assert pile.movements() == [("first_count", 60)]


def test_cameras_that_share_nothing_are_added_only_once_they_are_calibrated(pile):
    look(pile, LOGS, 3, APART)
    assert sorted(camera.counting for camera in pile.now().cameras) == [False, True]
    assert pile.now().log_count < 70
    calibrate(pile, APART)
    assert pile.now().log_count == 120


def test_a_log_hidden_from_one_camera_stays_while_the_other_sees_it(pile):
    look(pile, LOGS, 3, {"a": STILL, "b": STILL.moved(5, 5)})
    for _ in range(5):
        pile.look(seen(LOGS[:100]), node="a")
        pile.look(seen(LOGS, pose=STILL.moved(5, 5)), node="b")
    assert pile.movements() == [("first_count", 120)]


def test_another_camera_takes_over_from_one_that_has_stopped(pile):
    pile.look(seen(stacked(60, seed=1)), node="a")
    pile.look(seen(stacked(30, seed=2)), 24, node="b")
    assert (pile.now().log_count, pile.now().fresh) == (60, False)
    pile.look(seen(stacked(30, seed=2)), 2, node="b")
    assert (pile.now().log_count, pile.now().fresh) == (30, True)
