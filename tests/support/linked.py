"""A real node's outbox, orders and side of the protocol, joined to the bench on a clock of the test's own."""

from collections import deque

from aggregator.ingest.batch import ingest
from aggregator.store.enrolment import named
from edge_node.config import NodeConfig
from edge_node.outbox import Outbox
from edge_node.remote.steering import Steering
from edge_node.uplink.exchange import Exchange
from edge_node.uplink.health import Health
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.mqtt import Message
from tests.support.bench import RULES, T0, board_look, report

STEP_MS = 250


class Linked:
    """Also its own link."""

    trouble, congested = "", False

    def __init__(self, bench, folder, name="a", **settings):
        bench.enrol(name)
        own = {"name": name, "watches": "board", "source": "0", "broker": "mqtt://127.0.0.1", "state": folder}
        self.bench, self.config = bench, NodeConfig.checked(own | {"key": bench.keys[name].hex()} | settings, "test")
        self.at_ms, self.session, self.wrong_ms, self.delay_ms, self.outbox = 1000, 0, 0, 0, None
        self.passes, self.sent, self.received, self._on_the_way = lambda upwards, payload: True, [], [], deque()
        self.start()

    def start(self):
        self.stop()
        self.outbox = Outbox(self.config.outbox_path, self.config.outbox_bytes)
        self.steering, self.session = Steering(self.config), self.session + 1
        self.exchange = Exchange(self.outbox, Health(), self.steering, self.now)

    def stop(self):
        if self.outbox:
            self.outbox.__exit__()
        self.outbox = None

    def now(self):
        return wire.Clock(boot_id=1, monotonic_ms=self.at_ms, wall_ms=T0 + self.at_ms + self.wrong_ms)

    def capture(self, *names):
        for name in names:
            (built := report(board_look(), picture=str(name))).captured.CopyFrom(self.now())
            self.outbox.put(built.SerializeToString())

    def publish(self, topic, payload):
        self.sent.append(wire.Uplink.FromString(payload[: -signing.TAG_BYTES]))
        if self.passes(True, payload):
            self._on_the_way.append((self.at_ms + self.delay_ms, topic, payload))

    def run(self, seconds, until=lambda: False):
        for _ in range(round(1000 * seconds / STEP_MS)):
            self.at_ms += STEP_MS
            if self.outbox:
                self.exchange.tick(self)
            while self._on_the_way and self._on_the_way[0][0] <= self.at_ms:
                message = Message(*self._on_the_way.popleft()[1:], T0 + self.at_ms)
                for _, payload in ingest(self.bench.database, RULES, [message], lambda: T0 + self.at_ms).receipts:
                    self.received.append(payload)
                    if self.outbox and self.passes(False, payload):
                        self.exchange.take(payload)
            if until():
                return

    def order(self, change, *arguments):
        with self.bench.database.writing() as db:
            return change(db, named(db, self.config.name), *arguments)

    @property
    def shown(self):
        return self.bench.node(self.config.name, self.at_ms // 1000)

    @property
    def stored(self):
        return sorted(int(board.image) for board in self.bench.boards().items)
