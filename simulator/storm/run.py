"""Plays a storm from its first fault until everything has been delivered."""

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random
from threading import Event

from sqlalchemy import and_, func, select

from aggregator.store.database import UNAVAILABLE, now_ms
from aggregator.store.enrolment import enrolled
from aggregator.store.tables import nodes, notices, reports, streams
from protocol.errors import SetupError
from protocol.mqtt import Message
from simulator.storm.cast import Cast
from simulator.storm.faults import Faults
from simulator.storm.scenario import Fault, Feed, Scenario
from simulator.storm.score import Score, score

POLL_S, WATCH_S = 0.1, 0.01
SETTLING_S, QUIET_S = 180, 1.5


class Storm:
    def __init__(self, scenario: Scenario, seed: int, timberwatch: Sequence[str], tell: Callable[[str], None]) -> None:
        """`timberwatch` is the command that runs the product."""
        if sys.platform != "linux":
            raise SetupError("a storm needs Linux, to fill other processes' disks")
        self._scenario, self._rng, self._timberwatch, self._tell = scenario, Random(seed), timberwatch, tell
        self._commands, self._crashes = list[Message](), 0

    def play(self, folder: Path, stop: Event) -> Score | None:
        """None if it was stopped."""
        coming, struck, calm = self._scenario.every_fault(self._rng), list[Future[None]](), Event()
        with ExitStack() as stack:
            cast = Cast(self._scenario, folder, self._timberwatch, stack)
            cast.start()
            faults, end_s = Faults(cast, calm), cast.start_s + self._scenario.seconds
            threads = stack.enter_context(ThreadPoolExecutor(256))
            stack.callback(calm.set)
            watching = threads.submit(_watch_the_database, cast, calm)
            while coming or time.time() < end_s or not all(each.done() for each in struck):
                while coming and cast.start_s + coming[0].at_s <= time.time():
                    self._tell(_in_words(fault := coming.pop(0)))
                    struck.append(threads.submit(faults.strike, fault, Random(self._rng.random())))
                if not self._watch(cast, stop):
                    return None
            for each in struck:
                each.result()
            self._tell("Calm. Waiting for the nodes to deliver what they hold.")
            deadline, unsettled = time.monotonic() + SETTLING_S, time.monotonic()
            while time.monotonic() < min(deadline, unsettled + QUIET_S):
                unsettled = unsettled if _settled(cast) else time.monotonic()
                if not self._watch(cast, stop):
                    return None
            calm.set()
            watching.result()
            for aggregator in cast.aggregators:
                aggregator.kill()
            return score(self._scenario, cast, self._commands, len(struck), self._crashes)

    def _watch(self, cast: Cast, stop: Event) -> bool:
        """A process that has died by itself counts against the run, and is started again, as systemd would."""
        self._commands += cast.sorter.receive(0)
        for process in cast.processes if not stop.wait(POLL_S) else ():
            if process.busy.acquire(blocking=False):
                if process.running.poll() is not None:
                    killed_s, self._crashes = process.kill(), self._crashes + 1
                    self._tell(f"{process.name} has died by itself: {' '.join(process.last_words).strip()}")
                    if player := cast.players.get(process.name):
                        player.ledger.stopped(killed_s)
                    process.start()
                process.busy.release()
        return not stop.is_set()


def _watch_the_database(cast: Cast, calm: Event) -> None:
    newest = select(nodes.c.name, reports.c.stream, reports.c.sequence).join_from(nodes, streams)
    its = reports.c.node_id == nodes.c.id, reports.c.stream == streams.c.stream, reports.c.sequence == streams.c.highest
    newest = newest.join(reports, and_(*its))
    while not calm.wait(WATCH_S):
        with suppress(*UNAVAILABLE), cast.database.reading() as db:
            for name, stream, sequence in db.execute(newest):
                cast.players[name].ledger.appeared(stream, sequence)


def _settled(cast: Cast) -> bool:
    for player in cast.players.values():
        if player.plan.source is Feed.FILES and cast.pictures(player.plan) not in (0, player.ledger.last_kept):
            return False
    with suppress(*UNAVAILABLE), cast.database.reading() as db:
        quiet = all(now_ms() < node.online_until_ms and not node.heartbeat.backlog for node in enrolled(db))
        return quiet and not db.scalar(select(func.count()).select_from(notices))
    return False


def _in_words(fault: Fault) -> str:
    return f"{fault.at_s:6.1f} s  {fault.kind.replace('_', ' ')}{f', {fault.node}' if fault.node else ''}"
