"""The plain statistics around the network: folds, a linear fit, errors, intervals, and what was seen."""

import math

import numpy as np
from numpy.typing import NDArray

from aggregator.quality.model import COVERAGE, LEAST_SPREAD, Array, Cloud, Errors, LinearFit, Spread

FOLDS = 5
Folds = NDArray[np.intp]


def folds_of(rows: Array) -> Folds:
    """A piece that is listed twice stays in one fold, or it would be tested on itself."""
    distinct, which = np.unique(rows, axis=0, return_inverse=True)
    folds: Folds = np.random.default_rng(0).permutation(len(distinct)) % FOLDS
    return folds[which]


def _standardised(inputs: Array) -> tuple[Array, Array, Array]:
    centre, scale = inputs.mean(axis=0), inputs.std(axis=0)
    scale[scale < LEAST_SPREAD] = 1
    return (inputs - centre) / scale, centre, scale


def linear_fit(inputs: Array, targets: Array) -> LinearFit:
    standard, centre, scale = _standardised(inputs)
    mean = float(targets.mean())
    slopes = np.linalg.lstsq(standard, targets - mean, rcond=1e-9)[0] / scale
    return LinearFit(slopes=slopes.tolist(), intercept=mean - float(centre @ slopes))


def correlation(one: Array, other: Array) -> float:
    return float(np.corrcoef(one, other)[0, 1]) if min(float(one.std()), float(other.std())) > LEAST_SPREAD else 0


def errors_of(predicted: Array, measured: Array) -> Errors:
    misses: Array = np.abs(predicted - measured)
    return Errors(
        mean_relative_error=float(np.mean(misses / measured)) if measured.min() > LEAST_SPREAD else None,
        mean_absolute_error=float(misses.mean()),
        rms_error=math.sqrt(misses @ misses / len(misses)),
        r=correlation(predicted, measured),
    )


def spread_of(predicted: Array, measured: Array) -> Spread:
    """A conformal interval from cross-validated misses. It widens or narrows with the prediction, as they do."""
    misses: Array = np.abs(predicted - measured)
    usual = max(float(misses.mean()), LEAST_SPREAD)
    ends = np.quantile(predicted, [0.02, 0.98])
    trust = len(misses) / (len(misses) + 50)  # a trend among few pieces is mostly chance
    trend = linear_fit(predicted[:, None], misses)(ends[:, None]).tolist()
    low, high = (max(trust * each + (1 - trust) * usual, usual / 3) for each in trend)
    scores = np.sort(misses / np.interp(predicted, ends, [low, high]))
    times = float(scores[min(math.ceil(COVERAGE * (len(scores) + 1)), len(scores)) - 1])
    return Spread(at=(float(ends[0]), float(ends[1])), half_width=(times * low, times * high))


def coverage_of(predicted: Array, measured: Array, folds: Folds) -> float:
    within = 0
    for fold in range(FOLDS):
        own = folds == fold
        widths = spread_of(predicted[~own], measured[~own])(predicted[own])
        misses: Array = np.abs(predicted[own] - measured[own])
        within += int(np.count_nonzero(misses <= widths))
    return within / len(measured)


def cloud_of(inputs: Array) -> Cloud:
    standard, centre, scale = _standardised(inputs)
    variances, directions = np.linalg.eigh(standard.T @ standard / len(inputs))
    lengths = np.sqrt(variances + 1e-4)  # two inputs may be all but the same
    axes = directions / lengths / scale[:, None]
    reach = float(Cloud(centre=centre.tolist(), axes=axes.tolist()).distance(inputs).max())
    return Cloud(centre=centre.tolist(), axes=(axes / (1.1 * reach)).tolist())
