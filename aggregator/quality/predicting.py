"""A model's values for the pieces of a table."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field

from aggregator.importing.measurements import Measurements
from aggregator.importing.properties import shown
from aggregator.importing.property_table import PropertyTable, read_property_table
from aggregator.importing.units import factor
from aggregator.quality.average import weighted_average
from aggregator.quality.choosing import Chosen, Wanted, choose, reading_notes
from aggregator.quality.fitting import fit
from aggregator.quality.model import Array, Method, Model, QualityInput
from protocol.errors import InputError

ROUNDING = 1e-4  # of an input's range: a change of unit must not put the largest piece outside it


class Piece(BaseModel):
    row: int = Field(description="Of the file.")
    name: str
    value: float | None = Field(description="Null if it lacks too much.")
    low: float | None = Field(description="With `high`, a 90% interval. It does not hold for a piece that is outside.")
    high: float | None
    outside: list[str] = Field(description="The inputs that lie beyond all that the model has seen.")
    unusual: bool = Field(description="Each input was seen, but never such a combination.")
    missing: list[str] = Field(description="The inputs that it lacks.")


class Outcome(BaseModel):
    name: str = Field(description="Of the file.")
    model_name: str
    method: Method
    target: str | None = Field(description="Null for the weighted average.")
    unit: str
    pieces: int
    without_value: int
    outside: int = Field(description="Pieces with inputs, or a combination, beyond what the model has seen.")
    incomplete: int = Field(description="Pieces that lack an input.")
    mean: float | None
    lowest: float | None
    highest: float | None
    warnings: list[str] = Field(description="The model's.")
    notes: list[str] = Field(description="How the file was read.")


@dataclass(frozen=True)
class Prediction:
    outcome: Outcome
    pieces: list[Piece]


def predict(model: Model, content: bytes, name: str) -> Prediction:
    table = read_property_table(content, [each.name for each in model.inputs])
    columns = table.measured([_column_for(table, each) for each in model.inputs])
    notes = reading_notes(table, columns)
    values = [_converted(column, each, notes) for column, each in zip(columns, model.inputs, strict=True)]
    return _predicted(model, table, np.column_stack(values), shown(name), notes)


def predict_own(model: Model, chosen: Chosen) -> Prediction:
    """For the very pieces that it was fitted to."""
    values = np.column_stack([each.values for each in chosen.inputs])
    return _predicted(model, chosen.table, values, model.name, model.notes)


def predict_average(content: bytes, name: str) -> Prediction:
    """Without a model, the pieces are held against each other."""
    chosen = choose(content, Wanted(average=True))
    return predict_own(fit(chosen, name), chosen)


def _column_for(table: PropertyTable, wanted: QualityInput) -> int:
    alike = table.holding(wanted.property) if wanted.property else []
    return table.only(table.headed(wanted.name) or alike, wanted.name)


def _converted(column: Measurements, wanted: QualityInput, notes: list[str]) -> Array:
    values, name = np.array(column.values), column.heading.name
    if (times := factor(column.unit, wanted.unit)) is not None:
        if times != 1:
            notes.append(f'"{name}" is converted from {column.unit} to {wanted.unit}.')
        return values * times
    if column.unit and wanted.unit:
        raise InputError(f'"{name}" is in {column.unit}, which cannot be turned into {wanted.unit} as the model needs')
    # One of the two has no unit, so only the size of the values can show that they agree.
    if not wanted.low - abs(wanted.low) / 2 <= np.nanmedian(values) <= wanted.high + abs(wanted.high):
        seen = f"{wanted.low:g} to {wanted.high:g}"
        raise InputError(f'"{name}" seems to be in another unit, as the model saw {seen}: name the unit in both files')
    notes.append(f'"{name}" is taken to be in the same unit as when the model was fitted.')
    return values


def _rounded(value: float) -> float | None:
    return None if math.isnan(value) else float(f"{value:.6g}")


def _predicted(model: Model, table: PropertyTable, values: Array, name: str, notes: list[str]) -> Prediction:
    if learnt := model.learnt:
        found = learnt.network(values) if model.method is Method.NETWORK else learnt.linear(values)
        widths, distances = learnt.spread(found), learnt.cloud.distance(values)
    else:
        found = weighted_average(values, model.inputs)
        widths = distances = np.full(len(found), np.nan)
    floor = 0 if model.target and model.target.low >= 0 else -math.inf
    margins = [(each, ROUNDING * (each.high - each.low)) for each in model.inputs]
    ranges = [(each.name, each.low - margin, each.high + margin) for each, margin in margins]
    pieces = []
    every = zip(table.rows, table.names, values.tolist(), found.tolist(), widths.tolist(), distances, strict=True)
    for row, label, own, value, width, distance in every:
        outside = [name for (name, low, high), each in zip(ranges, own, strict=True) if each < low or each > high]
        pieces.append(
            Piece(
                row=row.number,
                name=label,
                value=_rounded(max(value, floor)),
                low=_rounded(max(value - width, floor)),
                high=_rounded(max(value + width, floor)),
                outside=outside,
                unusual=bool(distance > 1 and not outside),
                missing=[name for (name, _, _), each in zip(ranges, own, strict=True) if math.isnan(each)],
            )
        )
    known = [piece.value for piece in pieces if piece.value is not None]
    outcome = Outcome(
        name=name,
        model_name=model.name,
        method=model.method,
        target=model.target.name if model.target else None,
        unit=model.target.unit if model.target else "",
        pieces=len(pieces),
        without_value=len(pieces) - len(known),
        outside=sum(bool(piece.outside or piece.unusual) for piece in pieces),
        incomplete=sum(bool(piece.missing) for piece in pieces),
        mean=_rounded(sum(known) / len(known)) if known else None,
        lowest=min(known, default=None),
        highest=max(known, default=None),
        warnings=model.warnings,
        notes=notes,
    )
    return Prediction(outcome, pieces)
