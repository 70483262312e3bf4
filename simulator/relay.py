"""A link between a node and its broker that can lose, hold up and add whole MQTT messages, without closing."""

import asyncio
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Self

from protocol.mqtt import Broker, trusting
from simulator.packets import publication, read_packet


class Relay:
    def __init__(self, broker: Broker, certificate: Path | None = None) -> None:
        """With a certificate, it speaks TLS to the node."""
        self.passes: Callable[[bool, bytes], bool] = lambda upwards, payload: True  # asked of each message
        self.dead, self.delay_s = False, 0.0  # when dead, not even MQTT's own packets get through
        self._answered = -1.0
        self._broker, self._loop, self._ends = broker, asyncio.new_event_loop(), dict[bool, asyncio.StreamWriter]()
        self._loop.set_exception_handler(lambda *_: None)  # its peers are killed all the time
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if certificate else None
        if context and certificate:
            context.load_cert_chain(certificate)
        self._server = self._loop.run_until_complete(asyncio.start_server(self._join, "127.0.0.1", 0, ssl=context))
        self.port = self._server.sockets[0].getsockname()[1]
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def add(self, upwards: bool, topic: str, payload: bytes) -> None:
        """As if the node, or else the broker, had sent it."""
        self._loop.call_soon_threadsafe(_write, self._ends.get(upwards), publication(topic, payload))

    @property
    def carrying(self) -> bool:
        """A message has lately come down it."""
        return time.monotonic() - self._answered < 0.5

    async def _close(self) -> None:
        self._server.close()
        for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _join(self, from_node: asyncio.StreamReader, to_node: asyncio.StreamWriter) -> None:
        broker = self._broker
        try:
            context = trusting(broker.authority) if broker.tls else None
            from_broker, to_broker = await asyncio.open_connection(broker.host, broker.port, ssl=context)
        except OSError:
            to_node.transport.abort()
            return
        self._ends = {True: to_broker, False: to_node}
        await asyncio.gather(self._carry(from_node, to_broker, True), self._carry(from_broker, to_node, False))

    async def _carry(self, source: asyncio.StreamReader, target: asyncio.StreamWriter, upwards: bool) -> None:
        on_the_way = asyncio.Queue[tuple[float, bytes]]()

        async def deliver() -> None:
            while (item := await on_the_way.get())[1]:
                if (left_s := item[0] - time.monotonic()) > 0:
                    await asyncio.sleep(left_s)
                _write(target, item[1])

        delivering = asyncio.ensure_future(deliver())
        try:
            with suppress(OSError, asyncio.IncompleteReadError):
                while True:
                    whole, payload = await read_packet(source)
                    if (payload is None or self.passes(upwards, payload)) and not self.dead:
                        self._answered = self._answered if payload is None or upwards else time.monotonic()
                        on_the_way.put_nowait((time.monotonic() + self.delay_s, whole))
            on_the_way.put_nowait((0, b""))
            await delivering
            while self.dead:  # a dead link does not tell of a hang-up either
                await asyncio.sleep(0.05)
        finally:
            delivering.cancel()
            target.close()


def _write(end: asyncio.StreamWriter | None, packet: bytes) -> None:
    if end and not end.is_closing():
        end.write(packet)
