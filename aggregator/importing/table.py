"""The bytes of a CSV or xlsx file as a header and numbered rows of cells."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from aggregator.exporting.formulas import unguarded
from aggregator.importing.rows import MAX_COLUMNS, SAVE_AS, Row, numbered
from aggregator.importing.workbook import read_workbook
from protocol.errors import InputError

MAX_FILE_BYTES = 5_000_000
_TITLE_ROWS = 50


Recognise = Callable[[list[str]], int]  # How many of a row's cells are wanted headings; 0 if it cannot be the header.


@dataclass(frozen=True)
class Table:
    header: Row
    rows: list[Row]  # Those below the header that hold anything.


def read_table(content: bytes, recognise: Recognise, wanted: str) -> Table:
    """The one table whose header is recognised; `wanted` describes that header to the user."""
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"the file is larger than {MAX_FILE_BYTES // 1_000_000} MB")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"the file is an old .xls workbook or has a password: {SAVE_AS}, without a password")
    sheets = read_workbook(content) if content.startswith(b"PK\x03\x04") else {"": _csv(content, recognise)}
    if not any(sheets.values()):
        raise InputError("the file is empty")
    tables = {name: table for name, rows in sheets.items() if (table := _below_header(rows, recognise))}
    if len(tables) > 1:
        raise InputError(f"several sheets have {wanted}: {', '.join(tables)}; keep one, and hide or delete the others")
    if not tables:
        raise InputError(f"none of the first {_TITLE_ROWS} rows has {wanted}; if the file does have one, {SAVE_AS}")
    return tables.popitem()[1]


def _below_header(rows: list[Row], recognise: Recognise) -> Table | None:
    # A title may be one of the headings, so the first row with two wins over an earlier row with one.
    ranks = [(min(recognise(row.filled), 2), len(row.filled) > 1) for row in rows[:_TITLE_ROWS]]
    if not ranks or not max(ranks)[0]:
        return None
    first = ranks.index(max(ranks))
    return Table(rows[first], [row for row in rows[first + 1 :] if row.filled != rows[first].filled])


def _csv(content: bytes, recognise: Recognise) -> list[Row]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"the file is neither UTF-8 text nor a whole xlsx workbook: {SAVE_AS}") from None
    delimiters = ",;\t"
    if declared := re.match(r'"?sep=([^"\r\n ])"?[,;\t]*(\r\n?|\n)', text, re.IGNORECASE):
        delimiters, text = declared[1], text[declared.end() :]

    def headings(delimiter: str) -> int:
        start = csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=delimiter, skipinitialspace=True)
        return max((recognise(line[:MAX_COLUMNS]) for line in islice(filter(any, start), _TITLE_ROWS)), default=0)

    # The header decides: counting delimiters is misled by titles and decimal commas.
    delimiter = max(delimiters, key=headings)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return numbered([unguarded(cell) if "'" in cell else cell for cell in line] for line in reader)
    except csv.Error:
        raise InputError(f'line {reader.line_num} or one above has a stray quote (") or an overlong cell') from None
