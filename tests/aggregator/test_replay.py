"""The state of a pile depends on its looks, and never on how they arrived."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from aggregator.fusion import fold
from aggregator.fusion.digest import digest
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.state import PileState, from_bytes, to_bytes
from aggregator.stock.details import Details
from aggregator.store.setups import Setup
from aggregator.store.tables import checkpoints
from aggregator.yard.movements import list_days, list_movements
from protocol.vocabulary import Box, Finding, Framing, Kind, Look, Subject
from tests.support.bench import report
from tests.support.piles import FRESH, HOUR_S, NIGHT, STAINED, STILL, WatchedPile, seen, stacked

LOGS = stacked(24)
END_S = 400 * HOUR_S
UNCHANGED = "unchanged"
LOOKS = [
    seen(LOGS),
    seen(LOGS[:16]),
    seen(LOGS[:16], STAINED),
    seen(LOGS[:8], hidden=(Box(0, 0, 768, 544),)),
    seen(LOGS, pose=STILL.moved(70, 0, 2), view_id=2),
    seen(stacked(20, seed=1), view_id=3),
    NIGHT,
    UNCHANGED,
]
runs = st.tuples(
    st.sampled_from("ab"), st.sampled_from(range(len(LOOKS))), st.integers(1, 4), st.sampled_from([0, 1, 9])
)


def reports_of(story):
    sent, at_s, last_full = [], 10, {"a": 1, "b": 1}
    for node, look, times, every_hours in story:
        for _ in range(times):
            at_s, sequence = at_s + every_hours * HOUR_S, len(sent) + 1
            body = report(seen([]) if LOOKS[look] is UNCHANGED else LOOKS[look], at_s)
            if LOOKS[look] is UNCHANGED:
                body.pile.unchanged_since = last_full[node]
            else:
                last_full[node] = sequence
            sent.append((node, sequence, body))
    return sent


def yard_after(bench, sent):
    bench.cleared()
    for node in "ab":
        bench.enrol(node, Subject.PILE)
        bench.heartbeat(node, 1)
    for node, sequence, body in sent:
        bench.reports(node, {sequence: body}, END_S)
    pile = WatchedPile(bench)
    pile.at_s = END_S
    now = pile.now()
    with bench.database.reading() as db:
        past = list_movements(db, now, 999), list_days(db, now.id, 999)
    return now, past, [pile.history(number) for number in (1, 20) if number <= len(now.logs)]


@settings(max_examples=12, phases=[Phase.generate])  # shrinking a failure takes many minutes
@given(st.lists(runs, min_size=3, max_size=8), st.data())
def test_shuffling_and_duplicating_the_reports_gives_the_same_yard(bench, story, data):
    sent = reports_of([("a", 0, 3, 1), *story])
    again = data.draw(st.lists(st.sampled_from(sent), max_size=5))
    assert yard_after(bench, data.draw(st.permutations(sent + again))) == yard_after(bench, sent)


def test_an_unchanged_report_repeats_the_one_that_it_names_and_without_it_says_nothing(bench):
    sent = reports_of([("a", 0, 3, 1), ("a", 1, 1, 1), ("a", LOOKS.index(UNCHANGED), 2, 1)])
    assert yard_after(bench, sent)[0].log_count == 16
    without = yard_after(bench, sent[:3] + sent[4:])[0]
    assert (without.log_count, without.logs_hidden, without.counted_at) == (
        24,
        0,
        yard_after(bench, sent[:3])[0].counted_at,
    )


def test_checkpoints_thin_out_and_a_look_from_long_ago_still_finds_its_place(pile):
    pile.look(seen(LOGS), 100, every_s=24 * HOUR_S)
    with pile.bench.database.reading() as db:
        assert db.scalar(select(func.count()).select_from(checkpoints)) <= 12
    late = {1000 + number: report(seen([]), 50 * 24 * HOUR_S + number) for number in range(1, 4)}
    pile.bench.reports("a", late, pile.at_s)
    assert sum(pile.history(log.id)[-1][0] == "returned" for log in pile.now().logs) == 24


sides = st.sampled_from([1, 2, 40, 41, 500])
ends = st.builds(
    Finding,
    st.just(Kind.LOG_END),
    st.sampled_from([0, 0.9]),
    st.builds(Box, st.integers(0, 6).map(lambda n: 40 * n), st.integers(0, 2).map(lambda n: 40 * n), sides, sides),
    condition=st.sampled_from([None, FRESH, STAINED]),
)
framings = st.builds(
    Framing, st.integers(0, 2), st.sampled_from([(0, 0), (700, -500)]), st.sampled_from([(), (Box(0, 0, 0, 0),)])
)
odd_looks = st.builds(
    Look,
    st.just(Subject.PILE),
    st.just(768),
    st.just(640),
    findings=(st.lists(ends, max_size=20) | ends.map(lambda end: [end] * 20)).map(tuple),
    framing=framings,
)


@given(st.lists(st.tuples(st.integers(1, 2), odd_looks | st.sampled_from(LOOKS[:-1]), st.integers(1, 4)), max_size=6))
def test_whatever_the_looks_the_movements_add_up_to_the_stock(bench, looks):
    ledger = Ledger(PileState())
    setups = {(node, 1): {Setup.CALIBRATION: [[5, 0, 0], [0, 5, 0], [-0.004 * (node - 1), 0, 1]]} for node in (1, 2)}
    for node, look, times in looks:
        for _ in range(times):
            ledger.at_ms += 10_000_000
            fold.observe(ledger, node, look, False, setups)
    stock = sum(digest(ledger.pile, Details(log_length_m=4)).logs.values())
    assert sum(each.change for each in ledger.movements if each.number not in ledger.withdrawn) == stock
    assert from_bytes(to_bytes(ledger.pile)) == ledger.pile
