"""Does each kind of harm, and undoes it when its time is up."""

import signal
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from random import Random
from threading import Event, Lock

import psutil
from sqlalchemy import select

from aggregator.store.database import FILE_NAME, UNAVAILABLE
from aggregator.store.tables import quarantine
from protocol import signing
from protocol import wire_pb2 as wire
from simulator.storm.cast import Cast, Player, Process
from simulator.storm.scenario import Fault, Kind

PAGE = 4096
BACKLOG_S = 1.5  # without a link, so that an outbox has something to lose
LINK_S, AGAIN_S = 60, 1
STRANGE_STREAM = 666


class Faults:
    """Each runs on a thread of its own, and waits for any other that has hold of the same thing."""

    def __init__(self, cast: Cast, calm: Event) -> None:
        self._cast, self._calm, self._database_busy = cast, calm, Lock()

    def strike(self, fault: Fault, rng: Random) -> None:
        if fault.kind in (Kind.FORGE, Kind.REPLAY, Kind.OVERSIZE, Kind.MALFORM):
            self._wait_for_a_link(self._cast.players[fault.node or ""])
        harm: Callable[..., AbstractContextManager[None] | None] = getattr(self, f"_{fault.kind}")
        lasting = harm(self._cast.players[fault.node or ""], fault, rng) if fault.kind.has_a_node else harm(rng)
        if lasting:
            with lasting:
                self._calm.wait(fault.for_s)

    def _wait_for_a_link(self, player: Player) -> None:
        """Or the harm would go nowhere."""
        deadline = time.monotonic() + LINK_S
        while not player.relay.carrying and time.monotonic() < deadline and not self._calm.wait(0.05):
            pass

    @contextmanager
    def _kill_node(self, player: Player, *_: object) -> Iterator[None]:
        with player.process.busy:
            player.kill()
            yield
            _restart(player.process)

    @contextmanager
    def _fill_node_disk(self, player: Player, *_: object) -> Iterator[None]:
        with player.process.busy:
            with _full_disk([psutil.Process(player.process.running.pid)]):
                yield
            self._calm.wait(3)  # what it holds in memory meanwhile does not outlive a kill

    @contextmanager
    def _corrupt_outbox(self, player: Player, fault: Fault, rng: Random) -> Iterator[None]:
        with self._with_a_backlog(player):
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(player.outbox)) as db:
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            content = bytearray(player.outbox.read_bytes())
            newest = content.rfind(b"\x2a%c%d" % (len(str(last := player.ledger.last_kept)), last))
            for at in (max(0, newest), rng.randrange(len(content)), rng.randrange(len(content))):
                length = min(rng.choice((1, 64, PAGE)), len(content) - at)
                content[at : at + length] = rng.randbytes(length)
            player.outbox.write_bytes(content)
            yield

    @contextmanager
    def _destroy_outbox(self, player: Player, *_: object) -> Iterator[None]:
        with self._with_a_backlog(player):
            for path in (player.outbox, Path(f"{player.outbox}-wal")):
                path.unlink(missing_ok=True)
            yield

    @contextmanager
    def _with_a_backlog(self, player: Player) -> Iterator[None]:
        with player.process.busy:
            with self._lose_messages(player, Fault(kind=Kind.LOSE_MESSAGES, at_s=0, share=1), Random()):
                self._calm.wait(BACKLOG_S)
                player.kill()
            player.ledger.outbox_harmed = True
            yield
            _restart(player.process)

    def _move_clock(self, player: Player, fault: Fault, _: Random) -> None:
        with player.process.busy:
            player.ahead_s = fault.by_s
            print(fault.by_s, file=player.process.running.stdin, flush=True)

    @contextmanager
    def _drop_link(self, player: Player, *_: object) -> Iterator[None]:
        with player.link_busy:
            player.relay.dead = True
            yield
            player.relay.dead = False

    @contextmanager
    def _lose_messages(self, player: Player, fault: Fault, rng: Random) -> Iterator[None]:
        with player.link_busy:
            player.losing = lambda: rng.random() < fault.share
            yield
            player.losing = lambda: False

    @contextmanager
    def _delay_link(self, player: Player, fault: Fault, _: Random) -> Iterator[None]:
        with player.link_busy:
            player.relay.delay_s = fault.by_s
            yield
            player.relay.delay_s = 0

    def _forge(self, player: Player, _: Fault, rng: Random) -> None:
        """A board that never was, and receipts for reports that have not left yet, under the wrong key."""
        key, (up, down) = rng.randbytes(signing.KEY_BYTES), _topics(player)
        for payload in list(player.ledger.recorded[True]):
            uplink = wire.Uplink.FromString(payload[: -signing.TAG_BYTES])
            for entry in uplink.reports:
                (report := wire.Report.FromString(entry.body)).picture = "0"
                entry.sequence, entry.body, report.origin = entry.sequence + 10**6, report.SerializeToString(), 0
            player.relay.add(True, up, signing.sign(key, up, uplink.SerializeToString()))
        for payload in list(player.ledger.recorded[False]):
            downlink = wire.Downlink.FromString(payload[: -signing.TAG_BYTES])
            downlink.reports.extend(range(last := max(downlink.reports, default=0), last + 1000))
            player.relay.add(False, down, signing.sign(key, down, downlink.SerializeToString()))

    @contextmanager
    def _replay(self, player: Player, *_: object) -> Iterator[None]:
        recorded = {upwards: list(payloads) for upwards, payloads in player.ledger.recorded.items()}
        yield
        self._wait_for_a_link(player)
        for upwards, topic in zip((True, False), _topics(player), strict=True):
            for payload in recorded[upwards]:
                player.relay.add(upwards, topic, payload)

    def _oversize(self, player: Player, *_: object) -> None:
        """One for the aggregator to refuse, and then one for which the broker hangs up."""
        up, down = _topics(player)
        player.relay.add(False, down, bytes(signing.MAX_MESSAGE_BYTES + 1))
        for size in (signing.MAX_MESSAGE_BYTES + 1, 2 * signing.MAX_MESSAGE_BYTES):
            player.relay.add(True, up, bytes(size))

    def _malform(self, player: Player, _: Fault, rng: Random) -> None:
        """Under the right key; and again until it has arrived, since another fault may swallow it."""
        up, down = _topics(player)
        entries = [wire.Entry(sequence=rng.randrange(1, 2**40), body=b"\xff" + rng.randbytes(40)) for _ in range(5)]
        unreadable = wire.Uplink(stream=STRANGE_STREAM, reports=entries).SerializeToString()
        bodies = *(b"\xff" * 11 + rng.randbytes(rng.randrange(200)) for _ in range(10)), unreadable
        deadline = time.monotonic() + LINK_S
        while True:
            for body in bodies:
                for upwards, topic in ((True, up), (False, down)):
                    player.relay.add(upwards, topic, signing.sign(player.ledger.key, topic, body))
            if self._calm.wait(AGAIN_S) or self._is_quarantined(entries[0]) or time.monotonic() > deadline:
                return

    def _is_quarantined(self, entry: wire.Entry) -> bool:
        with suppress(*UNAVAILABLE), self._cast.database.reading() as db:
            return db.scalar(select(quarantine.c.id).where(quarantine.c.sequence == entry.sequence)) is not None
        return False

    def _kill_broker(self, _: Random) -> None:
        """Its parent starts it again."""
        with self._cast.broker.busy, suppress(psutil.Error):
            for child in psutil.Process(self._cast.broker.running.pid).children():
                child.kill()

    @contextmanager
    def _kill_aggregator(self, rng: Random) -> Iterator[None]:
        with (process := rng.choice(self._cast.aggregators)).busy:
            process.kill()
            yield
            _restart(process)

    @contextmanager
    def _freeze_aggregator(self, rng: Random) -> Iterator[None]:
        with (process := rng.choice(self._cast.aggregators)).busy:
            process.running.send_signal(signal.SIGSTOP)
            yield
            process.running.send_signal(signal.SIGCONT)

    @contextmanager
    def _restart_database(self, _: Random) -> Iterator[None]:
        """SQLite has no server, so another program holds its lock instead."""
        with self._database_busy:
            if cluster := self._cast.cluster:
                cluster.crash()
                yield
                cluster.start()
            else:
                with closing(sqlite3.connect(self._cast.database.folder / FILE_NAME, timeout=60)) as db:
                    db.execute("BEGIN EXCLUSIVE")
                    yield

    @contextmanager
    def _fill_database_disk(self, _: Random) -> Iterator[None]:
        if cluster := self._cast.cluster:
            with self._database_busy:
                with _full_disk(cluster.processes):
                    yield
                cluster.crash()  # it has stopped for want of room, or is about to
                cluster.start()
        else:
            with (process := self._cast.aggregators[0]).busy, _full_disk([psutil.Process(process.running.pid)]):
                yield


def _restart(process: Process) -> None:
    process.start()
    process.wait_until_up()


def _topics(player: Player) -> tuple[str, str]:
    return signing.up_topic(player.plan.name), signing.down_topic(player.plan.name)


@contextmanager
def _full_disk(processes: Iterable[psutil.Process]) -> Iterator[None]:
    """The kernel refuses their every write to a file. That needs no root, as a small file system would."""
    limits = {}
    for process in processes:
        with suppress(psutil.Error):
            limits[process] = process.rlimit(psutil.RLIMIT_FSIZE)
            process.rlimit(psutil.RLIMIT_FSIZE, (0, limits[process][1]))
    yield
    for process, limit in limits.items():
        with suppress(psutil.Error):
            process.rlimit(psutil.RLIMIT_FSIZE, limit)
