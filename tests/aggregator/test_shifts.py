"""Shifts and the causes of downgrades. Each board has 0.4 square metres, so 0.01 cubic metres at 25 mm."""

from collections import Counter
from datetime import datetime, timedelta
from random import Random

import pytest

from aggregator.yard.paging import to_ms, to_time
from protocol.vocabulary import Box, Face, Finding, Kind, Look, Subject, Unusable
from tests.support.bench import T0, board_look
from tests.support.line import SawLine

PRICES = {"Special": 400, "1": 300, "2": 200, "3": 100}
CRACKED = board_look(Finding(Kind.CRACK, 0.9, Box(200, 100, 4, 400)))  # a fifth of the length
BLURRED = Look(Subject.BOARD, 9, 9, Unusable.BLURRED)


@pytest.fixture
def line(bench):
    return SawLine(bench, [Face.TOP])


def change(api, method, path, **fields):
    return api.request(method, f"/api/v1/{path}", json=fields).raise_for_status().json()


def page(api, path, **query):
    return api.get(f"/api/v1/{path}", params=query).raise_for_status().json()


def at(seconds):
    return to_time(T0 + 1000 * seconds).isoformat()


def saw(line, *times):
    for time in times:
        line.sees("top", "1", (to_ms(datetime.fromisoformat(time)) - T0) / 1000)


def worked(api, **query):
    """Oldest first: name, start in UTC, hours and boards."""
    found = []
    for each in reversed(page(api, "shifts", **query)["items"]):
        since, until = (datetime.fromisoformat(each[end]) for end in ("since", "until"))
        found.append((each["shift"], f"{since:%m-%d %H:%M}", (until - since) / timedelta(hours=1), each["boards"]))
    return found


def test_a_night_runs_across_midnight_and_follows_the_yards_clock(api, line):
    change(api, "PATCH", "settings", time_zone="Asia/Shanghai")
    saw(line, "2024-01-10T21:59:59+08:00", "2024-01-10T22:00+08:00", "2024-01-11T05:59:59+08:00")
    saw(line, "2024-01-11T06:00+08:00", "2024-01-11T09:00+08:00")  # on either side of midnight in UTC
    assert worked(api) == [
        ("Late", "01-10 06:00", 8, 1),
        ("Night", "01-10 14:00", 8, 2),
        ("Early", "01-10 22:00", 8, 2),
    ]
    assert worked(api, since="2024-01-11T00:00:00+08:00", until="2024-01-11T06:00:00+08:00") == [
        ("Night", "01-10 14:00", 8, 2)
    ]
    change(api, "PATCH", "settings", time_zone="Asia/Kathmandu", shifts=[{"name": "Day", "starts": "00:00"}])
    assert worked(api) == [("Day", "01-09 18:15", 24, 2), ("Day", "01-10 18:15", 24, 3)]


def test_the_nights_in_which_the_clocks_change_have_seven_hours_and_nine(api, line):
    change(api, "PATCH", "settings", time_zone="Europe/Stockholm")
    saw(line, "2024-03-31T01:59+01:00", "2024-03-31T05:59+02:00", "2024-03-31T06:00+02:00")
    saw(line, "2024-10-27T02:10+02:00", "2024-10-27T02:40+02:00", "2024-10-27T02:10+01:00", "2024-10-27T05:59+01:00")
    assert worked(api) == [
        ("Night", "03-30 21:00", 7, 2),
        ("Early", "03-31 04:00", 8, 1),
        ("Night", "10-26 20:00", 9, 4),
    ]

    # A start that the clock skips comes with the jump, and one that it shows twice comes the first time.
    change(api, "PATCH", "settings", shifts=[{"name": "A", "starts": "02:30"}, {"name": "B", "starts": "14:00"}])
    assert worked(api) == [
        ("B", "03-30 13:00", 12, 1),
        ("A", "03-31 01:00", 11, 2),
        ("B", "10-26 12:00", 12.5, 1),
        ("A", "10-27 00:30", 12.5, 3),
    ]


def test_shifts_come_in_pages_and_have_a_yield_only_if_their_lots_lie_within_them(api, line):
    change(api, "PATCH", "settings", time_zone="UTC")
    for name, since_s, times_s in (("A", 10, (20, 30)), ("B", 9 * 3600, (10 * 3600, 17 * 3600))):
        lot = change(api, "POST", "lots", name=name, since=at(since_s), thickness_mm=25, log_volume_m3=0.04)
        for at_s in times_s:
            line.sees("top", "1", at_s)
    change(api, "POST", "lots", name="C", since=at(18 * 3600))
    first = page(api, "shifts", limit=2)
    second = page(api, "shifts", limit=2, cursor=first["next"])
    assert (first["total"], second["next"]) == (3, None)
    assert [(each["shift"], each["volume_m3"], each["yield_share"]) for each in first["items"] + second["items"]] == [
        ("Late", 0.01, None),
        ("Early", 0.01, None),
        ("Night", 0.02, 0.5),
    ]
    assert [name for name, *_ in worked(api, lot=lot["id"])] == ["Early", "Late"]


def test_downgrades_come_commonest_first_with_what_they_cost(api, line):
    change(api, "POST", "lots", name="A", since=at(1), thickness_mm=25, prices_per_m3=PRICES)
    for at_s, look in enumerate(["Special", "1", "3", CRACKED, BLURRED], 10):
        line.sees("top", look, at_s)
    knots, cracks = page(api, "downgrades")["items"]
    assert knots == {"limit": "largest knot", "boards": 2, "share": 0.5, "value_lost": 4}
    assert "crack" in cracks["limit"] and (cracks["boards"], cracks["value_lost"]) == (1, 2)

    unpriced = change(api, "POST", "lots", name="B", since=at(20))
    line.sees("top", "2", 30)
    assert [each["value_lost"] for each in page(api, "downgrades")["items"]] == [None, 2]
    assert [each["boards"] for each in page(api, "downgrades", lot=unpriced["id"])["items"]] == [1]


def test_sums_over_any_period_are_those_of_its_boards(bench, api, line):
    chance = Random(1)
    edges_s = [quarter * 900 - T0 // 1000 % 900 + off for quarter in (1, 2, 8, 104, 200) for off in (-1, 0, 1)]
    passed = {at_s: chance.choice("123") for at_s in sorted({*edges_s, *chance.sample(range(200_000), 25)})}
    for at_s, grade in passed.items():
        line.sees("top", grade, at_s)
    for _ in range(25):
        since_s, until_s = sorted(chance.sample(list(passed), 2))
        within = Counter(grade for at_s, grade in passed.items() if since_s <= at_s < until_s)
        period = {"since": at(since_s), "until": at(until_s)}
        assert page(api, "downgrades", **period)["items"][0]["boards"] == within.total()
        assert page(api, "boards", **period, grade="2", limit=1)["total"] == within["2"]
