"""Saw lines, each with a shift and a lot a day. The first and last days are ingested; the rest repeat the first."""

from itertools import cycle
from math import ceil

import numpy as np
from sqlalchemy import Connection, func, select

from aggregator.line.settings import LotDetails, StockState
from aggregator.line.tally import Tally
from aggregator.store import lines, lots
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolment
from aggregator.store.tables import boards, reports
from aggregator.store.tables import lots as lot_rows
from benchmarks.big_yard.sending import DAY_MS, HOUR_MS, Sender, deliver
from benchmarks.ingest import rendered_looks
from edge_node.picture import to_jpeg
from edge_node.previews import PREVIEW_QUALITY, shrunk
from protocol import codec
from protocol import wire_pb2 as wire
from protocol.vocabulary import Face, Look, Subject
from simulator.boards import SCALE, render_board

FACES = {"Line 1": [Face.TOP, Face.BOTTOM], "Line 2": [Face.TOP], "Line 3": [Face.TOP], "Line 4": [Face.TOP]}
SHIFT_MS, LOOK_MS = 8 * HOUR_MS, 20_000
IN_STOCK_DAYS, INGESTED_DAYS, A_PREVIEW_IN = 20, 3, 5


def saw_boards(database: Database, since_ms: int, days: int, at_least: int) -> None:
    looks = rendered_looks(min(67, max(7, at_least // 1000)))
    jpeg = to_jpeg(shrunk(render_board(np.random.default_rng(0), 480).pixels, Subject.BOARD), PREVIEW_QUALITY)
    bodies = {face: cycle([_body(look, face) for look in looks]) for face in (Face.TOP, Face.BOTTOM)}
    cameras = {
        (line, face): Sender(
            database, Enrolment(f"saw-{line[-1]}-{face}", Subject.BOARD, line, SCALE, face=face), since_ms, LOOK_MS
        )
        for line, faces in FACES.items()
        for face in faces
    }
    in_a_shift, first_day = ceil(at_least / days / len(FACES)), (0, 0)
    for day in range(days):
        start_ms = since_ms + (day + 1) * DAY_MS - SHIFT_MS
        with database.writing() as db:
            for line in FACES:
                _change_over(db, line, day, start_ms, StockState.DISPATCHED if days - day > IN_STOCK_DAYS else None)
            if day and days - day > INGESTED_DAYS:
                _copy(db, first_day, day)
                continue
            first_id = _last_id(db) + 1
        times = np.linspace(start_ms, start_ms + SHIFT_MS, in_a_shift, endpoint=False).astype(int).tolist()
        shown, messages = dict.fromkeys(range(0, len(times), A_PREVIEW_IN), jpeg), []
        for (_, face), camera in cameras.items():
            messages += camera.messages(list(zip(times, bodies[face], strict=False)), shown)
        deliver(database, messages)
        if not day:
            with database.reading() as db:
                first_day = first_id, _last_id(db)


def _last_id(db: Connection) -> int:
    return db.scalar(select(func.max(reports.c.id)))


def _copy(db: Connection, ids: tuple[int, int], days_later: int) -> None:
    """Those reports and their boards, into the running lots. Each day's are a stream of their own."""
    step, later_ms = _last_id(db) + 1 - ids[0], days_later * DAY_MS
    added = dict.fromkeys(("id", "top_id", "bottom_id"), step) | {"stream": days_later}
    added |= {"captured_ms": later_ms, "stored_ms": later_ms}
    its_lot = select(lot_rows.c.id).where(lot_rows.c.place_id == boards.c.place_id, lot_rows.c.until_ms.is_(None))
    for table in (reports, boards):
        values = {it.name: it + added[it.name] if it.name in added else it for it in table.c}
        values |= {"lot_id": its_lot.scalar_subquery()} if table is boards else {}
        db.execute(table.insert().from_select(list(values), select(*values.values()).where(table.c.id.between(*ids))))
    (tally := Tally()).add_stored(db, boards.c.id >= ids[0] + step)
    tally.save(db)


def _body(look: Look, face: Face) -> bytes:
    (report := codec.to_report(look)).board.face = wire.Face.Value(face.name)
    return report.SerializeToString()


def _change_over(db: Connection, name: str, day: int, at_ms: int, last_goes: StockState | None) -> None:
    lot = LotDetails(
        name=f"{name[-1]}-{day + 1:03}", thickness_mm=25, pile=f"Pile {day % 5 + 1}", customer=f"Customer {day % 9}"
    )
    lots.change_over(db, line := lines.named(db, name), lot, None, at_ms, at_ms)
    if last_goes and day:
        lots.move(db, line.running.id, last_goes, [], "manager 1", at_ms)
