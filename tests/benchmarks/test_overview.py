import subprocess
import sys

import pytest

from benchmarks import meters
from benchmarks.overview.rows import FLAT, Cost, Row, cells, faster, within


def test_a_word_picks_its_rows_and_one_table_has_their_figures():
    command = [sys.executable, "-m", "benchmarks", "--seed", "1", "HELP"]
    seed, _, headings, _, line = subprocess.check_output(command, text=True).splitlines()
    row = {heading.strip(): cell.strip() for heading, cell in zip(headings.split("|"), line.split("|"), strict=True)}
    assert seed.startswith("Seed 1,") and row["Row"] == "Command: --help (clock)" and row["Target"] == "200 ms"
    assert row["Time"].endswith("s") and float(row["Speed against it"].removesuffix("x")) > 0


@pytest.mark.parametrize(
    ("target", "costs", "verdict"),
    [
        (faster(10), [Cost(1, 100, 11), Cost(10, 100, 100)], "yes"),
        (faster(10), [Cost(1, 100, 11), Cost(10, 100, 99)], "NO: 10x"),
        (faster(4), [Cost(1, 100), Cost(10, 100)], "unknown"),
        (within(0.2), [Cost(0.01, 100), Cost(0.3, 100)], "NO: 200 ms, linear"),
        (None, [Cost(1, 100), Cost(10, 1300)], "NO: linear"),
        (FLAT, [Cost(1, 100), Cost(10, 110)], "NO: flat memory"),
    ],
)
def test_a_row_says_which_targets_it_misses(target, costs, verdict):
    assert cells(Row("a row", None, "a peer", target), costs)[-1] == verdict


def test_a_commands_memory_is_its_own_and_its_failure_is_no_figure():
    assert meters.python("-c", "pass").megabytes < 50 < meters.python("-c", "b'x' * 60_000_000").megabytes
    with pytest.raises(RuntimeError, match="no such luck"):
        meters.python("-c", "raise SystemExit('no such luck')")
