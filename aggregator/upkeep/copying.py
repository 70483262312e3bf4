"""Copies every table from one database into another, of either kind, in flat memory."""

from collections.abc import Callable

from sqlalchemy import Connection, Table, func, select

from aggregator.store.tables import metadata

AT_ONCE, PICTURES_AT_ONCE = 2000, 20

type Tell = Callable[[int, int], None]  # how many rows are copied, and of how many


def take_time(db: Connection) -> None:
    """So that the server does not take this transaction's process for frozen."""
    if db.dialect.name != "sqlite":
        db.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def replace_all(source: Connection, target: Connection, tell: Tell | None = None) -> None:
    take_time(target)
    for table in reversed(metadata.sorted_tables):
        target.execute(table.delete())  # TRUNCATE would empty them for those who are reading, too
    counts = (source.execute(select(func.count()).select_from(table)).scalar_one() for table in metadata.sorted_tables)
    done, total = 0, sum(counts) if tell else 0
    for table in metadata.sorted_tables:
        at_once = PICTURES_AT_ONCE if {"jpeg", "content", "state"} & set(table.c.keys()) else AT_ONCE
        for rows in source.execute(select(table), execution_options={"yield_per": at_once}).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
            if tell:
                tell(done := done + len(rows), total)
        if target.dialect.name != "sqlite":
            _count_on(target, table)


def _count_on(db: Connection, table: Table) -> None:
    """PostgreSQL's numbering does not notice rows that come with their ids."""
    if (column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        db.execute(select(func.setval(sequence, func.coalesce(func.max(column), 0) + 1, False)))
