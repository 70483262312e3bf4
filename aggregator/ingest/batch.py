"""Takes a batch of messages in one transaction. Ingest keeps no state of its own between batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import select

from aggregator.fleet.models import parts_for
from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.admission import admit, senders_of
from aggregator.ingest.books import Accepted, Books
from aggregator.ingest.crops import keep_crops
from aggregator.ingest.filing import Filing
from aggregator.ingest.presence import Presence
from aggregator.ingest.previews import keep_previews, keep_snapshot
from aggregator.line.sorter import Command
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolled
from aggregator.store.tables import nodes, places, site, sorters
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.mqtt import Message
from protocol.vocabulary import Subject

BEHIND_MS = 200
FULL = 40  # reports: a node with so many has nothing to gain by waiting for more

_EPOCH, _SORTED_LINES = select(site.c.epoch), select(sorters.c.place_id)


class Answers(NamedTuple):
    """As topic and payload."""

    commands: list[Command]  # for sorters
    receipts: list[tuple[str, bytes]]
    stored: int = 0  # reports that were new
    sorting: bool = False  # a line has a sorter; known only where nodes are asked to gather


def ingest(
    database: Database, rules: RuleSet, messages: Sequence[Message], clock: Callable[[], int], gather_ms: int = 0
) -> Answers:
    """What to publish, which exists only once the commit has succeeded."""
    names = senders_of(messages)
    with database.writing(places.c.id.in_(select(nodes.c.place_id).where(nodes.c.name.in_(names)))) as db:
        now_ms = clock()  # it may have waited long for the database
        epoch, accepted = db.execute(_EPOCH).scalar_one(), admit(db, messages, names)
        books = Books(db, accepted, now_ms)
        presence, filing = Presence(books), Filing(books, rules)
        # Heartbeats place the reports' clocks; previews and answers need the reports.
        for node, uplink, received_ms in accepted:
            if uplink.HasField("heartbeat"):
                presence.hear(node, uplink.stream, uplink.heartbeat, received_ms)
            if uplink.goodbye:
                presence.part(node, uplink.goodbye, received_ms)
        taken = [filing.take(node, uplink) for node, uplink, _ in accepted]
        commands = filing.finish()
        sorted_lines = set(db.scalars(_SORTED_LINES)) if gather_ms else set()
        downlinks = [
            (each, downlink)
            for each, sequences in zip(accepted, taken, strict=True)
            for downlink in _downlinks(books, presence, each, sequences)
        ]
        presence.save()
        filing.note_freshness(clock())  # from now, and not from when the batch began
        books.save()
    # Nodes that wait as long as their messages have send fewer and fuller ones, which cost less a report.
    behind_ms = now_ms - messages[0].received_ms if messages else 0
    pause_ms = min(behind_ms, signing.LONGEST_PAUSE_MS) if behind_ms > BEHIND_MS else 0
    for (node, uplink, _), downlink in downlinks:
        unhurried = node.place_id not in sorted_lines and max(len(uplink.reports), uplink.heartbeat.backlog) < FULL
        downlink.stream, downlink.epoch, downlink.pause_ms = uplink.stream, epoch, max(pause_ms, gather_ms * unhurried)
    receipts = [signed_for(each.node, downlink) for each, downlink in downlinks]
    return Answers(commands, receipts, filing.stored, bool(sorted_lines))


def signed_for(node: Enrolled, downlink: wire.Downlink) -> tuple[str, bytes]:
    topic = signing.down_topic(node.name)
    return topic, signing.sign(node.key, topic, downlink.SerializeToString())


def _downlinks(books: Books, presence: Presence, accepted: Accepted, reports: list[int]) -> Iterator[wire.Downlink]:
    (node, uplink, received_ms), previews, answer = accepted, [], None
    if uplink.previews:
        previews = keep_previews(books, node, uplink.stream, {entry.sequence: entry.body for entry in uplink.previews})
    crops = (
        keep_crops(books, node, uplink.stream, {it.sequence: it.body for it in uplink.crops}) if uplink.crops else []
    )
    if uplink.HasField("snapshot"):
        keep_snapshot(books, node, uplink.snapshot)
    if uplink.HasField("heartbeat"):
        answer = presence.answer(node, uplink.stream, uplink.heartbeat, received_ms)
    elif uplink.probe:
        books.db.execute(nodes.update().where(nodes.c.id == node.id).values(name=node.name))  # proves that it can write
        answer = wire.Answer(run_id=uplink.probe, pile=node.subject is Subject.PILE, received_ms=received_ms)
    if reports or previews or crops or answer:
        yield wire.Downlink(reports=reports, previews=previews, crops=crops, answer=answer)
    if uplink.HasField("want"):
        yield from (wire.Downlink(part=part) for part in parts_for(books.db, node, uplink.want))
