"""A sheet as CSV that Excel opens as it is."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from aggregator.exporting.formulas import guarded
from aggregator.exporting.sheet import Sheet

_AS_IT_IS = frozenset({int, float, type(None)})


def write_csv(sheet: Sheet, name: str) -> Iterator[bytes]:
    yield codecs.BOM_UTF8 + _lines([sheet.headings])  # without the mark, Excel takes it for the machine's code page
    yield from map(_lines, sheet.batches)


def _lines(rows: Iterable[Iterable[Any]]) -> bytes:
    columns = map(_column, zip(*rows, strict=True))
    csv.writer(text := io.StringIO()).writerows(zip(*columns, strict=True))
    return text.getvalue().encode(errors="replace")


def _column(cells: Sequence[Any]) -> Iterable[Any]:
    """Most hold only numbers, or a few words over and over."""
    return cells if _AS_IT_IS.issuperset(map(type, cells)) else map(lru_cache(None, typed=True)(_spelled), cells)


def _spelled(cell: Any) -> Any:
    if isinstance(cell, datetime):
        return cell.isoformat(" ")[:19]  # with a fraction, Excel shows only minutes and seconds
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    return cell if type(cell) in _AS_IT_IS else guarded(str(cell))
