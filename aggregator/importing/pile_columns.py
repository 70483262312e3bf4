"""Which column of a list of piles holds what."""

import re
from dataclasses import dataclass, field

from aggregator.importing import cells
from aggregator.importing.faults import fault_at, refuse
from aggregator.importing.rows import Cell, Row
from aggregator.importing.table import Table

# Matched against a heading without its case, spaces and punctuation. A group named unit takes what follows.
_DATED = "(date(of)?)?({})(date|on|at)?(y{{4}}mmdd)?|({})(日期|时间|日)?"
HEADINGS = {
    "name": "(log|wood)?(piles?|stack)(name|no|nr|number|id|code)?|name(ofpile)?|名称|编号"
    "|(原?木|材|木材)?(堆|垛|楞|堆垛|楞堆|楞垛|垛堆)(名称?|编?号)?",
    "place": "(yard|pile|storage)?(place|location|position)|where|(存放|堆放)?(位置|地点)|[库货垛]位",
    "species": "(tree|wood|timber)?species|(wood|timber)(type)?|typeofwood|(木材)?(树种|材种|品种)|木种",
    "log_length_m": "((logs?)?length(oflogs?)?|(原木)?长度|[材木]长|检尺长)(in(?=.)|/)?(?P<unit>.*)",
    "felled_on": _DATED.format("felled|fell|felling|harvest(ed)?|cut", "采伐|砍伐|伐木"),
    "arrived_on": _DATED.format(
        "arrived|arrival|delivery|delivered|received", "到[货场厂达]|[入进][库场厂]|[交收送]货"
    ),
    "price_per_m3": "((unit|log|purchase)?price|(采购)?(单价|价格))(?P<unit>.*)",
    "bark_mm": "(bark(thickness)?(in)?|树皮厚度?)(?P<unit>mm|毫米)",
    "being_sawn": "(is)?(being(sawn|sawed)|sawing)(now)?|(是否)?(正在(锯[切解]?|加工)|(锯切|加工)中|在锯)",
}
_WITH_A_UNIT = "log_length_m", "price_per_m3", "bark_mm"
_UNIT_HEADING = re.compile("(price|length)?(units?|uom|basis|per)|(计价|计量|价格|长度)?单位")


@dataclass
class Column:
    index: int
    heading: str
    field_name: str
    unit: str
    habits: set[str] = field(default_factory=set)  # The decimal marks or date orders in use.


def squash(heading: Cell) -> str:
    return re.sub(r"[-\s_.,:?#*()\[\]【】]", "", cells.plain(heading))


def _field(heading: Cell) -> tuple[str, str]:
    """The field that a heading names, if any, and its unit."""
    for text in squash(heading), squash(re.sub(r"\(.*\)$", "", cells.plain(heading))):
        for key, pattern in HEADINGS.items():
            if match := re.fullmatch(pattern, text):
                return key, match.groupdict().get("unit", "")
    return "", ""


def recognise(headings: list[str]) -> int:
    keys = [key for heading in headings if (key := _field(heading)[0])]
    return len(keys) if "name" in keys else 0


def is_row_of_units(row: Row, header: Row) -> bool:
    read = [(key, row.at(index)) for index, heading in enumerate(header.cells) if (key := _field(heading)[0])]
    given = [(key, cell) for key, cell in read if not cells.is_blank(cell)]
    return bool(given) and all(key in _WITH_A_UNIT and cells.is_unit(squash(cell)) for key, cell in given)


def _with(key: str, unit: str, below: str) -> str:
    """A column's unit, from its heading and from the row of units."""
    if key == "price_per_m3":
        cells.check_per_m3(unit)
        cells.check_per_m3(below)
        return unit + below
    if len({cells.metres_in(each) for each in (unit, below) if each}) > 1:
        raise ValueError("has another unit in the row below it")
    return unit or below


def columns_of(table: Table, units: Row | None) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    faults, unusable = [], {}
    has_unit_column = any(_UNIT_HEADING.fullmatch(squash(heading)) for heading in table.header.cells)
    for index, heading in enumerate(table.header.cells):
        key, unit = _field(heading)
        if not key or (key != "name" and not any(row.at(index) for row in table.rows)):
            continue
        try:
            if key in _WITH_A_UNIT:
                unit = _with(key, unit, squash(below) if units and not cells.is_blank(below := units.at(index)) else "")
            if key in ("log_length_m", "price_per_m3") and has_unit_column and re.fullmatch(cells.MONEY, unit):
                raise ValueError("must name its unit, as in Length (m) or Price per m3: a column of units is not read")
        except ValueError as error:
            unusable[key] = fault_at(table.header.number, index, f'"{heading}" {error}')
            continue
        if key in columns:
            cause = f'"{heading}" means the same as "{columns[key].heading}": rename or delete one of them'
            faults.append(fault_at(table.header.number, index, cause))
        columns[key] = Column(index, str(heading), key, unit)
    # A price per tonne does no harm beside a price per cubic metre.
    refuse(faults + [fault for key, fault in unusable.items() if key not in columns])
    return columns
