import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy.exc import DBAPIError

from aggregator.ingest import previews
from aggregator.yard.paging import to_ms
from aggregator.yard.quarantined import list_quarantine
from aggregator.yard.summary import summarise
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.vocabulary import Box, Finding, Kind
from tests.support.bench import RULES, T0, board_look, pile_look, report

CLEAR = report(board_look())
KNOTTY = board_look(Finding(Kind.DEAD_KNOT, 0.9, Box(60, 0, 160, 30), ((60, 0), (219, 9), (99, 29))))
DAY_MS = 86_400_000


def quarantined(bench):
    with bench.database.reading() as db:
        return {item.sequence: item.reason for item in list_quarantine(db, 99, None).items}


@settings(max_examples=25)
@given(st.lists(st.lists(st.integers(1, 12), min_size=1, max_size=6), min_size=1, max_size=8))
def test_any_order_and_any_repeats_store_each_report_once_and_receipt_every_copy(bench, messages):
    bench.cleared()
    bench.enrol("line")
    bench.heartbeat("line", 1)
    for sequences in messages:
        receipt = bench.reports("line", {n: report(KNOTTY, n, str(n)) for n in sequences}, at_s=20)
        assert set(receipt.reports) == set(sequences)
    sent = sorted({n for sequences in messages for n in sequences}, reverse=True)
    assert [int(board.image) for board in bench.boards().items] == sent
    with bench.database.reading() as db:
        yard = summarise(db, RULES, T0, [])
    assert (yard.boards.total, yard.boards.by_grade["2"]) == (len(sent), len(sent))


def test_a_report_that_comes_twice_in_one_batch_is_stored_once(bench):
    bench.enrol("a")
    entry = wire.Entry(sequence=1, body=CLEAR.SerializeToString())
    bench.send("a", reports=[entry, entry])
    assert (bench.boards().total, quarantined(bench)) == (1, {})


def test_a_node_that_counts_from_zero_is_served_too(bench):
    bench.enrol("a")
    assert (list(bench.reports("a", {0: CLEAR}).reports), bench.boards().total) == ([0], 1)


def test_the_same_sequence_from_another_stream_or_node_is_another_board(bench):
    bench.enrol("a")
    bench.enrol("b")
    for name, stream in (("a", 1), ("a", 2), ("b", 1)):
        bench.reports(name, {1: CLEAR}, stream=stream)
    assert bench.boards().total == 3


def test_forged_and_malformed_messages_are_dropped_and_counted(bench):
    bench.enrol("a")
    bench.enrol("b")
    body = wire.Uplink(reports=[wire.Entry(sequence=1, body=CLEAR.SerializeToString())]).SerializeToString()
    under_the_wrong_key = signing.sign(bench.keys["b"], signing.up_topic("a"), body)
    for payload in (body, under_the_wrong_key, bench.signed("b", body), bench.signed("a", b"\xff")):
        assert bench.deliver("a", payload) == []
    assert bench.deliver("stranger", body) == []
    assert (bench.boards().total, bench.node("a").rejected_messages, bench.node("b").rejected_messages) == (0, 4, 0)
    with bench.database.reading() as db:
        assert summarise(db, RULES, T0, []).nodes.unattributed_messages == 1


def test_an_unreadable_report_is_kept_and_receipted_and_does_not_hold_up_the_rest(bench):
    bench.enrol("a")
    for _ in range(2):
        assert list(bench.reports("a", {1: b"\xff", 2: CLEAR, 3: report(pile_look(3))}).reports) == [1, 2, 3]
    assert bench.boards().total == 1
    assert quarantined(bench) == {
        1: "not a protobuf Report",
        3: "a pile report from a node that is enrolled for a board",
    }


def test_a_reused_sequence_number_is_not_mistaken_for_a_duplicate(bench):
    bench.enrol("a")
    for _ in range(2):
        for sent in (CLEAR, report(KNOTTY, 5), report(KNOTTY, 6)):
            bench.reports("a", {1: sent})
    assert bench.boards().total == 3


def test_a_batch_that_fails_leaves_nothing_behind_and_gives_no_receipt(bench):
    bench.enrol("a")
    with bench.database.writing() as db:
        db.exec_driver_sql("ALTER TABLE board_counts RENAME TO elsewhere")
    with pytest.raises(DBAPIError):
        bench.reports("a", {1: CLEAR})
    with bench.database.writing() as db:
        db.exec_driver_sql("ALTER TABLE elsewhere RENAME TO board_counts")
    bench.reports("a", {1: CLEAR})
    assert len(bench.boards().items) == 1


def test_a_damaged_report_is_either_a_board_or_in_quarantine(bench):
    bench.enrol("a")
    bench.heartbeat("a", 1)
    whole, sent = report(KNOTTY, 1, "a.jpg").SerializeToString(), []

    @settings(max_examples=300)
    @given(st.dictionaries(st.integers(0, len(whole) - 1), st.integers(0, 255), max_size=3), st.binary(max_size=4))
    def send(damage, tail):
        sent.append(bytes(damage.get(index, byte) for index, byte in enumerate(whole)) + tail)
        assert list(bench.reports("a", {len(sent): sent[-1]}).reports) == [len(sent)]

    send()
    stored, refused = len(bench.boards().items), bench.node("a").quarantined_reports
    assert stored and refused and stored + refused == len(sent)


def test_extreme_numbers_in_a_signed_message_do_not_stop_ingest(bench):
    bench.enrol("a")
    extremes = st.sampled_from([-(2**63), -1, 0, 1, 2**45, 2**63 - 1])

    @given(st.lists(extremes, min_size=8, max_size=8))
    def send(values):
        stream, sequence, boot, monotonic, wall, run, running, dropped = values
        now, sent = wire.Clock(boot_id=boot, monotonic_ms=monotonic, wall_ms=wall), report(KNOTTY)
        sent.captured.CopyFrom(now)
        entries = [wire.Entry(sequence=sequence, body=sent.SerializeToString())]
        beat = wire.Heartbeat(now=now, run_id=run, running_ms=running, dropped_through=dropped, interval_ms=2**32 - 1)
        bench.send("a", stream=stream, heartbeat=beat, reports=entries, previews=entries, goodbye=run)

    send()
    assert bench.boards().total and bench.node("a").rejected_messages
    assert all(0 <= to_ms(board.captured_at) <= T0 for board in bench.boards().items)


@pytest.mark.parametrize(
    ("clock", "expected_ms", "uncertain"),
    [
        ({"wall_ms": T0 + 39_990}, T0 + 39_990, False),
        ({"wall_ms": T0 + 39_000}, T0 + 40_000, False),
        ({"wall_ms": T0 - 21 * DAY_MS}, T0 + 40_000, False),
        ({"wall_ms": T0 + 21 * DAY_MS}, T0 + 40_000, False),
        ({"boot": 9, "wall_ms": T0 - DAY_MS}, T0 - DAY_MS, True),
        ({"boot": 9, "wall_ms": 60_000}, T0 - 2 * DAY_MS, True),
        ({"boot": 9, "wall_ms": T0 + DAY_MS}, T0, True),
    ],
    ids=[
        "right",
        "a second behind",
        "weeks behind",
        "weeks ahead",
        "an unheard boot",
        "one before enrolment",
        "an unheard boot in the future",
    ],
)
def test_a_report_is_placed_by_the_heartbeats_not_by_the_nodes_wall_clock(bench, clock, expected_ms, uncertain):
    bench.enrol("a", at_ms=T0 - 2 * DAY_MS)
    bench.heartbeat("a", 100)
    bench.reports("a", {1: report(KNOTTY, 40, **clock)}, at_s=101)
    (board,) = bench.boards().items
    assert (to_ms(board.captured_at), board.time_uncertain) == (expected_ms, uncertain)


@pytest.mark.parametrize(("late_s", "expected_s"), [(12, 100), (3600, 3700)], ids=["delayed", "our clock was set"])
def test_a_late_heartbeat_shifts_no_report_unless_our_own_clock_has_jumped(bench, late_s, expected_s):
    bench.enrol("a")
    bench.heartbeat("a", 90)
    bench.heartbeat("a", 100, arriving_s=100 + late_s)
    bench.reports("a", {1: report(KNOTTY, 100)}, at_s=101 + late_s)
    assert to_ms(bench.boards().items[0].captured_at) == T0 + 1000 * expected_s


def test_two_heartbeats_that_agree_follow_a_small_step_of_our_own_clock(bench):
    bench.enrol("a")
    for at_s, step_s in ((80, 0), (90, 5), (100, 5)):
        bench.heartbeat("a", at_s, arriving_s=at_s + step_s)
    bench.reports("a", {1: report(KNOTTY, 101)}, at_s=107)
    assert to_ms(bench.boards().items[0].captured_at) == T0 + 106_000


def test_a_heartbeat_is_answered_with_the_reports_of_its_own_batch_counted(bench):
    bench.enrol("a")
    entries = [wire.Entry(sequence=n, body=CLEAR.SerializeToString()) for n in (1, 2, 3)]
    (receipt,) = bench.send("a", reports=entries, heartbeat=wire.Heartbeat(run_id=1, dropped_through=2))
    assert (receipt.answer.highest_sequence, bench.node("a").lost_reports) == (3, 0)


def test_a_replayed_heartbeat_does_not_keep_a_node_alive(bench):
    bench.enrol("a")
    assert bench.node("a").status == "never seen"
    bench.heartbeat("a", 10)
    bench.heartbeat("a", 10, arriving_s=35)
    assert [bench.node("a", at_s).status for at_s in (39, 41)] == ["online", "offline"]


def test_a_goodbye_counts_only_for_its_own_run(bench):
    bench.enrol("a")
    bench.heartbeat("a", 10, started_s=5)
    bench.send("a", 11, goodbye=1)
    assert bench.node("a", 12).status == "online"
    bench.send("a", 13, goodbye=6)
    assert bench.node("a", 14).status == "offline"


def test_of_the_dropped_reports_only_those_that_never_arrived_are_lost(bench):
    bench.enrol("a")
    bench.reports("a", {1: CLEAR, 2: CLEAR, 9: CLEAR})
    assert bench.heartbeat("a", 1, dropped_through=5).answer.highest_sequence == 9
    assert bench.node("a").lost_reports == 3


def test_a_boards_identity_is_kept(bench):
    bench.enrol("a", place="Line 2")
    sent = report(KNOTTY)
    sent.board.MergeFrom(wire.Board(face=wire.BOTTOM, trigger=0))
    bench.reports("a", {1: sent})
    (board,) = bench.boards().items
    assert (board.line, board.face, board.trigger, board.encoder) == ("Line 2", "bottom", 0, None)


def test_previews_wait_for_their_reports_and_only_the_newest_are_kept(bench, monkeypatch):
    monkeypatch.setattr(previews, "KEPT_PREVIEWS", 2)
    bench.enrol("a")
    bench.reports("a", {n: report(KNOTTY, n) for n in (1, 2, 3)}, at_s=9)
    (receipt,) = bench.send("a", previews=[wire.Entry(sequence=n, body=b"jpeg") for n in (1, 2, 3, 4)])
    assert sorted(receipt.previews) == [1, 2, 3]
    assert [bool(board.preview) for board in bench.boards().items] == [True, True, False]
