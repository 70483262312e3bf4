"""Quality from physical properties: errors beside the plain alternatives, and intervals on pieces never seen."""

import csv
import io
import time

import numpy as np

from aggregator.quality.choosing import Wanted, choose
from aggregator.quality.fitting import fit
from aggregator.quality.predicting import predict
from benchmarks import MATERIAL

FOLDER = MATERIAL / "data" / "properties"
BENDING = Wanted("bending strength")


def cross_validated(name: str, content: bytes) -> None:
    model = fit(choose(content, BENDING), name)
    errors = ", ".join(f"{it} {each.mean_relative_error:.2%}" for it, each in model.cross_validation.errors().items())
    print(f"{name}, {model.pieces} pieces: {errors}; coverage {model.cross_validation.interval_coverage:.1%}")


def on_the_rest(content: bytes, count: int, seeds: int) -> None:
    """Fits to a random `count` of the pieces, and predicts all the others."""
    header, *lines = content.splitlines()
    found = []
    for seed in range(seeds):
        order = np.random.default_rng(seed).permutation(len(lines))
        seen, rest = (b"\n".join([header, *(lines[at] for at in part)]) for part in np.split(order, [count]))
        model = fit(choose(seen, BENDING), "")
        truths = [float(row["MOR"]) for row in csv.DictReader(io.StringIO(rest.decode()))]
        pairs = list(zip(predict(model, rest, "").pieces, truths, strict=True))
        inside = [(piece, truth) for piece, truth in pairs if not (piece.outside or piece.unusual)]
        reported = model.cross_validation.errors()[model.method].mean_relative_error
        real = np.mean([abs(piece.value - truth) / truth for piece, truth in pairs])
        covered = np.mean([piece.low <= truth <= piece.high for piece, truth in inside])
        found.append((reported, real, covered, 1 - len(inside) / len(pairs), model.method == "network"))
    print(f"Fitted to {count}, mean (least to most) of {seeds} draws:")
    for name, values in zip(("reported", "real", "coverage", "flagged", "network"), np.array(found).T, strict=True):
        print(f"  {name} {values.mean():.1%} ({values.min():.1%} to {values.max():.1%})")


def at_the_limits(rows: int = 19_999, inputs: int = 20) -> None:
    values = np.random.default_rng(0).uniform(10, 99, (rows, inputs))
    table = np.column_stack([values, values[:, 0] * values[:, 1] / 50 + values[:, 2]])
    names = [f"x{at}" for at in range(inputs)]
    np.savetxt(saved := io.BytesIO(), table, "%.2f", ",", header=",".join([*names, "Quality"]), comments="")
    times = [time.process_time()]
    np.array(list(csv.reader(io.StringIO(saved.getvalue().decode())))[1:], float)
    times.append(time.process_time())
    model = fit(choose(saved.getvalue(), Wanted(inputs=names)), "")
    times.append(time.process_time())
    predict(model, saved.getvalue(), "")
    bare, fitting, predicting = np.diff([*times, time.process_time()])
    print(f"{rows} rows of {inputs} inputs, in CPU time: fit {fitting:.1f} s, predict {predicting:.1f} s,", end=" ")
    print(f"which is {predicting / bare:.0f} times a bare csv.reader's")


if __name__ == "__main__":
    spruce = (FOLDER / "spruce-lamellae.csv").read_bytes()
    cross_validated("spruce-lamellae.csv", spruce)
    cross_validated("species.xlsx", (FOLDER / "species.xlsx").read_bytes())
    for count, seeds in (40, 10), (160, 10), (1262, 3):
        on_the_rest(spruce, count, seeds)
    at_the_limits()
