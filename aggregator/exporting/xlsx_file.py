"""A sheet as an xlsx workbook, given out while it is written.

openpyxl and XlsxWriter give nothing until the last row, keep the sheet unpacked in a temporary file meanwhile, and take
ten times as long.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import chain
from math import isfinite
from typing import Any
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from aggregator.exporting.sheet import Sheet
from aggregator.importing.faults import letter

MAX_ROWS, MAX_TEXT, MAX_NAME = 1_048_576, 32_767, 31  # Excel's
MAX_SHEET_BYTES = 2_000_000_000  # more takes Zip64, which Excel reads only in some forms
DAY_ZERO, DAY = datetime(1899, 12, 30), timedelta(1)
LEAST_WIDTH, TEXT_WIDTH = 11, 20  # characters; a time that does not fit shows as ####

_HEAD = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_STANDARD = "http://schemas.openxmlformats.org"
_MAIN, _RELATED = f"{_STANDARD}/spreadsheetml/2006/main", f"{_STANDARD}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_TIME, _DATE, _HEADING, _QUOTED = range(1, 5)  # in `cellXfs`
_STYLES = (
    f'<styleSheet xmlns="{_MAIN}"><numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd\\ hh:mm:ss"/>'
    '<numFmt numFmtId="165" formatCode="yyyy\\-mm\\-dd"/></numFmts>'
    '<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills><borders count="1"><border/></borders>'
    '<cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="5"><xf xfId="0"/>'
    '<xf xfId="0" numFmtId="164" applyNumberFormat="1"/><xf xfId="0" numFmtId="165" applyNumberFormat="1"/>'
    '<xf xfId="0" fontId="1" applyFont="1"/><xf xfId="0" quotePrefix="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)
_FROZEN = '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" '
_FROZEN += 'state="frozen"/></sheetView></sheetViews>'
# What XML cannot hold, and text that would be read as the escape for that.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


class _Outlet:
    """It cannot seek, so zipfile writes each part's size after the part."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, part: bytes, /) -> int:
        self._parts.append(part)
        return len(part)

    def flush(self) -> None:
        pass

    close = flush

    def taken(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def write_xlsx(sheet: Sheet, name: str) -> Iterator[bytes]:
    """Rows past a worksheet's last go on in a further one."""
    letters, sheets = [letter(index) for index in range(len(sheet.headings))], 0
    batches = filter(None, sheet.batches)
    waiting = next(batches, [])
    start = f'{_HEAD}<worksheet xmlns="{_MAIN}">{_FROZEN}<cols>{"".join(_widths(sheet.headings, waiting))}</cols>'
    top = "".join(f'<c r="{at}1"{_text(each, _HEADING)}' for at, each in zip(letters, sheet.headings, strict=True))
    with ZipFile(outlet := _Outlet(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        while waiting or not sheets:
            sheets, last = sheets + 1, 1
            with archive.open(f"xl/worksheets/sheet{sheets}.xml", "w") as part:
                size = part.write(f'{start}<sheetData><row r="1">{top}</row>'.encode())
                while waiting and last < MAX_ROWS and size < MAX_SHEET_BYTES:
                    rows = waiting[: MAX_ROWS - last]
                    size += part.write(_rows(rows, last + 1, letters).encode())
                    yield outlet.taken()
                    last, waiting = last + len(rows), waiting[len(rows) :] or next(batches, [])
                part.write(f'</sheetData><autoFilter ref="A1:{letters[-1]}{last}"/></worksheet>'.encode())
        for path, content in _other_parts(name[: MAX_NAME - 4], range(1, sheets + 1)).items():
            archive.writestr(path, _HEAD + content)
    yield outlet.taken()


def _widths(headings: list[str], rows: list[list[Any]]) -> Iterator[str]:
    for index, heading in enumerate(headings):
        wide = any(isinstance(row[index], str | datetime) for row in rows)
        width = max(TEXT_WIDTH if wide else LEAST_WIDTH, min(len(heading) + 4, 60))
        yield f'<col min="{index + 1}" max="{index + 1}" width="{width}" customWidth="1"/>'


def _rows(rows: Iterable[list[Any]], first: int, letters: list[str]) -> str:
    parts = []
    for number, row in enumerate(rows, first):
        parts.append(f'<row r="{(line := str(number))}">')
        for at, cell in zip(letters, row, strict=True):
            if cell is not None:
                parts.append(f'<c r="{at}{line}"{_CELLS.get(type(cell), _text)(cell)}')
        parts.append("</row>")
    return "".join(parts)


@lru_cache(1024, typed=True)
def _text(cell: object, style: int = 0) -> str:
    text = str(cell)
    if len(units := text.encode("utf-16-le", "replace")) > 2 * MAX_TEXT:
        text = units[: 2 * MAX_TEXT - 2].decode("utf-16-le", "ignore") + "…"
    style = style or _QUOTED * text.startswith(tuple("=+-@"))  # so that it stays text when the cell is edited
    text = _FORBIDDEN.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(text))
    kept = ' xml:space="preserve"' * (text != text.strip())
    return f' s="{style}" t="inlineStr"><is><t{kept}>{text}</t></is></c>'


_CELLS: dict[type, Callable[[Any], str]] = {
    bool: lambda value: f' t="b"><v>{value:d}</v></c>',
    int: lambda number: f"><v>{number}</v></c>" if abs(number) < 10**15 else _text(number),  # Excel keeps 15 digits
    float: lambda number: f"><v>{number}</v></c>" if isfinite(number) else "/>",
    datetime: lambda time: f' s="{_TIME}"><v>{(time.replace(tzinfo=None) - DAY_ZERO) / DAY}</v></c>',
    date: lambda day: f' s="{_DATE}"><v>{(day - DAY_ZERO.date()).days}</v></c>',
}


def _other_parts(name: str, sheets: range) -> dict[str, str]:
    def related(targets: Iterable[tuple[str, str]]) -> str:
        each = (
            f'<Relationship Id="rId{number}" Type="{_RELATED}/{kind}" Target="{target}"/>'
            for number, (kind, target) in enumerate(targets, 1)
        )
        return f'<Relationships xmlns="{_STANDARD}/package/2006/relationships">{"".join(each)}</Relationships>'

    parts = [*(("worksheet", f"worksheets/sheet{number}.xml") for number in sheets), ("styles", "styles.xml")]
    types = "".join(
        f'<Override PartName="/xl/{path}" ContentType="{_TYPE}.{kind}+xml"/>'
        for kind, path in chain(parts, [("sheet.main", "workbook.xml")])
    )
    tabs = "".join(f'<sheet name="{name}{f" {n}" * (n > 1)}" sheetId="{n}" r:id="rId{n}"/>' for n in sheets)
    return {
        "[Content_Types].xml": f'<Types xmlns="{_STANDARD}/package/2006/content-types"><Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>',
        "_rels/.rels": related([("officeDocument", "xl/workbook.xml")]),
        "xl/_rels/workbook.xml.rels": related(parts),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATED}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{tabs}</sheets></workbook>",
        "xl/styles.xml": _STYLES,
    }
