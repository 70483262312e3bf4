"""Trains the BP network with scikit-learn, which nothing else in the aggregator needs.

As a program, it takes a `Job` on standard input, and gives what it has `Trained` on standard output.
"""

import math
import os
import subprocess
import sys
import warnings

import numpy as np
from pydantic import BaseModel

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
    """In a process of its own, so that a server neither shares its interpreter with it nor keeps its memory."""
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    try:
        answer = subprocess.check_output(
            [sys.executable, "-P", "-m", __name__],
            input=job.model_dump_json().encode(),
            env=os.environ | one_thread | {"PYTHONPATH": os.pathsep.join(sys.path)},
            timeout=LONGEST_S,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"the fit took more than {LONGEST_S} s: use fewer rows, or the command line") from None
    return Trained.model_validate_json(answer)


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


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(5)  # reports and pages come first
    print(train(Job.model_validate_json(sys.stdin.buffer.read())).model_dump_json())
