"""The CPU time of fusing piles, and of reviewing a yard's alerts, on looks made up from rendered stacks."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from aggregator.alerts.review import review
from aggregator.fusion.replay import Fuser
from aggregator.store import piles
from aggregator.store.database import now_ms
from protocol.vocabulary import Subject
from tests.support.bench import Bench, report
from tests.support.piles import seen, stacked

LOOK = seen(stacked(200))
INTERVAL_S = 600


def cpu_ms(work, *arguments) -> float:
    started = time.process_time()
    work(*arguments)
    return 1000 * (time.process_time() - started)


def one_pile(looks: int) -> str:
    with TemporaryDirectory() as folder, (bench := Bench(Path(folder))).database:
        bench.enrol("a", Subject.PILE)
        bench.heartbeat("a", 1)
        for first in range(1, looks, 500):
            bench.reports("a", {n: report(LOOK, n * INTERVAL_S) for n in range(first, first + 500)}, 10**8)
        live = [
            cpu_ms(bench.reports, "a", {n: report(LOOK, n * INTERVAL_S)}, 10**8) for n in range(looks + 1, looks + 21)
        ]
        with bench.database.writing() as db:
            piles.mark_due(db, 1, 0)
        replay = cpu_ms(Fuser(bench.database).catch_up) / looks
    return (
        f"{looks} looks at 200 logs: a new one {median(live):.1f} ms, ingest included; {replay:.2f} ms each in a replay"
    )


def yard_of(count: int) -> str:
    with TemporaryDirectory() as folder, (bench := Bench(Path(folder))).database:
        for name in map(str, range(count)):
            bench.enrol(name, Subject.PILE, name)
            bench.reports(name, {1: report(LOOK, 1)}, 2)
        reviewing = median(cpu_ms(review, bench.database, now_ms(), 0) for _ in range(5))
    return f"{count} piles of 200 logs: alerts reviewed in {reviewing:.0f} ms"


if __name__ == "__main__":
    print(*map(one_pile, (500, 5000)), *map(yard_of, (50, 500)), sep="\n")
