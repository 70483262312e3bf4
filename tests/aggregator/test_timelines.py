"""The arithmetic on a whole fleet's time, held against looking at each moment by itself."""

import random
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from aggregator.store.enrolment import enrolled
from aggregator.store.spans import AGGREGATORS, State
from aggregator.store.statements import append
from aggregator.store.tables import spans
from aggregator.upkeep import packing
from aggregator.yard import tracks
from aggregator.yard.availability import time_shares
from aggregator.yard.lanes import Lanes
from aggregator.yard.outages import OutageFilter, list_outages
from aggregator.yard.paging import to_ms, to_time
from aggregator.yard.scope import Scope
from aggregator.yard.timelines import Cause
from protocol.vocabulary import Subject
from tests.support.bench import T0

MINUTE, DAY = 60_000, 86_400_000
CAMERAS = {"a": "North", "b": "South", "c": "North", "d": "East"}
some_spans = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30), st.integers(0, 30)))


@given(some_spans, some_spans, st.lists(st.integers(0, 30), min_size=2, max_size=2).map(sorted))
def test_union_overlap_and_difference_agree_with_sets(some, others, period):
    def given_moments(spans):
        return {(lane, at) for lane, *span in spans for at in range(*span) if at in range(*period)}

    def moments(stretches):
        assert (stretches.since[1:] > stretches.until[:-1]).all() and (stretches.lengths > 0).all()
        ones = {lane: lanes.one(stretches, lane) for lane in range(3)}
        return {
            (lane, at)
            for lane, it in ones.items()
            for span in zip(it.since, it.until, strict=True)
            for at in range(*span)
        }

    lanes, a, b = Lanes(tuple(period)), given_moments(some), given_moments(others)
    first, second = lanes.of(some), lanes.of(others)
    assert [moments(each) for each in (first | second, first & second, first - second)] == [a | b, a & b, a - b]
    assert moments(lanes.moved(first, {1: 0})) == {(0 if lane == 1 else lane, at) for lane, at in a}


def store(bench, rows):
    with bench.database.writing() as db:
        columns = "state", "owner_id", "since_ms", "until_ms"
        append(db, spans, [dict(zip(columns, row, strict=True), latest=False) for row in rows])


def random_yard(bench, rng):
    """Gives the minutes for which each state held, by its owner. Each camera is enrolled ten later than the last."""
    for number, (name, pile) in enumerate(CAMERAS.items()):
        bench.enrol(name, Subject.PILE, pile, at_ms=T0 + 10 * number * MINUTE)
    with bench.database.reading() as db:
        ids = {node.name: node.id for node in enrolled(db)} | {"": AGGREGATORS}
    held, rows = {}, []
    for name, state in [*((name, state) for name in CAMERAS for state in list(State)[:-1]), ("", State.LISTENING)]:
        count = {State.LISTENING: 25, State.REVOKED: 1}.get(state, 8)
        own = [(since := rng.randrange(-10, 110), since + rng.randrange(1, 15)) for _ in range(count)]
        held[name, state] = {minute for span in own for minute in range(*span)}
        rows += [(str(state), ids[name], T0 + since * MINUTE, T0 + until * MINUTE) for since, until in own]
    store(bench, rows)
    return held


def state_at(held, minute, kind, name):
    own = [camera for camera, pile in CAMERAS.items() if name in (camera, pile)]
    now = {state for (owner, state), minutes in held.items() if owner in (*own, "") and minute in minutes}
    if all(minute < 10 * list(CAMERAS).index(each) or minute in held[each, State.REVOKED] for each in own):
        return None
    if kind == "node" and State.ALIVE in now:
        return "good" if State.HEARD in now or State.LISTENING not in now else Cause.LINK_DOWN
    if kind != "node" and State.USABLE in now:
        return "good"
    applying = State.LISTENING not in now, State.ALIVE not in now, State.HEARD not in now or State.LOOKED in now
    return next(
        cause for cause, applies in zip(Cause, (*applying, State.UNUSABLE in now, True), strict=True) if applies
    )


@pytest.mark.parametrize("seed", range(6))
def test_tracks_shares_and_outages_all_agree_with_each_moments_own_state(bench, seed):
    held, period, now = random_yard(bench, random.Random(seed)), (T0, T0 + 100 * MINUTE), T0 + DAY
    with bench.database.reading() as db:
        found = [it for at in range(0, 7, 3) for it in tracks.list_tracks(db, period, now, Scope(), 3, str(at)).items]
        _, data, uptime = time_shares(db, enrolled(db), period, now)
        outages, cursor = [], None
        while not outages or cursor:
            outages += (page := list_outages(db, period, now, OutageFilter(), 17, cursor)).items
            cursor = page.next
        assert tracks.of_nodes(db, ["d", "nobody", "a"], period, now) == [found[6], found[1]]
    assert [track.name for track in found] == ["North", "a", "c", "South", "b", "East", "d"]
    assert len(outages) == page.total and all(newer.since >= older.since for newer, older in pairwise(outages))
    figures = {each.name: each for each in (*data, *uptime)}
    for track in found:
        truth = [state_at(held, minute, track.kind, track.name) for minute in range(100)]
        drawn = {at: it.state for it in track.stretches for at in range(to_ms(it.since), to_ms(it.until), MINUTE)}
        assert [drawn.get(at) for at in range(*period, MINUTE)] == truth
        assert track.share == figures[track.name].share
        minutes, listed = Counter(truth), Counter()
        for outage in outages:
            listed[outage.cause] += outage.duration_s * (outage.name == track.name)
        if track.kind == "node":
            assert figures[track.name].unknown_s == 60 * minutes.pop(Cause.AGGREGATOR_DOWN, 0)
        else:
            assert dict(figures[track.name].missing) == {f"{cause}_s": 60 * minutes[cause] for cause in Cause}
        assert [listed[cause] for cause in Cause] == [60 * minutes[cause] for cause in Cause]


def test_a_years_track_is_short_and_still_has_one_second_of_a_dead_node_among_all_the_nights(bench, api):
    bench.enrol("a", Subject.PILE)
    end, dead = T0 + 365 * DAY, T0 + 200 * DAY + 1000
    rows = [("listening", AGGREGATORS, T0, end), ("heard", 1, T0, end), ("unusable", 1, T0, end)]
    rows += [("alive", 1, T0, dead), ("alive", 1, dead + 1000, end)]
    store(bench, rows + [("usable", 1, day + DAY // 4, day + DAY) for day in range(T0, end, DAY)])
    period = {"since": to_time(T0).isoformat(), "until": to_time(end).isoformat()}
    (given,) = api.get("/api/v1/availability/timeline", params=period | {"kind": "pile"}).json()["items"]
    track, spent = tracks.Track(**given), Counter()
    for stretch in track.stretches:
        spent[stretch.state] += to_ms(stretch.until) - to_ms(stretch.since)
    assert len(track.stretches) <= 300 and all(a.until == b.since for a, b in pairwise(track.stretches))
    assert spent == {"good": 365 * DAY * 3 // 4, "view_unusable": 365 * DAY // 4 - 1000, "node_down": 1000}
    (down,) = [stretch for stretch in track.stretches if stretch.state == "node_down"]
    assert abs(to_ms(down.since) - dead) < 3 * DAY and track.share == 0.75


def test_outages_that_began_before_the_default_period_survive_its_moving_on_between_two_pages(bench):
    for name in "abc":
        bench.enrol(name)
    bench.listen(0, 1000)
    of_nodes = OutageFilter(kind="node")
    with bench.database.reading() as db:
        first = list_outages(db, (T0 + 5000, T0 + 500_000), T0 + 500_000, of_nodes, 1)
        rest = list_outages(db, (T0 + 6000, T0 + 501_000), T0 + 501_000, of_nodes, 9, first.next)
    assert [outage.name for outage in (*first.items, *rest.items)] == ["c", "b", "a"]


def test_packing_old_spans_changes_no_figure_and_takes_in_those_that_come_late(bench, monkeypatch):
    def figures():
        with bench.database.reading() as db:
            return [
                (time_shares(db, enrolled(db), it, now), list_outages(db, it, now, OutageFilter(), 5000).items)
                for it in ((T0, T0 + 100 * MINUTE), (T0 + 37 * MINUTE + 1, T0 + 52 * MINUTE))
            ]

    def loose():
        with bench.database.reading() as db:
            return db.execute(select(spans.c.until_ms, spans.c.latest)).all()

    monkeypatch.setattr(packing, "IN_A_PACK", 3)
    monkeypatch.setattr(packing, "AT_ONCE", 5)
    random_yard(bench, random.Random(0))
    bench.listen(0, 1)
    now = T0 + 9 * DAY
    before = figures()
    packing.pack(bench.database, T0 + 50 * MINUTE + packing.LOOSE_MS)
    assert figures() == before and min(until for until, latest in loose() if not latest) >= T0 + 50 * MINUTE
    store(bench, [("alive", node, T0 + 5 * MINUTE, T0 + 45 * MINUTE) for node in (1, 2)])
    assert (with_the_late := figures()) != before
    packing.pack(bench.database, now)
    assert figures() == with_the_late and loose() == [(T0 + 1000, True)]
