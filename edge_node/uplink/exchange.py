"""A node's side of the protocol. It has no socket or thread of its own, and takes the time from its caller's clock."""

import logging
from collections.abc import Callable, Sequence
from typing import Protocol

from edge_node import clock
from edge_node.outbox import Outbox
from edge_node.remote.steering import Steering
from edge_node.uplink.health import Health, Runs, temperature_c
from edge_node.uplink.window import Window
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.codec import open_signed
from protocol.errors import SetupError
from protocol.vocabulary import Subject

HAIL_MS, NEWS_MS = 1000, 200  # between heartbeats: while none is answered, and when there is something to tell or ask
AGAIN_AT_ONCE = 10_000  # reports that are made due in one transaction, which is held in memory
FIRST_ANSWER_MS = 5000
SILENCE_MS = 30_000  # before the user is told

log = logging.getLogger(__name__)


class Mismatch(SetupError):
    """The node's file does not fit its enrolment. The message starts with the key."""


class Link(Protocol):
    session: int
    trouble: str

    @property
    def congested(self) -> bool: ...

    def publish(self, topic: str, payload: bytes) -> None: ...


class Exchange:
    """Reports flow only once a heartbeat has been answered, which proves the whole path and places the clock."""

    def __init__(
        self, outbox: Outbox, health: Health, steering: Steering, now: Callable[[], wire.Clock] = clock.now
    ) -> None:
        self.outbox, self.window = outbox, Window(outbox)
        self._health, self._steering, self._now = health, steering, now
        self._name = steering.config.name
        self.up, self.down = signing.up_topic(self._name), signing.down_topic(self._name)
        self._run_id, self._started_ms = signing.new_id(), health.started_ms or now().monotonic_ms
        self._runs = Runs(steering.config.runs_path)
        self._session = self._rejected = 0
        self._epoch: int | None = None  # None until this session's first answer
        self._beat_ms = self._noted_ms = self.answered_ms = -1  # when the latest left, and the latest to be answered
        self._silent_ms: int | None = None  # since when none has been
        self._told: tuple[object, ...] | None = None
        self._gone: list[wire.Range] = []
        self._warned = self._lacking = False
        self.heard_ms = self._started_ms  # when anything last came of use
        self.waking_ms: int | None = None  # while it is about to sleep

    @property
    def will(self) -> tuple[str, bytes]:
        return self.up, self._signed(wire.Uplink(goodbye=self._run_id))

    @property
    def idle(self) -> bool:
        """Nothing is due, and the aggregator has had its chance to say that it lacks something."""
        asked = self.answered_ms >= 0 or self._now().monotonic_ms - self._started_ms > FIRST_ANSWER_MS
        return asked and not (self._lacking or self.outbox.due(1))

    @property
    def understood(self) -> bool:
        """The aggregator has answered all that there is to tell."""
        return self._epoch is not None and self._silent_ms is None and self._told == self._news()

    def tick(self, link: Link) -> None:
        now, usual_ms = self._now(), round(1000 * self._steering.config.heartbeat_s)
        now_ms, self.outbox.capacity_bytes = now.monotonic_ms, self._steering.config.outbox_bytes
        if link.session != self._session:
            self._session, self._epoch, self._told, self._silent_ms = link.session, None, None, None
        silent_ms = 0 if self._silent_ms is None else now_ms - self._silent_ms
        if self._epoch is None and (self.answered_ms >= 0 or link.trouble or silent_ms >= HAIL_MS):
            self.window.replayed_through = self.outbox.last_sequence
        if (self._epoch is None or silent_ms or link.congested) and now_ms - self._noted_ms >= usual_ms // 2:
            self._note_run(now)
        self.outbox.save()
        if not self._session or link.congested:
            return
        if self._told is None or now_ms - self._beat_ms >= min(usual_ms, self._urgency_ms(now_ms, usual_ms)):
            self.heartbeat(link)
        if self._epoch is not None:
            reports = self.window.next_message(now_ms)
            for message in (reports, *self._steering.messages(now_ms, self.answered_ms, self._session)):
                if message:
                    link.publish(self.up, self._signed(message))

    def heartbeat(self, link: Link, goodbye: bool = False) -> int:
        """When it has left."""
        now, outbox, steering, config = self._now(), self.outbox, self._steering, self._steering.config
        now.monotonic_ms = self._beat_ms = max(now.monotonic_ms, self._beat_ms + 1)
        self._told, self._silent_ms = self._news(), self._beat_ms if self._silent_ms is None else self._silent_ms
        if self._beat_ms - self._silent_ms > SILENCE_MS + self.window.pause_ms and not self._warned:
            log.warning("%s: the aggregator does not answer; reports wait in the outbox", self._name)
            self._warned = True
        if goodbye:
            self._note_run(now)
        ahead_ms, health = steering.timekeeper.ahead_ms, self._health
        beat = wire.Heartbeat(
            fault=health.fault or outbox.trouble,
            failed_pictures=health.failed_pictures,
            seen_frames=health.seen_frames,
            missed_frames=health.missed_frames,
            now=now,
            run_id=self._run_id,
            running_ms=now.monotonic_ms - self._started_ms,
            interval_ms=round(1000 * config.heartbeat_s),
            look_interval_ms=min(2**32 - 1, round(1000 * config.expected_look_interval_s * steering.schedule.slowing)),
            fresh_ms=round(1000 * (config.fresh_s or 0)),
            asleep_ms=0 if goodbye or not self.waking_ms else max(1, self.waking_ms - now.monotonic_ms),
            face=config.face.name,
            temperature_c=temperature_c(),
            disk_free_bytes=outbox.mind_the_disk(),
            clock_offset_ms=None if ahead_ms is None else now.wall_ms - now.monotonic_ms - ahead_ms,
            backlog=outbox.backlog,
            dropped_through=outbox.dropped_through,
            settled_through=outbox.settled_through,
            last_sequence=outbox.last_sequence,
            gone=self._gone,
            rejected_messages=self._rejected,
            earlier_runs=self._runs.earlier,
            orders_id=steering.orders_id,
            orders_fault=steering.fault,
            models=steering.models.states(),
        )
        link.publish(self.up, self._signed(wire.Uplink(heartbeat=beat, goodbye=self._run_id if goodbye else 0)))
        return self._beat_ms

    def take(self, payload: bytes) -> None:
        message = open_signed(wire.Downlink, self._steering.keys[0], self.down, payload)
        now_ms = self._now().monotonic_ms
        if message is None:
            self._rejected += not any(signing.verify(key, self.down, payload) for key in self._steering.keys[1:])
        elif message.nudge:
            self._told = self._told and ("nudged",)
        elif message.stream == self.outbox.stream:
            answer = message.answer
            if answer.run_id == self._run_id and self._started_ms + answer.running_ms > self.answered_ms:
                self._take_answer(answer, message.epoch, now_ms)
            if message.epoch == self._epoch:
                self.window.take(message, now_ms)
                self._steering.models.take(message.part)
                self.heard_ms = now_ms if message.reports or message.HasField("part") else self.heard_ms

    def _take_answer(self, answer: wire.Answer, epoch: int, now_ms: int) -> None:
        enrolled_for = Subject.PILE if answer.pile else Subject.BOARD
        if enrolled_for is not self._steering.config.watches:
            raise Mismatch(f'watches: must be "{enrolled_for}", which is what {self._name} is enrolled for')
        if self._warned:
            log.info("%s: the aggregator answers again", self._name)
        self.answered_ms, self._silent_ms, self._warned = self._started_ms + answer.running_ms, None, False
        self._runs.earlier = []
        self._steering.timekeeper.learn(self.answered_ms, answer, now_ms)
        self.window.answered(self.answered_ms)
        if epoch != self._epoch:
            self._epoch = epoch
            self.window.start_afresh()
        self.outbox.skip_to(answer.highest_sequence)
        self._send_again(answer.lacking)
        if answer.HasField("orders"):
            self._steering.take(answer.orders)

    def _send_again(self, lacking: Sequence[wire.Range]) -> None:
        gone, left = [], AGAIN_AT_ONCE
        for each in lacking:
            if (last := min(each.last, each.first + left - 1)) >= each.first:
                gone += self.outbox.send_again(each.first, last)
                left -= last - each.first + 1
                self.window.replayed_through = max(self.window.replayed_through, last)
        self._gone = [wire.Range(first=first, last=last, damaged=why) for first, last, why in gone]
        del self._gone[signing.MAX_LISTED :]
        self._lacking = not left  # a later answer has to name the rest

    def _urgency_ms(self, now_ms: int, usual_ms: int) -> int:
        if self._silent_ms is not None:
            return max(HAIL_MS, 2 * self.window.pause_ms, (now_ms - self._silent_ms) // 4)
        if self._told != self._news():
            return NEWS_MS
        asking = self._epoch is None or self._lacking or self.window.overdue(now_ms) or self._steering.waiting
        return max(HAIL_MS, self.window.pause_ms) if asking else usual_ms

    def _news(self) -> tuple[object, ...]:
        steering, stages = self._steering, [state.stage for state in self._steering.models.states()]
        lost = self._gone[:1], self.outbox.trouble
        return steering.orders_id, steering.fault, stages, steering.schedule.slowing, bool(self.waking_ms), lost

    def _note_run(self, now: wire.Clock) -> None:
        self._runs.note(now, now.monotonic_ms - self._started_ms)
        self._noted_ms = now.monotonic_ms

    def _signed(self, message: wire.Uplink) -> bytes:
        message.stream = self.outbox.stream
        return signing.sign(self._steering.keys[0], self.up, message.SerializeToString())
