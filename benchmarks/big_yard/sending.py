"""Feeds the real ingest with what a node sent in the past."""

from collections.abc import Mapping, Sequence

from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.batch import ingest
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolment, enrol
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.mqtt import Message

RULES = RuleSet.named("softwood")
HOUR_MS, DAY_MS = 3_600_000, 86_400_000
STREAM = BOOT = 1
A_MESSAGE = 500


class Sender:
    def __init__(self, database: Database, wanted: Enrolment, since_ms: int, look_interval_ms: int) -> None:
        with database.writing() as db:
            self._key = enrol(db, wanted, since_ms)
        self._topic, self._since_ms, self._interval_ms = signing.up_topic(wanted.name), since_ms, look_interval_ms
        self.sequence = 0

    def messages(self, reports: Sequence[tuple[int, bytes]], previews: Mapping[int, bytes] = {}) -> list[Message]:
        """Each report is its time, and its body without that. Previews go by the place of their report."""
        at_ms, first = reports[-1][0], self.sequence + 1
        intervals = {"interval_ms": 10_000, "look_interval_ms": self._interval_ms}
        beat = wire.Heartbeat(now=self._clock(at_ms), run_id=1, running_ms=at_ms - self._since_ms, **intervals)
        entries = [
            wire.Entry(sequence=sequence, body=wire.Report(captured=self._clock(ms)).SerializeToString() + body)
            for sequence, (ms, body) in enumerate(reports, first)
        ]
        self.sequence += len(reports)
        uplinks = [wire.Uplink(heartbeat=beat)]
        uplinks += [wire.Uplink(reports=entries[at : at + A_MESSAGE]) for at in range(0, len(entries), A_MESSAGE)]
        uplinks += [wire.Uplink(previews=[wire.Entry(sequence=first + at, body=it)]) for at, it in previews.items()]
        for uplink in uplinks:
            uplink.stream = STREAM
        bodies = (signing.sign(self._key, self._topic, uplink.SerializeToString()) for uplink in uplinks)
        return [Message(self._topic, body, at_ms) for body in bodies]

    def _clock(self, at_ms: int) -> wire.Clock:
        return wire.Clock(boot_id=BOOT, monotonic_ms=at_ms - self._since_ms, wall_ms=at_ms)


def deliver(database: Database, messages: list[Message]) -> None:
    at_ms = max(message.received_ms for message in messages)
    ingest(database, RULES, messages, lambda: at_ms)
