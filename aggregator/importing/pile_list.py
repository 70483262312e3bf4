"""A yard's own list of piles, read whole or not at all."""

import re
from dataclasses import dataclass
from itertools import pairwise

from pydantic import ValidationError

from aggregator.importing import cells
from aggregator.importing.faults import Fault, fault_at, letter, refuse
from aggregator.importing.pile_columns import HEADINGS, Column, columns_of, is_row_of_units, recognise, squash
from aggregator.importing.rows import Cell, Row
from aggregator.importing.table import Table, read_table
from aggregator.stock.details import LONGEST_LOG_M, SHORTEST_LOG_M, Details
from aggregator.store.names import MAX_LENGTH, checked_name
from protocol.errors import InputError, SetupError

MAX_PILES = 10_000
THICKEST_BARK_M = 0.1

_NOTE = re.compile(r":|[.。]$|^[*#(]|^(notes?|remarks?|source|end)\b|^(备?注|说明|制表|审核)")
_SERIAL = re.compile(r"\d+|\b[a-z]\b")  # What tells P11 from P12, or Bay A from Bay B.
_RANGES = {
    "log_length_m": f"is not from {SHORTEST_LOG_M} to {LONGEST_LOG_M} m: "
    "if the unit is another, name it, as in Length (cm)",
    "bark_mm": "is not a thickness from 0 to 100 mm",
    "price_per_m3": "is not a price from 0 to 1,000,000,000",
} | dict.fromkeys(("felled_on", "arrived_on"), "is not a date from 1970 to 2199")


@dataclass(frozen=True)
class PileList:
    piles: dict[str, Details]  # Only the fields that the file gives are set.
    ignored_columns: list[str]


def read_pile_list(content: bytes) -> PileList:
    table = read_table(content, recognise, 'a column headed "Pile" or "Name"')
    units = table.rows.pop(0) if table.rows and is_row_of_units(table.rows[0], table.header) else None
    columns = columns_of(table, units)
    rows = _pile_rows(table, columns)
    _learn_habits(columns, rows)
    piles: dict[str, Details] = {}
    first_rows: dict[str, Row] = {}
    faults = _layout_faults(table.header, rows, columns["name"]) + _unit_faults(columns, rows)
    for row in rows:
        values = {}
        for key, column in columns.items():
            cell = row.at(column.index)
            if key != "name" and cells.is_blank(cell):
                continue
            try:
                values[key] = _value(cell, column)
                if key == "name" and (first := first_rows.setdefault(str(cell).casefold(), row)) is not row:
                    raise ValueError(f"is already in row {first.number}: list each pile once")
            except ValueError as error:
                shown = f'"{str(cell)[:40]}"' if cell else "the cell"
                faults.append(fault_at(row.number, column.index, f'{shown} under "{column.heading}" {error}'))
        if not faults:
            name = str(values.pop("name"))
            piles[name] = Details.model_validate(values)
    refuse(faults)
    used = {column.index for column in columns.values()}
    unused = [index for index in range(len(table.header.cells)) if index not in used]
    ignored = [index for index in unused if any(row.at(index) for row in (table.header, *rows))]
    return PileList(piles, [str(table.header.at(index)) or f"column {letter(index)}" for index in ignored])


def _pile_rows(table: Table, columns: dict[str, Column]) -> list[Row]:
    def is_pile(row: Row) -> bool:
        name = cells.plain(row.at(columns["name"].index))
        # The last row may have its label further left, and a count of piles under the names.
        label = row.filled[0] if not name or (name.isdigit() and row is table.rows[-1]) else name
        return not cells.is_total(label) and any(row.at(each.index) for each in columns.values())

    rows = list(filter(is_pile, table.rows))
    if not rows:
        raise InputError(f"there are no piles below the header in row {table.header.number}")
    if len(rows) > MAX_PILES:
        raise InputError(f"the file has more than {MAX_PILES:,} piles: split it")
    return rows


def _layout_faults(header: Row, rows: list[Row], names: Column) -> list[Fault]:
    faults = []
    width = max(index for index, heading in enumerate(header.cells) if heading) + 1
    spacing = min(below.number - above.number for above, below in pairwise([header, *rows]))
    usual_length = max(len(header.cells), min(len(row.cells) for row in rows))
    detailed = [row for row in rows if len(row.filled) > 1]
    series = {_series(row.at(names.index)) for row in detailed or rows[:1]}
    for above, row in pairwise([rows[0], *rows]):
        # An unquoted 4,5 moves the later cells along, which may push only an empty one past the header.
        split = any(type(a) is type(b) is str and a.isdigit() and b.isdigit() for a, b in pairwise(row.cells))
        if any(row.cells[width:]) or (split and len(row.cells) > usual_length):
            cause = "more cells than the header: give the column a heading, or put quotes round a value with a comma"
            faults.append(fault_at(row.number, width, cause))
        elif row.filled == [name := row.at(names.index)]:
            set_apart = detailed and row.number - above.number > spacing
            like_a_note = (detailed and row.number > detailed[-1].number) or _NOTE.search(cells.plain(name))
            if set_apart or (like_a_note and _series(name) not in series):
                cause = "could be a note or a pile: delete it, or put - in another cell of its row"
                faults.append(fault_at(row.number, names.index, f'"{row.filled[0][:40]}" {cause}'))
    return faults


def _series(name: Cell) -> str:
    return _SERIAL.sub("0", cells.plain(name))


def _unit_faults(columns: dict[str, Column], rows: list[Row]) -> list[Fault]:
    faults = []
    if (column := columns.get("log_length_m")) and not column.unit:
        units = {row.number: cells.unit_of(cell) for row in rows if not cells.is_blank(cell := row.at(column.index))}
        if not all(re.fullmatch(cells.METRE, unit) for unit in units.values()):
            cause = "the length has no unit, and others in the column are not in metres: add one"
            faults += [fault_at(number, column.index, cause) for number, unit in units.items() if not unit]
    if column := columns.get("price_per_m3"):
        seen = cells.currencies(column.unit)
        for row in rows:
            if len(seen := seen | cells.currencies(cells.unit_of(row.at(column.index)))) > 1:
                return [
                    *faults,
                    fault_at(row.number, column.index, "a second currency: give every price in the same one"),
                ]
    return faults


def _learn_habits(columns: dict[str, Column], rows: list[Row]) -> None:
    """A column's own cells decide how it writes numbers or dates; failing that, the other such column's."""
    kinds = {("log_length_m", "price_per_m3"): cells.decimal_marks, ("felled_on", "arrived_on"): cells.date_orders}
    for keys, learn in kinds.items():
        alike = [columns[key] for key in keys if key in columns]
        own = [learn(row.at(column.index) for row in rows) for column in alike]
        for column, habits in zip(alike, own, strict=True):
            column.habits = habits or set().union(*own)


def _value(cell: Cell, column: Column) -> object:
    cells.check_calculated(cell)
    key = column.field_name
    value: object
    if key == "name":
        return _name(cell)
    if key == "log_length_m":
        value = cells.read_length_m(cell, column.unit, LONGEST_LOG_M)
    elif key == "bark_mm":
        value = round(1000 * cells.read_length_m(cell, "mm", THICKEST_BARK_M), 3)
    elif key == "price_per_m3":
        value = cells.read_price_per_m3(cell, column.habits)
    elif key in ("felled_on", "arrived_on"):
        value = cells.read_date(cell, column.habits)
    else:
        value = cells.read_yes_no(cell) if key == "being_sawn" else cells.read_text(cell)
    try:
        Details.model_validate({key: value})
    except ValidationError:
        raise ValueError(_RANGES.get(key, f"must be at most {MAX_LENGTH} printable characters")) from None
    return value


def _name(cell: Cell) -> str:
    if re.fullmatch(HEADINGS["name"], squash(cell)):
        raise ValueError("looks like a second header: keep one table, with one header")
    if re.search(cells.SUMS, cells.plain(cell)):
        raise ValueError("could be a total or a pile: delete the row, or rename the pile")
    if not str(cell).strip("-?"):
        raise ValueError("is empty, but a pile needs a name")
    try:
        return checked_name(cells.read_text(cell), "pile")
    except SetupError as error:
        raise ValueError(f"is not a name: {error}") from None
