"""What is particular to SQLite: one file, one writer at a time."""

import os
import sqlite3
import time
from pathlib import Path

from sqlalchemy import URL, ColumnElement, Connection, create_engine, event
from sqlalchemy.exc import OperationalError

from protocol.errors import UserError
from protocol.private_file import touch_privately

BUSY_TIMEOUT_S = 15
OPENING_ATTEMPTS = 20
KEPT_JOURNAL_BYTES = 64_000_000


class Sqlite:
    shared = False

    def __init__(self, path: Path) -> None:
        touch_privately(path)  # SQLite gives its journal files the same mode and owner
        self._path, self._opened, self.name = path, path.stat(), str(path)
        url = URL.create("sqlite", database=str(path.absolute()))
        # Parameters hold node keys, so they stay out of error messages.
        self.engine = create_engine(
            url, connect_args={"timeout": BUSY_TIMEOUT_S}, hide_parameters=True, max_overflow=-1
        )
        event.listen(self.engine, "connect", _configure)

    def prepare(self) -> None:
        # Two commands may meet at a new file, and SQLite does not wait for the lock that this change needs.
        for attempts_left in reversed(range(OPENING_ATTEMPTS)):
            try:
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                return
            except OperationalError:
                if not attempts_left:
                    raise
                time.sleep(0.05)

    def begin_reading(self, db: Connection) -> None:
        db.exec_driver_sql("BEGIN")

    def begin_writing(self, db: Connection, only: ColumnElement[bool] | None) -> None:
        db.exec_driver_sql("BEGIN IMMEDIATE")  # a reader that asks for the lock later fails instead of waiting

    def claim(self, db: Connection, job: int, slow: bool) -> bool:
        return True

    def check_in_place(self) -> None:
        """SQLite goes on writing to a deleted file, and reports would be receipted that nobody can read."""
        if not (self._path.exists() and os.path.samestat(self._opened, self._path.stat())):
            raise UserError(f"{self._path} was deleted or replaced while the aggregator was running")


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # transactions are begun explicitly
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA synchronous=FULL")  # a receipt promises that a power cut loses nothing
    connection.execute("PRAGMA fullfsync=ON")  # which on macOS takes this too
    connection.execute(f"PRAGMA journal_size_limit={KEPT_JOURNAL_BYTES}")  # or it stays as large as it has ever been
