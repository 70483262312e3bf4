"""The outbox's SQLite file. It works on in memory while the disk is full."""

import logging
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from protocol.errors import SetupError, UserError
from protocol.private_file import touch_privately
from protocol.signing import new_id

FORMAT = 1
RETRY_S = 2
MOST_UNSAVED_BYTES, STATEMENT_BYTES = 20_000_000, 200
SCHEMA = """
CREATE TABLE state (
    stream INTEGER NOT NULL,
    last_sequence INTEGER NOT NULL,
    dropped_through INTEGER NOT NULL,
    damaged_through INTEGER NOT NULL,
    bytes INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE entries (
    part INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    receipted INTEGER NOT NULL,
    crc INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (part, sequence)
);
CREATE INDEX by_urgency ON entries (receipted, part, sequence);
CREATE TABLE bookmarks (key BLOB PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE memory (key TEXT PRIMARY KEY, crc INTEGER NOT NULL, value BLOB NOT NULL);
CREATE TRIGGER grown AFTER INSERT ON entries BEGIN UPDATE state SET bytes = bytes + length(new.body); END;
CREATE TRIGGER shrunk AFTER DELETE ON entries BEGIN UPDATE state SET bytes = bytes - length(old.body); END;
"""
SETTINGS = (
    "locking_mode=EXCLUSIVE",
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",
    "cache_spill=OFF",
    "temp_store=MEMORY",
)
PUT_ENTRY, PUT_MEMORY = "INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?)", "REPLACE INTO memory VALUES (?, ?, ?)"
DELETE_ENTRY = "DELETE FROM entries WHERE part = ? AND sequence = ?"
STATE = "stream, last_sequence, dropped_through, damaged_through"

log = logging.getLogger(__name__)


class Damaged(UserError):
    pass


@dataclass
class State:
    stream: int
    last_sequence: int = 0
    dropped_through: int = 0
    damaged_through: int = 0

    def crc(self, body: object, *name: object) -> int:
        """SQLite does not notice a worn card's wrong bytes."""
        return zlib.crc32(body, zlib.crc32(repr((self.stream, *name)).encode())) if isinstance(body, bytes) else -1


class OutboxFile:
    """Only one process at a time can hold it."""

    def __init__(self, path: Path, new: State | None = None) -> None:
        self.path, self.lock, self.trouble = path, threading.RLock(), ""
        self._unsaved, self._unsaved_bytes, self._retry_at = dict[tuple[Any, ...], Sequence[Any]](), 0, 0.0
        self.failure: UserError | None = None
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            touch_privately(path)
        except OSError as error:
            raise SetupError(f"{path}: the outbox cannot be written: {error.strerror}") from error
        self._db = sqlite3.connect(path, timeout=2, check_same_thread=False)
        with self._guarded() as db:
            db.executescript("".join(f"PRAGMA {setting};" for setting in SETTINGS))
            if (found := self.number("PRAGMA user_version")) == 0:
                first_row = f"INSERT INTO state ({STATE}) VALUES {astuple(new or State(new_id()))};"
                db.executescript(f"BEGIN; {SCHEMA} {first_row} PRAGMA user_version={FORMAT}; COMMIT;")
            elif found != FORMAT:
                db.close()
                raise SetupError(f"{path}: written by a later version of Timberwatch; upgrade this one")
            self.state = state_in(db) or self.give_up()
        self._saved = astuple(self.state)

    @property
    def overflowing(self) -> bool:
        """The disk has been full for so long that memory holds no more."""
        return bool(self.trouble) and self._unsaved_bytes > MOST_UNSAVED_BYTES

    def read(self, query: str, *values: object) -> list[Any]:
        with self._guarded() as db:
            return db.execute(query, values).fetchall()

    def number(self, query: str, *values: object) -> int:
        """0 for null."""
        found = self.read(query, *values) or self.give_up()
        return found[0][0] if isinstance(found[0][0], int) else 0

    def write(self, statement: str, rows: Sequence[Sequence[Any]], named_by: int = 2) -> None:
        """Until they are saved, rows are kept to be written again; of those that begin alike, only the latest."""
        with self._guarded() as db:
            if rows:
                db.executemany(statement, rows)
            for row in rows:
                self._forget(key := (statement, *row[:named_by]))
                self._unsaved[key], self._unsaved_bytes = row, self._unsaved_bytes + _size(row)

    def delete(self, part: int, sequence: int) -> None:
        never_saved = self._forget((PUT_ENTRY, part, sequence))
        self.write(DELETE_ENTRY, [(part, sequence)])
        if never_saved:
            self._forget((DELETE_ENTRY, part, sequence))

    def is_only_in_memory(self, part: int, sequence: int) -> bool:
        return bool(self.trouble) and (PUT_ENTRY, part, sequence) in self._unsaved

    def save(self, insist: bool = False) -> None:
        with self._guarded() as db:
            state = astuple(self.state)
            if not (self._unsaved or state != self._saved) or (time.monotonic() < self._retry_at and not insist):
                return
            try:
                db.execute(f"UPDATE state SET ({STATE}) = (?, ?, ?, ?)", state)
                db.commit()
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                    raise
                db.rollback()
                for key, row in self._unsaved.items():
                    db.execute(key[0], row)
                if not self.trouble:
                    log.error("%s cannot be written (%s); reports are sent from memory meanwhile", self.path, error)
                self.trouble, self._retry_at = f"its outbox cannot be written: {error}", time.monotonic() + RETRY_S
            else:
                if self.trouble:
                    log.info("%s can be written again", self.path)
                self._unsaved, self._unsaved_bytes, self._saved, self.trouble = {}, 0, state, ""

    def close(self) -> None:
        self.save(insist=True)
        self._db.close()

    def give_up(self) -> Any:
        """It holds what cannot be."""
        with self._guarded():
            raise sqlite3.DatabaseError

    def _forget(self, key: tuple[Any, ...]) -> bool:
        if (row := self._unsaved.pop(key, None)) is not None:
            self._unsaved_bytes -= _size(row)
        return row is not None

    @contextmanager
    def _guarded(self) -> Iterator[sqlite3.Connection]:
        with self.lock:
            if self.failure:
                raise self.failure
            try:
                yield self._db
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                self._db.close()  # rolls back, and keeps the other thread from going on as if nothing was lost
                self.failure = _explained(self.path, error)
                raise self.failure from error


def _size(row: Sequence[Any]) -> int:
    return STATEMENT_BYTES + (len(row[-1]) if isinstance(row[-1], bytes) else 0)


def _explained(path: Path, error: Exception) -> UserError:
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_BUSY":
        return SetupError(f"{path}: in use; this node is running already")
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_NOMEM")):
        return UserError(f"{path}: the outbox cannot be used: {error}")
    return Damaged(f"{path}: the outbox is damaged")


def state_in(db: sqlite3.Connection) -> State | None:
    row = db.execute(f"SELECT {STATE} FROM state").fetchone()
    sound = row and all(isinstance(value, int) for value in row) and 0 <= min(row[2:]) <= max(row[2:]) <= row[1] < 2**46
    return State(*row) if sound else None
