"""What holds on both brokers."""

import asyncio
import socket
import ssl
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event, Thread
from unittest.mock import patch

import psutil
import pytest

from aggregator import certificates
from aggregator.addresses import Addresses, PortTaken
from aggregator.broker.embedded import EmbeddedBroker
from aggregator.broker.logins import AGGREGATOR_LOGIN, aggregator_password
from aggregator.broker.mosquitto import Mosquitto
from aggregator.broker.server import Door, attend, started
from aggregator.fleet.rotation import rotate_certificates
from aggregator.store import enrolment, sorters
from protocol.errors import SetupError
from protocol.mqtt import Broker, Connection
from protocol.signing import broker_password
from tests.support.processes import eventually

HERE = Addresses("127.0.0.1", "127.0.0.1")
on_mosquitto = pytest.mark.parametrize("start", ["mosquitto"], indirect=True)


@pytest.fixture(params=["amqtt", "mosquitto"])
def start(request, bench):
    if request.param == "amqtt":
        return lambda port: EmbeddedBroker(bench.database.folder, port)
    request.getfixturevalue("mosquitto")
    return lambda port: Mosquitto(bench.database, HERE, port)


@pytest.fixture
def broker(bench, start):
    for name in ("a", "堆场-b"):
        bench.enrol(name)
    with start(0) as broker:
        ending = Event()
        (
            tending := Thread(target=lambda: [broker.keep_running() for _ in iter(lambda: ending.wait(0.02), True)])
        ).start()
        yield broker
        ending.set()
        tending.join()


@pytest.fixture
def connect(bench, broker, monkeypatch):
    monkeypatch.setattr("protocol.mqtt.FIRST_RECONNECT_DELAY_S", 0.1)
    with ExitStack() as stack:

        def connect(login, password=None, subscription="#", will=None, address=None):
            with bench.database.reading() as db:
                own = broker_password(bench.keys[login]) if login in bench.keys else aggregator_password(db)
            passwords = [own if password is None else password]
            connection = stack.enter_context(Connection(address or broker.local, login, passwords, subscription, will))
            eventually(lambda: connection.session or connection.trouble)
            return connection

        yield connect


def heard(connection, seconds=0.2):
    return [(message.topic, message.payload) for message in connection.receive(seconds)]


def test_only_enrolled_nodes_with_their_own_password_get_in(bench, connect):
    bench.enrol("new")  # while the broker runs
    own = broker_password(bench.keys["new"])
    assert connect("new", subscription="tw/1/new/down").session
    for login in [("堆场-b", own), ("stranger", own), (AGGREGATOR_LOGIN, own), ("new", ""), ("", "")]:
        assert connect(*login).refused, login


def test_a_node_neither_hears_nor_speaks_nor_acknowledges_for_another(connect):
    up, down = "tw/1/堆场-b/up", "tw/1/堆场-b/down"
    everything, victim = connect(AGGREGATOR_LOGIN, subscription="tw/1/#"), connect("堆场-b", subscription=down)
    prying = [connect("a", subscription=topic) for topic in ("#", down, up, "$share/x/#", "$SYS/#")]
    own = connect("a", subscription="tw/1/a/down")
    for topic in (up, down, "tw/1/a/down", "tw/1/a/up"):
        own.publish(topic, b"forged")
    assert heard(everything, 10) == [("tw/1/a/up", b"forged")]
    victim.publish(up, b"report")
    assert heard(everything, 10) == [(up, b"report")]
    everything.publish(down, b"receipt")
    assert heard(victim, 10) == [(down, b"receipt")]
    assert [heard(each, 0.05) for each in (own, *prying)] == [[]] * 6


def test_a_last_will_cannot_speak_for_another(connect):
    everything = connect(AGGREGATOR_LOGIN, subscription="tw/1/#")
    for topic in ("tw/1/堆场-b/down", "tw/1/a/up"):
        if (dying := connect("a", subscription="tw/1/a/down", will=(topic, b"will"))).session:
            socket.socket.shutdown(dying._client.socket(), socket.SHUT_RDWR)
    assert heard(everything, 10) == [("tw/1/a/up", b"will")]


def test_a_sorter_hears_its_own_grades_alone_and_nobody_else_can_speak_to_it(bench, connect):
    with bench.database.writing() as db:
        login, other = (sorters.add(db, name, 1) for name in ("gate", "other"))
    assert connect(login.username, other.password).refused
    everything, node = connect(AGGREGATOR_LOGIN, subscription="tw/1/#"), connect("a", subscription="tw/1/a/down")
    own, *prying = (connect(login.username, login.password, topic) for topic in (login.topic, other.topic))
    prying.append(connect("a", subscription=login.topic))
    for speaker, topic in ((own, login.topic), (own, "tw/1/a/up"), (node, login.topic), (node, "tw/1/a/up")):
        speaker.publish(topic, b"forged")
    assert heard(everything, 10) == [("tw/1/a/up", b"forged")]
    for topic in (other.topic, login.topic):
        everything.publish(topic, b"lane")
    assert heard(own, 10) == [(login.topic, b"lane")]
    assert [heard(each, 0.05) for each in prying] == [[], []]


def test_whoever_is_revoked_is_thrown_off_and_nobody_else(bench, connect):
    with bench.database.writing() as db:
        login = sorters.add(db, "gate", 1)
    sorter = connect(login.username, login.password, login.topic)
    node, other = (connect(name, subscription=f"tw/1/{name}/down") for name in ("a", "堆场-b"))
    session = other.session
    with bench.database.writing() as db:
        enrolment.revoke(db, enrolment.named(db, "a"), 1)
        sorters.remove(db, "gate")
    eventually(lambda: node.refused and sorter.refused)
    assert other.session == session > 0


@pytest.mark.parametrize("data", ["sqlite"], indirect=True)
@pytest.mark.parametrize("clean_session", [0, 2])
def test_the_embedded_broker_keeps_nothing_of_a_client_that_it_refused(bench, clean_session):
    async def knock():
        broker, ended = await started(bench.database), asyncio.Queue()

        async def attended(*link):
            await attend(broker, *link)
            ended.put_nowait(None)

        async with await asyncio.start_server(attended, "127.0.0.1", 0) as listener:
            for name in b"abc":
                reader, writer = await asyncio.open_connection(*listener.sockets[0].getsockname())
                writer.write(b"\x10\x0d\0\4MQTT\4" + bytes([clean_session, 0, 60, 0, 1, name]))  # without a login
                assert await reader.read() == b"\x20\2\0\5"  # not authorised
                writer.close()
                await ended.get()
        return broker.sessions

    assert asyncio.run(knock()) == Door.sessions == {}


def test_it_listens_only_where_it_was_told(broker):
    listening = [
        each.laddr for each in psutil.Process(broker._process.pid).net_connections() if each.status == "LISTEN"
    ]
    assert listening == [("127.0.0.1", broker.local.port)]


def test_a_port_in_use_is_explained(start):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(PortTaken, match=r"in use.*--mqtt-port"):
        start(taken.getsockname()[1])


@on_mosquitto
def test_neither_side_goes_on_without_the_sites_own_tls(broker, connect):
    strangers = replace(broker.local, authority=certificates.succeed(None).certificate)
    assert "not trusted" in connect("a", address=strangers).trouble
    assert "wants mqtts://" in connect("a", address=replace(broker.local, tls=False)).trouble


@on_mosquitto
def test_a_node_that_slept_through_two_rotations_still_trusts_the_broker(bench, broker, connect):
    old = broker.local
    for _ in range(2):
        with bench.database.writing() as db:
            rotate_certificates(db)
            new = replace(old, authority=certificates.authority_of(db).certificate)
    eventually(lambda: connect("a", address=new).session)
    assert connect("a", address=old).session


@on_mosquitto
def test_tls_needs_no_right_clock(bench, start):
    bench.enrol("a")
    with patch("aggregator.certificates.datetime") as elsewhen:
        elsewhen.now.return_value = datetime(2100, 1, 1, tzinfo=UTC)
        broker = start(0)
    with broker, Connection(broker.local, "a", [broker_password(bench.keys["a"])], "tw/1/a/down") as node:
        eventually(lambda: node.session)
        strict = ssl.create_default_context(cadata=broker.local.authority)
        with (
            socket.create_connection(("127.0.0.1", broker.local.port)) as plain,
            pytest.raises(ssl.SSLError, match="not yet valid"),
        ):
            strict.wrap_socket(plain, server_hostname="127.0.0.1")


@pytest.mark.parametrize(
    ("listen", "message"), [("127.0.0.1:8000", "without a port"), ("https://127.0.0.1", "only a name")]
)
def test_an_address_to_listen_on_is_checked(listen, message):
    with pytest.raises(SetupError, match=message):
        Addresses.given(listen, None)


@pytest.mark.parametrize("rubbish", [b"\x30\x01x", b"\x90\x01x", b"\x20\x02\x00\x63", b"HTTP/1.1 400 " * 20])
def test_a_connection_outlives_a_packet_that_makes_no_sense(rubbish, monkeypatch):
    monkeypatch.setattr("protocol.mqtt.FIRST_RECONNECT_DELAY_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(10)
        with Connection(Broker(*server.getsockname()), "a", ["secret"], "#") as connection:
            for _ in range(3):
                with server.accept()[0] as peer:
                    peer.recv(1000)
                    peer.sendall(rubbish)
            assert eventually(lambda: connection.trouble) and not connection.session
