"""Runs a function in a process of its own: on one core, after the line's work, and for no longer than the server.

In a thread, learning would take the interpreter from ingest, and leave its libraries in memory. A function is named as
`module:function`, so the server never imports it. Its arguments and its answer are JSON.
"""

import json
import logging
import os
import signal
import subprocess
import sys
import time
from _thread import interrupt_main
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from tempfile import TemporaryFile
from threading import Thread
from typing import Any, NoReturn

NICENESS = 5
GRACE_S = 10  # to put on record that it was cut short, and to clear up
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
CUT_SHORT = "it was cut short; start it again"
FAILED = "the learner has failed; the aggregator's output names the cause"

log = logging.getLogger(__name__)


class Failed(Exception):
    """With the process's last words."""


def run(function: str, *arguments: object, longest_s: float | None = None) -> Any:
    """Waits for its answer. Past `longest_s` it is ended, with `TimeoutExpired`."""
    with TemporaryFile() as answer, TemporaryFile() as said:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=answer,
            stderr=said,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the server
        )
        assert child.stdin
        with suppress(BrokenPipeError), child.stdin:
            try:
                child.stdin.write(json.dumps([function, *arguments]).encode() + b"\n")
                child.stdin.flush()
                child.wait(longest_s)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
                raise
        status = child.wait()
        answer.seek(0)
        said.seek(0)
        if status:
            last = said.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise Failed(f"{function} has ended with status {status}: {last}")
        return json.load(answer)


def start(function: str, *arguments: object, afterwards: Callable[[], None]) -> None:
    """Returns at once. The function keeps its own record, and `afterwards` closes one that it has left open."""

    def see_through() -> None:
        try:
            run(function, *arguments)
        except (Failed, OSError) as error:
            log.error("learning has failed: %s", error)
        finally:
            afterwards()

    Thread(target=see_through, daemon=True).start()


def _stop(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one would break off the clearing up
    raise KeyboardInterrupt


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)  # it sends no more, and the system closes the pipe however it ends
    interrupt_main(signal.SIGTERM)
    time.sleep(GRACE_S)
    os._exit(1)


def _in_one_line(_: object, error: BaseException, __: object) -> None:
    print(f"\n{error!r}", file=sys.stderr)


def _as_a_child() -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    sys.excepthook = _in_one_line
    name, *arguments = json.loads(sys.stdin.buffer.readline())
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # what a library prints is no part of the answer
        function = resolve_name(name)
        signal.signal(signal.SIGTERM, _stop)
        Thread(target=_end_with_the_server, daemon=True).start()
        json.dump(function(*arguments), answer)


if __name__ == "__main__":
    _as_a_child()
