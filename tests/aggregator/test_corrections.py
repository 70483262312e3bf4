"""What a person corrects holds through later looks, replays and retention, and gives way to real changes."""

from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from aggregator.fusion.corrections import Correction, apply, least_count, whereabouts
from aggregator.fusion.digest import digest
from aggregator.fusion.fold import observe
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.replay import step
from aggregator.fusion.state import DAY_MS, PileState, from_bytes, to_bytes
from aggregator.stock.calibration import ByScale
from aggregator.stock.details import Details
from aggregator.store import piles, setups
from aggregator.store.names import Conflict
from aggregator.upkeep.retention import Retention, prune, retain
from protocol.log_states import LogState
from protocol.vocabulary import Box, Crack, Surface
from tests.support.bench import report
from tests.support.piles import FRESH, HOUR_S, NIGHT, STAINED, STILL, seen, stacked

LOGS = stacked(24)
CRACKED, BROKEN = replace(FRESH, crack=Crack.OPEN), replace(FRESH, broken=True)
COVERED = seen(LOGS[:8], hidden=(Box(0, 0, 768, 544),))
MOVED = STILL.moved(70, 0, 2)


class Folded:
    """The fold alone, with a look every eight hours."""

    def __init__(self, look=None, times=6):
        self.ledger = Ledger(PileState(), DAY_MS)
        self.pile = self.ledger.pile
        self.look(look, times if look else 0)

    def look(self, look, times=4):
        for _ in range(times):
            self.ledger.at_ms += DAY_MS // 3
            observe(self.ledger, 1, look, False, {})

    def correct(self, kind, log=None, **given):
        place = log and whereabouts(self.pile, log, self.ledger.at_ms)
        self.ledger.at_ms += 1
        apply(self.ledger, Correction(kind=kind, log=place, **given), "Ann")

    @property
    def stock(self):
        """In all, and by hand."""
        summary = digest(self.pile, Details())
        return sum(summary.logs.values()), summary.unseen


@pytest.mark.parametrize(
    ("camera", "word", "later", "looks", "outcome"),
    [
        (STAINED, "fresh", STAINED, 50, "fresh"),
        (STAINED, "fresh", replace(STAINED, broken=True), 4, "broken"),
        (STAINED, "fresh", replace(STAINED, crack=Crack.OPEN), 4, "stained"),
        (replace(STAINED, broken=True), "fresh", STAINED, 30, "fresh"),
        (FRESH, "stained", CRACKED, 4, "stained"),
        (FRESH, "cracked", replace(FRESH, surface=Surface.WEATHERED), 4, "cracked"),
        (FRESH, "cracked", BROKEN, 4, "broken"),
        (None, "fresh", None, 39, "fresh"),
        (None, "fresh", None, 45, "unknown"),
        (None, "fresh", CRACKED, 1, "cracked"),
        (FRESH, "broken", None, 45, "broken"),
    ],
)
def test_a_corrected_state_stands_until_the_camera_finds_new_and_worse_harm(camera, word, later, looks, outcome):
    folded = Folded(seen(LOGS[:6], camera))
    folded.correct("state", log := folded.pile.logs[0], state=word)
    folded.look(seen(LOGS[:6], later), looks)
    assert (log.state, bool(log.word)) == (outcome, outcome == word)


def test_a_correction_is_no_trend_and_takes_back_the_one_that_the_mistake_made():
    folded = Folded(seen(LOGS[:4]))
    folded.look(seen(LOGS[:4], lambda log: STAINED if log is LOGS[0] else FRESH))
    assert digest(folded.pile, Details()).changes[LogState.STAINED] == 0.25
    folded.correct("state", folded.pile.logs[0], state="fresh")
    folded.correct("state", folded.pile.logs[1], state="broken")
    assert not any(digest(folded.pile, Details()).changes.values())


def test_a_struck_end_stays_out_through_nights_cover_and_a_move_and_can_be_put_back():
    folded = Folded(seen(LOGS))
    folded.correct("strike", log := folded.pile.logs[-1])
    for look in (seen(LOGS), NIGHT, COVERED, seen(LOGS), seen(LOGS, pose=MOVED, view_id=2)):
        folded.look(look, 9)
        assert folded.stock == (23, 0)
    folded.correct("restore", log)
    folded.look(seen(LOGS, pose=MOVED, view_id=2))
    assert (folded.stock, folded.pile.last_log, log.hidden_ms) == ((24, 0), 24, 0)


def test_the_place_of_a_struck_end_is_free_again_a_week_after_it_has_gone():
    folded = Folded(seen(LOGS))
    folded.correct("strike", folded.pile.logs[-1])
    folded.look(seen(LOGS[:-1]), 24)
    folded.look(seen(LOGS), 5)
    assert folded.stock == (24, 0)


def test_a_hidden_log_that_was_struck_out_as_gone_is_counted_when_it_turns_up():
    folded = Folded(seen(LOGS))
    folded.look(COVERED, 6)
    folded.correct("strike", folded.pile.logs[-1])
    assert folded.stock == (23, 0)
    folded.look(seen(LOGS))
    assert (folded.stock, folded.pile.last_log) == ((24, 0), 24)


def test_logs_counted_by_hand_stay_through_deliveries_and_removals_and_go_with_the_last_log():
    folded = Folded(seen(LOGS[:16]))
    folded.correct("count", log_count=30)
    for logs, stock in [(16, (30, 14)), (24, (38, 14)), (12, (26, 14)), (0, (0, 0)), (12, (26, 14))]:
        folded.look(seen(LOGS[:logs]))
        assert folded.stock == stock


@pytest.mark.parametrize(("before", "after"), [(16, 24), (24, 16)])
def test_a_change_that_the_person_had_counted_before_the_camera_confirmed_it_is_not_counted_twice(before, after):
    folded = Folded(seen(LOGS[:before]))
    folded.look(seen(LOGS[:after]), 1)
    folded.correct("count", log_count=after)
    folded.look(seen(LOGS[:after]))
    assert folded.stock == (after, 0)


def test_a_lower_count_takes_the_faintest_ends_and_a_higher_one_brings_them_back():
    look = seen(LOGS)
    look = replace(look, findings=(*look.findings[:-1], replace(look.findings[-1], confidence=0.5)))
    folded = Folded(look)
    folded.correct("count", log_count=23)
    folded.look(look)
    assert [log.number for log in folded.pile.logs] == list(range(1, 24))
    folded.correct("count", log_count=25)
    assert folded.stock == (25, 1)


def test_a_camera_that_comes_later_does_not_add_to_a_count_by_hand():
    folded = Folded()
    folded.correct("count", log_count=30)
    assert folded.stock == (30, 30)
    folded.look(seen(LOGS))
    assert folded.stock == (30, 6)


LOOKS = [seen(LOGS), seen(LOGS[:16]), seen(LOGS[:16], STAINED), COVERED, seen(LOGS, pose=MOVED, view_id=2), NIGHT]
edits = st.tuples(st.sampled_from(["count", "state", "strike", "restore", "recount"]), st.integers(0, 40))


@given(st.lists(st.sampled_from([*LOOKS, seen([]), seen(stacked(20, seed=1), view_id=3)]) | edits, max_size=10))
@settings(max_examples=25)
def test_whatever_is_corrected_the_movements_add_up_and_a_count_is_met(story):
    folded = Folded(seen(LOGS), 3)
    for each in story:
        if not isinstance(each, tuple):
            folded.look(each, 3)
            continue
        (kind, number), pile = each, folded.pile
        logs = [it.log for it in pile.struck] if kind == "restore" else pile.logs
        allowed = number >= least_count(pile, folded.ledger.at_ms + 1)
        folded.correct(kind, logs[number % len(logs)] if logs else None, state="cracked", log_count=number)
        assert folded.stock[0] == number or not (kind == "count" and allowed)
    standing = [each.change for each in folded.ledger.movements if each.number not in folded.ledger.withdrawn]
    assert sum(standing) == folded.stock[0]
    assert from_bytes(to_bytes(folded.pile)) == folded.pile


@settings(max_examples=3, phases=[Phase.generate])
@given(st.lists(st.sampled_from(LOOKS), min_size=1, max_size=2), st.data())
def test_the_order_in_which_looks_arrive_round_corrections_does_not_matter(pile, story, data):
    """The corrections are made on the first look, and fall among the others."""
    looks = [look for look in story for _ in range(3)] + [seen(LOGS)]
    sent = [(sequence, report(look, 9 * HOUR_S * sequence)) for sequence, look in enumerate(looks, 2)]
    hours = data.draw(st.lists(st.integers(2, 80), min_size=3, max_size=3))

    def outcome(arriving):
        (bench := pile.bench).cleared()
        pile.__init__(bench)
        pile.look(seen(LOGS))
        for hour, correct in zip(sorted(hours), [(3, "state", "broken"), (20, "strike"), None], strict=True):
            pile.at_s = hour * HOUR_S
            pile.correct(*correct) if correct else pile.count(30)
        pile.at_s = 100 * HOUR_S
        for sequence, body in arriving:
            bench.reports("a", {sequence: body}, pile.at_s)
        return pile.now(), pile.movements(), pile.log(3), pile.log(20), pile.scene(pile.now_ms - 3 * DAY_MS)

    assert outcome(data.draw(st.permutations(sent))) == outcome(sent)


def test_corrections_find_their_logs_when_a_polygon_gives_them_other_numbers(pile):
    pile.look(seen(LOGS), 2)
    broken, struck = sorted(LOGS, key=lambda log: STILL.box_of(log).left)[-2:]
    pile.correct(number := pile.number_of(broken), "state", "broken")
    pile.correct(pile.number_of(struck), "strike")
    pile.calibrate([(384, 0), (768, 0), (768, 544), (384, 544)], how=setups.set_polygon)
    pile.look(seen(LOGS), 3)
    assert pile.number_of(broken) != number and pile.number_of(struck) is None
    assert [(log.id, log.state) for log in pile.now().logs if log.corrected] == [(pile.number_of(broken), "broken")]


@pytest.mark.parametrize(
    ("backlog", "corrected"), [([seen(LOGS, pose=MOVED, view_id=2)], 1), ([seen(LOGS[:16])] * 3 + [seen(LOGS)] * 3, 0)]
)
def test_after_a_backlog_a_correction_follows_a_moved_camera_but_not_onto_another_log(pile, backlog, corrected):
    pile.look(seen(LOGS), 3)
    pile.at_s += 20 * 24 * HOUR_S
    pile.correct(number := pile.number_of(LOGS[-1]), "state", "broken")
    hours = [4, 5, 6, 300, 301, 302]
    late = {4 + index: report(look, hours[index] * HOUR_S) for index, look in enumerate(backlog)}
    pile.bench.reports("a", late, pile.at_s)
    now = pile.now()
    assert (now.log_count, [log.id for log in now.logs if log.corrected]) == (24, [number] * corrected)


def test_corrections_outlast_retention_and_a_camera_can_still_be_set_up(pile):
    pile.look(seen(LOGS), 2)
    pile.correct(3, "state", "stained")
    pile.correct(24, "strike")
    pile.count(46)
    pile.look(seen(LOGS), 4, every_s=24 * HOUR_S)
    pile.change(lambda db, _: retain(db, Retention(reports_days=1)))
    prune(pile.bench.database, pile.now_ms)
    pile.calibrate(ByScale(mm_per_pixel=(6, 6)))
    pile.describe(log_length_m=4)
    now = pile.now()
    assert (now.log_count, now.logs_unseen, now.available.logs, now.by_state["unknown"].logs) == (46, 23, 22, 23)
    assert now.volume.cylinder_m3 == pytest.approx(2 * sum(log.volume.cylinder_m3 for log in now.logs), rel=0.01)
    assert (pile.history(3)[-1], pile.alerts()) == (("corrected", "stained"), [])
    pile.calibrate([(384, 0), (768, 0), (768, 544), (384, 544)], how=setups.set_polygon)
    assert min(log.boxes["a"][0] for log in pile.now().logs) > 340
    pile.calibrate(None, how=setups.set_polygon)
    assert pile.now().log_count == 46


def test_no_correction_is_taken_in_the_middle_of_a_replay_or_far_below_what_is_in_sight(pile):
    pile.look(seen(LOGS), 3, every_s=24 * HOUR_S)
    with pytest.raises(Conflict, match="a count under 21"):
        pile.count(2)
    with pile.bench.database.writing() as db:
        piles.mark_due(db, 1, 0)
        step(db, 1, 0)
    with pytest.raises(Conflict, match="being counted again"):
        pile.correct(3, "strike")
