"""Opens a data folder's database, brings its schema up to date, and hands out transactions."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sqlalchemy import ColumnElement, Connection, inspect, select
from sqlalchemy.exc import DatabaseError, DBAPIError, InterfaceError, InternalError, OperationalError

from aggregator.store.sqlite import Sqlite
from aggregator.store.tables import site
from protocol.errors import SetupError
from protocol.private_file import replace_privately, touch_privately
from protocol.signing import new_id, new_key

if TYPE_CHECKING:
    from aggregator.store.postgres import Postgres

FILE_NAME, URL_FILE_NAME = "timberwatch.db", "database.url"
MIGRATIONS = Path(__file__).parent / "migrations"
UNAVAILABLE = OperationalError, InternalError, InterfaceError  # it is away, locked or full, and may come back


class Job(IntEnum):
    """What only one aggregator at a time may do."""

    REVIEWING = 1
    NOTIFYING = 2
    PRUNING = 3


class Unreachable(SetupError):
    """A database server that may only be starting."""


class Refused(Unreachable):
    """A database server that has turned down the login, or has no such database."""


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def cause_of(error: DBAPIError) -> str:
    return " ".join(str(error.orig).partition("\n")[0].split())


def is_data_folder(folder: Path) -> bool:
    try:
        return (folder / FILE_NAME).exists() or (folder / URL_FILE_NAME).exists()
    except PermissionError as error:
        raise SetupError(f"{folder}: {error.strerror}; run this as its owner, with `sudo -u`") from error


def url_in(folder: Path) -> str | None:
    return file.read_text().strip() if (file := folder / URL_FILE_NAME).exists() else None


def server_at(url: str) -> Postgres:
    from aggregator.store.postgres import Postgres  # slow to import

    return Postgres(url)


class Database:
    def __init__(self, folder: Path, backend: Sqlite | Postgres | None = None) -> None:
        """The folder's own, unless another is given. It has to be prepared, here or by another process."""
        if backend is None:
            backend = server_at(url) if (url := url_in(folder)) else Sqlite(folder / FILE_NAME)
        self.folder, self.name, self.shared, self._backend = folder, backend.name, backend.shared, backend
        self.check_in_place = backend.check_in_place
        self._writer = threading.RLock()  # hands over at once, where SQLite would have the next one sleep and retry

    @classmethod
    def open(cls, folder: Path, url: str | None = None, remember: bool = True) -> Self:
        """The folder remembers `url`, so that no other command has to be told."""
        if is_data_folder(folder) and url and not url_in(folder):
            raise SetupError(
                f"{folder} has a database of its own, which would be left behind. "
                f"`timberwatch move --data {folder} --database URL` takes it to PostgreSQL; or choose another --data"
            )
        with _in(folder):
            database = cls(folder, server_at(url) if url else None).prepared()
            if url and remember and url != url_in(folder):
                with served_alone(folder):  # or commands would go to another database than `serve` does
                    replace_privately(folder / URL_FILE_NAME, url.encode())
        return database

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._backend.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """It sees the database as it was at its first statement."""
        with self._backend.engine.begin() as db:
            self._backend.begin_reading(db)
            yield db

    @contextmanager
    def writing(self, only: ColumnElement[bool] | None = None) -> Iterator[Connection]:
        """Nobody else writes meanwhile; or, with `only`, not to those `places`, their nodes and their reports."""
        with self._writer, self._backend.engine.begin() as db:
            self._backend.begin_writing(db, only)
            yield db

    @contextmanager
    def claiming(self, job: Job) -> Iterator[bool]:
        """False if another aggregator is at it."""
        with self._backend.engine.begin() as db:
            yield self._backend.claim(db, job, slow=job is not Job.REVIEWING)

    def prepared(self) -> Self:
        try:
            self._backend.prepare()
            self._migrate()
        except DBAPIError as error:
            self.__exit__()
            kind = SetupError
            if not isinstance(self._backend, Sqlite) and isinstance(error, UNAVAILABLE):
                kind = Refused if self._backend.refuses(error) else Unreachable
            damaged = "; `timberwatch restore` replaces it with a backup" * (type(error) is DatabaseError)
            raise kind(f"{self.name}: cannot be opened: {cause_of(error)}{damaged}") from error
        return self

    def _migrate(self) -> None:
        with self.reading() as db:
            if {"alembic_version", "site"} <= set(inspect(db).get_table_names()):
                at = db.exec_driver_sql("SELECT version_num FROM alembic_version, site").scalar()
                if at == max(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/*.py")):
                    return
        from alembic import command, config, util  # slow to import

        with self.writing() as db:
            settings = config.Config(attributes={"connection": db})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise SetupError(f"{self.name}: written by a later version of Timberwatch; upgrade this one") from error
            if db.scalar(select(site.c.epoch)) is None:
                db.execute(site.insert().values(epoch=new_id(), secret=new_key(), share_group=new_id()))


@contextmanager
def _in(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise SetupError(f"{folder}: cannot be used as the data folder: {error.strerror}") from error


@contextmanager
def served_alone(folder: Path, command: str = "serve") -> Iterator[None]:
    """Holds a lock, which SQLite makes portable and the system releases however this process ends."""
    with _in(folder):
        touch_privately(path := folder / f"{command}.lock")
    with closing(sqlite3.connect(path, timeout=1)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE;")
        except sqlite3.OperationalError as error:
            raise SetupError(f"{folder}: another `timberwatch {command}` is using this data folder") from error
        yield
