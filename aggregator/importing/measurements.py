"""The cells of one column of measurements, as numbers in one unit."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from aggregator.importing import cells
from aggregator.importing.faults import Fault, fault_at
from aggregator.importing.properties import KNOWN, Heading, Property, shown
from aggregator.importing.rows import Cell, Row
from aggregator.importing.units import CLASS, factor, unit_named

LARGEST = 1e12

# Most cells. Three decimals are left out, since 1.234 may be a thousand and more.
_PLAIN = re.compile(r"[0-9]{1,12}(\.([0-9]{1,2}|[0-9]{4,20}))?")
# English words and those with 耐久 are on a scale of five classes; those with 耐腐 on China's scale of four.
_CLASSES = {
    "1|i|一|(very|highly)(durable|resistant)|veryhigh|(强|很|极|非常)耐[久腐]|强": 1,
    "2|ii|二|durable|resistant|high|耐[久腐]": 2,
    "中等耐腐": 2.5,
    "3|iii|三|moderate(ly(durable|resistant))?|medium|中等?(耐久)?|稍耐腐": 3,
    "4|iv|四|slightly(durable|resistant)|low|稍耐久|不耐腐|弱": 4,
    "5|v|五|no[nt](durable|resistant)|perishable|verylow|不耐久": 5,
}
_RANGE = re.compile("(?<!non)(?<!not)[-\u2013~/至]| to ")


@dataclass(frozen=True)
class Measurements:
    heading: Heading
    values: list[float]  # NaN where there is none
    unit: str
    unit_is_assumed: bool  # from the size of its values


def durability_class(cell: Cell) -> float | None:
    """Of "DC 2", "II级", "very durable" or "2-3"."""
    ends = _RANGE.split(cells.plain(cell), maxsplit=1)
    keys = [re.sub(r"^(class|dc|d(?=\d))|[级等]$", "", re.sub(r"[-\s]", "", end)) for end in ends]
    found = [value for key in keys for words, value in _CLASSES.items() if re.fullmatch(words, key)]
    return sum(found) / len(found) if len(found) == len(ends) else None


def is_number(cell: Cell) -> bool:
    readings, unit = cells.readings_of(cell)
    return bool(readings) and bool(not unit or unit_named(unit))


def measurements_in(rows: Sequence[Row], index: int, heading: Heading, faults: list[Fault]) -> Measurements:
    """What cannot be read is added to `faults`."""

    def fault(row: Row, cause: object) -> None:
        faults.append(fault_at(row.number, index, f'"{shown(row.at(index))[:40]}" under "{heading.name}" {cause}'))

    values = [math.nan] * len(rows)
    read: dict[int, tuple[dict[str, float], str]] = {}
    for at, row in enumerate(rows):
        if isinstance(cell := row.at(index), str) and _PLAIN.fullmatch(cell):
            values[at] = float(cell)
        elif not cells.is_blank(cell):
            try:
                read[at] = _reading(cell, heading)
            except ValueError as error:
                fault(row, error)
    own_units = list(dict.fromkeys(unit for _, unit in read.values() if unit))
    unit = heading.unit or next(iter(own_units), "")
    if not heading.unit and len(own_units) > 1:
        for at, row in enumerate(rows):
            if not math.isnan(values[at]) or (at in read and not read[at][1]):
                fault(row, "has no unit, and the others in its column have several: add one")
    in_doubt = {at: each for at, (each, _) in read.items() if len(set(each.values())) > 1}
    mark = _decimal_mark(rows, index, heading, unit, list(in_doubt.values())) if in_doubt else "."
    for at, (readings, own) in read.items():
        value = readings.get(mark or ".", next(iter(readings.values())))
        if at in in_doubt and not mark:
            low, high = sorted(readings.values())
            fault(rows[at], f"could mean {low:g} or {high:g}: write it without a thousands mark, or with two decimals")
        elif (times := factor(own or unit, unit)) is None:
            fault(rows[at], f"cannot be turned into {unit}")
        elif abs(value * times) > LARGEST:
            fault(rows[at], "is too large")
        elif value < 0 and heading.property not in (None, Property.QUALITY):
            fault(rows[at], "is less than zero: leave the cell empty if nothing was measured")
        else:
            values[at] = value * times
    assumed = "" if unit else _unit_by_size(heading.property, [value for value in values if not math.isnan(value)])
    return Measurements(heading, values, unit or assumed, bool(assumed))


def _reading(cell: Cell, heading: Heading) -> tuple[dict[str, float], str]:
    """Its value under each decimal mark that could be meant, and its own unit."""
    cells.check_calculated(cell)
    cells.read_text(cell)  # refuses a date, which a spreadsheet makes of 2-3
    readings, text = cells.readings_of(cell)
    if readings and not text:
        return readings, ""
    if heading.property is Property.DURABILITY and (number := durability_class(cell)):
        return {".": number}, CLASS
    if readings and not re.search(r"[<>≤≥~≈]", text) and (unit := unit_named(text)):
        return readings, unit.name
    if heading.property is Property.DURABILITY:
        raise ValueError("is neither a number nor a class of durability")
    raise ValueError("is not a number")


def _decimal_mark(
    rows: Sequence[Row], index: int, heading: Heading, unit: str, in_doubt: list[dict[str, float]]
) -> str | None:
    """The column's other cells decide; failing that, what wood can have; failing that, the other columns."""
    own = [row.at(index) for row in rows if not cells.is_blank(row.at(index))]
    typed = (cell for cell in own if "." in str(cell) or "," in str(cell))
    if marks := cells.decimal_marks(typed):
        return marks.pop() if len(marks) == 1 else None
    if heading.property and (usual := KNOWN[heading.property].usual):
        sizes = {mark: median(each[mark] for each in in_doubt) for mark in ".,"}
        for name, (low, high) in usual.items():
            possible = [mark for mark, size in sizes.items() if low <= size * (factor(unit, name) or 0) <= high]
            if len(possible) == 1:
                return possible[0]
    others = cells.decimal_marks(cell for row in rows[:200] for cell in row.cells if is_number(cell))
    if len(others) == 1:
        return others.pop()
    return "." if not others and all("." in str(cell) for cell in own) else None


def _unit_by_size(kind: Property | None, values: list[float]) -> str:
    if not (kind and values):
        return ""
    if kind is Property.DURABILITY:
        return CLASS if all(1 <= value <= 5 and (2 * value).is_integer() for value in values) else ""
    return next((unit for unit, (low, high) in KNOWN[kind].usual.items() if low <= median(values) <= high), "")
