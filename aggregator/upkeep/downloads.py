"""A backup that exists only for as long as it is being downloaded."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import func, select

from aggregator.store.database import FILE_NAME, Database
from aggregator.store.names import Conflict
from aggregator.upkeep.backups import back_up

SCRATCH = ".download"  # in the data folder, which is private; the system's own may be small, or in memory
SPARE_BYTES = 200_000_000  # for the reports that arrive meanwhile


@contextmanager
def backup_of(database: Database) -> Iterator[Path]:
    try:
        (scratch := database.folder / SCRATCH).mkdir(0o700)
    except FileExistsError:
        raise Conflict("a backup is being downloaded already; try again when that has ended") from None
    try:
        if (needed := _size(database) + SPARE_BYTES) > (free := shutil.disk_usage(scratch).free):
            raise Conflict(
                f"a backup needs {needed / 1e6:,.0f} MB on the aggregator's disk, and {free / 1e6:,.0f} MB are free"
            )
        back_up(database, file := scratch / f"timberwatch-{datetime.now(UTC):%Y%m%d-%H%M%S}.db")
        yield file
    finally:
        sweep(database.folder)


def sweep(folder: Path) -> None:
    """Also at every start, since a power cut may have left one."""
    shutil.rmtree(folder / SCRATCH, ignore_errors=True)


def _size(database: Database) -> int:
    if not database.shared:
        return (database.folder / FILE_NAME).stat().st_size
    with database.reading() as db:
        return int(db.execute(select(func.pg_database_size(func.current_database()))).scalar_one())
