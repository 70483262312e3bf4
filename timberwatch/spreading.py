"""Spreads work on pictures over the cores, and gives the results in order."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from threading import Thread
from typing import Any

MOST_THREADS = 4  # a seventh of a picture's time is Python's, which threads take by turns
LEAST_FOR_PROCESSES = 200  # pictures; a process takes as long to start as twenty boards do
BYTES_A_WORKER = 400_000_000  # a process, with a photograph of 20 megapixels

_work: Callable[[Any], Any]  # in a worker's process


def usual_workers() -> int:
    """One a core, as far as the memory goes."""
    if (cores := os.process_cpu_count() or 1) <= MOST_THREADS:
        return cores
    import psutil  # slow to import

    return min(cores, max(MOST_THREADS, psutil.virtual_memory().available // BYTES_A_WORKER))


def spread[Job, Result](work: Callable[[Job], Result], jobs: Sequence[Job], workers: int) -> Iterator[Result]:
    """Threads start at once, so they always take the first. `work` may be pickled."""
    first = workers if workers > MOST_THREADS and len(jobs) >= LEAST_FOR_PROCESSES else len(jobs)
    yield from _in_order(ThreadPoolExecutor(workers), work, jobs[:first], workers)
    if rest := jobs[first:]:
        from concurrent.futures import ProcessPoolExecutor  # slow to import
        from multiprocessing import get_context

        processes = ProcessPoolExecutor(workers, get_context("spawn"), _take_on, (work,))
        yield from _in_order(processes, _do, rest, workers)


def _in_order[Job, Result](
    pool: Executor, work: Callable[[Job], Result], jobs: Sequence[Job], workers: int
) -> Iterator[Result]:
    with pool:
        yield from pool.map(work, jobs, buffersize=2 * workers)


def _take_on(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's to answer
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # LiteRT greets in each process; an error comes back as a result
    Thread(target=_end_with_the_command, daemon=True).start()


def _end_with_the_command() -> None:
    """If that is killed, its workers would wait for ever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do(job: Any) -> Any:
    return _work(job)
