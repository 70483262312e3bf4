import socket
from contextlib import ExitStack

import psutil
import pytest

from aggregator.broker.embedded import AGGREGATOR_LOGIN, EmbeddedBroker, PortTaken
from aggregator.store import sorters
from protocol.mqtt import Connection
from protocol.signing import broker_password
from tests.support.processes import eventually


@pytest.fixture
def broker(bench):
    with EmbeddedBroker(bench.database.folder, 0) as broker:
        yield broker


@pytest.fixture
def connect(broker):
    with ExitStack() as stack:

        def connect(login, password, subscription="#", will=None):
            connection = stack.enter_context(Connection("127.0.0.1", broker.port, login, password, subscription, will))
            eventually(lambda: connection.session or connection.refused)
            return connection

        yield connect


def test_only_enrolled_nodes_with_their_own_password_get_in(bench, connect):
    for name in "ab":
        bench.enrol(name)  # while the broker runs
    own = broker_password(bench.keys["a"])
    logins = [("a", own), ("b", own), ("stranger", own), (AGGREGATOR_LOGIN, own), ("a", ""), ("", "")]
    assert [connect(*login).refused for login in logins] == [False, True, True, True, True, True]


def test_a_node_neither_hears_nor_speaks_for_another(bench, broker, connect):
    for name in "ab":
        bench.enrol(name)
    everything = connect(AGGREGATOR_LOGIN, broker.password)
    prying = [connect("a", broker_password(bench.keys["a"]), topic) for topic in ("#", "tw/1/b/down", "tw/1/a/down")]
    for topic in ("tw/1/b/up", "tw/1/b/down", "tw/1/a/up"):
        prying[0].publish(topic, b"hello")
    assert [message.topic for message in everything.receive(10)] == ["tw/1/a/up"]
    for topic in ("tw/1/b/down", "tw/1/a/down"):
        everything.publish(topic, b"receipt")
    assert [[message.topic for message in each.receive(0.5)] for each in prying[::-1]] == [["tw/1/a/down"], [], []]


def test_a_sorter_hears_its_own_grades_alone_and_nobody_else_can_speak_to_it(bench, broker, connect):
    bench.enrol("a")
    with bench.database.writing() as db:
        login, other = (sorters.add(db, name, 1) for name in ("gate", "other"))
    node_login = "a", broker_password(bench.keys["a"])
    assert connect(*node_login, will=(login.topic, b"forged")).refused
    assert connect(login.username, other.password).refused
    everything = connect(AGGREGATOR_LOGIN, broker.password)
    own, *prying = (connect(login.username, login.password, topic) for topic in (login.topic, other.topic, "#"))
    node = connect(*node_login, login.topic)
    for speaker, topic in ((own, login.topic), (own, "tw/1/a/up"), (node, login.topic), (node, "tw/1/a/up")):
        speaker.publish(topic, b"forged")
    assert [message.topic for message in everything.receive(10)] == ["tw/1/a/up"]
    for topic in (other.topic, login.topic):
        everything.publish(topic, b"lane")
    assert [message.payload for message in own.receive(10)] == [b"lane"]
    assert [each.receive(0.2) for each in (*prying, node)] == [[], [], []]


def test_it_listens_on_loopback_alone(broker):
    processes = psutil.Process().children()
    listening = [each.laddr for process in processes for each in process.net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", broker.port)]


def test_a_port_in_use_is_explained(bench):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(PortTaken, match=r"in use.*--mqtt-port"):
        EmbeddedBroker(bench.database.folder, taken.getsockname()[1])
