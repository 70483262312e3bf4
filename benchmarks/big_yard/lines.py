"""Saw lines, with every board ingested and graded. Each has a shift and a lot a day."""

from itertools import cycle, islice

import numpy as np

from aggregator.line.settings import LotDetails, StockState
from aggregator.store import lines, lots
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolment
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
IN_STOCK_DAYS, PREVIEW_DAYS, A_PREVIEW_IN = 20, 7, 5


def saw_boards(database: Database, since_ms: int, days: int, boards: int) -> None:
    looks = rendered_looks(min(199, max(7, boards // 1000)))
    jpeg = to_jpeg(shrunk(render_board(np.random.default_rng(0), 480).pixels, Subject.BOARD), PREVIEW_QUALITY)
    bodies = {face: cycle([_body(look, face) for look in looks]) for face in (Face.TOP, Face.BOTTOM)}
    cameras = {
        (line, face): Sender(
            database, Enrolment(f"saw-{line[-1]}-{face}", Subject.BOARD, line, SCALE, face=face), since_ms, LOOK_MS
        )
        for line, faces in FACES.items()
        for face in faces
    }
    shifts = iter(np.diff(np.linspace(0, boards, days * len(FACES) + 1).round()).astype(int).tolist())
    for day in range(days):
        start_ms, messages = since_ms + (day + 1) * DAY_MS - SHIFT_MS, []
        for line, faces in FACES.items():
            _change_over(database, line, day, start_ms, StockState.DISPATCHED if days - day > IN_STOCK_DAYS else None)
            times = np.linspace(start_ms, start_ms + SHIFT_MS, next(shifts), endpoint=False).astype(int).tolist()
            shown = dict.fromkeys(range(0, len(times), A_PREVIEW_IN), jpeg) if days - day <= PREVIEW_DAYS else {}
            for face in faces:
                reports = list(zip(times, islice(bodies[face], len(times)), strict=True))
                messages += cameras[line, face].messages(reports, shown)
        deliver(database, messages)


def _body(look: Look, face: Face) -> bytes:
    (report := codec.to_report(look)).board.face = wire.Face.Value(face.name)
    return report.SerializeToString()


def _change_over(database: Database, name: str, day: int, at_ms: int, last_goes: StockState | None) -> None:
    lot = LotDetails(
        name=f"{name[-1]}-{day + 1:03}", thickness_mm=25, pile=f"Pile {day % 5 + 1}", customer=f"Customer {day % 9}"
    )
    with database.writing() as db:
        lots.change_over(db, line := lines.named(db, name), lot, None, at_ms, at_ms)
        if last_goes and day:
            lots.move(db, line.running.id, last_goes, [], "manager 1", at_ms)
