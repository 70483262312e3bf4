"""Training, from the command to the file. Ten times the size is as many pictures and steps, or as many pieces."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks.meters import Spent, python, timberwatch
from benchmarks.overview.commands import READING_CSV, in_cpu_time
from benchmarks.overview.inputs import Inputs, labelled
from benchmarks.overview.rows import Absent, Cost, Row
from protocol.vocabulary import Subject
from tests.support.properties import as_csv, pieces

NETWORKS = ("pile", Subject.PILE, 6), ("sound", Subject.BOARD, 60)  # with their pictures
STEPS, PIECES = 3, 500
BARE_NETWORK = """
import numpy, sys
from sklearn.neural_network import MLPRegressor
table = numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1, usecols=range(1, 5))
table = (table - table.mean(0)) / table.std(0)
MLPRegressor(hidden_layer_sizes=(8,), solver="lbfgs").fit(table[:, :-1], table[:, -1])
"""


def _network(what: str, subject: Subject, pictures: int, inputs: Inputs, times: int) -> Cost:
    if not find_spec("torch"):
        raise Absent("no `train` extra")
    folder, out = inputs.once(labelled, subject, times * pictures), inputs.scratch / f"{what}-{times}.tflite"
    folder = folder / "images" if what == "sound" else folder  # which takes no labels
    options = "--out", out, "--steps", times * STEPS, "--seed", inputs.seed
    ours = timberwatch("train", what, folder, *options, despite="the new model is worse")
    return in_cpu_time(ours, inputs.once(_importing))


def _importing(_: Inputs) -> Spent:
    return python("-c", "import torch, litert_torch")


def _fitted(inputs: Inputs, times: int) -> tuple[Spent, Path, Path]:
    table, model = inputs.scratch / f"pieces-{times}.csv", inputs.scratch / f"quality-{times}.json"
    table.write_bytes(as_csv(pieces(times * PIECES, inputs.seed)))
    return timberwatch("quality", "fit", table, "--out", model), table, model


def _fit(inputs: Inputs, times: int) -> Cost:
    ours, table, _ = inputs.once(_fitted, times)
    return in_cpu_time(ours, python("-c", BARE_NETWORK, table))


def _predict(inputs: Inputs, times: int) -> Cost:
    _, table, model = inputs.once(_fitted, times)
    ours = timberwatch("quality", "predict", table, "--model", model, "--out", table.with_stem(f"predicted-{times}"))
    return in_cpu_time(ours, python("-c", READING_CSV, table))


ROWS = [
    *(
        Row(f"Training: train {it[0]}, {it[2]} pictures, {STEPS} steps", partial(_network, *it), "its imports")
        for it in NETWORKS
    ),
    Row(f"Training: quality fit, {PIECES} pieces", _fit, "one scikit-learn network"),
    Row(f"Command: quality predict, {PIECES} pieces", _predict, "csv.reader"),
]
