"""The items of a list as headings and rows, with times on the yard's clock."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import cache
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter

from aggregator.exporting.columns import Cell, Column, Shape
from protocol.errors import InputError

MAX_COLUMNS = 16_384  # a spreadsheet's
HOUR = timedelta(hours=1)
IN_MEMORY_BYTES = 2**20

Rows = list[list[Cell]]


class Sheet(NamedTuple):
    headings: list[str]
    batches: Iterator[Rows]


@cache
def _described(kind: Any) -> tuple[TypeAdapter[Any], dict[str, Any]]:
    return TypeAdapter(list[kind]), TypeAdapter(kind).json_schema(mode="serialization")


def sheet_of(kind: Any, batches: Iterable[list[Any]], zone: ZoneInfo) -> Sheet:
    """`kind` is that of the items: a model, or a flat NamedTuple, which is far quicker."""
    adapter, schema = _described(kind)
    shape = Shape(schema)
    if issubclass(kind, tuple):
        columns = [Column(name, each.is_time) for name, each in zip(kind._fields, shape.columns(), strict=True)]
        return _timed(columns, batches, list, zone)
    dumped: Iterable[list[Any]] = (adapter.dump_python(batch, by_alias=True) for batch in batches)
    if shape.is_open:
        dumped = _learnt(shape, dumped)
    return _timed(list(shape.columns()), dumped, shape.cells, zone)


def _learnt(shape: Shape, batches: Iterable[list[Any]]) -> Iterator[list[Any]]:
    """The headings come first and depend on every item, so the items wait in a file."""
    spool, count = SpooledTemporaryFile(IN_MEMORY_BYTES), 0  # noqa: SIM115

    def again() -> Iterator[list[Any]]:
        with spool:
            yield []
            spool.seek(0)
            yield from (pickle.load(spool) for _ in range(count))

    next(kept := again())  # from here on, letting go of it closes the file
    for batch in batches:
        for item in batch:
            shape.learn(item)
        pickle.dump(batch, spool)
        count += 1
    return kept


def _timed(
    columns: list[Column], batches: Iterable[list[Any]], cells: Callable[[Any], list[Any]], zone: ZoneInfo
) -> Sheet:
    """A spreadsheet's times have no zone, and an hour comes twice each autumn, so each gets its offset beside it."""
    times = [index for index, column in enumerate(columns) if column.is_time]
    headings = [column.heading for column in columns] + [f"{columns[index].heading}.utc_offset_h" for index in times]
    if len(headings) > MAX_COLUMNS:
        raise InputError(f"This list needs more than the {MAX_COLUMNS} columns of a spreadsheet; narrow its filters.")

    def row(item: Any) -> list[Cell]:
        row = cells(item)
        for index in times:
            if (time := row[index]) is not None:
                row[index] = time = time.astimezone(zone)
            row.append(time and time.utcoffset() / HOUR)
        return row

    return Sheet(headings, (list(map(row, batch)) for batch in batches))
