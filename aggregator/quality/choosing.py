"""Which columns of a table a model is fitted to."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from aggregator.importing.faults import letter
from aggregator.importing.measurements import Measurements
from aggregator.importing.properties import Property, heading_of
from aggregator.importing.property_table import PropertyTable, read_property_table
from aggregator.importing.units import CLASS
from aggregator.quality.average import WEIGHTS
from aggregator.quality.model import LEAST_SPREAD, MAX_INPUTS
from protocol.errors import InputError

LEAST_PIECES = 20  # to learn from
_COMMA = re.compile("[,;\uff0c\uff1b、](?![^(]*\\))")


@dataclass(frozen=True)
class Wanted:
    target: str | None = None  # by default the column that is headed as a quality
    inputs: Sequence[str] = ()  # by default the known properties
    average: bool = False  # no target, even if there is such a column


@dataclass(frozen=True)
class Chosen:
    table: PropertyTable
    inputs: list[Measurements]
    target: Measurements | None
    notes: list[str]


def choose(content: bytes, wanted: Wanted) -> Chosen:
    if wanted.target and wanted.average:
        raise InputError("the weighted average has no target: ask for one or the other")
    parts = [part for name in wanted.inputs for part in _COMMA.split(name)]
    table = read_property_table(content, [*wanted.inputs, *parts, wanted.target or ""])
    aim = _target(table, wanted)
    if aim is not None and not wanted.target and aim not in table.numeric():
        cause = "does not hold numbers: name another target, or ask for the weighted average"
        raise InputError(f'"{table.headings[aim].name}" {cause}')
    target = None if aim is None else table.measured([aim])[0]
    if target and not _varies(target):
        raise InputError(f'"{target.heading.name}" is the same for every piece, so nothing can be learnt from it')
    names = [part for name in wanted.inputs for part in ([name] if table.headed(name) else _COMMA.split(name))]
    named = list(dict.fromkeys(_meant(table, name.strip()) for name in names if name.strip()))
    inputs = _named_inputs(table, named, aim) if named else _usual_inputs(table, aim, target)
    notes = reading_notes(table, [*inputs.values(), *filter(None, [target])])
    if not named and (unused := [index for index in table.numeric() if index not in (aim, *inputs)]):
        notes.append(f"These columns were not used: {table.listed(unused)}. Name the inputs to choose others.")
    return Chosen(table, list(inputs.values()), target, notes)


def reading_notes(table: PropertyTable, columns: Sequence[Measurements]) -> list[str]:
    """What was taken for granted."""
    notes = []
    for each in columns:
        if each.heading.property is Property.DURABILITY and each.unit == CLASS:
            notes.append(f'"{each.heading.name}" is read as a class, where 1 is best.')
        elif each.unit_is_assumed:
            notes.append(f'"{each.heading.name}" names no unit. By the size of its values it is in {each.unit}.')
    if table.passed_over:
        notes.append(f"These rows hold headings, summaries or notes, and are no pieces: {spans(table.passed_over)}.")
    return notes


def spans(numbers: Sequence[int], most: int = 20) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    words = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs[:most]]
    return ", ".join(words + ["…"] * (len(runs) > most))


def _meant(table: PropertyTable, name: str) -> int:
    """By its heading, its property in any words, or its letter."""
    alike = table.holding(kind) if (kind := heading_of(name).property) else []
    lettered = [index for index in table.headings if letter(index) == name]
    return table.only(table.headed(name) or alike or lettered, name)


def _target(table: PropertyTable, wanted: Wanted) -> int | None:
    if wanted.target:
        return _meant(table, wanted.target)
    found = [] if wanted.average else table.holding(Property.QUALITY)
    return table.only(found, "quality") if found else None


def _varies(column: Measurements) -> bool:
    known = [value for value in column.values if not math.isnan(value)]
    return bool(known) and max(known) - min(known) >= LEAST_SPREAD


def _named_inputs(table: PropertyTable, named: list[int], aim: int | None) -> dict[int, Measurements]:
    if aim in named:
        raise InputError(f'"{table.headings[aim].name}" is the target, and cannot be an input too')
    if len(named) > MAX_INPUTS:
        raise InputError(f"a model may have {MAX_INPUTS} inputs at most")
    inputs = dict(zip(named, table.measured(named), strict=True))
    for each in inputs.values():
        if not _varies(each):
            raise InputError(f'"{each.heading.name}" is the same for every piece, so nothing can be learnt from it')
    return inputs


def _usual_inputs(table: PropertyTable, aim: int | None, target: Measurements | None) -> dict[int, Measurements]:
    """Only known properties: any other column may be a serial number, or come from the test that gave the target."""
    barred = {Property.QUALITY, target and target.heading.property}
    if table.holding(Property.IMPACT_TOUGHNESS):
        barred.add(Property.WORK_TO_MAXIMUM_LOAD)
    kinds = [kind for kind in Property if kind not in barred and table.holding(kind)]
    if not target:
        kinds = [kind for kind in kinds if kind in WEIGHTS] or kinds
    columns = [table.only(table.holding(kind), table.headings[table.holding(kind)[0]].name) for kind in kinds]
    if not columns:
        names = table.listed(index for index in table.numeric() if index != aim) or "-"
        raise InputError(f"no column is a known property, so name the inputs; those with numbers are {names}")
    inputs = {index: each for index, each in zip(columns, table.measured(columns), strict=True) if _varies(each)}
    if not inputs:
        raise InputError("the pieces do not differ in any property, so they cannot be compared")
    if target:
        _drop_sparse(inputs, target)
    return inputs


def _drop_sparse(inputs: dict[int, Measurements], target: Measurements) -> None:
    """A property that was seldom measured must not cost most of the pieces."""
    has_target = np.isfinite(target.values)
    known = {index: np.isfinite(each.values)[has_target] for index, each in inputs.items()}
    enough = max(LEAST_PIECES, int(has_target.sum()) // 3)
    while len(inputs) > 1 and np.all([known[index] for index in inputs], axis=0).sum() < enough:
        del inputs[min(inputs, key=lambda index: int(known[index].sum()))]
