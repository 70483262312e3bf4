"""From chosen columns to a model, with its cross-validated errors beside those of the plain alternatives."""

from collections.abc import Callable

import numpy as np

from aggregator.importing.measurements import Measurements
from aggregator.importing.properties import Property, shown
from aggregator.quality import statistics
from aggregator.quality.average import WEIGHTS, weighted_average, weights_of
from aggregator.quality.choosing import LEAST_PIECES, Chosen, spans
from aggregator.quality.model import (
    LEAST_SPREAD,
    MAX_POINTS,
    Array,
    CrossValidation,
    Learnt,
    Method,
    Model,
    QualityInput,
    Quantity,
)
from aggregator.quality.statistics import FOLDS, Folds, linear_fit
from aggregator.quality.training import Job, Trained, train
from protocol.errors import InputError

NO_TARGET = (
    "There is no target column, so nothing was learnt. The value is the weighted average of the properties, "
    "each from 0 for the worst that was seen to 1 for the best, and has no interval."
)
FEW_VALUES = 6  # so few are classes
WEAK_R = 0.5


def fit(chosen: Chosen, name: str, trainer: Callable[[Job], Trained] = train) -> Model:
    return _learnt(chosen, chosen.target, shown(name), trainer) if chosen.target else _averaging(chosen, shown(name))


def _quantity(column: Measurements, values: Array) -> Quantity:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if high - low < LEAST_SPREAD:
        raise InputError(f'"{column.heading.name}" is the same for every piece, so nothing can be learnt from it')
    return Quantity(name=column.heading.name, property=column.heading.property, unit=column.unit, low=low, high=high)


def _inputs(columns: list[Measurements], values: Array, weights: Array) -> list[QualityInput]:
    every = zip(columns, values.T, weights.tolist(), strict=True)
    return [QualityInput(**dict(_quantity(column, own)), weight=weight) for column, own, weight in every]


def _sample(values: Array) -> list[float]:
    return [float(f"{value:.5g}") for value in values[:: -(-len(values) // MAX_POINTS)]]


def _averaging(chosen: Chosen, name: str) -> Model:
    values = np.column_stack([each.values for each in chosen.inputs])
    inputs = _inputs(chosen.inputs, values, weights_of(chosen.inputs))
    averages = weighted_average(values, inputs)
    if not len(averages := averages[np.isfinite(averages)]):
        raise InputError("no piece has enough of the properties for a weighted average")
    notes = []
    for each in inputs:
        if each.property is Property.WORK_TO_MAXIMUM_LOAD:
            notes.append(f'"{each.name}" stands in for impact toughness.')
        elif each.property not in WEIGHTS and each.weight > 0:
            notes.append(f'"{each.name}" has no weight of its own, and gets the mean one. More counts as better.')
    return Model(
        name=name,
        method=Method.WEIGHTED_AVERAGE,
        pieces=len(averages),
        target=None,
        inputs=inputs,
        cross_validation=None,
        warnings=[NO_TARGET],
        notes=notes + chosen.notes,
        averages=_sample(np.sort(averages)),
    )


def _learnt(chosen: Chosen, column: Measurements, name: str, trainer: Callable[[Job], Trained]) -> Model:
    rows = np.column_stack([each.values for each in (*chosen.inputs, column)])
    is_whole = np.isfinite(rows).all(axis=1)
    rows = rows[is_whole]
    if (count := len(np.unique(rows, axis=0))) < LEAST_PIECES:
        raise InputError(
            f"a fit needs {LEAST_PIECES} different pieces with every input and the target, and has {count}"
        )
    rows = rows[np.lexsort(rows.T)]  # so that the order of the file does not matter
    values, measured, folds = rows[:, :-1], rows[:, -1], statistics.folds_of(rows)
    target, inputs = _quantity(column, measured), _inputs(chosen.inputs, values, _weights(chosen, values, measured))
    trained = trainer(Job(inputs=values.tolist(), targets=measured.tolist(), folds=folds.tolist()))
    held_out = {Method.NETWORK: np.array(trained.held_out), **_plain_alternatives(chosen, values, measured, folds)}
    errors = {method: statistics.errors_of(predicted, measured) for method, predicted in held_out.items()}
    method = min(Method.NETWORK, Method.LINEAR, key=lambda it: errors[it].mean_relative_error or errors[it].rms_error)
    notes = []
    if left_out := [row.number for row, whole in zip(chosen.table.rows, is_whole, strict=True) if not whole]:
        notes.append(
            f"Pieces that lack an input or the target are left out: {len(left_out)}, in rows {spans(left_out)}."
        )
    return Model(
        name=name,
        method=method,
        pieces=len(rows),
        target=target,
        inputs=inputs,
        cross_validation=CrossValidation(
            folds=FOLDS,
            network=errors[Method.NETWORK],
            linear=errors[Method.LINEAR],
            weighted_average=errors[Method.WEIGHTED_AVERAGE],
            hidden_size=len(trained.network.hidden_biases),
            search=trained.search,
            interval_coverage=statistics.coverage_of(held_out[method], measured, folds),
        ),
        warnings=_warnings(method, errors[method].r, target, measured),
        notes=notes + chosen.notes,
        learnt=Learnt(
            network=trained.network,
            linear=linear_fit(values, measured),
            spread=statistics.spread_of(held_out[method], measured),
            cloud=statistics.cloud_of(values),
            measured=_sample(measured),
            predicted={each: _sample(predicted) for each, predicted in held_out.items()},
        ),
    )


def _weights(chosen: Chosen, values: Array, measured: Array) -> Array:
    """A column that is no known property counts in the direction that it goes with the target."""
    weights = weights_of(chosen.inputs)
    for at, each in enumerate(chosen.inputs):
        if not each.heading.property:
            weights[at] = np.copysign(weights[at], statistics.correlation(values[:, at], measured))
    return weights


def _plain_alternatives(chosen: Chosen, values: Array, measured: Array, folds: Folds) -> dict[Method, Array]:
    """A weighted average has no unit, so a straight line takes it to the target's."""
    linear, average = np.zeros(len(measured)), np.zeros(len(measured))
    for fold in range(FOLDS):
        own = folds == fold
        seen, targets = values[~own], measured[~own]
        linear[own] = linear_fit(seen, targets)(values[own])
        ranges = np.ptp(seen, axis=0)
        ranges[ranges < LEAST_SPREAD] = np.inf
        sums = values @ (_weights(chosen, seen, targets) / ranges)[:, None]
        average[own] = linear_fit(sums[~own], targets)(sums[own])
    return {Method.LINEAR: linear, Method.WEIGHTED_AVERAGE: average}


def _warnings(method: Method, r: float, target: Quantity, measured: Array) -> list[str]:
    notes = []
    if method is Method.LINEAR:
        notes.append("The linear fit has the smaller error here, so it makes the predictions.")
    if r < WEAK_R:
        notes.append(f'These inputs tell little about "{target.name}". Go by the intervals, and not by the values.')
    if (count := len(np.unique(measured))) <= FEW_VALUES:
        notes.append(f'"{target.name}" has only {count} values. If they are classes, predictions fall between them.')
    return notes
