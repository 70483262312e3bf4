"""Statements that the two databases spell differently, and those that ingest runs for thousands of rows at a time."""

from collections.abc import Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, cast

from pydantic_core import to_json
from sqlalchemy import JSON, Connection, Table, func, select
from sqlalchemy.dialects import postgresql, sqlite

Values = Mapping[str, Any]


def upsert(db: Connection, table: Table) -> sqlite.Insert:
    """An insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if db.dialect.name == "sqlite" else cast(sqlite.Insert, postgresql.insert(table))


def new_ids(db: Connection, table: Table, how_many: int) -> Sequence[int]:
    """Rising. In a transaction that writes, and is about to use them."""
    if db.dialect.name == "sqlite":
        first = 1 + db.exec_driver_sql(f"SELECT coalesce(max(id), 0) FROM {table.name}").scalar_one()
        return range(first, first + how_many)
    return db.scalars(select(func.nextval(f"{table.name}_id_seq")).select_from(func.generate_series(1, how_many))).all()


def append(db: Connection, table: Table, rows: Sequence[Values]) -> None:
    """SQLAlchemy would spend longer on each row than SQLite does. Its defaults do not apply."""
    _run(db, table, rows, "append")


def store(db: Connection, table: Table, rows: Sequence[Values]) -> None:
    """The same, in place of those with the same primary key."""
    _run(db, table, rows, "store")


def add_up(db: Connection, table: Table, rows: Sequence[Values]) -> None:
    """The same, added to those with the same primary key."""
    _run(db, table, rows, "add up")


def change(db: Connection, table: Table, rows: Sequence[Values]) -> None:
    """The same, for some columns of rows that are there. Each row has its primary key last."""
    _run(db, table, rows, "change")


def _run(db: Connection, table: Table, rows: Sequence[Values], verb: str) -> None:
    if rows:
        columns = tuple(rows[0])
        sql, in_json = _spelled(table, columns, verb, "?" if db.dialect.name == "sqlite" else "%s")
        for name in in_json:
            rows = [{**row, name: to_json(row[name]).decode()} for row in rows]
        db.exec_driver_sql(sql, list(map(itemgetter(*columns), rows)))


@cache
def _spelled(table: Table, columns: tuple[str, ...], verb: str, mark: str) -> tuple[str, list[str]]:
    keys = [f'"{column.name}"' for column in table.primary_key]
    names = [f'"{table.c[name].name}"' for name in columns]
    others = [name for name in names if name not in keys]
    if verb == "change":
        where = " AND ".join(f"{key} = {mark}" for key in names[len(others) :])
        sql = f"UPDATE {table.name} SET {', '.join(f'{name} = {mark}' for name in others)} WHERE {where}"
    else:
        sql = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({', '.join([mark] * len(names))})"
    if verb in ("store", "add up"):
        new = (f"{name} = {f'{table.name}.{name} + ' * (verb == 'add up')}excluded.{name}" for name in others)
        sql += f" ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {', '.join(new)}"
    return sql, [name for name in columns if isinstance(table.c[name].type, JSON)]
