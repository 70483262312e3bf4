"""Plays a season on its own clock, through a node's vision, reports and outbox and the aggregator's ingest, fusion
and alerts. Only MQTT is left out: signed messages are handed over directly."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from itertools import groupby
from os import cpu_count

from aggregator.alerts.review import review
from aggregator.fusion.replay import Fuser
from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.batch import ingest
from aggregator.stock.assumptions import Assumptions
from aggregator.stock.calibration import ByCorners
from aggregator.stock.details import Details
from aggregator.store import piles, setups
from aggregator.store.assumptions import assume
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolment, enrolled
from aggregator.store.spans import note_listening
from aggregator.yard.paging import to_time
from edge_node.config import NodeConfig
from edge_node.outbox import Outbox, Part
from edge_node.reporter import Reporter
from edge_node.sources.base import Frame
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.mqtt import Message
from protocol.vocabulary import Subject
from simulator.fleet import enrol_simulated
from simulator.season.plan import DAY_S
from simulator.season.world import Season, Shot

BOOT_ID = 1


class Play:
    def __init__(self, season: Season, database: Database, rules: RuleSet, end_ms: int) -> None:
        """Sets the yard up so that the season's last look is at `end_ms`."""
        self.season, self.database, self._rules = season, database, rules
        self.start_ms = end_ms - round(1000 * season.times_s[-1])
        self.configs: dict[str, NodeConfig] = {}
        interval_s = DAY_S / len(season.hours)
        for pile in season.piles:
            for camera in pile.cameras:
                wanted = Enrolment(camera.name, Subject.PILE, pile.name)
                self.configs[camera.name] = enrol_simulated(database, wanted, interval_s, self.start_ms)
        listed = {
            pile.name: Details(
                **{name: getattr(pile, name) for name in Details.model_fields if hasattr(pile, name)},
                felled_on=to_time(self.start_ms).date() + timedelta(pile.felled_day),
            )
            for pile in season.piles
        }
        with database.writing() as db:
            piles.describe_all(db, listed, self.start_ms)
            assume(db, Assumptions(currency="EUR"))

    def time_ms(self, at_s: float) -> int:
        return self.start_ms + round(1000 * at_s)

    def rounds(self) -> Iterator[list[Shot]]:
        """Each round of pictures, once the aggregator has taken it in."""
        model, fuser = Model.load(Subject.PILE), Fuser(self.database)
        uncalibrated = {camera.name: camera for pile in self.season.piles for camera in pile.cameras}
        with ExitStack() as stack:
            nodes = {name: _Node(config, model, stack) for name, config in self.configs.items()}
            threads = stack.enter_context(ThreadPoolExecutor(cpu_count()))
            for at_s, taken in groupby(self.season.shots(), lambda shot: shot.at_s):
                at_ms = self.time_ms(at_s)
                clock = wire.Clock(boot_id=BOOT_ID, monotonic_ms=1 + at_ms - self.start_ms, wall_ms=at_ms)
                looks = [(shot, threads.submit(nodes[shot.camera].look, shot, clock)) for shot in taken]
                ingest(self.database, self._rules, [message.result() for _, message in looks], partial(int, at_ms))
                with self.database.writing() as db:
                    # The installer measures on each camera's first usable picture.
                    for node in enrolled(db) if uncalibrated else ():
                        if node.name in uncalibrated and setups.latest_look(db, node.id):
                            plan = vars(uncalibrated.pop(node.name))
                            corners = ByCorners(**{name: plan[name] for name in ByCorners.model_fields if name in plan})
                            setups.calibrate(db, node, corners, setups.Signature("installer", at_ms))
                note_listening(self.database, self.start_ms, at_ms)
                fuser.catch_up()
                review(self.database, at_ms)
                yield [shot for shot, _ in looks]


class _Node:
    def __init__(self, config: NodeConfig, model: Model, stack: ExitStack) -> None:
        self._config, self._interval_ms = config, round(1000 * config.expected_look_interval_s)
        self._outbox = stack.enter_context(Outbox(config.outbox_path, config.outbox_bytes))
        self._reporter = Reporter(config, Pipeline(model), self._outbox)
        self._started_ms = self._last_ms = 1

    def look(self, shot: Shot, clock: wire.Clock) -> Message:
        """The report, with a heartbeat. It cannot be lost on this path, so it counts as receipted."""
        self._reporter.put(Frame(shot.pixels, "simulated", captured=clock))
        if clock.monotonic_ms - self._last_ms > DAY_S * 1000:  # the power was off
            self._started_ms = clock.monotonic_ms
        self._last_ms = clock.monotonic_ms
        heartbeat = wire.Heartbeat(
            now=clock,
            run_id=self._started_ms,
            running_ms=clock.monotonic_ms - self._started_ms,
            interval_ms=self._interval_ms,
            look_interval_ms=self._interval_ms,
        )
        uplink, due = wire.Uplink(stream=self._outbox.stream, heartbeat=heartbeat), self._outbox.due(len(Part))
        for key in due:
            entries = (uplink.reports, uplink.previews, uplink.crops)[key.part]
            entries.add(sequence=key.sequence, body=self._outbox.body(key))
        self._outbox.receipt(due)
        topic = signing.up_topic(self._config.name)
        return Message(
            topic, signing.sign(bytes.fromhex(self._config.key), topic, uplink.SerializeToString()), clock.wall_ms
        )
