"""Builds sites of any size, up to the present."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

from aggregator.store import rule_sets
from aggregator.store.database import Database, now_ms
from aggregator.store.tables import lessons, metadata
from benchmarks.big_yard.cloning import clone_places
from benchmarks.big_yard.history import write_history
from benchmarks.big_yard.learning import write_learning
from benchmarks.big_yard.lines import saw_boards
from benchmarks.big_yard.piles import KINDS, watch_piles
from benchmarks.big_yard.sending import DAY_MS, RULES


class Size(NamedTuple):
    boards: int
    piles: int  # a multiple of the number of kinds

    def __str__(self) -> str:
        return f"{self.boards:,} boards and {self.piles} piles"


def build(wanted: Mapping[Path, Size], days: int) -> None:
    """By their data folders. One that is there already stays, unless it was built for other tables."""
    if lacking := {data: size for data, size in wanted.items() if not _usable(data)}:
        _build(lacking, days)
    for data in wanted:
        with Database.open(data) as database, database.writing() as db:
            if not db.scalar(select(lessons.c.id)):
                write_learning(db, now_ms())


def _build(lacking: Mapping[Path, Size], days: int) -> None:
    started, until_ms = time.process_time(), now_ms()
    since_ms = until_ms - days * DAY_MS
    print(f"building {days} days of {', and of '.join(map(str, lacking.values()))}", flush=True)
    with TemporaryDirectory() as first_piles:
        with Database.open(Path(first_piles)) as database:
            with database.writing() as db:
                rule_sets.make_usual(db, RULES, since_ms)
            watch_piles(database, since_ms, days)
        for data, size in lacking.items():
            draft = data.with_name("draft")  # so that one that was cut short is never used
            shutil.rmtree(data.parent, ignore_errors=True)
            with Database.open(shutil.copytree(first_piles, draft)) as database:
                with database.writing() as db:
                    clone_places(db, size.piles // len(KINDS) - 1)
                saw_boards(database, since_ms, days, size.boards)
                with database.writing() as db:
                    write_history(db, (since_ms, until_ms))
            megabytes = sum(file.stat().st_size for file in draft.rename(data).iterdir()) / 1e6
            print(f"  {size}: {megabytes:,.0f} MB, after {time.process_time() - started:.0f} s of CPU", flush=True)


def _usable(data: Path) -> bool:
    if not data.exists():
        return False
    with Database.open(data) as database, database.reading() as db:
        return not compare_metadata(MigrationContext.configure(db), metadata)
