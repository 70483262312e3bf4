"""One signed message to the aggregator's database and back, which leaves no trace there."""

import time
from typing import NamedTuple

from protocol import signing
from protocol import wire_pb2 as wire
from protocol.codec import open_signed
from protocol.mqtt import Connection

CONNECTING_S, ANSWERING_S, AGAIN_S = 10, 6, 1


class Echo(NamedTuple):
    answer: wire.Answer
    took_ms: int
    clock_offset_ms: int  # ours less the aggregator's


def connects(connection: Connection) -> bool:
    """If not, its `trouble` says why."""
    deadline = time.monotonic() + CONNECTING_S
    while not (connection.session or connection.trouble) and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(connection.session)


def round_trip(connection: Connection, node: str, key: bytes) -> Echo | None:
    up, down, sent = signing.up_topic(node), signing.down_topic(node), dict[int, int]()
    for _ in range(ANSWERING_S // AGAIN_S):
        sent[probe := signing.new_id()] = time.time_ns() // 1_000_000
        connection.publish(up, signing.sign(key, up, wire.Uplink(probe=probe).SerializeToString()))
        deadline = time.monotonic() + AGAIN_S
        while (left_s := deadline - time.monotonic()) > 0:
            for _, payload, received_ms in connection.receive(left_s):
                message = open_signed(wire.Downlink, key, down, payload)
                if message and (sent_ms := sent.get(message.answer.run_id)):
                    return Echo(message.answer, received_ms - sent_ms, sent_ms - message.answer.received_ms)
    return None
