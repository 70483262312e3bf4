"""Statements that the two databases spell differently, and those that ingest runs for thousands of rows at a time."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple, cast

from pydantic_core import to_json
from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    Connection,
    FromClause,
    Table,
    UnaryExpression,
    any_,
    func,
    literal,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.sql.operators import custom_op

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


def change(db: Connection, table: Table, rows: Sequence[Values]) -> None:
    """The same, for some columns of rows that are there. Each row has its primary key last."""
    _run(db, table, rows, "change")


def add_up(db: Connection, table: Table, columns: tuple[str, ...], rows: Sequence[tuple[Any, ...]]) -> None:
    """Adds rows to those with the same primary key. No key may come twice."""
    if rows and db.dialect.name == "sqlite":
        db.exec_driver_sql(_spelled(table, columns, "add up", "?")[0], rows)
    elif rows:  # as one value, since the driver takes longer over each than the server does
        db.exec_driver_sql(_spelled(table, columns, "add up", None)[0], (to_json(rows).decode(),))


class Intervals(NamedTuple):
    table: FromClause
    since: ColumnElement[int]
    until: ColumnElement[int]


def intervals(db: Connection, ends: Iterable[tuple[int, int]]) -> Intervals:
    """As a table to join, which costs the same to compile whatever their number. No two may start together."""
    given = literal(to_json(dict(ends)).decode())
    rows = func.json_each(given) if db.dialect.name == "sqlite" else func.json_each_text(given.cast(JSON))
    table = rows.table_valued("key", "value")
    return Intervals(table, table.c.key.cast(BigInteger), table.c.value.cast(BigInteger))


def among(db: Connection, column: ColumnElement[int], numbers: Iterable[int]) -> ColumnElement[bool]:
    """Like `in_`, which takes longer over each of some hundred numbers than the database does."""
    if db.dialect.name != "sqlite":
        return column == any_(literal(list(numbers), postgresql.ARRAY(BigInteger)))
    return column.in_(select(func.json_each(to_json(list(numbers)).decode()).table_valued("value")))


def unindexed(db: Connection, column: ColumnElement[Any]) -> ColumnElement[Any]:
    """Keeps SQLite, which has no statistics to go by, from searching by this column."""
    return (
        UnaryExpression(column, operator=custom_op("+"), type_=column.type) if db.dialect.name == "sqlite" else column
    )


def _run(db: Connection, table: Table, rows: Sequence[Values], verb: str) -> None:
    if rows:
        columns = tuple(rows[0])
        sql, in_json = _spelled(table, columns, verb, "?" if db.dialect.name == "sqlite" else "%s")
        for name in in_json:
            rows = [{**row, name: to_json(row[name]).decode()} for row in rows]
        db.exec_driver_sql(sql, list(map(itemgetter(*columns), rows)))


@cache
def _spelled(table: Table, columns: tuple[str, ...], verb: str, mark: str | None) -> tuple[str, list[str]]:
    """Without a mark for each value, all rows are one parameter, in JSON."""
    keys = [f'"{column.name}"' for column in table.primary_key]
    names = [f'"{table.c[name].name}"' for name in columns]
    others = [name for name in names if name not in keys]
    if verb == "change":
        where = " AND ".join(f"{key} = {mark}" for key in names[len(others) :])
        sql = f"UPDATE {table.name} SET {', '.join(f'{name} = {mark}' for name in others)} WHERE {where}"
    elif mark is None:
        values = ", ".join(f"(one ->> {at})::{table.c[name].type}" for at, name in enumerate(columns))
        sql = f"INSERT INTO {table.name} ({', '.join(names)}) SELECT {values} FROM jsonb_array_elements(%s::jsonb) one"
    else:
        sql = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({', '.join([mark] * len(names))})"
    if verb in ("store", "add up"):
        new = (f"{name} = {f'{table.name}.{name} + ' * (verb == 'add up')}excluded.{name}" for name in others)
        sql += f" ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {', '.join(new)}"
    return sql, [name for name in columns if isinstance(table.c[name].type, JSON)]
