"""YOLO11n's network, timed by turns with ours: a shared machine's speed can change by half within a minute.

As a script, this runs in the peer's own environment, and answers each line of its input with a time.
"""

import runpy
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

RUNS_A_TURN = 3


@contextmanager
def peer(python: Path, timer: Path, size: tuple[int, int]) -> Iterator[Callable[[], float]]:
    """Gives its CPU milliseconds just now, on whichever runtime `timer` finds the faster."""
    command = [python, "-P", __file__, timer, "--size", *map(str, size)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def now_ms() -> float:
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline())

        process.stdout.readline()  # the timer's own figures, once it is ready
        yield now_ms


def _answer() -> None:
    del sys.argv[0]
    made = runpy.run_path(sys.argv[0])
    sys.stdout.flush()
    picture, times = made["picture"].numpy(), made["times"]
    runs = {
        "openvino": lambda: made["compiled"](picture),
        "onnxruntime": lambda: made["session"].run(None, {"picture": picture}),
    }
    run = runs[min(times, key=times.get)]
    for _ in sys.stdin:
        spent = []
        for _ in range(RUNS_A_TURN):
            began = time.process_time()
            run()
            spent.append(time.process_time() - began)
        print(1000 * median(spent), flush=True)


if __name__ == "__main__":
    _answer()
