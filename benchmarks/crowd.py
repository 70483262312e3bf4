"""Many nodes in one process. Each has its own TLS connection, login and key, and the real node's sending window."""

import asyncio
import time
from contextlib import nullcontext
from itertools import islice

from edge_node import clock
from edge_node.outbox import Key, Part
from edge_node.uplink.window import Window
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.mqtt import Broker, trusting
from simulator.packets import packet, publication, read_packet, text

HEARTBEAT_MS, HAIL_MS, TICK_S = 10_000, 1000, 0.05


class Member:
    """Also its own outbox, in memory."""

    unchanging, look_interval_ms = nullcontext(), 20_000

    def __init__(self, name: str, key: bytes, bodies: list[bytes], number: int, stream: int = 0) -> None:
        """`bodies` are reports without their clock."""
        self._name, self._key, self._bodies, self._number = name, key, bodies, number
        self._stream, self._boot_id = stream or signing.new_id(), signing.new_id()
        self.last_sequence = self.messages = 0
        self.waiting: dict[Key, bytes] = {}
        self._window, self._started_ms, self.answered = Window(self), clock.monotonic_ms(), False

    def put(self, reports: int) -> None:
        captured = wire.Report(captured=self._now()).SerializeToString()
        for _ in range(reports):
            self.last_sequence += 1
            body = self._bodies[(self._number + self.last_sequence) % len(self._bodies)]
            self.waiting[Key(Part.REPORT, self.last_sequence)] = captured + body

    def due(self, most: int) -> list[Key]:
        return list(islice(self.waiting, most))

    def bodies(self, keys: list[Key], room_bytes: int) -> dict[Key, bytes]:
        return {key: self.waiting[key] for key in keys}

    def receipt(self, keys: list[Key]) -> None:
        for key in keys:
            self.waiting.pop(key, None)

    async def connect(self, broker: Broker, context: object) -> None:
        reader, self.writer = await asyncio.open_connection(broker.host, broker.port, ssl=context)
        login = text(self._name) + text(self._name) + text(signing.broker_password(self._key))
        self.writer.write(packet(0x10, text("MQTT") + b"\x04\xc2\x00\x00" + login))
        self.writer.write(packet(0x82, b"\0\1" + text(signing.down_topic(self._name)) + b"\0"))
        for _ in range(2):
            await read_packet(reader)
        self._beat()
        self._beat_ms -= self._number * 7919 % HEARTBEAT_MS  # so that they do not all come at once
        self.listening = asyncio.ensure_future(self._listen(reader))

    def tick(self) -> None:
        now_ms = clock.monotonic_ms()
        probing = not self.answered or self._window.overdue(now_ms)
        if now_ms - self._beat_ms > (max(HAIL_MS, 2 * self._window.pause_ms) if probing else HEARTBEAT_MS):
            self._beat()
        if self.answered and self.waiting and (message := self._window.next_message(now_ms)):
            self.messages += 1
            self._publish(message)

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        while payload := (await read_packet(reader))[1]:
            message = wire.Downlink.FromString(payload[: -signing.TAG_BYTES])
            if message.HasField("answer"):
                self.answered = True
                self._window.answered(self._started_ms + message.answer.running_ms)
            self._window.take(message, clock.monotonic_ms())

    def _now(self) -> wire.Clock:
        (now := clock.now()).boot_id = self._boot_id
        return now

    def _beat(self) -> None:
        self._beat_ms = (now := self._now()).monotonic_ms
        times = {"running_ms": now.monotonic_ms - self._started_ms, "interval_ms": HEARTBEAT_MS}
        beat = wire.Heartbeat(
            now=now, run_id=1, look_interval_ms=self.look_interval_ms, backlog=len(self.waiting), **times
        )
        self._publish(wire.Uplink(heartbeat=beat))

    def _publish(self, message: wire.Uplink) -> None:
        message.stream, topic = self._stream, signing.up_topic(self._name)
        self.writer.write(publication(topic, signing.sign(self._key, topic, message.SerializeToString())))


class Crowd:
    def __init__(self, members: list[Member]) -> None:
        self.members = members

    async def connect(self, broker: Broker) -> None:
        context = trusting(broker.authority)
        for member in self.members:
            await member.connect(broker, context)
        await self.deliver()

    async def deliver(self, each: int = 0, over_s: float = 0) -> None:
        """So many reports from each, at once or evenly over that time, until all have their receipts."""
        started, size, put = time.monotonic(), len(self.members), 0
        while put < each * size or not all(member.answered and not member.waiting for member in self.members):
            share = min(1, (time.monotonic() - started) / over_s) if over_s else 1
            rounds, rest = divmod(max(0, int(share * each * size) - put), size)
            for number, member in enumerate(self.members):
                if reports := rounds + ((number - put) % size < rest):
                    member.put(reports)
                member.tick()
                if number % 50 == 0:
                    await asyncio.sleep(TICK_S * 50 / size)
            put += rounds * size + rest

    def close(self) -> None:
        for member in self.members:
            member.listening.cancel()
            member.writer.transport.abort()
