"""One camera on one pile."""

from dataclasses import replace

import numpy as np
import pytest

from aggregator.stock.calibration import ByDistance
from aggregator.store import piles, setups
from protocol.vocabulary import Box, Crack, Unusable
from simulator.piles import BAY, Log
from tests.support.piles import FRESH, HOUR_S, NIGHT, STAINED, STILL, seen, stacked

LOGS = stacked()
FIVE_MM_A_PIXEL = ByDistance(points=[(100, 100), (500, 100)], distance_mm=2000)
FIRST = ("first_count", 60)


def places(pile, pose=STILL):
    """Of each true log, the number of the log that lies on it."""
    ours = {log.id: Box(*log.boxes["a"]) for log in pile.now().logs}
    boxes = (pose.box_of(log) for log in LOGS)
    return [
        min(ours, key=lambda number: abs(ours[number].left - box.left) + abs(ours[number].top - box.top))
        for box in boxes
    ]


def test_a_dark_view_is_not_an_empty_pile(pile):
    pile.look(NIGHT)
    assert (pile.now().log_count, pile.now().fresh, pile.now().available) == (None, False, None)
    pile.look(seen(LOGS))
    pile.look(NIGHT)
    assert (pile.now().log_count, pile.now().fresh, pile.now().cameras[0].unusable) == (60, True, "too dark")
    pile.look(NIGHT, 9)
    assert (pile.now().log_count, pile.now().fresh, pile.movements()) == (60, False, [FIRST])


def test_removals_and_additions_count_from_their_third_look(pile):
    pile.look(seen(LOGS), 3)
    pile.look(seen(LOGS[:45]), 2)
    assert (pile.now().log_count, pile.now().logs_hidden) == (60, 15)
    pile.look(seen(LOGS[:45]))
    assert pile.movements() == [FIRST, ("removal", -15)]
    delivered = LOGS[:45] + [replace(log, radius=0.85 * log.radius, y=log.y + 0.15 * log.radius) for log in LOGS[45:55]]
    pile.look(seen(delivered), 2)
    assert pile.now().log_count == 45
    pile.look(seen(delivered))
    assert pile.movements()[2:] == [("addition", 10)]
    assert [log.id for log in pile.now().logs][45:] == list(range(61, 71))


def test_a_pile_can_be_emptied(pile):
    pile.look(seen(LOGS), 3)
    pile.look(seen([]), 3)
    assert (pile.now().log_count, pile.now().risk, pile.movements()) == (0, None, [FIRST, ("removal", -60)])


def test_logs_keep_their_numbers_through_sway(pile):
    pile.look(seen(LOGS))
    before = places(pile)
    for right, down, degrees, reported in [(5, -3, 0.5, (0, 0)), (-20, 15, -0.8, (-19, 16)), (40, 0, 0, (0, 0))]:
        pose = STILL.moved(right, down, degrees)
        pile.look(seen(LOGS, pose=pose, sway=reported), 4)
    pile.look(seen(LOGS))
    assert (places(pile), pile.movements()) == (before, [FIRST])


@pytest.mark.parametrize(
    "in_sight",
    [
        lambda log: log.x > 400,  # something stands before one flank
        lambda log: abs(log.x - 300) > 70,  # or before the middle
        lambda log: log.seed % 3,  # haze takes an end here and there
    ],
)
def test_logs_that_others_lie_on_have_not_gone(pile, in_sight):
    pile.look(seen(LOGS), 3)
    pile.look(seen(filter(in_sight, LOGS)), 30)
    assert (pile.now().log_count, pile.movements()) == (60, [FIRST])
    assert pile.now().logs_hidden == sum(not in_sight(log) for log in LOGS)


def test_logs_behind_an_edge_that_cuts_other_ends_have_not_gone(pile):
    pile.look(whole := seen(LOGS), 3)
    ends = [(end, max(end.box.top, 345)) for end in whole.findings if end.box.bottom > 360]
    below_a_beam = [replace(end, box=end.box._replace(top=top, height=end.box.bottom - top)) for end, top in ends]
    pile.look(replace(whole, findings=tuple(below_a_beam)), 10)
    assert pile.movements() == [FIRST] and pile.now().logs_hidden > 10


def test_logs_behind_a_machine_stay_until_a_manager_asks_for_a_recount(pile):
    pile.look(seen(LOGS), 3)
    pile.look(seen(LOGS[:30], hidden=(Box(0, 0, 768, 544),)), 6, every_s=24 * HOUR_S)
    assert (pile.now().log_count, pile.alerts()) == (60, [("view_unusable", True)])
    pile.change(lambda db, pile_id: piles.ask_recount(db, pile_id, pile.now_ms, "manager"))
    assert (pile.movements(), pile.alerts()) == ([FIRST, ("correction", -30)], [("view_unusable", False)])
    pile.calibrate(FIVE_MM_A_PIXEL)  # which replays everything
    assert pile.now().log_count == 30


def test_a_removal_is_taken_back_when_the_same_logs_turn_up_again(pile):
    pile.look(seen(LOGS), 3)
    before = places(pile)
    pile.look(seen(LOGS[:45]), 4)
    pile.look(seen(LOGS))
    assert (places(pile), pile.movements()) == (before, [FIRST])
    assert [what for what, _ in pile.history(before[-1])] == ["arrived", "judged", "left", "returned"]


def test_one_log_goes_only_when_it_has_been_missed_round_the_clock(pile):
    pile.look(seen(LOGS), 30)
    pile.look(seen(LOGS[:-1]), 8)
    pile.look(seen(LOGS), 30)
    assert pile.history(places(pile)[-1])[-1][0] == "judged"
    pile.look(seen(LOGS[:-1]), 21)
    assert pile.movements() == [FIRST, ("removal", -1)]


def test_a_faint_lone_end_is_never_a_delivery_or_a_removal(pile):
    pile.look(seen(LOGS[:-1]), 3)
    pile.look(seen(LOGS, confidence=0.4), 4)
    pile.look(seen(LOGS[:-1]), 4)
    assert pile.movements() == [("first_count", 59), ("recount", 1), ("recount", -1)]


def test_a_log_that_rolls_keeps_its_number(pile):
    pile.look(seen(LOGS), 3)
    pile.look(seen([*LOGS[:-1], replace(LOGS[-1], y=LOGS[-1].y - 1.5 * LOGS[-1].radius)]), 4)
    assert (pile.movements(), pile.now().logs_hidden) == ([FIRST], 0)


def test_other_logs_in_the_same_place_do_not_take_over_the_old_ones_history(pile):
    pile.look(seen(LOGS, STAINED), 3)
    pile.look(seen(stacked(70, seed=5)), 3)
    assert pile.movements() == [FIRST, ("recount", -60), ("recount", 70)]
    assert pile.now().by_state["fresh"].logs == 70


@pytest.mark.parametrize("seed", range(3))
def test_logs_stacked_overnight_in_the_place_of_others_are_new_logs(pile, seed):
    old, rng = stacked(120, seed), np.random.default_rng(seed)
    new = old[:80]
    for radius in 18 * rng.lognormal(0, 0.19, 40):
        new.append(Log(*BAY.resting_place(new, radius), radius, 0))
    pile.look(seen(old), 3)
    pile.look(seen(new), 8)
    kept = sum(log.id <= 120 for log in pile.now().logs)
    assert (pile.now().log_count, kept) == (
        pytest.approx(120, abs=1),
        pytest.approx(80, abs=16),
    )  # the first row lies in the old hollows


def test_a_lorry_load_parked_in_front_is_neither_counted_nor_a_removal(pile):
    old = stacked(200)
    behind = lambda log: 200 < log.x < 520 and log.y > 370  # noqa: E731
    load = [log for log in stacked(150, seed=1) if behind(log)]
    for logs in (old, [log for log in old if not behind(log)] + load, old):
        pile.look(seen(logs), 6)
    assert (pile.movements(), pile.now().logs_hidden) == ([("first_count", 200)], 0)


def test_a_state_that_has_stood_is_slow_to_heal(pile):
    pile.look(seen(LOGS, STAINED), 10, every_s=24 * HOUR_S)
    pile.look(seen(LOGS), 7, every_s=24 * HOUR_S)
    assert pile.now().available.logs == 0
    pile.look(seen(LOGS), every_s=24 * HOUR_S)
    assert pile.now().available.logs == 60


def test_a_state_lapses_when_an_end_can_no_longer_be_judged(pile):
    pile.look(seen(LOGS))
    pile.look(seen(LOGS, None), 13, every_s=24 * HOUR_S)
    assert pile.now().available.logs == 60
    pile.look(seen(LOGS, None), every_s=24 * HOUR_S)
    assert pile.now().available.logs == 0


def test_a_recount_lets_go_of_a_pile_that_its_camera_no_longer_recognises(pile):
    pile.look(seen(LOGS))
    pile.look(replace(NIGHT, unusable=Unusable.COVERED), 25)
    pile.change(lambda db, pile_id: piles.ask_recount(db, pile_id, pile.now_ms, "manager"))
    assert (pile.now().log_count, pile.movements()) == (None, [FIRST, ("correction", -60)])


def test_a_polygon_given_after_a_move_leaves_out_logs_known_from_before(pile):
    pile.look(seen(LOGS), 3)
    pile.look(seen(LOGS, pose=STILL.moved(0, -60), view_id=2), 3)
    pile.calibrate([(0, 0), (400, 0), (400, 544), (0, 544)], how=setups.set_polygon)
    assert (pile.now().log_count, pile.alerts()) == (sum(log.x <= 400 for log in LOGS), [])


def test_a_state_changes_when_it_lasts_longer_than_an_evening(pile):
    pile.look(seen(LOGS), 30)
    pile.look(seen(LOGS, STAINED), 4)
    pile.look(seen(LOGS), 8)
    assert pile.history(1) == [("arrived", "unknown"), ("judged", "fresh")]
    pile.look(seen(LOGS, replace(STAINED, crack=Crack.FINE, crack_length=0.4)), 48)
    log = pile.now().logs[0]
    assert pile.history(1)[2:] == [("judged", "stained")]
    assert (log.crack, log.crack_length_share, log.oxidation.share, sum(log.oxidation.map)) == ("fine", 0.4, 0.5, 8)
    assert log.darkening == pytest.approx(1 - STAINED.tone / FRESH.tone, abs=0.02)


def test_ends_that_were_not_judged_are_not_available(pile):
    pile.look(seen(LOGS, None), 3)
    now = pile.now()
    assert (now.available.logs, now.by_state["unknown"].logs, now.trend, now.risk.lost_share) == (0, 60, None, None)


def test_a_corrected_calibration_corrects_the_past(pile):
    pile.look(seen(LOGS), 3)
    pile.look(seen(LOGS[:45]), 3)
    assert (pile.now().volume, pile.now().why_no_volume) == (None, "the camera a is not calibrated")
    pile.calibrate(FIVE_MM_A_PIXEL.model_copy(update={"distance_mm": 4000}))
    assert pile.now().why_no_volume == "its log length is not given"
    pile.describe(log_length_m=4)
    wrong = pile.now().volume.cylinder_m3
    pile.calibrate(FIVE_MM_A_PIXEL)
    true = sum(3.1416 * (0.005 * log.radius) ** 2 * 4 for log in LOGS[:45])
    assert (wrong, pile.now().volume.cylinder_m3) == pytest.approx((4 * true, true), rel=0.01)
    assert sum(pile.now().diameter_classes_cm.values()) == 45


def test_a_moved_camera_keeps_its_logs_and_withholds_volumes_until_it_is_calibrated_again(pile):
    pile.look(seen(LOGS), 3)
    pile.calibrate(FIVE_MM_A_PIXEL)
    pile.describe(log_length_m=4)
    before, volume = places(pile), pile.now().volume.cylinder_m3
    pose = STILL.oblique(0.1).moved(25, -70, 5)
    pile.look(seen(LOGS, pose=pose, view_id=2), 4)
    now = pile.now()
    assert (places(pile, pose), pile.movements()) == (before, [FIRST])
    assert (now.volume, now.diameter_classes_cm, now.logs[0].diameter_mm) == (None, None, None)
    assert (now.why_no_volume, pile.alerts()) == (
        "the camera a has moved since it was calibrated",
        [("camera_moved", True)],
    )
    pile.calibrate(ByDistance(points=pose.to_picture([(184, 400), (584, 400)]).tolist(), distance_mm=2000))
    assert pile.now().volume.cylinder_m3 == pytest.approx(volume, rel=0.05)
    assert pile.alerts() == [("camera_moved", False)]


def test_a_polygon_leaves_out_a_neighbour_from_the_start_and_follows_a_move(pile):
    pile.look(seen(LOGS), 3)
    pile.calibrate([(0, 0), (400, 0), (400, 544), (0, 544)], how=setups.set_polygon)
    left = sum(log.box.left + log.box.width / 2 <= 400 for log in LOGS)
    assert pile.movements() == [("first_count", left)]
    pile.look(seen(LOGS, pose=STILL.moved(60, 0), view_id=2), 4)
    assert pile.now().log_count == left
    pile.calibrate(None, how=setups.set_polygon)
    assert pile.now().log_count == 60
