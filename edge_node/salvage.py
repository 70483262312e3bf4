"""Saves what is whole of a damaged outbox."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from edge_node.outbox_file import PUT_ENTRY, PUT_MEMORY, OutboxFile, state_in
from protocol.errors import UserError


def salvage(path: Path, remembered: Sequence[str]) -> int:
    """Puts a new outbox in its place, with every report that is still whole, and says how many that is.

    Bookmarks are not taken over: files are read again, and the aggregator stores only what it lacks.
    """
    (fresh := Path(f"{path}.new")).unlink(missing_ok=True)
    state, saved = None, 0
    with closing(sqlite3.connect(path)) as old:
        old.text_factory = lambda text: text.decode(errors="replace")
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
            old.executescript("PRAGMA locking_mode=EXCLUSIVE; PRAGMA writable_schema=ON;")  # forgives a wrong length
            state = state_in(old)
        new = OutboxFile(fresh, state)
        for part, sequence, receipted, crc, body in _readable(old, "entries") if state else ():
            if part == 0 and crc == new.state.crc(body, part, sequence):
                new.write(PUT_ENTRY, [(part, sequence, int(receipted == 1), crc, body)])
                new.state.last_sequence, saved = max(new.state.last_sequence, sequence), saved + 1
                if saved % 10_000 == 0:
                    new.save()
        for key, crc, value in _readable(old, "memory") if state else ():
            if key in remembered and crc == new.state.crc(value, key):
                new.write(PUT_MEMORY, [(key, crc, value)])
    new.state.damaged_through = new.state.last_sequence
    new.close()
    if new.trouble:
        raise UserError(f"{path}: the outbox is damaged, and there is no room for a new one")
    Path(f"{path}-wal").unlink(missing_ok=True)
    path.replace(f"{path}.damaged")
    fresh.replace(path)
    return saved


def _readable(db: sqlite3.Connection, table: str) -> Iterator[Any]:
    """Leaps over what is damaged, twice as far at each try."""
    at, leap = 0, 1
    while at < 2**62:
        try:
            for rowid, *row in db.execute(f"SELECT rowid, * FROM {table} NOT INDEXED WHERE rowid > ?", (at,)):
                at, leap = max(at, rowid), 1
                yield row
            return
        except sqlite3.DatabaseError, UnicodeDecodeError:
            at, leap = at + leap, 2 * leap
