"""Enrols a node, and words the one file that it needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import tomli_w
from sqlalchemy import Connection

from aggregator.fleet.models import catch_up
from aggregator.store.enrolment import ACTIVE, Enrolled, Enrolment, enrol, enrolled, named
from aggregator.store.network import LOOPBACK, Network, network_of
from aggregator.store.tables import nodes
from protocol.errors import SetupError
from protocol.mqtt import Broker
from protocol.node_file import NodeFile
from protocol.signing import broker_password, down_topic, up_topic
from protocol.vocabulary import Subject

HEADING = "# A Timberwatch node: `timberwatch node THIS_FILE` runs it. The key is secret.\n"


@dataclass(frozen=True)
class Issued:
    keys: dict[str, object]
    file: NodeFile  # as the node will read them
    notes: list[str]

    @property
    def text(self) -> str:
        return HEADING + tomli_w.dumps(self.keys, multiline_strings=True)


def enrol_with_file(db: Connection, wanted: Enrolment, own: Mapping[str, object], port: int | None = None) -> Issued:
    """`own` is the source, and whatever else the file is to say. A fault in it is raised within the transaction."""
    if wanted.face and wanted.subject is Subject.PILE:
        raise SetupError(f"{wanted.name}: face: only boards have faces, and this node watches a pile")
    was = [old.subject for old in enrolled(db, nodes.c.name == wanted.name)]
    key, node, network = enrol(db, wanted), named(db, wanted.name), network_of(db)
    if node.subject not in was:
        catch_up(db, node)
    broker = replace(usual := Broker.at(network.broker), port=port or usual.port)
    keys: dict[str, object] = {"name": node.name, "watches": node.subject, **own}
    if node.subject is Subject.BOARD:
        keys["face"] = node.face
    keys |= {"broker": broker.url, "key": key.hex()}
    if network.sites_own:  # it cannot follow a change of the key
        keys |= {"login": node.name, "password": broker_password(key)}
    if network.authority:
        keys["authority"] = network.authority
    file = NodeFile.checked(keys, node.name)
    return Issued(keys | {"source": file.source}, file, list(_notes(db, node, network)))


def _notes(db: Connection, node: Enrolled, network: Network) -> Iterator[str]:
    if node.subject is Subject.BOARD:
        alike = nodes.c.place_id == node.place_id, nodes.c.face == node.face, nodes.c.id != node.id
        for other in enrolled(db, ACTIVE, *alike, limit=1):
            yield (
                f"{other.name} sees the {node.face} face too, so each of them reports boards of its own. "
                "For the two faces of the same boards, give one of them the other face."
            )
    if network.sites_own:
        rights = f"write {up_topic(node.name)} and read {down_topic(node.name)}"
        yield f"At your broker, add the login {node.name} with the password in its file. It needs to {rights}."
    elif Broker.at(network.broker).host == LOOPBACK:
        yield (
            "This file works only on the aggregator's own machine. "
            "For a node elsewhere, the aggregator has to be started with --listen first."
        )
