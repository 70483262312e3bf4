"""Pile cameras that look every ten minutes over a link that loses messages, on a simulated clock.

The nodes' outboxes, schedules and side of the protocol are the real ones, as are ingest and the availability figures.
Vision and MQTT are left out: a message is lost, or handed over within the second.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random

from aggregator.grading.rule_set import USUAL, RuleSet
from aggregator.ingest.batch import ingest
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolment, enrolled
from aggregator.store.spans import note_listening
from aggregator.yard.availability import time_shares
from edge_node.config import NodeConfig
from edge_node.outbox import Outbox
from edge_node.remote.steering import Steering
from edge_node.uplink.exchange import Exchange
from edge_node.uplink.health import Health
from protocol import codec, signing
from protocol import wire_pb2 as wire
from protocol.mqtt import Message
from protocol.vocabulary import Kind, Look, Subject, Unusable
from simulator.fleet import enrol_simulated

START_S, WARM_UP_S, HOUR_S = 1_800_000_000, 60, 3600
NODES, LOSS = 3, 0.3
LOOK_S, FRESH_S = 600, 1800
TROUBLES = "aggregator_down", "node_down", "link_down", "view_unusable"
TROUBLE_EVERY_S, TROUBLE_S = 8 * HOUR_S, (2000, 4000)  # of each kind, at each node
SEEN = Look(Subject.PILE, 640, 480, looked_for=frozenset({Kind.LOG_END}))


@dataclass(frozen=True)
class Score:
    hours: int
    messages_lost: float
    looks: int
    looks_stored: int
    data_availability_with_losses_alone: float
    data_availability: float  # from here on, in the second half, which has outages too
    data_availability_in_ledger: float
    node_uptime: float
    node_uptime_in_ledger: float
    late_share: float
    late_share_in_ledger: float
    worst_difference_points: float  # of any node's uptime, or any pile's availability
    worst_cause_difference_points: float


class _Node:
    """Also its own link."""

    trouble, congested = "", False

    def __init__(self, world: World, config: NodeConfig) -> None:
        self._world, self.config, self._stack = world, config, ExitStack()
        self.exchange: Exchange | None = None
        self._looked_ms: int | None = None
        self.session, self.looks = 0, list[tuple[int, bool]]()
        self.stored_s: dict[int, int] = {}  # by sequence
        self.troubles = {kind: world.draw_trouble() for kind in TROUBLES[1:]} | {TROUBLES[0]: world.away}

    def step(self, at_s: int) -> None:
        if at_s in self.troubles["node_down"]:
            return self.switch_off()
        if self.exchange is None:
            self._switch_on(at_s)
        assert self.exchange
        now = self._now()
        if self._looked_ms is None or now.monotonic_ms >= self._steering.schedule.due_ms(self._looked_ms, LOOK_S):
            usable, self._looked_ms = at_s not in self.troubles["view_unusable"], now.monotonic_ms
            (report := codec.to_report(SEEN if usable else SEEN.refused(Unusable.COVERED))).captured.CopyFrom(now)
            self.exchange.outbox.put(report.SerializeToString())
            self.looks.append((at_s, usable))
        self.exchange.tick(self)
        return None

    def publish(self, topic: str, payload: bytes) -> None:
        if self.carries():
            self._world.sent.append(Message(topic, payload, 1000 * (START_S + self._world.at_s)))

    def receive(self, payload: bytes) -> None:
        for sequence in wire.Downlink.FromString(payload[: -signing.TAG_BYTES]).reports:
            self.stored_s.setdefault(sequence, self._world.at_s)
        if self.carries() and self.exchange:
            self.exchange.take(payload)

    def carries(self) -> bool:
        world = self._world
        if world.at_s in self.troubles["link_down"] or world.at_s in world.away:
            return False
        world.tried, world.lost = world.tried + 1, world.lost + (lost := world.rng.random() < LOSS)
        return not lost

    def switch_off(self) -> None:
        self._stack.close()
        self.exchange = None

    def _switch_on(self, at_s: int) -> None:
        self._boot_id, self._booted_s, self._wrong_s = signing.new_id(), at_s - 20, self._world.rng.randrange(10**7)
        outbox = self._stack.enter_context(Outbox(self.config.outbox_path, self.config.outbox_bytes))
        self._steering, self.session = Steering(self.config), self.session + 1
        self._looked_ms = None
        self.exchange = Exchange(outbox, Health(), self._steering, self._now)

    def _now(self) -> wire.Clock:
        at_s = self._world.at_s
        wall_ms = 1000 * (START_S + at_s - self._wrong_s)
        return wire.Clock(boot_id=self._boot_id, monotonic_ms=1000 * (at_s - self._booted_s), wall_ms=wall_ms)


class World:
    def __init__(self, database: Database, hours: int, seed: int) -> None:
        self._database, self._hours, self.rng = database, hours, Random(seed)
        self._half_s, self._end_s = WARM_UP_S + hours * HOUR_S // 2, WARM_UP_S + hours * HOUR_S
        self.at_s = self.tried = self.lost = 0
        self.sent, self.away, self._nodes = list[Message](), self.draw_trouble(), dict[str, _Node]()
        for name in (f"camera-{number}" for number in range(1, NODES + 1)):
            config = enrol_simulated(database, Enrolment(name, Subject.PILE, name), LOOK_S, 1000 * START_S)
            usual = config.model_copy(update={"heartbeat_s": NodeConfig.model_fields["heartbeat_s"].default})
            self._nodes[name] = _Node(self, usual)

    def draw_trouble(self) -> set[int]:
        """Its seconds."""
        times = range(self._half_s, self._end_s - TROUBLE_S[1] - LOOK_S)
        starts = self.rng.sample(times, 1 + len(times) // TROUBLE_EVERY_S) if times else []
        return {at_s for start in starts for at_s in range(start, start + self.rng.randint(*TROUBLE_S))}

    def hours(self) -> Iterator[int]:
        rules, listening_s = RuleSet.named(USUAL), 0
        for at_s in range(self._end_s + 1):
            self.at_s = at_s
            for node in self._nodes.values():
                node.step(self.at_s)
            if self.sent:
                messages, self.sent = self.sent, []
                for topic, payload in ingest(self._database, rules, messages, lambda: 1000 * (START_S + self.at_s))[1]:
                    self._nodes[signing.node_of(topic)].receive(payload)
            if self.at_s in self.away or self.at_s == self._end_s:
                if listening_s < self.at_s:
                    note_listening(self._database, 1000 * (START_S + listening_s), 1000 * (START_S + self.at_s))
                listening_s = self.at_s + 1
            if self.at_s % HOUR_S == HOUR_S - 1:
                yield self.at_s // HOUR_S
        for node in self._nodes.values():
            node.switch_off()

    def score(self) -> Score:
        edges = [1000 * (START_S + at_s) for at_s in (WARM_UP_S, self._half_s, self._end_s)]
        with self._database.reading() as db:
            calm = time_shares(db, enrolled(db), (edges[0], edges[1]), edges[2])[0]
            overall, piles, nodes = time_shares(db, enrolled(db), (edges[1], edges[2]), edges[2])
        truths, length_s = [self._truth(node) for node in self._nodes.values()], self._end_s - self._half_s
        shares = [abs((pile.share or 0) - truth["fresh"] / length_s) for pile, truth in zip(piles, truths, strict=True)]
        shares += [abs((node.share or 0) - it["up"] / it["known"]) for node, it in zip(nodes, truths, strict=True)]
        causes = (
            abs(getattr(overall.data.missing, f"{kind}_s") - sum(truth[kind] for truth in truths)) for kind in TROUBLES
        )

        def of_all(what: str) -> int:
            return sum(truth[what] for truth in truths)

        return Score(
            hours=self._hours,
            messages_lost=round(self.lost / self.tried, 3),
            looks=sum(len(node.looks) for node in self._nodes.values()),
            looks_stored=sum(len(node.stored_s) for node in self._nodes.values()),
            data_availability_with_losses_alone=round(calm.data.share or 0, 5),
            data_availability=round(overall.data.share or 0, 5),
            data_availability_in_ledger=round(of_all("fresh") / length_s / NODES, 5),
            node_uptime=round(overall.nodes.share or 0, 5),
            node_uptime_in_ledger=round(of_all("up") / of_all("known"), 5),
            late_share=round(overall.data.late_s / overall.data.period_s, 5),
            late_share_in_ledger=round(of_all("late") / length_s / NODES, 5),
            worst_difference_points=round(100 * max(shares), 3),
            worst_cause_difference_points=round(100 * max(causes) / length_s / NODES, 3),
        )

    def _truth(self, node: _Node) -> dict[str, int]:
        """In seconds, counted one by one."""
        every, fresh, taken = set(range(self._half_s, self._end_s)), set[int](), set[int]()
        for sequence, (at_s, usable) in enumerate(node.looks, 1):
            if usable and sequence in node.stored_s:
                fresh.update(range(node.stored_s[sequence], at_s + FRESH_S))
                taken.update(range(at_s, at_s + FRESH_S))
        left, down = every - fresh, node.troubles["node_down"]
        truth = {"fresh": len(every & fresh), "late": len(left & taken)}
        truth |= {"up": len(every - down), "known": len(every - (down & self.away))}
        causes = node.troubles | {"link_down": node.troubles["link_down"] | taken, "view_unusable": every}
        for kind in TROUBLES:
            truth[kind], left = len(left & causes[kind]), left - causes[kind]
        return truth
