from dataclasses import replace
from datetime import timedelta

import pytest

from aggregator.stock.assumptions import Assumptions
from aggregator.stock.calibration import ByScale
from aggregator.store.assumptions import assume
from aggregator.yard.paging import to_time
from aggregator.yard.saw_first import saw_first
from protocol.vocabulary import Crack, Subject
from tests.support.bench import T0, report
from tests.support.piles import FRESH, HOUR_S, STAINED, WatchedPile, seen, stacked

LOGS = stacked()
DAY_S = 24 * HOUR_S


def days_before_start(days):
    return to_time(T0).date() - timedelta(days)


def staining(count):
    return seen(LOGS, lambda log: STAINED if log in LOGS[:count] else FRESH)


def valued(pile, price=100, node="a", **details):
    pile.calibrate(ByScale(mm_per_pixel=(5, 5)), node)
    pile.describe(log_length_m=4, price_per_m3=price, **details)


def test_stock_by_state_and_what_is_lost_already(pile):
    states = [
        FRESH,
        STAINED,
        replace(FRESH, crack=Crack.OPEN),
        replace(STAINED, broken=True),
        None,
        replace(FRESH, crack=Crack.FINE),
    ]
    even = [replace(log, radius=15) for log in LOGS]
    pile.look(seen(even, lambda log: states[even.index(log) % 6]))
    valued(pile)
    now = pile.now()
    assert [part.logs for part in now.by_state.values()] == [20, 0, 10, 10, 10, 10]
    assert (now.available.logs, now.available.volume.cylinder_m3) == (20, pytest.approx(20 * 0.070686, abs=1e-3))
    assert now.risk.sound_value == pytest.approx(424.1, abs=0.1)
    assert now.risk.lost_share == pytest.approx((0.15 + 0.3 + 0.4) / 5)


def test_the_trend_is_carried_over_the_horizon_and_follows_the_assumptions(pile):
    pile.look(staining(0), 20, every_s=DAY_S)
    pile.look(staining(12), 4, every_s=DAY_S)
    now = pile.now()
    assert (now.trend.days, now.trend.damaged_share_change, now.trend.loss_share) == (14, 0.2, 0.06)
    assert (now.risk.driver, now.risk.at_risk_share, now.risk.value_at_risk) == ("trend", 0.1286, None)
    assert now.reasons[:2] == ["it has lost 6.0% of its value in the last 14 days", "12 stained of 60 logs"]
    pile.change(lambda db, _: assume(db, Assumptions(loss_stained=0.15, horizon_days=14)))
    assert pile.now().risk.at_risk_share == 0.03


def test_damage_that_came_with_the_logs_or_has_left_with_them_is_no_trend(pile):
    pile.look(staining(20), 5)
    pile.describe(being_sawn=True)
    pile.look(seen(LOGS[:20], STAINED), 5)
    assert (pile.now().risk.lost_share, pile.now().trend.loss_share, pile.alerts()) == (0.3, 0, [])
    pile.look(seen(LOGS[:20], replace(STAINED, broken=True)), 3)
    assert pile.now().trend.loss_share == 0.1
    pile.look(seen([]), 3)
    pile.look(seen(stacked(40, seed=3)), 3)
    assert pile.now().trend.loss_share == 0


def test_age_runs_from_felling_and_starts_again_when_the_pile_has_been_emptied(pile):
    pile.look(seen(LOGS), 3, every_s=DAY_S)
    assert (pile.now().age.days, pile.now().age.since) == (2, "first sight")
    pile.describe(species="Scots Pine", felled_on=days_before_start(30), arrived_on=days_before_start(1))
    now = pile.now()
    assert (now.age.days, now.age.keeps_days, now.risk.driver, now.risk.at_risk_share) == (33, 45, "age", 0.036)
    pile.look(seen([]), 3, every_s=DAY_S)
    pile.look(seen(stacked(40, seed=3)), 3, every_s=DAY_S)
    assert (pile.now().age.days, pile.now().age.since) == (2, "first sight")
    pile.describe(arrived_on=days_before_start(-6))
    assert (pile.now().age.days, pile.now().age.since) == (3, "arrival")


def test_a_clock_that_says_1970_does_not_age_a_pile(pile):
    pile.bench.enrol("a", Subject.PILE)
    pile.bench.reports("a", {999: report(seen(LOGS), boot=7, wall_ms=60_000)}, at_s=5)
    pile.look(seen(LOGS))
    assert (pile.now().age.days, pile.alerts()) == (0, [])


def test_the_most_value_at_risk_is_sawn_first_and_then_the_oldest(bench):
    yard = {name: WatchedPile(bench, name) for name in ("young", "older", "cheap", "unmeasured", "dear", "empty")}
    for name, pile in yard.items():
        pile.look(seen([]) if name == "empty" else staining(0 if name in ("young", "older") else 30), node=name)
    valued(yard["cheap"], 50, "cheap")
    valued(yard["dear"], 200, "dear")
    yard["older"].describe(felled_on=days_before_start(20))
    ranked = saw_first([pile.now() for pile in yard.values()])
    assert [each.name for each in ranked] == ["dear", "unmeasured", "cheap", "older", "young"]
    assert (ranked[0].reasons[0], ranked[1].risk.value_at_risk) == ("30 stained of 60 logs", None)
