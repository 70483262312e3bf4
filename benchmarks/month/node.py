"""A node with its real vision, reports, outbox and side of the protocol. Messages are handed over without MQTT."""

import logging

from edge_node.config import NodeConfig
from edge_node.node import pipeline_for
from edge_node.outbox import Outbox
from edge_node.picture import Pixels
from edge_node.remote.steering import Steering
from edge_node.reporter import Reporter
from edge_node.sources.base import Frame
from edge_node.uplink.exchange import Exchange
from edge_node.uplink.health import Health
from protocol import wire_pb2 as wire
from protocol.mqtt import Message


class Node:
    """Also its own link."""

    trouble, congested, session = "", False, 1

    def __init__(self, config: NodeConfig, start_ms: int) -> None:
        self._start_ms, self._at_ms, self._sent = start_ms, start_ms, list[Message]()
        logging.disable(logging.WARNING)  # of each time that the link is down
        outbox = Outbox(config.outbox_path, config.outbox_bytes).__enter__()  # until the process ends
        self._reporter = Reporter(config, pipeline_for(config), outbox)
        self._exchange = Exchange(outbox, Health(), Steering(config), self._now)

    def look(self, at_ms: int, pixels: Pixels) -> None:
        self._at_ms = at_ms
        self._reporter.put(Frame(pixels, "simulated", captured=self._now()))

    def talk(self, at_ms: int, answers: list[bytes]) -> list[Message]:
        self._at_ms, self._sent = at_ms, []
        for payload in answers:
            self._exchange.take(payload)
        self._exchange.tick(self)
        return self._sent

    def publish(self, topic: str, payload: bytes) -> None:
        self._sent.append(Message(topic, payload, self._at_ms))

    def _now(self) -> wire.Clock:
        return wire.Clock(boot_id=1, monotonic_ms=1 + self._at_ms - self._start_ms, wall_ms=self._at_ms)
