"""Looking back at a pile, and the one word for its condition."""

from dataclasses import replace

import pytest
from sqlalchemy import select

from aggregator.fusion.digest import Digest
from aggregator.fusion.state import DAY_MS
from aggregator.ingest import previews as ingest
from aggregator.stock.assumptions import Assumptions
from aggregator.stock.condition import condition_of
from aggregator.stock.details import Details
from aggregator.stock.risk import advise
from aggregator.store.assumptions import assume
from aggregator.store.tables import previews
from aggregator.upkeep.retention import Retention, prune, retain
from aggregator.yard.movements import list_days
from aggregator.yard.paging import to_ms
from protocol.log_states import LogState
from protocol.vocabulary import Box
from tests.support.bench import T0, report
from tests.support.piles import FRESH, HOUR_S, NIGHT, STAINED, STILL, seen, stacked

LOGS = stacked(24)
DAY_S = 24 * HOUR_S


def picture(api, address):
    return address and api.get(address).content


def test_each_day_is_drawn_as_it_ended_on_its_own_last_usable_picture(pile, api, monkeypatch):
    monkeypatch.setattr(ingest, "KEPT_OF_A_PILE", 1)
    moved = STILL.moved(70, 0, 2)
    pile.at_s = 4 * HOUR_S  # two hours past midnight
    for number, look in enumerate([seen(LOGS), seen(LOGS[:16]), seen(LOGS[:16], pose=moved, view_id=2)]):
        pile.look(look, 2, preview=b"early")
        pile.look(look, preview=b"day %d" % number)
        pile.look(NIGHT, preview=b"night")
        pile.at_s += 19 * HOUR_S
    days = api.get("/api/v1/piles/1/history").json()["items"][::-1]
    scenes = [api.get("/api/v1/piles/1/scene", params={"at": day["at"]}).json() for day in days]
    assert [(scene["at"], len(scene["logs"])) for scene in scenes] == [(day["at"], day["log_count"]) for day in days]
    assert [len(scene["logs"]) for scene in scenes] == [24, 16, 16]
    assert [picture(api, scene["views"][0]["preview"]) for scene in scenes] == [b"day 0", b"day 1", b"day 2"]
    for scene, pose in zip(scenes, [STILL, STILL, moved], strict=True):
        assert pytest.approx(list(pose.box_of(LOGS[5])), abs=2) in [log["boxes"]["a"] for log in scene["logs"]]
    assert api.get("/api/v1/piles/1/scene").json() == scenes[-1]
    before = api.get("/api/v1/piles/1/scene", params={"at": "2020-01-01T00:00:00Z"}).json()
    assert (before["views"], before["logs"]) == ([], [])
    with pile.bench.database.reading() as db:
        assert sorted(db.scalars(select(previews.c.jpeg))) == [b"day 0", b"day 1", b"day 2", b"night"]


def test_pictures_are_bounded_and_scenes_outlast_them(pile, monkeypatch):
    monkeypatch.setattr(ingest, "KEPT_OF_A_PILE", 1)
    monkeypatch.setattr(ingest, "KEPT_DAYS", 4)
    pile.look(seen(LOGS), 6, every_s=DAY_S, preview=b"jpeg")

    def pictured():
        scenes = [pile.scene(T0 + day * DAY_MS) for day in range(1, 7)]
        assert {len(scene.logs) for scene in scenes} == {24}
        return [bool(scene.views[0].preview) for scene in scenes]

    assert pictured() == [False] * 2 + [True] * 4
    pile.change(lambda db, _: retain(db, Retention(reports_days=1, evidence_days=2)))
    prune(pile.bench.database, pile.now_ms + 1)
    assert pictured() == [False] * 4 + [True] * 2


def test_a_late_look_redraws_its_day(pile):
    pile.look(seen(LOGS), 3, every_s=DAY_S)
    pile.bench.reports("a", {9: report(seen(LOGS[:16]), 2 * DAY_S + 60)}, pile.at_s)
    with pile.bench.database.reading() as db:
        days = list_days(db, 1, 9).items
    assert [sum(log.hidden for log in pile.scene(to_ms(day.at)).logs) for day in days] == [0, 8, 0]


def test_evidence_spans_a_logs_stay_with_its_change_and_leaves_out_the_days_it_was_hidden(pile):
    covered = seen(LOGS[:8], hidden=(Box(0, 0, 768, 544),))
    number = None
    for look, days in [(seen(LOGS), 8), (covered, 2), (seen(LOGS, STAINED), 8), (seen(LOGS[:16], STAINED), 3)]:
        pile.look(look, days, every_s=DAY_S, preview=b"jpeg")
        number = pile.number_of(LOGS[23]) or number
    log = pile.log(number)
    by_day = {(to_ms(each.at) - T0) // DAY_MS: each.state for each in log.evidence}
    assert log.now is None and len(by_day) == 12 and list(by_day) == sorted(by_day)
    assert (by_day[1], by_day[13]) == ("fresh", "stained") and not by_day.keys() & {9, 10, 19, 20, 21}
    assert max(by_day) >= 16
    assert {each.box for each in log.evidence} == {tuple(STILL.box_of(LOGS[23]))}


@pytest.mark.parametrize(
    ("logs", "days", "condition"),
    [
        ({"fresh": 91, "cracked": 9}, 67, "sound"),
        ({"fresh": 90, "cracked": 5, "broken": 5}, 0, "damaged"),
        ({"fresh": 100}, 68, "ageing"),
        ({"fresh": 50, "weathered": 50}, 0, "ageing"),
        ({"fresh": 49, "unknown": 51}, 0, "unknown"),
        ({"stained": 2, "unknown": 98}, 0, "unknown"),
        ({"stained": 20, "unknown": 80}, 0, "damaged"),
        ({}, 0, "empty"),
    ],
)
def test_a_piles_condition(logs, days, condition):
    digest = Digest(logs=logs, counted_ms=T0, oldest_ms=T0 - days * DAY_MS, changes=dict.fromkeys(LogState, 0))
    advice = advise(digest, Details(), {}, Assumptions(), T0)
    assert [condition_of(digest, fresh, advice, Assumptions()) for fresh in (True, False)] == [condition, "unknown"]


def test_a_pile_follows_the_clock_and_the_assumptions_without_a_new_look(pile):
    pile.look(seen(LOGS, lambda log: replace(FRESH, broken=log is LOGS[0])))
    found = []
    for later_s in (3 * HOUR_S, 1, 21 * HOUR_S - 2, 1, 1, -DAY_S):
        pile.at_s += later_s
        found.append((pile.now().condition, pile.now().fresh, pile.now().age.days))
    night = [("sound", False, 0), ("sound", False, 0), ("sound", False, 1)]
    assert found == [("sound", True, 0), *night, ("unknown", False, 1), ("sound", True, 0)]
    pile.change(lambda db, _: assume(db, Assumptions(damaged_share=0.04)))
    assert pile.now().condition == "damaged"
