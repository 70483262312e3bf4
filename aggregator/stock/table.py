"""The bytes of a CSV or xlsx file as a header and numbered rows of cells."""

import csv
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from typing import Any, NamedTuple

from protocol.errors import InputError

MAX_FILE_BYTES = 5_000_000
MAX_UNPACKED_BYTES = 30_000_000
MAX_XML_ELEMENTS = 500_000  # What openpyxl's time and memory grow with; a filled cell is two to four.
MAX_GRID_CELLS = 3_000_000  # Counts the gaps too, which openpyxl fills in.
MAX_ROWS = 20_000
MAX_COLUMNS = 200
_TITLE_ROWS = 50
_SAVE_AS = 'save it as "CSV UTF-8" or xlsx'
_TOO_LARGE = "the workbook is too large, even if only with empty cells: copy the table alone into a new one"
_RULED = re.compile(r"|[-=_*~`]{3,}")  # Empty, or a line drawn with the keyboard.
_FORMAT = re.compile(r'"([^"]*)"|\\(.)|(%)|([#0?][#0?,.]*|General|@)|\[[^]]*]|[_*].')


class Number(str):
    """A workbook's number as text: its point is a decimal point, whatever the writer's country."""


class Uncalculated(str):
    """Stands for a formula that was saved without its result."""


Cell = str | date  # Empty is "".
Recognise = Callable[[list[str]], int]  # How many of a row's cells are wanted headings; 0 if it cannot be the header.


class Row(NamedTuple):
    number: int  # As a spreadsheet shows it.
    cells: list[Cell]

    @property
    def filled(self) -> list[str]:
        return [str(cell) for cell in self.cells if cell]

    def at(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    header: Row
    rows: list[Row]  # Those below the header that hold anything.


def read_table(content: bytes, recognise: Recognise, wanted: str) -> Table:
    """The one table whose header is recognised; `wanted` describes that header to the user."""
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"the file is larger than {MAX_FILE_BYTES // 1_000_000} MB")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"the file is an old .xls workbook or has a password: {_SAVE_AS}, without a password")
    sheets = _workbook(content) if content.startswith(b"PK\x03\x04") else {"": _csv(content, recognise)}
    if not any(sheets.values()):
        raise InputError("the file is empty")
    tables = {name: table for name, rows in sheets.items() if (table := _below_header(rows, recognise))}
    if len(tables) > 1:
        raise InputError(f"several sheets have {wanted}: {', '.join(tables)}; keep one, and hide or delete the others")
    if not tables:
        raise InputError(f"none of the first {_TITLE_ROWS} rows has {wanted}; if the file does have one, {_SAVE_AS}")
    return tables.popitem()[1]


def _below_header(rows: list[Row], recognise: Recognise) -> Table | None:
    # A title may be one of the headings, so the first row with two wins over an earlier row with one.
    ranks = [(min(recognise(row.filled), 2), len(row.filled) > 1) for row in rows[:_TITLE_ROWS]]
    if not ranks or not max(ranks)[0]:
        return None
    first = ranks.index(max(ranks))
    return Table(rows[first], [row for row in rows[first + 1 :] if row.filled != rows[first].filled])


def _rows(lines: Iterable[Sequence[Cell]]) -> list[Row]:
    rows: list[Row] = []
    for number, line in enumerate(lines, 1):
        if not any(line):
            continue
        if any(line[MAX_COLUMNS:]):
            raise InputError(f"row {number} has more than {MAX_COLUMNS} columns")
        # Pasted text brings along zero-width characters, which nobody can see to remove.
        cells = [
            " ".join(re.sub("[\u200b\u200e\u200f\ufeff]", "", cell).split()) if type(cell) is str else cell
            for cell in line[:MAX_COLUMNS]
        ]
        if not all(_RULED.fullmatch(str(cell)) for cell in cells):
            rows.append(Row(number, cells))
        if len(rows) > MAX_ROWS:
            raise InputError(f"the file has more than {MAX_ROWS:,} rows")
    return rows


def _csv(content: bytes, recognise: Recognise) -> list[Row]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"the file is neither UTF-8 text nor a whole xlsx workbook: {_SAVE_AS}") from None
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
        return _rows(reader)
    except csv.Error:
        raise InputError(f'line {reader.line_num} or one above has a stray quote (") or an overlong cell') from None


def _workbook(content: bytes) -> dict[str, list[Row]]:
    from openpyxl import load_workbook  # Slow to import, and seldom needed.

    room = MAX_GRID_CELLS

    def lines(values: Any, formulas: Any) -> Iterator[list[Cell]]:
        nonlocal room
        values.reset_dimensions()  # The size that a sheet claims may be vast, or too small.
        formulas.reset_dimensions()
        for cells, sources in zip(values.iter_rows(), formulas.iter_rows(values_only=True), strict=True):
            if (room := room - len(cells) - 1) < 0:
                raise InputError(_TOO_LARGE)
            yield ["" if source is None else _cell(cell) for cell, source in zip(cells, sources, strict=True)]

    try:
        _check_archive(content)
        # openpyxl gives results or formulas, and only both tell a missing result from an empty cell.
        with (
            closing(load_workbook(io.BytesIO(content), read_only=True, keep_links=False, data_only=True)) as values,
            closing(load_workbook(io.BytesIO(content), read_only=True, keep_links=False)) as formulas,
        ):
            shown = [sheet for sheet in values.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: _rows(_unmerged(sheet, lines(sheet, formulas[sheet.title]))) for sheet in shown}
    except InputError:
        raise
    except Exception as error:  # A damaged workbook makes zipfile and openpyxl raise almost anything.
        raise InputError(f"the file is damaged or not an xlsx workbook: open it and {_SAVE_AS}") from error


def _unmerged(sheet: Any, lines: Iterable[list[Cell]]) -> Iterator[list[Cell]]:
    """A cell merged down several rows holds for each of them, but is stored in the first only."""
    from openpyxl.utils import column_index_from_string

    with sheet._get_source() as source:  # A read-only sheet has no public way to its merges.
        merges = re.findall(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', source.read())
    spans = defaultdict(list)
    for letters, top, bottom in merges:
        spans[int(top)].append((column_index_from_string(letters.decode()) - 1, int(bottom)))
    held: dict[int, tuple[Cell, int]] = {}
    for number, line in enumerate(lines, 1):
        if any(line):
            held |= {column: (line[column], bottom) for column, bottom in spans[number] if column < len(line)}
            held = {column: (cell, bottom) for column, (cell, bottom) in held.items() if number <= bottom}
            line += [""] * (max(held, default=0) + 1 - len(line))
            for column, (cell, _) in held.items():
                line[column] = cell
        yield line


def _check_archive(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" in archive.namelist():
            raise InputError(f"the file is an OpenDocument (.ods) file: {_SAVE_AS}")
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"the workbook unpacks to more than {MAX_UNPACKED_BYTES // 1_000_000} MB")
        # Reading by size stops, with a bad checksum, at a part that is longer than it claims.
        parts = (archive.open(part).read(part.file_size + 1) for part in archive.infolist())
        if sum(xml.count(b"<") - xml.count(b"</") for xml in parts) > MAX_XML_ELEMENTS:
            raise InputError(_TOO_LARGE)


def _cell(cell: Any) -> Cell:
    value = cell.value
    if value is None:
        return "" if cell.data_type == "str" else Uncalculated("=")
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    # The format may be all that holds a unit (0 "cm") or part of a name ("P"000).
    before, digits, after = "", "", ""
    for quoted, escaped, percent, places in _FORMAT.findall(cell.number_format.split(";")[0]):
        if digits:
            after += quoted + escaped + percent
        elif places:
            digits = f"{value:.15g}".zfill(len(places) if set(places) == {"0"} else 0)
        else:
            before += quoted + escaped
    return Number(f"{before}{digits or value}{after}".strip())
