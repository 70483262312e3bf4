"""What the parts of ingest share for one batch, so that each is read and written once however many nodes it has."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from aggregator.ingest.clocks import Clocks
from aggregator.ingest.streams import Streams
from aggregator.store.enrolment import Enrolled
from aggregator.store.spans import Recorder
from protocol import wire_pb2 as wire


class Accepted(NamedTuple):
    node: Enrolled
    uplink: wire.Uplink
    received_ms: int


class Books:
    def __init__(self, db: Connection, accepted: Sequence[Accepted], now_ms: int) -> None:
        self.db, self.now_ms, self.spans = db, now_ms, Recorder()
        self.clocks = Clocks(db, {node.id: node for node, _, _ in accepted}.values())
        self.streams = Streams(db, ((node, uplink.stream) for node, uplink, _ in accepted))

    def save(self) -> None:
        self.clocks.save()
        self.streams.save()
        self.spans.save(self.db, self.now_ms)
