from hypothesis import given
from hypothesis import strategies as st

from aggregator.store.enrolment import named, revoke
from aggregator.yard import intervals
from aggregator.yard.availability import availability
from aggregator.yard.paging import to_time
from aggregator.yard.scope import Scope
from protocol.vocabulary import Look, Subject, Unusable
from tests.support.bench import RULES, T0, pile_look, report
from tests.support.piles import seen, stacked


def figures(bench, until_s, now_s=None, since_s=-500):
    with bench.database.reading() as db:
        return availability(
            db, RULES, (T0 + 1000 * since_s, T0 + 1000 * until_s), T0 + 1000 * (now_s or until_s), Scope()
        )


def test_every_second_without_fresh_data_gets_its_cause(bench):
    """Looks stay fresh for 60 s."""

    def heartbeats(first_s, last_s, started_s):
        for at_s in range(first_s, last_s + 1, 10):
            bench.heartbeat("a", at_s, started_s)

    bench.enrol("a", Subject.PILE)
    bench.listen(0, 500)
    heartbeats(0, 100, 0)
    bench.reports("a", {1: report(pile_look(5), 0)}, at_s=0)  # fresh to 60; then nothing to report until 100
    heartbeats(200, 300, 0)  # it had been running, unheard, for 100 s
    bench.reports("a", {2: report(pile_look(5), 110), 3: report(pile_look(5), 170)}, at_s=200)  # fresh from 200 to 230
    bench.reports("a", {4: report(Look(Subject.PILE, 9, 9, Unusable.COVERED), 240)}, at_s=240)  # to 300
    heartbeats(450, 490, 450)  # it had been off for 150 s
    bench.reports("a", {5: report(pile_look(5), 450)}, at_s=450)

    found = figures(bench, 500)
    (data,), (node,) = found.data, found.nodes
    assert (data.period_s, data.share) == (500, (60 + 30 + 50) / 500)
    assert dict(data.missing) == {
        "aggregator_down_s": 0,
        "node_down_s": 150,
        "link_down_s": 100,
        "view_unusable_s": 60,
        "no_pictures_s": 50,
    }
    assert (data.late_s, data.never_s) == (90, 270)
    assert (node.share, node.outages) == (350 / 500, 1)
    assert (node.mean_time_between_failures_s, node.mean_time_to_recovery_s) == (350, 150)
    assert found.stock.logs.total == 5
    assert figures(bench, 60, now_s=500, since_s=10).data[0].share == 1


def test_a_node_that_never_ran_is_unavailable_and_time_before_its_enrolment_is_unknown(bench):
    bench.enrol("a")
    bench.listen(0, 100)
    found = figures(bench, 100)
    assert (found.data[0].share, found.data[0].missing.node_down_s, found.nodes[0].outages) == (0, 100, 0)
    assert figures(bench, -100, now_s=100).data[0].share is None


def test_the_wait_for_a_first_start_is_no_outage(bench):
    bench.enrol("a")
    bench.listen(0, 900)
    bench.heartbeat("a", 600, started_s=599)
    assert [figures(bench, 610, since_s=since_s).nodes[0].outages for since_s in (0, 100)] == [0, 0]
    assert figures(bench, 900, since_s=800).nodes[0].outages == 1


def test_the_aggregators_own_absence_is_not_held_against_a_node(bench, api):
    for name in ("ran", "unknown"):
        bench.enrol(name, place=name)
    bench.listen(0, 105)
    bench.listen(1000, 1100)
    for at_s in (*range(0, 101, 10), *range(1004, 1100, 10)):
        bench.heartbeat("ran", at_s)
        bench.heartbeat("unknown", at_s, started_s=0 if at_s < 1000 else 1000)
    found = figures(bench, 1100)
    assert [(node.share, node.outages, node.link_down_s) for node in found.nodes] == [(1, 0, 0), (200 / 205, 1, 0)]
    assert (found.nodes[1].unknown_s, found.overall.aggregator_down_s) == (895, 895)
    assert (found.data[0].missing.aggregator_down_s, found.data[0].missing.link_down_s) == (904, 0)


def test_the_time_for_which_a_node_was_revoked_stays_left_out(bench):
    bench.enrol("a")
    bench.listen(0, 1000)
    bench.heartbeat("a", 100)
    with bench.database.writing() as db:
        revoke(db, named(db, "a"), T0 + 100_000)
    bench.enrol("a", at_ms=T0 + 900_000, replace=True)
    bench.heartbeat("a", 1000, started_s=900)
    (node,) = figures(bench, 1000).nodes
    assert (node.period_s, node.share, node.outages) == (200, 1, 0)


def test_a_sleeper_is_up_until_it_fails_to_wake(bench):
    bench.enrol("a", Subject.PILE)
    bench.listen(0, 3000)
    bench.heartbeat("a", 0, asleep_ms=600_000)
    bench.send("a", 5, goodbye=1)  # the will of a connection that it has left
    bench.heartbeat("a", 630, started_s=620, asleep_ms=570_000)  # it switches itself off and on
    assert [bench.node("a", at_s).status for at_s in (1200, 1400)] == ["asleep", "offline"]
    (node,) = figures(bench, 2000).nodes
    assert (node.share, node.outages, node.link_down_s) == (0.6, 1, 0)


def test_any_node_place_and_period_can_be_asked_for_with_each_outage_and_the_stock_then(bench, line, pile, api):
    def get(path, **more):
        times = {"since": to_time(T0 + 50_000).isoformat(), "until": to_time(T0 + 250_000).isoformat()}
        return api.get(f"/api/v1/{path}", params=times | more).json()

    bench.listen(0, 100_000)
    line.sees("top", "1", 10, trigger=1)
    bench.heartbeat("top", 200)
    line.sees("top", "2", 100, arriving_s=200, trigger=2)
    line.sees("top", "3", 300, trigger=3)
    pile.look(seen(stacked(8)), 3)
    assert [[node["name"] for node in get("availability", **scope)["nodes"]] for scope in SCOPES] == [
        ["top", "bottom", "a"], ["bottom"], ["top", "bottom"], ["a"]
    ]  # fmt: skip
    assert [
        get("availability", **wrong)["status"] for wrong in ({"pile": "x"}, {"nod": "a"}, SCOPES[1] | SCOPES[2])
    ] == [404, 422, 422]
    stock = get("availability", line="north")["stock"]
    assert [stock[when]["boards_by_grade"] for when in ("at_start", "at_end")] == [{"1": 1}, {"1": 1, "2": 1}]
    stock = get("availability", until=to_time(T0 + 90_000_000).isoformat(), **SCOPES[3])["stock"]
    assert [stock[when]["logs_available"] for when in ("at_start", "at_end")] == [None, 8]

    outages, page = [], {"next": None}
    while not outages or page["next"]:
        page = get("availability/outages", node="top", limit=2, **{"cursor": page["next"]} if outages else {})
        outages += [(it["kind"], it["cause"], it["duration_s"], it["data_came_late"]) for it in page["items"]]
    assert outages[::-1] == [
        ("node", "link_down", 150, None),
        ("line", "link_down", 30, False),
        ("line", "link_down", 60, True),
        ("line", "link_down", 40, False),
        ("node", "node_down", 50, None),
        ("line", "node_down", 50, False),
    ]


SCOPES = {}, {"node": "bottom"}, {"line": "north"}, {"pile": "NORTH"}
spans = st.tuples(st.integers(0, 40), st.integers(0, 40))


@given(st.lists(spans), spans.map(sorted))
def test_cover_agrees_with_counting_moment_by_moment(stretches, period):
    inside = set(range(*period)) & {moment for stretch in stretches for moment in range(*stretch)}
    assert intervals.covered(stretches, period) == len(inside)
