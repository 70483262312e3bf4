"""A sheet as CSV that Excel opens as it is."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from aggregator.exporting.formulas import guarded
from aggregator.exporting.sheet import Sheet

_AS_IT_IS = frozenset({int, float, type(None)})
_SPELLED: dict[type, Callable[[Any], str]] = {
    bool: lambda value: "TRUE" if value else "FALSE",
    datetime: lambda time: time.isoformat(" ")[:19],  # with a fraction, Excel shows only minutes and seconds
}


def write_csv(sheet: Sheet, name: str) -> Iterator[bytes]:
    yield codecs.BOM_UTF8 + _lines([sheet.headings])  # without the mark, Excel takes it for the machine's code page
    yield from map(_lines, sheet.batches)


def _lines(rows: Iterable[Iterable[Any]]) -> bytes:
    spelled = (
        [cell if type(cell) in _AS_IT_IS else _SPELLED.get(type(cell), _text)(cell) for cell in row] for row in rows
    )
    csv.writer(text := io.StringIO()).writerows(spelled)
    return text.getvalue().encode(errors="replace")


def _text(cell: object) -> str:
    return guarded(str(cell))
