"""Opens the database, brings its schema up to date, and hands out transactions."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Self

from sqlalchemy import URL, Connection, create_engine, event, select
from sqlalchemy.exc import DatabaseError, OperationalError

from aggregator.store.tables import site
from protocol.errors import SetupError, UserError
from protocol.signing import new_id

FILE_NAME = "timberwatch.db"
MIGRATIONS = Path(__file__).parent / "migrations"
BUSY_TIMEOUT_S = 15
OPENING_ATTEMPTS = 20


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Database:
    def __init__(self, folder: Path) -> None:
        """Of a database that `open` has prepared."""
        self.folder, self._path = folder, folder / FILE_NAME
        self._opened = self._path.stat()
        url = URL.create("sqlite", database=str(self._path.absolute()))
        # Parameters hold node keys, so they stay out of error messages.
        self._engine = create_engine(
            url, connect_args={"timeout": BUSY_TIMEOUT_S}, hide_parameters=True, max_overflow=-1
        )
        self._writer = threading.RLock()  # hands over at once, where SQLite would have the next one sleep and retry
        event.listen(self._engine, "connect", _configure)

    @classmethod
    def open(cls, folder: Path) -> Self:
        path = folder / FILE_NAME
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(0o600)  # SQLite gives its journal files the same mode
        except OSError as error:
            raise SetupError(f"{folder}: cannot be used as the data folder: {error.strerror}") from error
        database = cls(folder)
        try:
            database._prepare()
        except DatabaseError as error:
            raise SetupError(f"{path}: cannot be opened: {error.orig}") from error
        return database

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()

    @contextmanager
    def served_alone(self) -> Iterator[None]:
        """Holds a lock, which SQLite makes portable and the system releases however this process ends."""
        (path := self.folder / "serve.lock").touch(0o600)
        with closing(sqlite3.connect(path, timeout=1)) as lock:
            try:
                lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE;")
            except sqlite3.OperationalError as error:
                raise SetupError(f"{self.folder}: another `timberwatch serve` is using this data folder") from error
            yield

    def check_in_place(self) -> None:
        """SQLite goes on writing to a deleted file, and reports would be receipted that nobody can read."""
        if not (self._path.exists() and os.path.samestat(self._opened, self._path.stat())):
            raise UserError(f"{self._path} was deleted or replaced while the aggregator was running")

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Takes the write lock at once: a reader that asks for it later fails instead of waiting."""
        with self._writer, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    def _prepare(self) -> None:
        from alembic import command, config, util  # slow to import, and the broker's process never needs it

        # Two commands may meet at a new file, and SQLite does not wait for the lock that this change needs.
        for attempts_left in reversed(range(OPENING_ATTEMPTS)):
            try:
                with self._engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                break
            except OperationalError:
                if not attempts_left:
                    raise
                time.sleep(0.05)
        with self.writing() as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise SetupError(
                    f"{self.folder}: written by a later version of Timberwatch; upgrade this one"
                ) from error
            if connection.scalar(select(site.c.epoch)) is None:
                connection.execute(site.insert().values(epoch=new_id()))


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # transactions are begun explicitly
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA synchronous=FULL")  # a receipt promises that a power cut loses nothing
