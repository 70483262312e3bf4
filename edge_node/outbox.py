"""The node's durable memory: reports until the aggregator has them, and how far its source has got.

A report and the bookmark of its picture are written in one transaction, so a crash keeps both or neither.
Nothing is handed out for sending before it is on disk, so a sequence number is never used twice.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Self

from protocol.errors import SetupError, UserError
from protocol.signing import new_id

FORMAT = 1
SCHEMA = """
CREATE TABLE state (
    stream INTEGER NOT NULL,
    last_sequence INTEGER NOT NULL DEFAULT 0,
    epoch INTEGER NOT NULL DEFAULT 0,
    dropped_through INTEGER NOT NULL DEFAULT 0,
    bytes INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE entries (
    sequence INTEGER NOT NULL,
    part INTEGER NOT NULL,
    receipted INTEGER NOT NULL DEFAULT 0,
    body BLOB NOT NULL,
    PRIMARY KEY (part, sequence)
);
CREATE INDEX by_urgency ON entries (receipted, part, sequence);
CREATE TABLE bookmarks (key BLOB PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE memory (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TRIGGER grown AFTER INSERT ON entries BEGIN UPDATE state SET bytes = bytes + length(new.body); END;
CREATE TRIGGER shrunk AFTER DELETE ON entries BEGIN UPDATE state SET bytes = bytes - length(old.body); END;
"""


class Part(IntEnum):
    REPORT = 0
    PREVIEW = 1


class Key(NamedTuple):
    part: Part
    sequence: int


class Bookmark(NamedTuple):
    key: bytes
    value: str


class Outbox:
    """Safe to share between threads. Only one process at a time can hold the file."""

    def __init__(self, path: Path, capacity_bytes: int) -> None:
        self._path, self._capacity = path, capacity_bytes
        self.on_put: Callable[[], None] = lambda: None  # called after each put, on the thread that put
        self._lock = threading.RLock()
        self._failure: UserError | None = None
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        except OSError as error:
            raise SetupError(f"{path}: the outbox cannot be written: {error.strerror}") from error
        self._db = sqlite3.connect(path, timeout=2, check_same_thread=False)
        with self._guarded() as db:
            db.executescript("PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;")
            (found,) = db.execute("PRAGMA user_version").fetchone()
            if found == 0:
                first_row = f"INSERT INTO state (stream) VALUES ({new_id()});"
                db.executescript(f"BEGIN; {SCHEMA} {first_row} PRAGMA user_version={FORMAT}; COMMIT;")
            elif found != FORMAT:
                raise SetupError(f"{path}: written by a later version of Timberwatch; upgrade this one")
        self.stream = self._number("SELECT stream FROM state")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._guarded() as db:
            db.commit()
        self._db.close()

    def put(self, report: bytes, preview: bytes | None = None, bookmark: Bookmark | None = None) -> None:
        self.put_all([(report, preview)], [bookmark] if bookmark else [], can_wait=bookmark is not None)

    def put_all(
        self,
        reports: Sequence[tuple[bytes, bytes | None]],
        bookmarks: Iterable[Bookmark],
        can_wait: bool,
        memory: Mapping[str, bytes] | None = None,
    ) -> None:
        """Reports with their previews, and how far the source has got with them: a crash keeps all or none.

        They reach the disk with the next call of `due`: one write for many reports spares an SD card.
        A source that `can_wait` for `make_room` never pushes out an undelivered report.
        """
        with self._guarded() as db:
            first = self.last_sequence + 1
            for sequence, entry in enumerate(reports, first):
                db.execute("UPDATE state SET last_sequence = ?", (sequence,))
                rows = [(sequence, part, body) for part, body in zip(Part, entry, strict=True) if body is not None]
                db.executemany("INSERT INTO entries (sequence, part, body) VALUES (?, ?, ?)", rows)
            db.executemany("INSERT OR REPLACE INTO bookmarks VALUES (?, ?)", bookmarks)
            self.remember(**memory or {})
            if not self.make_room() and not can_wait:
                self._drop(Part.REPORT, receipted=False, before=first)
        if reports:
            self.on_put()

    def due(self, most: int) -> list[Key]:
        """What has no receipt yet, most urgent first: reports before previews, old before new."""
        with self._guarded() as db:
            db.commit()
            query = "SELECT part, sequence FROM entries WHERE receipted = 0 ORDER BY part, sequence LIMIT ?"
            return [Key(Part(part), sequence) for part, sequence in db.execute(query, (most,))]

    def body(self, key: Key) -> bytes | None:
        with self._guarded() as db:
            row = db.execute("SELECT body FROM entries WHERE part = ? AND sequence = ?", key).fetchone()
        return bytes(row[0]) if row else None

    def receipt(self, keys: Iterable[Key]) -> None:
        """Reports stay while there is room, in case the aggregator's database is restored from a backup."""
        with self._guarded() as db:
            for key in keys:
                change = "UPDATE entries SET receipted = 1" if key.part is Part.REPORT else "DELETE FROM entries"
                db.execute(f"{change} WHERE part = ? AND sequence = ?", key)

    def reconcile(self, epoch: int, highest_stored: int) -> None:
        """Makes all reports due again if this database is not the one that receipted them, or an older copy of it."""
        with self._guarded() as db:
            receipted = self._number("SELECT coalesce(max(sequence), 0) FROM entries WHERE receipted = 1 AND part = 0")
            if epoch != self._number("SELECT epoch FROM state") or highest_stored < receipted:
                db.execute("UPDATE state SET epoch = ?", (epoch,))
                db.execute("UPDATE entries SET receipted = 0 WHERE receipted = 1")

    def bookmark(self, key: bytes) -> str | None:
        with self._guarded() as db:
            row = db.execute("SELECT value FROM bookmarks WHERE key = ?", (key,)).fetchone()
        return str(row[0]) if row else None

    def remember(self, **values: bytes) -> None:
        with self._guarded() as db:
            db.executemany("INSERT OR REPLACE INTO memory VALUES (?, ?)", values.items())

    def recall(self, key: str) -> bytes | None:
        with self._guarded() as db:
            row = db.execute("SELECT value FROM memory WHERE key = ?", (key,)).fetchone()
        return bytes(row[0]) if row else None

    def has_receipt(self, sequence: int) -> bool:
        return bool(
            self._number(f"SELECT count(*) FROM entries WHERE part = 0 AND sequence = {sequence:d} AND receipted")
        )

    @property
    def last_sequence(self) -> int:
        return self._number("SELECT last_sequence FROM state")

    @property
    def backlog(self) -> int:
        return self._number("SELECT count(*) FROM entries WHERE receipted = 0 AND part = 0")

    @property
    def dropped_through(self) -> int:
        return self._number("SELECT dropped_through FROM state")

    def make_room(self) -> bool:
        """Drops what can be spared. False if undelivered reports alone overfill the outbox."""
        return self._drop(Part.REPORT, receipted=True) or self._drop(Part.PREVIEW, receipted=False)

    def _drop(self, part: Part, receipted: bool, before: int = 2**63 - 1) -> bool:
        """The oldest entries of one sort until the rest fits; False if they run out first."""
        with self._guarded() as db:
            while self._number("SELECT bytes FROM state") > self._capacity:
                query = "SELECT min(sequence) FROM entries WHERE receipted = ? AND part = ? AND sequence < ?"
                (oldest,) = db.execute(query, (receipted, part, before)).fetchone()
                if oldest is None:
                    return False
                db.execute("DELETE FROM entries WHERE part = ? AND sequence = ?", (part, oldest))
                if part is Part.REPORT and not receipted:
                    db.execute("UPDATE state SET dropped_through = max(dropped_through, ?)", (oldest,))
        return True

    def _number(self, query: str) -> int:
        with self._guarded() as db:
            return int(db.execute(query).fetchone()[0])

    @contextmanager
    def _guarded(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._failure:
                raise self._failure
            try:
                yield self._db
            except sqlite3.DatabaseError as error:
                self._db.close()  # rolls back, and keeps the other thread from going on as if nothing was lost
                self._failure = _explained(self._path, error)
                raise self._failure from error


def _explained(path: Path, error: sqlite3.DatabaseError) -> UserError:
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_BUSY":
        return SetupError(f"{path}: in use; this node is running already")
    if code in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
        return SetupError(
            f"{path}: the outbox is damaged. Move it away to start a new one; first move pictures that "
            "were reported already out of the source folder, or they will be reported again"
        )
    return UserError(f"{path}: the outbox cannot be used: {error}")
