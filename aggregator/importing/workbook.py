"""The visible sheets of an xlsx workbook, as rows."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from aggregator.importing.rows import MAX_COLUMNS, SAVE_AS, Cell, Number, Row, Uncalculated, numbered
from protocol.errors import InputError

MAX_UNPACKED_BYTES = 30_000_000
MAX_XML_ELEMENTS = 500_000  # What openpyxl's time and memory grow with; a filled cell is two to four.
MAX_GRID_CELLS = 3_000_000  # Counts the gaps too, which openpyxl fills in.
_LONGEST_FORMAT = 255  # Excel's own limit.
_TOO_LARGE = "the workbook is too large, even if only with empty cells: copy the table alone into a new one"
_FORMAT = re.compile(r'"([^"]*)"|\\(.)|(%)|([#0?][#0?,.]*|General|@)|\[[^]]*]|[_*].')


def read_workbook(content: bytes) -> dict[str, list[Row]]:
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
            return {sheet.title: numbered(_unmerged(sheet, lines(sheet, formulas[sheet.title]))) for sheet in shown}
    except InputError:
        raise
    except Exception as error:  # A damaged workbook makes zipfile and openpyxl raise almost anything.
        raise InputError(f"the file is damaged or not an xlsx workbook: open it and {SAVE_AS}") from error


def _unmerged(sheet: Any, lines: Iterable[list[Cell]]) -> Iterator[list[Cell]]:
    """A cell merged down several rows holds for each of them, but is stored in the first only."""
    from openpyxl.utils import column_index_from_string

    with sheet._get_source() as source:  # A read-only sheet has no public way to its merges.
        merges = re.findall(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', source.read())
    spans = defaultdict(list)
    for letters, top, bottom in merges:
        if (column := column_index_from_string(letters.decode()) - 1) < MAX_COLUMNS:
            spans[int(top)].append((column, int(bottom)))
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
            raise InputError(f"the file is an OpenDocument (.ods) file: {SAVE_AS}")
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"the workbook unpacks to more than {MAX_UNPACKED_BYTES // 1_000_000} MB")
        elements = 0
        for part in archive.infolist():
            # No spreadsheet writes another compression or an entity, and either can grow past any size that it claims.
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile
            xml = archive.open(part).read(part.file_size + 1)  # stops, with a bad checksum, if it is longer
            if b"<!ENTITY" in xml.replace(b"\0", b""):
                raise zipfile.BadZipFile
            if (elements := elements + xml.count(b"<") - xml.count(b"</")) > MAX_XML_ELEMENTS:
                raise InputError(_TOO_LARGE)


def _cell(cell: Any) -> Cell:
    value = cell.value
    if value is None:
        return "" if cell.data_type == "str" else Uncalculated("=")
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    before, width, after, times = _format(cell.number_format[:_LONGEST_FORMAT])
    return Number(f"{before}{f'{value * times:.15g}'.zfill(width)}{after}".strip())


@lru_cache(256)
def _format(code: str) -> tuple[str, int, str, int]:
    """The text before a number, its least digits, the text after it, and its factor: 25% is stored as 0.25.

    The format may be all that holds a unit (0 "cm") or part of a name ("P"000).
    """
    before, digits, after, times = "", "", "", 1
    for quoted, escaped, percent, places in _FORMAT.findall(code.split(";")[0]):
        times = 100 if percent else times
        if digits:
            after += quoted + escaped + percent
        else:
            before, digits = before + quoted + escaped + percent, places
    return before, len(digits) if set(digits) == {"0"} else 0, after, times
