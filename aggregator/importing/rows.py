"""The cells and numbered rows of a table, whatever file they came from."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from aggregator.store.names import tidied
from protocol.errors import InputError

MAX_ROWS = 20_000
MAX_COLUMNS = 200
MAX_CHARACTERS = 10_000_000  # A workbook stores a text once, however many cells show it.
SAVE_AS = 'save it as "CSV UTF-8" or xlsx'
_RULED = re.compile(r"[-\u2013\u2014]*|[-=_*~`]{3,}")  # Empty, a dash, or a line drawn with the keyboard.
_UNSEEN = str.maketrans("", "", "\u200b\u200e\u200f\ufeff")  # Pasted text has them, and nobody can see to remove them.


class Number(str):
    """A workbook's number as text: its point is a decimal point, whatever the writer's country."""


class Uncalculated(str):
    """Stands for a formula that was saved without its result."""


Cell = str | date  # Empty is "".


class Row(NamedTuple):
    number: int  # As a spreadsheet shows it.
    cells: list[Cell]

    @property
    def filled(self) -> list[str]:
        return [str(cell) for cell in self.cells if cell]

    def at(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else ""


def numbered(lines: Iterable[Sequence[Cell]]) -> list[Row]:
    rows, room = list[Row](), MAX_CHARACTERS
    for number, line in enumerate(lines, 1):
        if not any(line):
            continue
        if any(line[MAX_COLUMNS:]):
            raise InputError(f"row {number} has more than {MAX_COLUMNS} columns")
        if (room := room - sum(len(cell) for cell in line if isinstance(cell, str))) < 0:
            raise InputError(f"the cells hold more than {MAX_CHARACTERS:,} characters")
        cells = [
            tidied(cell if cell.isascii() else cell.translate(_UNSEEN)) if type(cell) is str else cell
            for cell in line[:MAX_COLUMNS]
        ]
        if not all(_RULED.fullmatch(str(cell)) for cell in cells):
            rows.append(Row(number, cells))
        if len(rows) > MAX_ROWS:
            raise InputError(f"the file has more than {MAX_ROWS:,} rows")
    return rows
