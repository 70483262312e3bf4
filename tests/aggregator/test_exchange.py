"""A node's side of the protocol against real ingest, over a link that does as it is told."""

import random

import pytest
from sqlalchemy import select

from aggregator.ingest import streams
from aggregator.ingest.batch import ingest
from aggregator.ingest.pace import Pace, rest_ms
from aggregator.store.enrolment import enrolled
from aggregator.store.tables import reports
from aggregator.upkeep.backups import back_up, restore
from aggregator.yard.availability import time_shares
from aggregator.yard.gaps import list_gaps
from aggregator.yard.paging import to_ms
from edge_node.salvage import salvage
from edge_node.uplink.exchange import Exchange
from edge_node.uplink.health import Health
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.mqtt import Message
from protocol.vocabulary import Subject
from tests.support.bench import RULES, T0, board_look, report
from tests.support.piles import seen, stacked


def gaps(bench):
    with bench.database.reading() as db:
        found = list_gaps(db, 99).items[::-1]
    return [(gap.cause, gap.reports, gap.maybe_more, to_ms(gap.since) - T0, to_ms(gap.until) - T0) for gap in found]


def cut_off(node, cut=True):
    node.passes = lambda *_: not cut


def test_half_of_all_messages_can_be_lost_both_ways(node):
    rng = random.Random(0)
    node.passes = lambda *_: rng.random() < 0.5
    for number in range(60):
        node.capture(number)
        node.run(0.5)
    node.run(120, until=lambda: not node.outbox.backlog)
    assert (node.stored, node.outbox.backlog, gaps(node.bench)) == (list(range(60)), 0, [])


def test_a_slow_aggregator_is_not_sent_copies(node):
    node.run(1)
    node.delay_ms = 20_000
    node.capture(*range(10))
    node.run(45)
    assert (node.stored, sum(len(message.reports) for message in node.sent)) == (list(range(10)), 10)


def test_an_aggregator_that_is_behind_slows_the_node_down(node):
    node.run(1)
    node.capture(0)
    cut_off(node)
    node.run(0.25)
    payload = node.bench.signed("a", node.sent[-1].SerializeToString())
    waited = Message(signing.up_topic("a"), payload, T0 + node.at_ms - 4000)
    node.exchange.take(ingest(node.bench.database, RULES, [waited], lambda: T0 + node.at_ms).receipts[0][1])
    before = len(node.sent)
    for number in range(1, 21):
        node.capture(number)
        node.run(0.25)
    assert [len(message.reports) for message in node.sent[before:] if message.reports] == [16]


def test_what_a_full_outbox_drops_shows_as_a_gap_of_just_those(node):
    node.capture(1, 2)
    node.run(2)
    cut_off(node)
    node.steering.config = node.config.model_copy(update={"outbox_mb": 0.0005})
    for number in range(3, 31):
        node.run(1)
        node.capture(number)
    cut_off(node, False)
    node.run(30)
    first_kept = node.stored[2]
    assert 3 < first_kept < 30 and node.stored == [1, 2, *range(first_kept, 31)]
    assert gaps(node.bench) == [("outbox_full", first_kept - 3, False, 1000, 1000 * (first_kept + 1))]
    assert node.shown.lost_reports == first_kept - 3


def test_a_destroyed_outbox_shows_as_a_gap_that_may_hold_more_than_was_heard_of(node):
    node.capture(1)
    node.run(2)
    node.passes = lambda upwards, payload: not (upwards and node.sent[-1].reports)
    node.capture(2, 3, 4)
    node.run(11)
    node.capture(5)
    node.stop()
    node.config.outbox_path.unlink()
    node.start()
    cut_off(node, False)
    node.capture(6)
    node.run(2)
    assert (node.stored, gaps(node.bench)) == ([1, 6], [("outbox_destroyed", 3, True, 1000, 14_250)])


def test_a_damaged_outbox_gives_up_only_the_reports_that_are_hit(node):
    node.capture(*range(1000, 1010))
    node.stop()
    path = node.config.outbox_path
    path.write_bytes(path.read_bytes().replace(b"1004", b"1904"))
    assert salvage(path, []) == 9
    node.start()
    node.run(25)
    assert node.stored == [number for number in range(1000, 1010) if number != 1004]
    assert [gap[:3] for gap in gaps(node.bench)] == [("outbox_destroyed", 1, False)]


def test_after_a_restore_the_node_sends_just_what_is_lacking_and_owns_up_to_the_rest(node, tmp_path, monkeypatch):
    monkeypatch.setattr("edge_node.uplink.exchange.AGAIN_AT_ONCE", 4)
    node.capture(*range(1, 6))
    node.run(2)
    back_up(node.bench.database, tmp_path / "backup")
    node.capture(*range(6, 21))
    node.run(2)
    node.outbox.capacity_bytes = 10 * len(node.sent[-1].reports[-1].body)
    node.outbox.make_room()
    restore(node.bench.database.folder, tmp_path / "backup")
    node.sent.clear()
    node.run(25)
    assert node.stored == [*range(1, 6), *range(11, 21)]
    assert [entry.sequence for message in node.sent for entry in message.reports] == list(range(11, 21))
    assert [gap[:3] for gap in gaps(node.bench)] == [("database_restored", 5, False)]


def test_a_gap_closes_if_its_reports_turn_up_after_all(bench):
    bench.enrol("a")
    bench.reports("a", {n: report(board_look(), n) for n in (1, 6)}, at_s=9)
    bench.heartbeat("a", 10, dropped_through=5)
    bench.reports("a", {n: report(board_look(), n) for n in (2, 4)}, at_s=11)
    assert [gap[1:] for gap in gaps(bench)] == [(1, False, 2000, 4000), (1, False, 4000, 6000)]


def test_past_the_limit_of_gaps_a_report_waits_instead_of_opening_another(bench, monkeypatch):
    monkeypatch.setattr(streams, "MAX_GAPS", 2)
    bench.enrol("a")
    sent = {n: report(board_look(), n) for n in (2, 4, 6, 1)}
    assert [list(bench.reports("a", sent).reports) for _ in range(2)] == [[2, 4, 1], [2, 4, 6, 1]]


def test_a_file_that_is_read_again_under_a_new_outbox_is_stored_once(bench):
    bench.enrol("a")
    bench.enrol("b")
    for name, stream in (("a", 1), ("a", 2), ("b", 1)):
        (sent := report(board_look(), stream)).origin = 42
        assert list(bench.reports(name, {1: sent, 2: sent}, stream=stream).reports) == [1, 2]
    assert bench.boards().total == 2


@pytest.mark.parametrize("jump_ms", [-21 * 86_400_000, -700, 3_600_000])
def test_reports_are_placed_through_a_jump_of_the_clock_and_a_link_that_turns_slow(node, jump_ms):
    node.run(1)
    node.wrong_ms, node.delay_ms = jump_ms, 2000
    node.run(40)
    taken_ms = T0 + node.at_ms
    node.capture(1)
    node.run(15)
    with node.bench.database.reading() as db:
        placed_ms, uncertain = db.execute(select(reports.c.captured_ms, reports.c.time_uncertain)).one()
    assert abs(placed_ms - taken_ms) <= 30 and not uncertain
    assert node.shown.clock_offset_s == pytest.approx(jump_ms / 1000, abs=0.03)


def test_a_clock_that_is_wrong_but_keeps_going_places_a_boot_that_was_never_heard(bench):
    bench.enrol("a")
    wrong_ms = -86_400_000
    bench.heartbeat("a", 10, boot=1, wall_ms=T0 + 10_000 + wrong_ms)
    bench.heartbeat("a", 10, arriving_s=5000, boot=3, wall_ms=T0 + 5_000_000 + wrong_ms)
    bench.reports("a", {1: report(board_look(), 5, boot=2, wall_ms=T0 + 2_000_000 + wrong_ms)}, at_s=5001)
    (board,) = bench.boards().items
    assert (to_ms(board.captured_at) - T0, board.time_uncertain) == (2_000_000, True)


def test_a_run_that_began_and_died_unheard_counts_as_uptime(node):
    node.bench.listen(0, 400)
    cut_off(node)
    node.run(100)
    node.stop()
    node.run(199)
    node.start()
    node.run(30)
    node.exchange = Exchange(node.outbox, Health(300_000), node.steering, node.now)  # as after a salvage
    cut_off(node, False)
    node.run(70)
    with node.bench.database.reading() as db:
        (uptime,) = time_shares(db, enrolled(db), (T0, T0 + 400_000), T0 + 400_000)[2]
    assert (uptime.share, uptime.link_down_s) == (pytest.approx(0.5, abs=0.03), pytest.approx(130, abs=10))


def test_a_heartbeat_carries_the_vital_signs(node, monkeypatch):
    monkeypatch.setattr("edge_node.uplink.exchange.temperature_c", lambda: 61.5)
    node.passes = lambda upwards, _: not (upwards and node.sent[-1].reports)
    node.capture(1, 2)
    node.run(11)
    shown = node.shown
    assert (shown.temperature_c, shown.backlog, shown.clock_offset_s) == (61.5, 2, 0) and shown.disk_free_mb > 1


def test_a_probe_is_answered_but_is_no_sign_of_life(bench):
    bench.enrol("a")
    (answered,) = bench.send("a", 5, probe=9)
    assert answered.answer == wire.Answer(run_id=9, received_ms=T0 + 5000) and bench.node("a", 5).status == "never seen"


def test_in_a_large_yard_only_nodes_that_drive_no_sorter_and_have_no_backlog_are_asked_to_gather(bench, line):
    line.add_sorter()
    bench.enrol("few", place="South")
    bench.enrol("many", place="South")
    pace, body = Pace(), report(board_look()).SerializeToString()
    assert [pace.gather_ms([Message(str(n), b"", 0) for n in range(nodes)], T0) for nodes in (20, 600)] == [0, 3000]
    uplinks = {
        name: wire.Uplink(reports=[wire.Entry(sequence=n + 1, body=body) for n in range(count)]).SerializeToString()
        for name, count in (("top", 1), ("few", 1), ("many", 50))
    }
    messages = [Message(signing.up_topic(name), bench.signed(name, uplink), T0) for name, uplink in uplinks.items()]
    _, receipts, _, sorting = ingest(bench.database, RULES, messages, lambda: T0, 3000)
    assert sorting
    assert [wire.Downlink.FromString(payload[: -signing.TAG_BYTES]).pause_ms for _, payload in receipts] == [0, 3000, 0]


@pytest.mark.parametrize(
    ("gather_ms", "sorting", "waited_ms", "expected_ms"),
    [(0, False, 0, 0), (500, False, 0, 50), (5000, False, 25, 100), (5000, True, 0, 5), (5000, False, 900, 0)],
)
def test_ingest_rests_longer_in_a_larger_yard_but_not_by_a_sorter_or_behind(gather_ms, sorting, waited_ms, expected_ms):
    assert rest_ms(Message("", b"", T0), gather_ms, sorting, T0 + waited_ms) == expected_ms


def test_an_unchanged_look_can_name_a_picture_that_was_read_again(bench, api):
    bench.enrol("a", Subject.PILE)
    bench.heartbeat("a", 1)
    for stream, at_s in ((1, 10), (2, 20)):
        (full := report(seen(stacked(8)), at_s)).origin = 42
        bench.reports("a", {1: full}, at_s, stream)
    for sequence in (2, 3, 4):
        (unchanged := report(seen([]), 3600 * sequence)).pile.unchanged_since = 1
        bench.reports("a", {sequence: unchanged}, 3600 * sequence, stream=2)
    pile = api.get("/api/v1/piles/1").json()
    assert (pile["log_count"], pile["counted_at"]) == (8, "2023-11-15T02:13:20Z")
