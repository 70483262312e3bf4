"""Backs up, restores and moves a site. A backup is one SQLite file, whichever database it came from."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import exists, select
from sqlalchemy.exc import DBAPIError

from aggregator.store.changes import COMMAND_LINE, Deed, record
from aggregator.store.database import (
    FILE_NAME,
    URL_FILE_NAME,
    Database,
    Unreachable,
    cause_of,
    is_data_folder,
    served_alone,
    server_at,
    url_in,
)
from aggregator.store.sqlite import Sqlite
from aggregator.store.tables import places, site, tokens
from aggregator.upkeep.access import Access
from aggregator.upkeep.copying import Tell, replace_all, take_time
from protocol.errors import SetupError, UserError
from protocol.private_file import replace_privately
from protocol.signing import new_id


def back_up(database: Database, file: Path, tell: Tell | None = None) -> None:
    """As it was at one moment, while it goes on running. The file appears only once it is whole."""
    if file.exists():
        raise SetupError(f"{file}: exists already; choose another name")
    with _named(file, "cannot be written"), TemporaryDirectory(dir=file.parent, prefix=".backup-") as scratch:
        (draft := Path(scratch) / FILE_NAME).touch(0o600)
        with closing(sqlite3.connect(draft)) as written:
            if database.shared:
                with Database.open(Path(scratch)) as copy, database.reading() as source, copy.writing() as target:
                    replace_all(source, target, tell)
            else:
                with closing(sqlite3.connect(database.folder / FILE_NAME)) as original:
                    original.backup(written)
            written.execute("PRAGMA journal_mode=DELETE")
            _check(written, database.name)
        draft.rename(file)


def restore(folder: Path, file: Path, url: str | None = None, tell: Tell | None = None) -> Path | None:
    """Also while `serve` runs, unless `url` is a new one. Gives the file that holds what was there before, if any."""
    with _named(folder, "cannot be restored"), ExitStack() as stack:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        scratch = stack.enter_context(TemporaryDirectory(dir=folder, prefix=".restore-"))
        backup, access = stack.enter_context(_opened(file, Path(scratch))), None
        before, new_url = _set_aside_if_damaged(folder), None if url == url_in(folder) else url
        if new_url:
            stack.enter_context(served_alone(folder))
        if new_url and url_in(folder):
            with suppress(Unreachable), Database.open(folder) as old, old.reading() as db:
                access = Access(db)
        database = stack.enter_context(Database.open(folder, url, remember=False))
        with backup.reading() as source, database.writing() as target:
            if _is_in_use(database):
                access = access or Access(target)
                take_time(target)
                back_up(database, before := _beside(folder, "before-restore"))
            replace_all(source, target, tell)
            if access:
                access.reinstate(target)
            target.execute(site.update().values(epoch=new_id(), credentials=new_id()))
            record(target, Deed(COMMAND_LINE, "restore_backup", {"name": file.name}))
        if new_url:
            replace_privately(folder / URL_FILE_NAME, new_url.encode())
    return before


def move(folder: Path, url: str, tell: Tell | None = None) -> Path:
    """From SQLite to an empty PostgreSQL database. Gives the name under which the old file is kept."""
    with served_alone(folder), Database.open(folder) as old, Database(folder, server_at(url)).prepared() as new:
        if old.shared:
            raise SetupError(f"{folder} is on PostgreSQL already; `backup` and `restore --database` change servers")
        if _is_in_use(new):
            raise SetupError(f"{new.name}: holds a site already; give an empty database")
        with _named(folder, "cannot be moved"), old.writing() as source:
            with new.writing() as target:
                replace_all(source, target, tell)
            replace_privately(folder / URL_FILE_NAME, url.encode())
    return _put_away(folder, "before-move")


def _is_in_use(database: Database) -> bool:
    with database.reading() as db:
        return any(db.scalar(select(exists().select_from(table))) for table in (places, tokens))


@contextmanager
def _opened(file: Path, scratch: Path) -> Iterator[Database]:
    """A copy, so that bringing it up to this version leaves the file as it is."""
    with _named(file, "not a whole backup"):
        (copy := scratch / FILE_NAME).touch(0o600)
        # Through SQLite: the latest part of a database that was not closed lies beside it, in its -wal file.
        address = f"{file.resolve(strict=True).as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as original, closing(sqlite3.connect(copy)) as db:
            original.backup(db)
            db.execute("SELECT epoch FROM site, alembic_version")
            _check(db, str(file))
    (backend := Sqlite(copy)).name = str(file)
    with Database(scratch, backend).prepared() as database:
        yield database


def _check(db: sqlite3.Connection, name: str) -> None:
    if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise UserError(f"{name}: is damaged ({verdict.splitlines()[-1]})")


def _set_aside_if_damaged(folder: Path) -> Path | None:
    if url_in(folder) or not is_data_folder(folder):
        return None
    try:
        with closing(sqlite3.connect(folder / FILE_NAME)) as db:
            _check(db, FILE_NAME)
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError, UserError:
        with served_alone(folder):
            return _put_away(folder, "damaged")
    return None


def _put_away(folder: Path, why: str) -> Path:
    kept = _beside(folder, why)
    for suffix in ("", "-wal", "-shm"):
        if (part := folder / f"{FILE_NAME}{suffix}").exists():
            part.rename(f"{kept}{suffix}")
    return kept


def _beside(folder: Path, why: str) -> Path:
    return folder / f"{why}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.db"


@contextmanager
def _named(path: Path, trouble: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from error
    except (sqlite3.Error, DBAPIError) as error:
        raise UserError(f"{path}: {trouble}: {cause_of(error) if isinstance(error, DBAPIError) else error}") from error
