"""Copies every place of a SQLite database, with all that hangs on it by foreign keys, whichever tables those are."""

import re
import zlib
from functools import lru_cache
from typing import Any

from sqlalchemy import Column, Connection, Table, func, select

from aggregator.store.tables import metadata, nodes, places

# These name their camera within their content.
KEYED_BY_NODE = {"piles": "digest", "checkpoints": "state", "pile_scenes": "content"}


def clone_places(db: Connection, copies: int) -> None:
    """Each place has one node, with the same id."""
    cloned = [places]
    for table in metadata.sorted_tables:
        cloned += [table] if any(key.column.table in cloned for key in table.foreign_keys) else []
    numbered = [table.autoincrement_column for table in cloned if table.autoincrement_column is not None]
    highest = {column: db.scalar(select(func.max(column))) or 0 for column in numbered}
    assert not db.scalar(select(func.count()).where(nodes.c.id != nodes.c.place_id))
    db.connection.create_function("rekeyed", 3, _rekeyed)

    def copied(column: Column[Any]) -> str:
        """The copies of a row follow each other, so that piles lie mixed in a table, as they do when they report."""
        if (root := _root(column)) in highest:
            return f'{highest[root]} + (old."{column.name}" - 1) * {copies} + copy'
        if KEYED_BY_NODE.get(column.table.name) == column.name:
            pile = _pile_in(column.table)
            return f'rekeyed(old."{column.name}", old."{pile.name}", {copied(pile)})'
        return f'old."{column.name}"' + " || '-' || copy" * (column.name == "name")

    counting = f"WITH RECURSIVE copies(copy) AS (SELECT 1 UNION ALL SELECT copy + 1 FROM copies WHERE copy < {copies})"
    for table in cloned if copies else ():
        names, values = ", ".join(f'"{column.name}"' for column in table.c), ", ".join(map(copied, table.c))
        db.exec_driver_sql(
            f"{counting} INSERT INTO {table.name} ({names}) SELECT {values} FROM {table.name} AS old CROSS JOIN copies"
        )


def _root(column: Column[Any]) -> Column[Any]:
    return next((_root(key.column) for key in column.foreign_keys), column)


def _pile_in(table: Table) -> Column[Any]:
    return next(column for column in table.c if _root(column) is places.c.id)


def _rekeyed(content: str | bytes, old: int, new: int) -> str | bytes:
    """JSON, or that compressed."""
    text = f'"{new}":'.join(_around(content, old))
    return text if isinstance(content, str) else zlib.compress(text.encode(), 1)


@lru_cache(1)
def _around(content: str | bytes, node_id: int) -> list[str]:
    """No other number is the key of an object or a list."""
    text = content if isinstance(content, str) else zlib.decompress(content).decode()
    return re.split(rf'"{node_id}":(?=[\[{{])', text)
