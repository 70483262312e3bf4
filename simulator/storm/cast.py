"""The processes of a storm."""

import json
import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Lock, Thread

import numpy as np
import tomli_w

from aggregator.alerts.notify import add_recipient
from aggregator.broker.mosquitto import find_mosquitto
from aggregator.certificates import ServerCertificate
from aggregator.stock.assumptions import Assumptions
from aggregator.store import lines, sorters
from aggregator.store.assumptions import assume
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolment, enrol
from aggregator.store.network import LOOPBACK
from edge_node.config import NodeConfig
from protocol.errors import UserError
from protocol.mqtt import Broker, Connection
from protocol.vocabulary import Subject
from simulator.boards import SCALE, render_board
from simulator.ports import free_port
from simulator.postgres import Cluster
from simulator.relay import Relay
from simulator.storm.ledger import Ledger
from simulator.storm.scenario import Feed, Scenario, Store, Watcher
from simulator.webhook import Webhook

BOARDS, BOARD_LENGTH_PX = 8, 480
HEARTBEAT_S, FRESH_S = 0.2, 10
STARTING_S, CONNECTING_S = 180, 2


class Process:
    """Nothing of it goes to a file, so that its disk can be filled."""

    def __init__(self, name: str, command: Callable[[], Sequence[object]], hear: Callable[[str], None]) -> None:
        self.name, self._command, self._hear = name, command, hear
        self.busy, self.last_words = Lock(), deque[str](maxlen=5)  # one fault at a time has it
        self.spoke, self._readers = Event(), list[Thread]()

    def start(self) -> None:
        self.spoke.clear()
        pipe, environment = subprocess.PIPE, os.environ | {"no_proxy": LOOPBACK, "OPENBLAS_NUM_THREADS": "1"}
        for inherited in ("TIMBERWATCH_DATABASE", "TIMBERWATCH_BROKER"):  # a storm must never reach a real site
            environment.pop(inherited, None)
        self.running = subprocess.Popen(
            [str(word) for word in self._command()], stdin=pipe, stdout=pipe, stderr=pipe, text=True, env=environment
        )
        outputs = (self.running.stdout, self._say), (self.running.stderr, self.last_words.append)
        self._readers = [Thread(target=_read, args=output, daemon=True) for output in outputs]
        for reader in self._readers:
            reader.start()

    def wait_until_up(self) -> None:
        deadline = time.monotonic() + STARTING_S
        while not self.spoke.wait(0.05):
            if self.running.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise UserError(f"{self.name} does not start: {' '.join(self.last_words).strip()}")

    def kill(self) -> float:
        """When."""
        killed_s = time.time()
        self.running.kill()
        self.running.wait()
        for reader in self._readers:
            reader.join(2)
        with suppress(OSError):
            self.running.__exit__(None, None, None)
        return killed_s

    def _say(self, line: str) -> None:
        self._hear(line)
        self.spoke.set()


def _read(output: Iterable[str], hear: Callable[[str], None]) -> None:
    with suppress(ValueError):
        for line in output:
            if line.endswith("\n"):
                hear(line)


@dataclass
class Player:
    """A node."""

    plan: Watcher
    ledger: Ledger
    relay: Relay
    outbox: Path
    process: Process = field(init=False)
    link_busy: Lock = field(default_factory=Lock)
    ahead_s: float = 0
    losing: Callable[[], bool] = lambda: False

    def kill(self) -> None:
        self.ledger.stopped(self.process.kill())

    def passes(self, upwards: bool, payload: bytes) -> bool:
        self.ledger.watch(upwards, payload)
        return not self.losing()


class Cast:
    """On SQLite, one `serve --listen`. On PostgreSQL, `broker` and two aggregators that share it."""

    def __init__(self, scenario: Scenario, folder: Path, timberwatch: Sequence[str], stack: ExitStack) -> None:
        find_mosquitto()
        self._scenario, self._folder, self._timberwatch, self._stack = scenario, folder, timberwatch, stack
        self.cluster = stack.enter_context(Cluster()) if scenario.database is Store.POSTGRESQL else None
        url, port = self.cluster.new_database() if self.cluster else None, free_port()
        self.database = stack.enter_context(Database.open(folder / "data", url))
        self._certificate = ServerCertificate(self.database, folder / "relay.pem", [LOOPBACK])
        self._address = Broker(LOOPBACK, port, True, self._certificate.authority.certificate)
        self.webhook = stack.enter_context(Webhook())
        listening = "--listen", LOOPBACK, "--mqtt-port", port
        if url:
            self.broker = self._command("broker", "broker", url, *listening)
            shared = "--port", 0, "--broker", self._address.url
            self.aggregators = [self._command(f"aggregator-{number}", "serve", url, *shared) for number in (1, 2)]
        else:
            self.aggregators = [self._command("data", "serve", None, "--port", 0, *listening)]
            self.broker = self.aggregators[0]
        rng, self.start_s = np.random.default_rng(0), 0.0
        np.savez(folder / "boards.npz", *(render_board(rng, BOARD_LENGTH_PX).pixels for _ in range(BOARDS)))
        self.players = {plan.name: self._player(plan) for plan in scenario.nodes}
        with self.database.writing() as db:
            login = sorters.add(db, "gate", lines.named(db, scenario.nodes[0].name).id)
            assume(db, Assumptions(silent_minutes=0.02))
            add_recipient(db, self.webhook.url)
        self.sorter = Connection(self._address, login.username, [login.password], login.topic)

    @property
    def processes(self) -> list[Process]:
        return list(dict.fromkeys([self.broker, *self.aggregators, *(each.process for each in self.players.values())]))

    def start(self) -> None:
        for process in dict.fromkeys([self.broker, *self.aggregators]):
            self._start(process)
            process.wait_until_up()
        self._stack.enter_context(self.sorter)
        for player in self.players.values():
            self._start(player.process)
        for player in self.players.values():
            player.process.wait_until_up()
        self.start_s = time.time() + CONNECTING_S
        for player in self.players.values():
            player.process.spoke.clear()
            print(self.start_s, file=player.process.running.stdin, flush=True)
        for player in self.players.values():
            player.process.wait_until_up()

    def _start(self, process: Process) -> None:
        process.start()
        self._stack.callback(process.kill)

    def _command(self, name: str, command: str, url: str | None, *options: object) -> Process:
        with Database.open(self._folder / name, url):  # which then remembers the URL
            words = [*self._timberwatch, command, "--data", self._folder / name, *options]
        return Process(f"timberwatch {command}", lambda: words, lambda _: None)

    def _player(self, plan: Watcher) -> Player:
        with self.database.writing() as db:
            key = enrol(db, Enrolment(plan.name, Subject.BOARD, plan.name, SCALE))
        relay = self._stack.enter_context(Relay(self._address, self._certificate.path))
        settings = {"name": plan.name, "watches": "board", "source": "simulated", "key": key.hex()}
        settings |= {"broker": f"mqtts://{LOOPBACK}:{relay.port}", "authority": self._address.authority or ""}
        tuning = {"heartbeat_s": HEARTBEAT_S, "fresh_s": FRESH_S, "outbox_mb": plan.outbox_mb}
        (file := self._folder / f"{plan.name}.toml").write_text(tomli_w.dumps(settings | tuning))
        player = Player(plan, Ledger(plan.name, key), relay, NodeConfig.read(file).outbox_path)

        def command() -> list[object]:
            given = {"file": str(file), "boards": str(self._folder / "boards.npz"), "files": plan.source is Feed.FILES}
            given |= {"start_s": self.start_s, "rate": plan.reports_per_s, "pictures": self.pictures(plan)}
            return [
                sys.executable,
                "-P",
                "-m",
                "simulator.storm.camera",
                json.dumps(given | {"ahead_s": player.ahead_s}),
            ]

        player.process, relay.passes = Process(plan.name, command, player.ledger.hear), player.passes
        return player

    def pictures(self, plan: Watcher) -> int:
        return int(plan.reports_per_s * self._scenario.seconds)
