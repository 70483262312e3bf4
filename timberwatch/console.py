"""What every command shares: messages without tracebacks, progress, and stopping on Ctrl-C."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread

DEBUG = "TIMBERWATCH_DEBUG"


def printable(text: str) -> str:
    """A file's name may hold anything, even what a terminal would take for a command."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def say(text: str) -> None:
    """For people; standard output is kept for results."""
    print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr, flush=True)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], words: int = 1) -> None:
    """Prints it with the first `words` columns set to the left, and the figures to the right."""
    from rich.cells import cell_len  # slow to import

    lines = [[printable(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = (
            cell + gap if at < words else gap + cell for at, (cell, gap) in enumerate(zip(line, gaps, strict=True))
        )
        print("  ".join(cells).rstrip())


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """A bar, if there is a terminal to show it. It pulses until it is told how much is done, and of how much."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console  # slow to import
    from rich.progress import Progress

    # On a descriptor of its own, since standard error is muted while native code converts or loads a model.
    with (
        os.fdopen(os.dup(sys.stderr.fileno()), "w", encoding=sys.stderr.encoding, errors="replace") as terminal,
        Progress(console=Console(file=terminal, force_terminal=True), transient=True, redirect_stdout=False) as bars,
    ):
        bar = bars.add_task(description, total=None)
        yield lambda done, total: bars.update(bar, completed=done, total=total)


def with_progress[Step](steps: Iterator[Step], total: int, description: str) -> Iterator[Step]:
    with progress(description) as tell:
        tell(0, total)
        for done, step in enumerate(steps, 1):
            yield step
            tell(done, total)


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        return printable(f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.getMessage().strip()}{cause}")


def show_log() -> None:
    handler = logging.StreamHandler()
    if not os.environ.get(DEBUG):
        handler.setFormatter(_OneLine())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in ("aggregator", "edge_node", "protocol"):
        logging.getLogger(package).setLevel(logging.INFO)


def stop_on_signals() -> Event:
    """A signal may reach any thread, and Python's handler would wait until the main one wakes by itself."""
    stop, numbers, (hearing, telling) = Event(), (signal.SIGINT, signal.SIGTERM, *_hang_up()), socket.socketpair()

    def listen() -> None:
        while hearing.recv(1)[0] not in numbers:
            pass
        stop.set()
        hearing.detach()  # it stays open, or Python would complain at the next signal

    telling.setblocking(False)
    signal.set_wakeup_fd(telling.detach(), warn_on_full_buffer=False)
    for number in numbers:
        signal.signal(number, lambda *_: None)
    Thread(target=listen, daemon=True).start()
    return stop


def _hang_up() -> list[int]:
    """The terminal being closed, where there is such a signal and `nohup` has not asked to ignore it."""
    number = getattr(signal, "SIGHUP", None)
    return [number] if number and signal.getsignal(number) != signal.SIG_IGN else []
