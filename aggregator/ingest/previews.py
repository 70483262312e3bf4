"""Keeps each node's newest previews, one a day of a pile, and the snapshot that it was asked for."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from aggregator.fusion.state import DAY_MS
from aggregator.ingest.books import Books
from aggregator.store.enrolment import Enrolled
from aggregator.store.orders import amending
from aggregator.store.statements import store, upsert
from aggregator.store.tables import previews, reports, snapshots
from aggregator.yard.previews import photographs
from protocol import wire_pb2 as wire
from protocol.codec import MAX_CLOCK_MS
from protocol.vocabulary import Subject

KEPT_PREVIEWS = 2000  # of a line
KEPT_DAYS, KEPT_OF_A_PILE = 400, 10  # the newest few stay too, since an open page may yet ask for one
MAX_PREVIEW_BYTES = 500_000


def keep_previews(books: Books, node: Enrolled, stream: int, jpegs: Mapping[int, bytes]) -> list[int]:
    """The sequences that need not come again. A preview that has overtaken its report must."""
    db, theirs = books.db, (reports.c.node_id == node.id, reports.c.stream == stream, reports.c.sequence.in_(jpegs))
    rows = [
        {"id": report_id, "node_id": node.id, "jpeg": jpegs[sequence]}
        for sequence, report_id in db.execute(select(reports.c.sequence, reports.c.id).where(*theirs))
        if len(jpegs[sequence]) <= MAX_PREVIEW_BYTES
    ]
    if rows:
        db.execute(upsert(db, previews).on_conflict_do_nothing(), rows)
        _thin_out(db, node)
    return [sequence for sequence in jpegs if not books.streams.of(node, stream).awaits(sequence)]


def _thin_out(db: Connection, node: Enrolled) -> None:
    own, of_a_pile = previews.c.node_id == node.id, node.subject is Subject.PILE
    newest_first = select(previews.c.id).where(own).order_by(previews.c.id.desc())
    newest_spare = newest_first.offset(KEPT_OF_A_PILE if of_a_pile else KEPT_PREVIEWS).limit(1).scalar_subquery()
    spare = previews.delete().where(own, previews.c.id <= newest_spare)
    if of_a_pile:  # a day's last picture is the one that fits its scene
        daily = {each.captured_ms // DAY_MS: each.id for each in photographs(db, [node.id])}
        spare = spare.where(previews.c.id.not_in(list(daily.values())[-KEPT_DAYS:]))
    db.execute(spare)


def keep_snapshot(books: Books, node: Enrolled, snapshot: wire.Snapshot) -> None:
    with amending(books.db, node.id) as orders:
        if snapshot.request and snapshot.request == orders.snapshot and snapshot.captured.monotonic_ms < MAX_CLOCK_MS:
            captured_ms, _ = books.clocks.place(node, snapshot.captured, books.now_ms)
            picture = {"width": snapshot.width, "height": snapshot.height, "jpeg": snapshot.jpeg}
            store(books.db, snapshots, [{"node_id": node.id, "captured_ms": captured_ms, **picture}])
            orders.snapshot = 0
    node.orders_id = orders.id
