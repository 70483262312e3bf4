from hypothesis import given
from hypothesis import strategies as st

from aggregator.yard import intervals
from aggregator.yard.availability import availability
from protocol.vocabulary import Look, Subject, Unusable
from tests.support.bench import RULES, T0, pile_look, report


def figures(bench, until_s, now_s=None, since_s=-500):
    with bench.database.reading() as db:
        return availability(db, RULES, (T0 + 1000 * since_s, T0 + 1000 * until_s), T0 + 1000 * (now_s or until_s))


def test_every_second_without_fresh_data_gets_its_cause(bench):
    """Looks stay fresh for 60 s."""

    def heartbeats(first_s, last_s, started_s):
        for at_s in range(first_s, last_s + 1, 10):
            bench.heartbeat("a", at_s, started_s)

    bench.enrol("a", Subject.PILE)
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
    assert dict(data.missing) == {"node_down_s": 150, "link_down_s": 100, "view_unusable_s": 60, "no_pictures_s": 50}
    assert (node.share, node.outages) == (350 / 500, 1)
    assert (node.mean_time_between_failures_s, node.mean_time_to_recovery_s) == (350, 150)
    assert found.stock.logs.total == 5
    assert figures(bench, 60, now_s=500, since_s=10).data[0].share == 1


def test_a_node_that_never_ran_is_unavailable_and_time_before_its_enrolment_is_unknown(bench):
    bench.enrol("a")
    found = figures(bench, 100)
    assert (found.data[0].share, found.data[0].missing.node_down_s, found.nodes[0].outages) == (0, 100, 0)
    assert figures(bench, -100, now_s=100).data[0].share is None


def test_the_wait_for_a_first_start_is_no_outage(bench):
    bench.enrol("a")
    bench.heartbeat("a", 600, started_s=599)
    assert [figures(bench, 610, since_s=since_s).nodes[0].outages for since_s in (0, 100)] == [0, 0]
    assert figures(bench, 900, since_s=800).nodes[0].outages == 1


spans = st.tuples(st.integers(0, 40), st.integers(0, 40))


@given(st.lists(spans), spans.map(sorted))
def test_cover_and_gaps_agree_with_counting_moment_by_moment(stretches, period):
    moments = set(range(*period))
    inside = moments & {moment for stretch in stretches for moment in range(*stretch)}
    assert intervals.covered(stretches, period) == len(inside)
    assert {moment for gap in intervals.gaps(stretches, period) for moment in range(*gap)} == moments - inside
