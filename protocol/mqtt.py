"""The connection to the broker, for nodes and the aggregator alike.

The broker is only a pipe, so everything travels at QoS 0 in a clean session: receipts make delivery
certain, and paho keeps no queue of its own across a reconnection.
"""

import logging
import secrets
import socket
import ssl
import struct
import sys
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from threading import Condition
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt import MQTTException
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from protocol.signing import MAX_MESSAGE_BYTES, MQTT_PORT, MQTT_TLS_PORT

KEEPALIVE_S = 15
FIRST_RECONNECT_DELAY_S, MAX_RECONNECT_DELAY_S = 1, 4
MAX_WAITING_BYTES = 8_000_000  # and as much again for small messages, so that heartbeats get through an overload
SMALL_BYTES = 300
BATCH_BYTES = 400_000
OVERHEAD_BYTES = 200  # of a message in memory
NO_CHECK_TIME = 0x200000  # OpenSSL's X509_V_FLAG_NO_CHECK_TIME: a small board's clock may be years wrong

log = logging.getLogger(__name__)
_sessions = count(1)


class Message(NamedTuple):
    topic: str
    payload: bytes
    received_ms: int


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool = False
    authority: str | None = None  # PEM; without one, the system's are trusted
    login: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def at(cls, address: str, authority: str | None = None) -> Self:
        """A ValueError repeats none of the address, which may hold a password."""
        try:
            url = urlsplit(address.strip())
            host, tls = url.hostname or "", url.scheme == "mqtts"
            rest = url.path.strip("/") + url.query + url.fragment
            sound = url.scheme in ("mqtt", "mqtts") and host.encode("idna") and url.port != 0 and not rest
        except ValueError:
            sound = False
        if not sound:
            raise ValueError("must look like mqtts://HOST:8883, or mqtt://HOST:1883 for one without TLS")
        login, password = (part and unquote(part) for part in (url.username, url.password))
        return cls(host, url.port or (MQTT_TLS_PORT if tls else MQTT_PORT), tls, authority, login, password)

    @property
    def url(self) -> str:
        return f"{'mqtts' if self.tls else 'mqtt'}://{in_a_url(self.host)}:{self.port}"


def in_a_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def trusting(authority: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=authority)
    context.verify_flags |= NO_CHECK_TIME
    return context


class _Client(Client):
    def loop_forever(self, timeout: float = 1, retry_first_connection: bool = False) -> MQTTErrorCode:
        """paho's thread would end over a packet that it cannot parse, and leave the process deaf for good.

        So it would if the broker went away just as paho, refused, connects again with an older protocol.
        """
        while True:
            try:
                return super().loop_forever(timeout, retry_first_connection)
            except struct.error, ValueError, KeyError, IndexError, MQTTException, OSError:
                time.sleep(FIRST_RECONNECT_DELAY_S)
                self.connect_async(self.host, self.port, self.keepalive)


class Connection:
    """Reconnects by itself. paho's thread only hands messages over; the owner takes them with `receive`."""

    def __init__(
        self,
        broker: Broker,
        login: str,
        passwords: Sequence[str],
        subscription: str,
        will: tuple[str, bytes] | None = None,
    ) -> None:
        """`passwords` are tried in turn, and may be changed later. A login in the broker's address replaces both."""
        self.session = 0  # 0 while there is no subscription, and another number for every new one
        self.trouble = ""  # why the last attempt to connect failed, if none has succeeded since
        self.dropped = 0  # messages that found the inbox full
        self.passwords, self._broker, self._login = passwords, broker, broker.login or login
        self._refusals, self._waiting_bytes, self._leaving = 0, 0, False
        self._inbox, self._arrived, self._woken, self._refused_now = deque[Message](), Condition(), False, False

        # Anyone who knows a client's id can end its session.
        self._client = client = _Client(CallbackAPIVersion.VERSION2, f"tw{secrets.token_hex(10)}")
        client.reconnect_delay_set(FIRST_RECONNECT_DELAY_S, MAX_RECONNECT_DELAY_S)
        if broker.tls:
            client.tls_set_context(trusting(broker.authority))
        if will:
            client.will_set(*will)
        client.on_pre_connect = lambda *_: self._choose_password()
        client.on_socket_open = lambda _client, _data, opened: _send_at_once(opened)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._connected(reason, subscription)
        client.on_connect_fail = lambda *_: self._complain(_why_unreachable(sys.exception()))
        client.on_socket_close = lambda *_: self._closed()
        client.on_subscribe = lambda _client, _data, _id, reasons, _properties: self._subscribed(reasons[0])
        client.on_message = lambda _client, _data, message: self._hand_over(message)

    def __enter__(self) -> Self:
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_S)
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving = True
        self._client.disconnect()
        with suppress(AttributeError):  # paho's thread forgets itself as it ends, which may be just before the join
            self._client.loop_stop()

    @property
    def congested(self) -> bool:
        """What was published has not all left yet."""
        return self._client.want_write()

    @property
    def refused(self) -> bool:
        """Every password, and the first again: a broker may take a moment to learn a new login."""
        return self._refusals > len(self.passwords)

    def publish(self, topic: str, payload: bytes) -> None:
        self._client.publish(topic, payload)

    def wake(self) -> None:
        """From any thread: ends the wait of `receive`."""
        with self._arrived:
            self._woken = True
            self._arrived.notify()

    def receive(self, wait_s: float) -> list[Message]:
        with self._arrived:
            self._arrived.wait_for(lambda: self._inbox or self._woken, wait_s)
            messages, self._woken, until_bytes = [], False, self._waiting_bytes - BATCH_BYTES
            while self._inbox and self._waiting_bytes > until_bytes:
                messages.append(message := self._inbox.popleft())
                self._waiting_bytes -= len(message.payload) + OVERHEAD_BYTES
        return messages

    def _choose_password(self) -> None:
        own = self.passwords[self._refusals % len(self.passwords)]
        self._client.username_pw_set(self._login, self._broker.password if self._broker.login else own)
        self._refused_now = False

    def _connected(self, reason: ReasonCode, subscription: str) -> None:
        self._refused_now = reason.is_failure
        if reason in ("Not authorized", "Bad user name or password"):
            self._refusals += 1
            if self.refused:
                self._complain(f"the login was refused ({reason}) by the broker")
        elif reason.is_failure:
            self._complain(f"the connection was turned down ({reason}) by the broker")
        else:
            self._refusals = 0
            self._client.subscribe(subscription)

    def _subscribed(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._complain("the subscription was refused by the broker")
            return
        if self.trouble:
            log.info("%s: connected to the broker", self._login)
        self.trouble, self.session = "", next(_sessions)

    def _closed(self) -> None:
        if not (self.session or self._refused_now or self._leaving):
            self._complain("no MQTT broker answers" + ", or one that wants mqtts://" * (not self._broker.tls))
        self.session = 0

    def _complain(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("%s: %s at %s:%d; trying again", self._login, trouble, self._broker.host, self._broker.port)
        self.trouble = trouble

    def _hand_over(self, message: MQTTMessage) -> None:
        # One byte past the limit is enough for the message to be refused. What does not fit is sent again.
        payload = bytes(message.payload[: MAX_MESSAGE_BYTES + 1])
        with self._arrived, suppress(UnicodeDecodeError):
            if self._waiting_bytes > MAX_WAITING_BYTES * (2 if len(payload) < SMALL_BYTES else 1):
                self.dropped += 1
                return
            self._inbox.append(Message(message.topic, payload, time.time_ns() // 1_000_000))
            self._waiting_bytes += len(payload) + OVERHEAD_BYTES
            self._arrived.notify()


def _why_unreachable(error: BaseException | None) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the certificate is not trusted ({error.verify_message.rstrip('.')}) of the broker"
    return "no broker speaks TLS" if isinstance(error, ssl.SSLError) else "cannot reach the broker"


def _send_at_once(opened: object) -> None:
    if isinstance(opened, socket.socket):
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
