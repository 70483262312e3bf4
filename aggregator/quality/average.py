"""The paper's weighted average: each property on a scale from the worst that was seen, 0, to the best, 1."""

from collections.abc import Sequence

import numpy as np

from aggregator.importing.measurements import Measurements
from aggregator.importing.properties import Property
from aggregator.importing.units import CLASS
from aggregator.quality.model import Array, QualityInput

WEIGHTS = {
    Property.BENDING_STRENGTH: 0.2,
    Property.STIFFNESS: 0.1,
    Property.COMPRESSIVE_STRENGTH: 0.3,
    Property.IMPACT_TOUGHNESS: 0.2,
    Property.WORK_TO_MAXIMUM_LOAD: 0.2,  # in its place
    Property.DURABILITY: 0.2,
}
OTHER_WEIGHT = 0.2  # the mean of the paper's five
LEAST_KNOWN = 0.5  # of the weight, for a piece to get a value


def less_is_better(column: Measurements) -> bool:
    """Durability in percent is the mass that was lost to decay."""
    kind = column.heading.property
    return kind is Property.LARGEST_KNOT or column.unit == CLASS or (kind, column.unit) == (Property.DURABILITY, "%")


def weights_of(columns: Sequence[Measurements]) -> Array:
    """Their sizes add up to 1."""
    sizes = [WEIGHTS.get(kind, OTHER_WEIGHT) if (kind := each.heading.property) else OTHER_WEIGHT for each in columns]
    signed = [-size if less_is_better(each) else size for size, each in zip(sizes, columns, strict=True)]
    return np.array([size / sum(sizes) for size in signed])


def weighted_average(values: Array, inputs: Sequence[QualityInput]) -> Array:
    """Of those properties that a piece has; NaN if they are too few."""
    total, known = np.zeros(len(values)), np.zeros(len(values))
    for column, each in zip(values.T, inputs, strict=True):
        worst, best = (each.low, each.high) if each.weight > 0 else (each.high, each.low)
        scaled = (column - worst) / (best - worst)
        total += abs(each.weight) * np.nan_to_num(scaled)
        known += abs(each.weight) * np.isfinite(column)
    known[known < LEAST_KNOWN - 1e-9] = np.nan
    return total / known
