"""Builds a site of any size, up to the present."""

import shutil
import time
from pathlib import Path
from typing import NamedTuple

from aggregator.store import rule_sets
from aggregator.store.database import Database, now_ms
from benchmarks.big_yard.cloning import clone_places
from benchmarks.big_yard.history import write_history
from benchmarks.big_yard.lines import saw_boards
from benchmarks.big_yard.piles import KINDS, watch_piles
from benchmarks.big_yard.sending import DAY_MS, RULES


class Size(NamedTuple):
    boards: int
    piles: int  # a multiple of the number of kinds
    days: int

    def __str__(self) -> str:
        return f"{self.boards:,} boards, {self.piles} piles and {self.days} days"


def build(data: Path, size: Size) -> None:
    """The folder appears only once the site is whole, so one that was cut short is never used again."""
    shutil.rmtree(draft := data.with_name(f"{data.name}.draft"), ignore_errors=True)
    started, until_ms = time.process_time(), now_ms()
    since_ms = until_ms - size.days * DAY_MS
    with Database.open(draft) as database:
        with database.writing() as db:
            rule_sets.make_usual(db, RULES, since_ms)
        watch_piles(database, since_ms, size.days)
        with database.writing() as db:
            clone_places(db, size.piles // len(KINDS) - 1)
        saw_boards(database, since_ms, size.days, size.boards)
        with database.writing() as db:
            write_history(db, (since_ms, until_ms))
    draft.rename(data)
    megabytes = sum(file.stat().st_size for file in data.iterdir()) / 1e6
    print(f"built {size}: {megabytes:,.0f} MB, in {time.process_time() - started:.0f} s of CPU", flush=True)
