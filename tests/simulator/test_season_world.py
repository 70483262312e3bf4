"""The scripted season: its stacks, its timetable, and pictures that agree with its truth."""

from functools import cache
from itertools import combinations, islice, pairwise
from math import hypot

import cv2
import numpy as np
import pytest

from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol.vocabulary import Crack, Subject, Surface
from simulator.season.world import EventKind, Season

DAY, NOON = 86_400, 12 * 3600
season_of = cache(Season)


@pytest.fixture(params=[(1, 90), (2, 90), (3, 30), (110, 90)], ids=str)
def season(request):
    return season_of(*request.param)


def events(season, *kinds):
    return [event for event in season.events if event.kind in kinds]


def pile_of(season, event):
    return next(pile for pile in season.piles if pile.name == event.pile)


def test_every_pile_is_stable_after_every_change(season):
    for pile in season.piles:
        for at_s in [0, *(event.since_s for event in season.events if event.logs and event.pile == pile.name)]:
            logs = season.logs(pile.name, at_s).values()
            assert all(hypot(a.x - b.x, a.y - b.y) > a.radius + b.radius - 0.01 for a, b in combinations(logs, 2))
            for log in logs:
                touching = [b for b in logs if 0 < hypot(b.x - log.x, b.y - log.y) < b.radius + log.radius + 1]
                sides = {below.x < log.x for below in touching if below.y > log.y - 2}
                assert log.y + log.radius == pytest.approx(pile.bay.ground) or len(sides) == 2


def test_events_account_for_the_stock_and_no_id_is_used_twice(season):
    stock = {pile.name: set(season.stock(pile.name, 0)) for pile in season.piles}
    used = [id_ for ids in stock.values() for id_ in ids]
    for event in events(season, "delivery", "removal", "theft"):
        assert set(season.stock(event.pile, event.since_s - 1)) == stock[event.pile]
        if event.kind == "delivery":
            used += event.logs
            stock[event.pile] |= set(event.logs)
        else:
            assert pile_of(season, event).being_sawn == (event.kind == "removal")
            stock[event.pile] -= set(event.logs)
        assert set(season.stock(event.pile, event.since_s)) == stock[event.pile]
    assert len(used) == len(set(used))


def test_the_whole_story_is_told_with_quiet_days_between(season):
    assert {event.kind for event in season.events} == set(EventKind)
    assert max(event.until_s for event in season.events) <= (season.days - 5) * DAY
    for pile in season.piles:
        own = [event for event in season.events if event.pile == pile.name and event.kind not in ("fog", "snow")]
        assert all(later.since_s - earlier.until_s >= 5 * DAY for earlier, later in pairwise(own))
    (theft,) = events(season, "theft")
    assert 6 <= len(theft.logs) <= 10
    assert theft.since_s % DAY < 4 * 3600
    assert sum(event.until_s - event.since_s >= 1.5 * DAY for event in events(season, "loader")) >= 2
    assert min(len(season.stock(event.pile, event.since_s)) for event in events(season, "removal")) <= 6


def test_only_the_fast_piles_end_up_damaged(season):
    def damaged_share(pile, at_s):
        states = [log.condition for log in season.stock(pile.name, at_s).values()]
        return np.mean([state.crack is not Crack.NONE or state.surface is not Surface.FRESH for state in states])

    assert sum(pile.fast for pile in season.piles) == 2
    for pile in season.piles:
        assert damaged_share(pile, 0) == 0
        last = damaged_share(pile, season.days * DAY)
        assert last > 0.7 if pile.fast else last == 0


def test_a_knocked_camera_still_has_its_whole_pile_in_view(season):
    (knock,) = events(season, "knock")
    before, after = (season.shot(knock.camera, knock.since_s + offset).boxes for offset in (-1, 1))
    assert after.keys() == season.stock(knock.pile, knock.since_s).keys()
    assert all(box.left > 0 and box.top > 0 and box.right < 768 and box.bottom < 520 for box in after.values())
    assert 0.04 < abs(np.mean([after[id_].left - before[id_].left for id_ in after])) / 768 < 0.12


def test_the_installers_corners_give_true_diameters_and_one_place_for_a_shared_log(season):
    for pile in season.piles:
        stock, places = season.stock(pile.name, 0), []
        for camera in pile.cameras:
            left, right, top = camera.left_mm, camera.left_mm + camera.width_mm, camera.height_mm
            on_face = np.float32([(left, top), (right, top), (right, 0), (left, 0)])
            to_mm = cv2.getPerspectiveTransform(np.float32(camera.corners), on_face)
            places.append({})
            for id_, box in season.shot(camera.name, NOON).boxes.items():
                if box.left > 0 and box.right < 768:
                    middle = box.top + box.height / 2
                    a, b = cv2.perspectiveTransform(np.float32([[(box.left, middle), (box.right, middle)]]), to_mm)[0]
                    assert hypot(*(b - a)) == pytest.approx(stock[id_].diameter_mm, abs=8)
                    places[-1][id_] = (a + b) / 2
        assert set().union(*places) == set(stock)
        for one, other in pairwise(places):
            shared = one.keys() & other.keys()
            assert len(shared) > 10
            assert all(hypot(*(one[id_] - other[id_])) < 10 for id_ in shared)


def test_the_network_counts_the_yard_after_the_season():
    season, pipeline = season_of(1, 90), Pipeline(Model.load(Subject.PILE))
    shots = [season.shot(name, 95 * DAY) for name in ("pine", "beech", "birch")]  # at midnight, and yet in daylight
    counted = sum(pipeline(shot.pixels).log_count for shot in shots)
    assert counted == pytest.approx(sum(len(shot.boxes) for shot in shots), rel=0.02)


def test_the_parked_loader_hides_logs(season):
    for event in events(season, "loader"):
        shots = [season.shot(camera.name, event.since_s) for camera in pile_of(season, event).cameras]
        assert len(set().union(*(shot.hidden for shot in shots))) >= 3


def test_a_camera_without_power_takes_no_pictures():
    season = Season(3, 30, hours=(12,))
    (outage,) = events(season, "outage")
    taken = [shot.at_s for shot in season.shots(outage.pile) if shot.camera == outage.camera]
    assert len({at_s // 86_400 for at_s in taken}) == 28
    assert not any(outage.since_s <= at_s < outage.until_s for at_s in taken)


def test_a_pile_played_alone_or_at_other_hours_gives_the_same_pictures():
    together = [shot for shot in islice(Season(3, 30, hours=(9, 16)).shots(), 20) if shot.camera == "pine"]
    alone = islice(Season(3, 30, hours=(16,)).shots(together[0].pile), 2)
    assert all(np.array_equal(a.pixels, b.pixels) for a, b in zip(together[1::2], alone, strict=True))
    assert season_of(1, 90).events != season_of(2, 90).events


@pytest.mark.parametrize("arguments", [{"days": 5}, {"hours": (24,)}])
def test_an_impossible_timetable_is_refused(arguments):
    with pytest.raises(ValueError, match=r"days|hours"):
        Season(0, **arguments)
