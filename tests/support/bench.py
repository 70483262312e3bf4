"""A real database and real ingest, fed with messages by hand at times of the test's choosing."""

from aggregator.fusion.replay import Fuser
from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.batch import ingest
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolment, enrol
from aggregator.store.spans import note_listening
from aggregator.store.tables import metadata
from aggregator.yard.boards import Selection, list_boards
from aggregator.yard.nodes import get_node
from protocol import codec, signing
from protocol import wire_pb2 as wire
from protocol.mqtt import Message
from protocol.vocabulary import Board, Box, Finding, Kind, Look, Subject

RULES = RuleSet.named("softwood")
T0 = 1_700_000_000_000
STREAM = 77
BOARD_KINDS = frozenset(Kind) - {Kind.LOG_END}


def board_look(*findings, looked_for=BOARD_KINDS):
    """The board is 500 pixels wide and 2,000 long."""
    return Look(Subject.BOARD, 600, 2000, None, findings, Board(Box(50, 0, 500, 2000), True), looked_for)


def pile_look(logs):
    ends = tuple(Finding(Kind.LOG_END, 0.9, Box(10 * number, 0, 10, 10)) for number in range(logs))
    return Look(Subject.PILE, 640, 640, None, ends, looked_for=frozenset({Kind.LOG_END}))


def report(look, at_s=0, picture="", boot=1, wall_ms=None):
    """From a node that booted at T0."""
    built = codec.to_report(look)
    built.picture = picture
    monotonic_ms = round(1000 * at_s)
    built.captured.CopyFrom(wire.Clock(boot_id=boot, monotonic_ms=monotonic_ms, wall_ms=wall_ms or T0 + monotonic_ms))
    return built


class Bench:
    def __init__(self, folder):
        self.database, self.keys = Database.open(folder), {}
        self.commands = []

    def cleared(self):
        """For a property's next example."""
        with self.database.writing() as db:
            for table in reversed(metadata.sorted_tables):
                db.execute(table.delete() if table.name != "site" else table.update().values(rules=None))
            if self.database.shared:
                db.exec_driver_sql("SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S'")
        self.keys, self.commands = {}, []
        return self

    def enrol(self, name, subject=Subject.BOARD, place="North", scale=None, at_ms=T0, face=None, replace=False):
        with self.database.writing() as db:
            self.keys[name] = enrol(db, Enrolment(name, subject, place, scale, replace, face), at_ms)

    def deliver(self, name, payload, at_s=0):
        now = T0 + round(1000 * at_s)
        commands, receipts, *_ = ingest(
            self.database, RULES, [Message(signing.up_topic(name), payload, now)], lambda: now
        )
        self.commands += commands
        Fuser(self.database).catch_up()
        return [wire.Downlink.FromString(signing.verify(self.keys[name], *receipt)) for receipt in receipts]

    def signed(self, name, body):
        return signing.sign(self.keys[name], signing.up_topic(name), body)

    def send(self, name, at_s=0, stream=STREAM, **fields):
        return self.deliver(name, self.signed(name, wire.Uplink(stream=stream, **fields).SerializeToString()), at_s)

    def send_together(self, fields_by_node, at_s):
        now, messages = T0 + 1000 * at_s, []
        for name, fields in fields_by_node:
            body = wire.Uplink(stream=STREAM, **fields).SerializeToString()
            messages.append(Message(signing.up_topic(name), self.signed(name, body), now))
        ingest(self.database, RULES, messages, lambda: now)

    def reports(self, name, by_sequence, at_s=0, stream=STREAM):
        bodies = {
            key: value if isinstance(value, bytes) else value.SerializeToString() for key, value in by_sequence.items()
        }
        (receipt,) = self.send(name, at_s, stream, reports=[wire.Entry(sequence=n, body=b) for n, b in bodies.items()])
        return receipt

    def heartbeat(self, name, at_s, started_s=0, arriving_s=None, stream=STREAM, boot=1, wall_ms=0, **fields):
        """Every 10 s, with a look expected every 20 s."""
        beat = wire.Heartbeat(
            now=wire.Clock(boot_id=boot, monotonic_ms=1000 * at_s, wall_ms=wall_ms),
            run_id=1 + started_s,
            running_ms=1000 * (at_s - started_s),
            interval_ms=10_000,
            look_interval_ms=20_000,
            **fields,
        )
        return self.send(name, arriving_s or at_s, stream, heartbeat=beat)[0]

    def listen(self, since_s, until_s):
        note_listening(self.database, T0 + 1000 * since_s, T0 + 1000 * until_s)

    def boards(self):
        with self.database.reading() as db:
            return list_boards(db, Selection(), 1000)

    def node(self, name, at_s=0):
        with self.database.reading() as db:
            return get_node(db, T0 + 1000 * at_s, name)
