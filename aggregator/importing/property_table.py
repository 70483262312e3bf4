"""A laboratory's table of measured properties: its columns, and which of its rows are pieces."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from aggregator.importing import cells
from aggregator.importing.faults import Fault, fault_at, letter, refuse
from aggregator.importing.measurements import Measurements, durability_class, is_number, measurements_in
from aggregator.importing.properties import Heading, Property, heading_of, shown, squashed
from aggregator.importing.rows import Cell, Number, Row
from aggregator.importing.table import read_table
from protocol.errors import InputError

MOST_HEADER_ROWS = 5
WANTED = "a column headed with a property, such as MOR, MOE or Density, or with a name that was given"

_NAMES = re.compile(
    "(sample|specimen|piece|board|test|tree|wood)?(name|id|no|nr|number|code)|sample|specimen|piece|board|"
    "species(name)?|(试[件样材]|样[品本]|板材?)(编?号|名称?)?|编号|名称|树种(名称?)?"
)
_DATE = re.compile(r"\d{1,4}[-/.年]\w{1,3}[-/.月]\d{1,4}\D?( .*)?")
_SERIAL = re.compile("no|nr|序号|")
_STATISTIC = (
    r"(grand|sub|overall)?totals?|sum|count|average|avg|mean|median|min(imum)?|max(imum)?|range|variance"
    r"|(lower|upper)?(sd|st(an)?d?(ard)?dev(iation)?|std)|standarderror|co?v|coefficientofvariation|\d+(th|%)percentile"
    r"|[合总小共]计|总?平均[值数]?|均值|中位数|最[大小高低]值?|标准(偏?差|误差?)|方差|变异系数|样本[数量]"
)
_SUMMARY = re.compile(rf"({_STATISTIC})(values?|%)?")


@dataclass(frozen=True)
class PropertyTable:
    headings: dict[int, Heading]  # by their columns; only those with something below them
    rows: list[Row]  # the pieces
    names: list[str]  # of the pieces, where they have any
    passed_over: list[int]  # the rows of units, summaries and notes
    name_column: int | None

    def measured(self, columns: Iterable[int]) -> list[Measurements]:
        faults: list[Fault] = []
        found = [measurements_in(self.rows, index, self.headings[index], faults) for index in columns]
        refuse(faults)
        return found

    def numeric(self) -> list[int]:
        """The columns that could be inputs."""

        def is_numeric(index: int) -> bool:
            filled = [row.at(index) for row in self.rows[:200] if not cells.is_blank(row.at(index))]
            return 2 * sum(map(is_number, filled)) > len(filled)

        return [index for index in self.headings if index != self.name_column and is_numeric(index)]

    def holding(self, kind: Property) -> list[int]:
        return [index for index, heading in self.headings.items() if heading.property is kind]

    def headed(self, name: str) -> list[int]:
        """By their headings as they are, or else without their units."""
        exactly = [index for index, each in self.headings.items() if squashed(each.name) == squashed(name)]
        return exactly or [index for index, each in self.headings.items() if each.key == heading_of(name).key]

    def only(self, columns: list[int], name: str) -> int:
        if len(columns) > 1:
            which = ", ".join(f"{letter(index)} ({self.headings[index].name})" for index in columns)
            raise InputError(f'several columns could be "{shown(name)}": {which}; name one, or rename the others')
        if not columns:
            names = self.listed(self.numeric()) or "-"
            raise InputError(f'no column holds "{shown(name)}"; those with numbers are {names}')
        return columns[0]

    def listed(self, columns: Iterable[int]) -> str:
        return ", ".join(dict.fromkeys(self.headings[index].name for index in columns))


def read_property_table(content: bytes, named: Sequence[str] = ()) -> PropertyTable:
    """`named` are the headings that are wanted, beyond those of known properties."""
    keys = {heading_of(name).key for name in named} - {""}

    def is_wanted(cell: Cell) -> bool:
        return bool((heading := heading_of(str(cell))).property) or heading.key in keys

    table = read_table(content, lambda line: sum(map(is_wanted, line)), WANTED)
    header = table.header
    wanted = [index for index, cell in enumerate(header.cells) if is_wanted(cell)]
    more = list(takewhile(lambda row: _continues_header(row, wanted), table.rows[:MOST_HEADER_ROWS]))
    body = table.rows[len(more) :]
    while body and _is_note(body[-1], header):
        body.pop()
    labels = _label_columns(header, body, wanted)
    rows = [row for row in body if not _is_summary(row, labels)]
    if not rows:
        raise InputError(f"there are no pieces below the header in row {header.number}")
    refuse(_overlong(header, rows))
    headings = {
        index: heading_of(str(cell), tuple(str(row.at(index)) for row in more))
        for index, cell in enumerate(header.cells)
        if cell and not all(cells.is_blank(row.at(index)) for row in rows)
    }
    names = [shown(row.at(labels[0])) if labels else "" for row in rows]
    passed_over = sorted({row.number for row in table.rows} - {row.number for row in rows})
    return PropertyTable(headings, rows, names, passed_over, labels[0] if labels else None)


def _continues_header(row: Row, wanted: list[int]) -> bool:
    words = [cell for index in wanted if not cells.is_blank(cell := row.at(index))]
    return bool(words) and not any(is_number(cell) or durability_class(cell) for cell in words)


def _is_note(row: Row, header: Row) -> bool:
    return len(row.filled) == 1 < len(header.filled) and not is_number(row.filled[0])


def _label_columns(header: Row, rows: list[Row], wanted: list[int]) -> list[int]:
    """The one that best tells the pieces apart comes first."""

    def rank(index: int) -> tuple[bool, bool, bool]:
        repeats = 2 * len({row.at(index) for row in rows}) <= len(rows)
        heading = squashed(str(header.at(index)))
        dated = not _NAMES.fullmatch(heading) and any(_DATE.fullmatch(str(row.at(index))) for row in rows[:1])
        return repeats, dated, bool(_SERIAL.fullmatch(heading))

    found = [index for index, cell in enumerate(header.cells) if _NAMES.fullmatch(squashed(str(cell)))]
    if 0 not in found and 2 * sum(is_number(row.at(0)) for row in rows[:200]) < len(rows[:200]):
        found.insert(0, 0)
    return sorted((index for index in found if index not in wanted), key=rank)


def _is_summary(row: Row, labels: list[int]) -> bool:
    first = next(index for index, cell in enumerate(row.cells) if cell)
    texts = (cells.plain(row.at(index)).partition("(")[0] for index in {first, *labels})
    return any(_SUMMARY.fullmatch(squashed(text)) for text in texts)


def _overlong(header: Row, rows: list[Row]) -> list[Fault]:
    """An unquoted 4,5 moves the later cells along, which may push only an empty one past the header."""
    width = max(index for index, heading in enumerate(header.cells) if heading) + 1
    usual = max(len(header.cells), min(len(row.cells) for row in rows))
    cause = "more cells than the header: give the column a heading, or put quotes round a value with a comma"
    return [
        fault_at(row.number, width, cause)
        for row in rows
        if (len(row.cells) > usual or any(row.cells[len(header.cells) :]))
        and not any(isinstance(cell, Number) for cell in row.cells)
    ]
