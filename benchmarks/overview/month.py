"""Memory after three simulated days, and after thirty."""

import sys
from functools import partial

from benchmarks.month.remote import Used
from benchmarks.month.run import AGGREGATOR, days
from benchmarks.overview.inputs import Inputs
from benchmarks.overview.rows import FLAT, Cost, Row
from protocol.vocabulary import Subject

DAYS = 3
WHO = {Subject.BOARD: "a line's node", Subject.PILE: "a pile's node", AGGREGATOR: "an aggregator"}


def _month(inputs: Inputs) -> list[dict[str, Used]]:
    every = list(days(inputs.scratch / "month", inputs.seed, 10 * DAYS))
    for name, who in WHO.items():
        blocks = ", ".join(f"{used[name].blocks:,}" for used in every[DAYS - 1 :: DAYS])
        print(f"  Python's blocks in {who}, every {DAYS} days: {blocks}", file=sys.stderr)
    return every


def _used(name: str, inputs: Inputs, times: int) -> Cost:
    used = inputs.once(_month)[times * DAYS - 1][name]
    return Cost(used.cpu_s, used.megabytes)


ROWS = [Row(f"Month: {who}, {DAYS} days", partial(_used, name), target=FLAT) for name, who in WHO.items()]
