"""Takes crops into the pool, and drops the oldest that no grader has labelled."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, select

from aggregator.ingest.books import Books
from aggregator.pool.likeness import likeness_of
from aggregator.store.enrolment import Enrolled
from aggregator.store.tables import boards, crop_bodies, crops, reports
from protocol import crop_codec
from protocol.codec import parse_report
from protocol.errors import UnreadableReport
from protocol.signing import id_of
from protocol.vocabulary import Kind, Subject

KEPT_WAITING = 1000  # of a node's doubtful findings, and as many of its unknown ones
SET_ASIDE_ONE_IN = 4  # of boards


def keep_crops(books: Books, node: Enrolled, stream: int, bodies: Mapping[int, bytes]) -> list[int]:
    """The sequences that need not come again, as those that cannot be read. Crops that overtook their report must."""
    db, theirs = books.db, (reports.c.node_id == node.id, reports.c.stream == stream, reports.c.sequence.in_(bodies))
    if node.subject is Subject.BOARD:
        new = ~reports.c.idle, ~select(crops.c.id).where(crops.c.report_id == reports.c.id).exists()
        for report in db.execute(select(reports).where(*theirs, *new).order_by(reports.c.id)).all():
            with suppress(UnreadableReport):
                _keep(db, report, bodies[report.sequence], books.now_ms)
        _thin_out(db, node)
    return [sequence for sequence in bodies if not books.streams.of(node, stream).awaits(sequence)]


def _keep(db: Connection, report: Row[Any], body: bytes, now_ms: int) -> None:
    look = parse_report(report.body)[1]
    # A board has the id of the face that came first, so this seldom reads more than a few rows.
    its = boards.c.id <= report.id, (boards.c.top_id == report.id) | (boards.c.bottom_id == report.id)
    board_id = db.scalar(select(boards.c.id).where(*its).order_by(boards.c.id.desc()).limit(1))
    for number, crop in crop_codec.unpacked(body).items():
        if board_id is None or number >= len(look.findings):
            continue
        row = crops.insert().values(
            report_id=report.id,
            number=number,
            board_id=board_id,
            node_id=report.node_id,
            captured_ms=report.captured_ms,
            stored_ms=now_ms,
            model_version=look.model_version,
            kind=crop.finding.kind,
            set_aside=id_of(b"board %d" % board_id) % SET_ASIDE_ONE_IN == 0,
            likeness=likeness_of(crop),
        )
        crop_id = db.scalar(row.returning(crops.c.id))
        db.execute(
            crop_bodies.insert(), {"id": crop_id, "content": crop_codec.to_crop(crop, number).SerializeToString()}
        )


def _thin_out(db: Connection, node: Enrolled) -> None:
    for sort in (crops.c.kind == Kind.UNKNOWN, crops.c.kind != Kind.UNKNOWN):
        waiting = crops.c.label.is_(None), crops.c.node_id == node.id, sort
        newest_spare = select(crops.c.id).where(*waiting).order_by(crops.c.id.desc()).offset(KEPT_WAITING).limit(1)
        if (last := db.scalar(newest_spare)) is not None:
            db.execute(crops.delete().where(*waiting, crops.c.id <= last))
