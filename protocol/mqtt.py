"""The connection to the broker, for nodes and the aggregator alike.

The broker is only a pipe, so everything travels at QoS 0 in a clean session: receipts make delivery
certain, and paho keeps no queue of its own across a reconnection.
"""

import logging
import secrets
import socket
import time
from contextlib import suppress
from itertools import count
from queue import Empty, Full, Queue
from typing import NamedTuple, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from protocol.signing import MAX_MESSAGE_BYTES

KEEPALIVE_S = 15
MAX_RECONNECT_DELAY_S = 4
MAX_WAITING_MESSAGES = 2000

log = logging.getLogger(__name__)


class Message(NamedTuple):
    topic: str
    payload: bytes
    received_ms: int


class Connection:
    """Reconnects by itself. paho's thread only hands messages over; the owner takes them with `receive`."""

    def __init__(
        self, host: str, port: int, login: str, password: str, subscription: str, will: tuple[str, bytes] | None = None
    ) -> None:
        self.session = 0  # 0 while there is no subscription, and another number for every new one
        self._sessions = count(1)
        self.refused = False
        self._address, self._login = (host, port), login
        self._inbox: Queue[Message | None] = Queue(MAX_WAITING_MESSAGES)
        self._trouble = ""

        # amqtt lets anyone who knows a client's id end its session, even with a wrong password.
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"tw{secrets.token_hex(10)}")
        client.username_pw_set(login, password)
        client.reconnect_delay_set(1, MAX_RECONNECT_DELAY_S)
        if will:
            client.will_set(*will)
        client.on_socket_open = lambda _client, _data, opened: _send_at_once(opened)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._connected(reason, subscription)
        client.on_connect_fail = lambda *_: self._complain("cannot reach the broker")
        client.on_disconnect = lambda _client, _data, _flags, reason, _properties: self._disconnected(reason)
        client.on_subscribe = lambda *_: self._subscribed()
        client.on_message = lambda _client, _data, message: self._hand_over(message)

    def __enter__(self) -> Self:
        self._client.connect_async(*self._address, KEEPALIVE_S)
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    @property
    def congested(self) -> bool:
        """What was published has not all left yet."""
        return self._client.want_write()

    @property
    def troubled(self) -> bool:
        """An attempt to connect has failed, and none has succeeded since."""
        return bool(self._trouble)

    def publish(self, topic: str, payload: bytes) -> None:
        self._client.publish(topic, payload)

    def wake(self) -> None:
        """From any thread: ends the wait of `receive`."""
        with suppress(Full):
            self._inbox.put_nowait(None)

    def receive(self, wait_s: float, most: int = 200) -> list[Message]:
        messages = []
        with suppress(Empty):
            messages.append(self._inbox.get(timeout=wait_s))
            while len(messages) < most:
                messages.append(self._inbox.get_nowait())
        return [message for message in messages if message]

    def _connected(self, reason: ReasonCode, subscription: str) -> None:
        self.refused = reason in ("Not authorized", "Bad user name or password")
        if reason.is_failure:
            self._complain(f"the login was refused ({reason}) by the broker")
        else:
            self._client.subscribe(subscription)

    def _subscribed(self) -> None:
        if self._trouble:
            log.info("%s: connected to the broker", self._login)
        self._trouble = ""
        self.session = next(self._sessions)

    def _disconnected(self, reason: ReasonCode) -> None:
        if reason.is_failure and not self.session and not self.refused:
            self._complain("no MQTT broker answers")
        self.session = 0

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("%s: %s at %s:%d; trying again", self._login, trouble, *self._address)
        self._trouble = trouble

    def _hand_over(self, message: MQTTMessage) -> None:
        # One byte past the limit is enough for the message to be refused. What does not fit is sent again.
        with suppress(Full, UnicodeDecodeError):
            payload = bytes(message.payload[: MAX_MESSAGE_BYTES + 1])
            self._inbox.put_nowait(Message(message.topic, payload, time.time_ns() // 1_000_000))


def _send_at_once(opened: object) -> None:
    if isinstance(opened, socket.socket):
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
