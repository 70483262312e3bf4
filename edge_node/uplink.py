"""Empties the outbox: sends, waits for the aggregator's receipt, and sends again if none comes."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from edge_node import clock
from edge_node.config import NodeConfig
from edge_node.outbox import Key, Outbox, Part
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.codec import open_signed
from protocol.errors import SetupError
from protocol.mqtt import Connection
from protocol.vocabulary import Subject

TICK_S = 0.2
GATHER_S = 0.02  # a report leaves at once, but those that follow within this time share a disk write and a message
WINDOW_ENTRIES = 500  # sent, and waiting for a receipt
WINDOW_BYTES = 256_000
FIRST_RESEND_S, LAST_RESEND_S = 3.0, 60.0
HAIL_INTERVAL_S = 1.0  # between heartbeats, until one is answered
FIRST_ANSWER_MS = 5000
PARTING_S = 1.0
SILENCE_S = 10  # before the user is told

log = logging.getLogger(__name__)


class Mismatch(SetupError):
    """The node's file does not fit its enrolment. The message starts with the key."""


@dataclass
class Health:
    failed_pictures: int = 0
    fault: str = ""
    seen_frames: int = 0
    missed_frames: int = 0


class Uplink:
    """Reports flow only once a heartbeat has been answered, which proves the whole path and places the clock."""

    def __init__(self, config: NodeConfig, outbox: Outbox, health: Health) -> None:
        self._config, self._outbox, self._health = config, outbox, health
        self._key = bytes.fromhex(config.key)
        self._up, self._down = signing.up_topic(config.name), signing.down_topic(config.name)
        self._run_id, self._started_ms = signing.new_id(), clock.monotonic_ms()
        will = self._up, self._signed(wire.Uplink(goodbye=self._run_id))
        password = signing.broker_password(self._key)
        self.connection = Connection(*config.broker_address, config.name, password, self._down, will)

        self._session = 0
        self._epoch: int | None = None  # None until this session's first answer
        self._answered_ms = -1  # the running time of the last heartbeat that was answered
        self._last_heartbeat = self._last_receipt = self._last_sent = 0.0
        self._silent_since: float | None = None
        self._resend_s = FIRST_RESEND_S
        self._in_flight: dict[Key, int] = {}  # with their sizes, oldest first
        self._rejected = 0
        self._replayed_through = outbox.last_sequence  # any report up to this has waited through an outage
        outbox.on_put = self.connection.wake

    @property
    def idle(self) -> bool:
        """Nothing is due, and the aggregator has had its chance to say that it lacks something."""
        asked = self._answered_ms >= 0 or clock.monotonic_ms() - self._started_ms > FIRST_ANSWER_MS
        return asked and not self._outbox.due(1)

    def run(self, finished: Callable[[], bool]) -> None:
        with self.connection:
            while not finished():
                for message in self.connection.receive(TICK_S):
                    self._take(message.payload)
                self._tick(time.monotonic())
                time.sleep(max(0, self._last_sent + GATHER_S - time.monotonic()))
            self._part()

    def _part(self) -> None:
        """Waits a moment for the answer, because amqtt drops what is followed at once by a disconnection."""
        sent_ms, deadline = self._heartbeat(goodbye=True), time.monotonic() + PARTING_S
        while self.connection.session and self._answered_ms < sent_ms and time.monotonic() < deadline:
            for message in self.connection.receive(TICK_S):
                self._take(message.payload)

    def _tick(self, now: float) -> None:
        due = self._outbox.due(WINDOW_ENTRIES)
        if self.connection.session != self._session:
            self._session, self._epoch, self._last_heartbeat = self.connection.session, None, 0.0
        if self._epoch is None and (self._answered_ms >= 0 or self.connection.troubled or self._unanswered(now)):
            self._replayed_through = self._outbox.last_sequence
        if not self._session or self.connection.congested:
            return
        interval_s = self._config.heartbeat_s if self._epoch else min(self._config.heartbeat_s, HAIL_INTERVAL_S)
        if now - self._last_heartbeat >= interval_s:
            self._heartbeat()
        if self._epoch is None:
            return
        if self._in_flight and now - self._last_receipt > self._resend_s:
            self._in_flight.clear()
            self._replayed_through = self._outbox.last_sequence
            self._resend_s = min(2 * self._resend_s, LAST_RESEND_S)
        self._send(due, now)

    def _unanswered(self, now: float) -> bool:
        return self._silent_since is not None and not 0 <= now - self._silent_since < HAIL_INTERVAL_S

    def _send(self, due: list[Key], now: float) -> None:
        if not self._in_flight:
            self._last_receipt = now
        message, room = wire.Uplink(), WINDOW_BYTES - sum(self._in_flight.values())
        for key in due:
            if key in self._in_flight or (body := self._outbox.body(key)) is None:
                continue
            if self._in_flight and (len(body) > room or len(self._in_flight) >= WINDOW_ENTRIES):
                break
            (message.reports if key.part is Part.REPORT else message.previews).add(sequence=key.sequence, body=body)
            self._in_flight[key] = len(body)
            room -= len(body)
        if message.reports and message.reports[0].sequence <= self._replayed_through:
            message.replayed_through = self._replayed_through
        if message.reports or message.previews:
            self._last_sent = now
            self.connection.publish(self._up, self._signed(message))

    def _heartbeat(self, goodbye: bool = False) -> int:
        """The running time that its answer will repeat."""
        self._last_heartbeat = time.monotonic()
        if self._silent_since is None:
            self._silent_since = self._last_heartbeat
        elif self._last_heartbeat - self._silent_since > SILENCE_S:
            log.warning("%s: the aggregator does not answer; reports wait in the outbox", self._config.name)
            self._silent_since = float("inf")
        now = clock.now()
        heartbeat = wire.Heartbeat(
            now=now,
            run_id=self._run_id,
            running_ms=now.monotonic_ms - self._started_ms,
            interval_ms=round(1000 * self._config.heartbeat_s),
            look_interval_ms=round(1000 * self._config.expected_look_interval_s),
            backlog=self._outbox.backlog,
            dropped_through=self._outbox.dropped_through,
            failed_pictures=self._health.failed_pictures,
            rejected_messages=self._rejected,
            fault=self._health.fault,
            face=self._config.face.name,
            seen_frames=self._health.seen_frames,
            missed_frames=self._health.missed_frames,
        )
        message = wire.Uplink(heartbeat=heartbeat, goodbye=self._run_id if goodbye else 0)
        self.connection.publish(self._up, self._signed(message))
        return heartbeat.running_ms

    def _take(self, payload: bytes) -> None:
        message = open_signed(wire.Downlink, self._key, self._down, payload)
        if message is None:
            self._rejected += 1
            return
        if message.stream != self._outbox.stream:
            return
        if message.epoch == self._epoch:
            keys = [Key(Part.REPORT, sequence) for sequence in message.reports]
            self._receipt(keys + [Key(Part.PREVIEW, sequence) for sequence in message.previews])
        if message.answer.run_id == self._run_id and message.answer.running_ms > self._answered_ms:
            enrolled_for = Subject.PILE if message.answer.pile else Subject.BOARD
            if enrolled_for is not self._config.watches:
                raise Mismatch(f'watches: must be "{enrolled_for}", which is what {self._config.name} is enrolled for')
            self._answered_ms, self._silent_since = message.answer.running_ms, None
            self._outbox.reconcile(message.epoch, message.answer.highest_sequence)
            self._resend_s = FIRST_RESEND_S  # the path works, so a missing receipt was lost and not merely slow
            if message.epoch != self._epoch:
                self._epoch = message.epoch
                self._in_flight.clear()

    def _receipt(self, keys: list[Key]) -> None:
        self._outbox.receipt(keys)
        # Messages keep their order, so whatever left before a receipted one and has no receipt was lost.
        waiting = list(self._in_flight)
        receipted = set(keys)
        if last := max((index + 1 for index, key in enumerate(waiting) if key in receipted), default=0):
            self._in_flight = {key: self._in_flight[key] for key in waiting[last:]}
            self._last_receipt, self._resend_s = time.monotonic(), FIRST_RESEND_S

    def _signed(self, message: wire.Uplink) -> bytes:
        message.stream = self._outbox.stream
        return signing.sign(self._key, self._up, message.SerializeToString())
