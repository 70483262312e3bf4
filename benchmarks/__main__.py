"""Times each feature through each interface, at a usual size and at ten times that, beside a peer or baseline."""

import argparse
import os
import secrets
import sys
import traceback
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as `timberwatch` has them, and before their libraries load
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")

from benchmarks.overview import commands, month, mqtt, node, served, training
from benchmarks.overview.inputs import Inputs
from benchmarks.overview.rows import Absent, cells, table

# Those that go by the clock come before those that leave a server running.
ROWS = [*commands.ROWS, *node.ROWS, *mqtt.ROWS, *training.ROWS, *month.ROWS, *served.ROWS]


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the rows that have one of these in their name")
    parser.add_argument("--list", action="store_true", help="print their names, and time nothing")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default a fresh one")
    peer = Path(__file__).parents[1] / ".venv-peer/bin/python"
    parser.add_argument("--peer-python", type=Path, default=peer, help="of an environment with Ultralytics")
    options = parser.parse_args()
    if unknown := [word for word in options.words if not any(row.has(word) for row in ROWS)]:
        parser.error(f"no row has {unknown[0]!r} in its name; --list prints them")
    chosen = [row for row in ROWS if any(map(row.has, options.words or [""]))]
    if options.list:
        print(*(row.name for row in chosen), sep="\n")
        return 0
    lines, failed = [], False
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        inputs = Inputs(Path(scratch), options.seed, options.peer_python, stack)
        for number, row in enumerate(chosen, 1):
            print(f"{number} of {len(chosen)}: {row.name}", file=sys.stderr)
            try:
                lines.append(cells(row, [row.measure(inputs, times) for times in row.sizes]))
            except Absent as absent:
                lines.append(cells(row, f"not run: {absent}"))
            except Exception:  # noqa: BLE001 - the other rows have taken minutes
                traceback.print_exc()
                lines.append(cells(row, "failed"))
                failed = True
            print(" ", *filter(None, lines[-1][1:]), sep="  ", file=sys.stderr)
    print(f"Seed {options.seed}, {os.process_cpu_count()} cores.\n\n{table(lines)}")
    return failed


if __name__ == "__main__":
    sys.exit(main())
