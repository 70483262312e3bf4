"""The command line. Each time includes the start of the process."""

import os
import random
from functools import partial
from pathlib import Path

from benchmarks.meters import Spent, python, timberwatch
from benchmarks.overview.inputs import YARD, Inputs, labelled, pictures, yard
from benchmarks.overview.rows import Cost, Row, faster, within
from protocol.vocabulary import Subject

FOLDER = {Subject.BOARD: 50, Subject.PILE: 12}  # pictures
TRIES = 3  # of what is short and goes by the clock; the quickest counts
PILES = 500

# Baselines, as programs.
DECODING = "import cv2, pathlib, sys\nfor path in pathlib.Path(sys.argv[1]).iterdir(): cv2.imread(path)"
READING_CSV = "import csv, sys; list(csv.reader(open(sys.argv[1])))"
COPYING = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).backup(sqlite3.connect(sys.argv[2]))"
PARSING = """
import sqlite3, sys
from protocol.codec import parse_report
in_stock = "SELECT body FROM reports JOIN boards USING (id) WHERE lot_id NOT IN (SELECT lot_id FROM lot_states)"
for (body,) in sqlite3.connect(sys.argv[1]).execute(in_stock):
    parse_report(body)
"""


def in_cpu_time(ours: Spent, baseline: Spent) -> Cost:
    return Cost(ours.cpu_s, ours.megabytes, baseline.cpu_s)


def _quickest(command: list[object], baseline: str) -> Cost:
    pairs = [(timberwatch(*command), python("-c", baseline)) for _ in range(TRIES)]
    ours, theirs = (min(spent.wall_s for spent in each) for each in zip(*pairs, strict=True))
    return Cost(ours, pairs[0][0].megabytes, theirs)


def _first_result(subject: Subject, inputs: Inputs, _: int) -> Cost:
    return _quickest(["inspect", subject, inputs.once(pictures, subject, 1)], "import cv2, ai_edge_litert.interpreter")


def folder_of(inputs: Inputs, subject: Subject, times: int) -> Path:
    return inputs.once(pictures, subject, times * FOLDER[subject])


def on_one_core(inputs: Inputs, subject: Subject, times: int) -> Spent:
    return timberwatch("inspect", subject, folder_of(inputs, subject, times), "--json", "--threads", 1)


def _one_core(subject: Subject, inputs: Inputs, times: int) -> Cost:
    decoding = python("-c", DECODING, folder_of(inputs, subject, times))
    return in_cpu_time(inputs.once(on_one_core, subject, times), decoding)


def _all_cores(subject: Subject, inputs: Inputs, times: int) -> Cost:
    """The small folder is mostly the start, which no core can share."""
    ours = timberwatch("inspect", subject, folder_of(inputs, subject, times), "--json")
    return Cost(ours.wall_s, ours.megabytes, inputs.once(on_one_core, subject, times).wall_s if times > 1 else None)


def _evaluate(inputs: Inputs, times: int) -> Cost:
    folder = inputs.once(labelled, Subject.BOARD, times * FOLDER[Subject.BOARD])
    ours = timberwatch("evaluate", Subject.BOARD, folder, "--json", "--threads", 1)
    return in_cpu_time(ours, inputs.once(on_one_core, Subject.BOARD, times))


def _import_piles(inputs: Inputs, times: int) -> Cost:
    chance, file = random.Random(inputs.seed), inputs.scratch / "piles.csv"
    lines = (
        f"Stack {at},Row {chance.randrange(40)},spruce,{chance.uniform(3, 6):.1f},2026-03-{chance.randint(10, 28)}\n"
        for at in range(times * PILES)
    )
    file.write_text("pile,place,species,log length,felled\n" + "".join(lines))
    ours = timberwatch("piles", "import", file, "--data", yard(inputs, 1) / "data")
    return in_cpu_time(ours, python("-c", READING_CSV, file))


def _regrade(inputs: Inputs, times: int) -> Cost:
    data = yard(inputs, times) / "data"
    ours = timberwatch("regrade", "--rules", "en", "--data", data)
    return in_cpu_time(ours, python("-c", PARSING, data / "timberwatch.db"))


def _back_up(inputs: Inputs, times: int) -> Cost:
    folder = yard(inputs, times)
    ours = timberwatch("backup", folder / "backup", "--data", folder / "data")
    return in_cpu_time(ours, python("-c", COPYING, folder / "data/timberwatch.db", folder / "copy"))


ROWS = [
    Row("Command: --help (clock)", lambda *_: _quickest(["--help"], "import typer"), "import typer", within(0.2), (1,)),
    *(
        Row(f"Command: inspect one {it} (clock)", partial(_first_result, it), "import OpenCV, LiteRT", within(1), (1,))
        for it in Subject
    ),
    *(
        row
        for it, count in FOLDER.items()
        for row in (
            Row(f"Command: inspect {count} {it}s, one core", partial(_one_core, it), "decoding them"),
            Row(
                f"Command: inspect {count} {it}s, all cores (clock)",
                partial(_all_cores, it),
                "one core",
                faster(0.75 * os.process_cpu_count()),
            ),
        )
    ),
    Row(f"Command: evaluate {FOLDER[Subject.BOARD]} boards", _evaluate, "inspect"),
    Row(f"Command: piles import, {PILES} rows", _import_piles, "csv.reader"),
    Row(f"Command: regrade, in a yard of {YARD.boards:,} boards", _regrade, "parsing their reports"),
    Row("Command: backup of that yard", _back_up, "SQLite's own backup"),
]
