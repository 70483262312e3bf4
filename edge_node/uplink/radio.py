"""Keeps a node connected, or lets it sleep between looks."""

import logging
import subprocess
import time
from collections.abc import Callable

from edge_node.clock import monotonic_ms
from edge_node.remote.steering import Steering
from edge_node.uplink.exchange import Exchange, Mismatch
from protocol.mqtt import Connection

TICK_S = 0.2
PARTING_MS = 1000
LEAST_SLEEP_MS = 1000
IN_VAIN_MS = 30_000  # awake without getting anywhere, after which a battery is spared all the same
LOOKING_MS = 30_000  # after its moment, a look has failed, and the aggregator is to hear why

log = logging.getLogger(__name__)


class Radio:
    def __init__(self, exchange: Exchange, steering: Steering, finished: Callable[[], bool], once: bool) -> None:
        self._exchange, self._steering, self._finished, self._once = exchange, steering, finished, once

    def run(self) -> None:
        exchange, steering = self._exchange, self._steering
        while True:
            with Connection(
                steering.broker, steering.config.name, steering.passwords, exchange.down, exchange.will
            ) as link:
                exchange.outbox.on_put = link.wake
                self._talk(link)
                if self._finished():
                    return self._part(link)
                last_sequence = exchange.outbox.last_sequence
            if exchange.waking_ms:
                self._sleep(exchange.waking_ms, last_sequence)
                if steering.config.sleep_command and self._finished():
                    return None  # the command is switching the board off, and a goodbye would call that an outage

    def _talk(self, link: Connection) -> None:
        """Until the node ends, sleeps or has to log in anew."""
        exchange, steering = self._exchange, self._steering
        login, exchange.waking_ms, exchange.heard_ms = (steering.keys, steering.broker), None, monotonic_ms()
        while not self._finished() and login == (steering.keys, steering.broker):
            if self._once and link.refused:
                raise Mismatch(f"name, key or broker: {steering.broker.url} refuses the node {steering.config.name}")
            self._listen(link)
            in_vain = monotonic_ms() - exchange.heard_ms > IN_VAIN_MS
            next_ms = self._next_look_ms()
            exchange.waking_ms = next_ms if next_ms and (in_vain or (exchange.idle and not steering.busy)) else None
            exchange.tick(link)
            if exchange.waking_ms and (exchange.understood or monotonic_ms() - exchange.heard_ms > 1.2 * IN_VAIN_MS):
                return
            time.sleep(exchange.window.resting_ms(monotonic_ms()) / 1000)
        exchange.waking_ms = None

    def _listen(self, link: Connection) -> None:
        for message in link.receive(min(TICK_S, self._steering.config.heartbeat_s / 2)):
            self._exchange.take(message.payload)

    def _next_look_ms(self) -> int | None:
        next_ms = self._steering.schedule.next_ms if self._steering.config.sleep and not self._once else None
        return next_ms if next_ms and next_ms - monotonic_ms() > LEAST_SLEEP_MS else None

    def _sleep(self, waking_ms: int, last_sequence: int) -> None:
        if command := self._steering.config.sleep_command:
            seconds = str(max(1, (waking_ms - monotonic_ms()) // 1000))
            try:
                subprocess.run([word.replace("{seconds}", seconds) for word in command], check=True)
            except (OSError, subprocess.CalledProcessError) as error:
                log.error("sleep_command: %s", error)
        outbox = self._exchange.outbox
        while not self._finished() and outbox.last_sequence == last_sequence:
            if monotonic_ms() > waking_ms + LOOKING_MS:
                return
            time.sleep(TICK_S)

    def _part(self, link: Connection) -> None:
        """Waits a moment for the answer, because amqtt drops what is followed at once by a disconnection."""
        exchange, deadline_ms = self._exchange, monotonic_ms() + PARTING_MS
        while exchange.answered_ms >= 0 and not (link.session or link.trouble) and monotonic_ms() < deadline_ms:
            time.sleep(TICK_S / 10)  # it has only just woken
        sent_ms, deadline_ms = exchange.heartbeat(link, goodbye=True), monotonic_ms() + PARTING_MS
        while link.session and exchange.answered_ms < sent_ms and monotonic_ms() < deadline_ms:
            self._listen(link)
