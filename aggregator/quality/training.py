"""Trains the BP network with scikit-learn, which nothing else in the aggregator needs."""

import math
import warnings
from subprocess import TimeoutExpired
from typing import Any

import numpy as np
from pydantic import BaseModel

from aggregator import apart
from aggregator.quality.model import LEAST_SPREAD, Array, Network, SizeTried
from protocol.errors import InputError

LONGEST_S = 300
SET_ASIDE = 35 / 155  # by the search, as in the paper
MOST_SEARCHED = 2000  # pieces; more make the search slower, and its choice no better
STEPS = 80


class Job(BaseModel):
    inputs: list[list[float]]
    targets: list[float]
    folds: list[int]  # of each piece


class Trained(BaseModel):
    network: Network
    search: list[SizeTried]
    held_out: list[float]  # each piece, by a network that had it neither for its weights nor for its size


def hidden_sizes(inputs: int) -> range:
    """The paper's rule: the root of inputs and outputs, plus 1 to 10."""
    root = round(math.sqrt(inputs + 1))
    return range(root + 1, root + 11)


def train(job: Job) -> Trained:
    inputs, targets, folds = np.array(job.inputs), np.array(job.targets), np.array(job.folds)
    held_out = np.zeros(len(targets))
    for fold in set(job.folds):
        network, _ = _searched(inputs[folds != fold], targets[folds != fold])
        held_out[folds == fold] = network(inputs[folds == fold])
    network, search = _searched(inputs, targets)
    return Trained(network=network, search=search, held_out=held_out.tolist())


def train_apart(job: Job) -> Trained:
    try:
        return Trained.model_validate(apart.run(f"{__name__}:train_as_json", job.model_dump(), longest_s=LONGEST_S))
    except TimeoutExpired:
        raise InputError(f"the fit took more than {LONGEST_S} s: use fewer rows, or the command line") from None


def train_as_json(job: dict[str, Any]) -> dict[str, Any]:
    return train(Job.model_validate(job)).model_dump()


def _searched(inputs: Array, targets: Array) -> tuple[Network, list[SizeTried]]:
    order = np.random.default_rng(0).permutation(len(targets))[:MOST_SEARCHED]
    aside, rest = np.split(order, [round(SET_ASIDE * len(order))])

    def tried(size: int, decay: float) -> SizeTried:
        misses = _fitted(inputs[rest], targets[rest], size, decay)(inputs[aside]) - targets[aside]
        return SizeTried(hidden_size=size, rms_error=math.sqrt(misses @ misses / len(aside)))

    sizes = hidden_sizes(inputs.shape[1])
    # Noisy targets need their weights held down, and exact ones do not. A first network shows which these are.
    noise = tried(sizes[4], 0.3).rms_error / max(float(targets.std()), LEAST_SPREAD)
    decay = min(max(8 * noise**2, 0.001), 4)
    search = [tried(size, decay) for size in sizes]
    best = min(search, key=lambda each: each.rms_error)
    return _fitted(inputs, targets, best.hidden_size, decay), search


def _fitted(inputs: Array, targets: Array, size: int, decay: float) -> Network:
    from sklearn.exceptions import ConvergenceWarning  # Slow to import, and large.
    from sklearn.neural_network import MLPRegressor

    centre, scale = inputs.mean(axis=0), inputs.std(axis=0)
    scale[scale < LEAST_SPREAD] = np.inf  # what does not vary here gets no weight
    mean, deviation = float(targets.mean()), max(float(targets.std()), LEAST_SPREAD)
    learner = MLPRegressor(
        hidden_layer_sizes=(size,), activation="tanh", solver="lbfgs", alpha=decay, max_iter=STEPS, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        learner.fit((inputs - centre) / scale, (targets - mean) / deviation)
    weights = learner.coefs_[0] / scale[:, None]
    return Network(
        hidden_weights=weights.tolist(),
        hidden_biases=(learner.intercepts_[0] - centre @ weights).tolist(),
        output_weights=(learner.coefs_[1][:, 0] * deviation).tolist(),
        output_bias=float(learner.intercepts_[1][0]) * deviation + mean,
    )
