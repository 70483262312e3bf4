"""Seeded, bounded runs of messages that are signed but senseless."""

import random
from itertools import count

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field

from aggregator.alerts.review import review
from protocol import codec, signing
from protocol import wire_pb2 as wire
from protocol.errors import UnreadableReport
from protocol.vocabulary import Subject
from tests.aggregator.test_ingest import KNOTTY
from tests.support.bench import T0, report
from tests.support.piles import STAINED, seen, stacked

NUMBERS = [0, 1, 2, 3, 7, 100, 1000, 2**24, 2**31 - 1, 2**32 - 1, 2**45, 2**63 - 1, -1, -(2**31), -(2**63)]
TEXTS = ["", "\0", "=1+1", "<b>", "堆" * 400, "{", '{"sleep": 7}', "a\nb"]
SEEDS = [report(look, 1, "a.jpg").SerializeToString() for look in (KNOTTY, seen(stacked(6), STAINED, sway=(1, 1)))]


def mutated(rng, body):
    body = bytearray(body)
    for _ in range(rng.choice((1, 1, 2, 5))):
        at, length = rng.randrange(len(body) + 1), rng.choice((0, 1, 1, 1, 4))
        body[at : at + length] = rng.choice((rng.randbytes(length), b"", b"\xff" * 9 + b"\1", body[at : at + 20]))
    return bytes(body)


def filled(rng, message):
    """Any of its fields, with whatever their types allow."""
    for field in message.DESCRIPTOR.fields:
        for _ in range(rng.choice((0, 1, 3) if field.is_repeated else (0, 1, 1))):
            holder = getattr(message, field.name)
            if field.type == Field.TYPE_MESSAGE:
                filled(rng, holder.add() if field.is_repeated else holder)
                continue
            values = {
                Field.TYPE_STRING: TEXTS,
                Field.TYPE_BYTES: [b"", *SEEDS, mutated(rng, rng.choice(SEEDS))],
                Field.TYPE_FLOAT: [0.0, 1e30, float("nan"), float("-inf")],
                Field.TYPE_BOOL: [False, True],
            }.get(field.type, rng.choice((NUMBERS[:7], NUMBERS[:7], NUMBERS[:11], NUMBERS)))
            try:
                holder.append(rng.choice(values)) if field.is_repeated else setattr(
                    message, field.name, rng.choice(values)
                )
            except ValueError:
                continue
    return message


def test_the_decoder_reads_a_report_or_says_why_not():
    rng, outcomes = random.Random(0), {"read": 0, "refused": 0}
    for turn in range(30_000):
        body = mutated(rng, rng.choice(SEEDS)) if turn % 10 else filled(rng, wire.Report()).SerializeToString()
        try:
            _, look = codec.parse_report(body)
        except UnreadableReport:
            outcomes["refused"] += 1
        else:
            assert all(
                found.box.within(look.width, look.height) and len(tuple(found.outline)) <= 256
                for found in look.findings
            )
            outcomes["read"] += 1
    assert min(outcomes.values()) > 1000


def test_no_changed_byte_gets_past_the_signature():
    rng, key = random.Random(0), bytes(range(32))
    genuine = signing.sign(key, "t", wire.Uplink(reports=[wire.Entry(sequence=1, body=SEEDS[0])]).SerializeToString())
    for _ in range(5000):
        payload = mutated(rng, genuine)
        assert (codec.open_signed(wire.Uplink, key, "t", payload) is not None) == (payload == genuine)


def test_nothing_that_a_node_can_sign_stops_ingest_alerts_or_the_api(bench, api):
    bench.enrol("a")
    bench.enrol("b", Subject.PILE)
    rng, answered, ticks = random.Random(0), 0, count(1)
    for turn in range(500):
        uplink, name = filled(rng, wire.Uplink()), rng.choice("ab")
        if turn % 2:  # or few heartbeats would count
            uplink.heartbeat.now.monotonic_ms = next(ticks)
        body = uplink.SerializeToString()
        answered += len(bench.deliver(name, bench.signed(name, body if turn % 5 else mutated(rng, body)), turn))
        if turn % 50 == 49:
            review(bench.database, T0 + 1000 * turn)
            for path in ("nodes", "gaps", "boards", "piles", "alerts", "availability", "availability/outages"):
                api.get(
                    f"/api/v1/{path}", params={"since": "2023-11-14T00:00:00Z"} if "avail" in path else {}
                ).raise_for_status()
            api.get("/metrics").raise_for_status()
    assert answered > 100 and bench.boards().total and bench.node("a").rejected_messages


@pytest.mark.parametrize("data", ["sqlite"], indirect=True)
def test_nothing_unsigned_moves_a_node(node):
    node.capture(1)
    node.passes = lambda upwards, _: not (upwards and node.sent[-1].reports)
    node.run(1)
    rng = random.Random(0)
    for _ in range(2000):
        downlink = filled(rng, wire.Downlink())
        downlink.stream, downlink.reports[:] = node.outbox.stream, [1]
        node.exchange.take(signing.sign(bytes(32), node.exchange.down, downlink.SerializeToString()))
    node.run(2)
    assert (node.outbox.backlog, node.shown.rejected_receipts, node.steering.orders_id) == (1, 2000, 0)
