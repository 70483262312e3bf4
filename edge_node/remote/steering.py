"""Follows the aggregator's orders. Both of a node's threads read it."""

import json
import logging
from collections.abc import Iterator
from dataclasses import replace

from edge_node.clock import Timekeeper
from edge_node.config import NodeConfig
from edge_node.remote.kept import Kept
from edge_node.remote.models import Models
from edge_node.remote.snapshots import Snapshots
from edge_node.schedule import Schedule
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.errors import SetupError
from protocol.mqtt import Broker
from protocol.tuning import Tuning

log = logging.getLogger(__name__)


class Steering:
    config: NodeConfig  # the node's file, with the aggregator's settings over it
    broker: Broker

    def __init__(self, own: NodeConfig, only_looking: bool = False) -> None:
        """With `only_looking` it touches no file, which a running node may be using."""
        self._only_looking = only_looking
        self._own, self._own_key, self._path = own, bytes.fromhex(own.key), own.orders_path
        self._kept = Kept.read(self._path, signing.id_of(self._own_key))
        self.timekeeper, self.orders_id, self.fault = Timekeeper(), 0, ""
        self.schedule = Schedule(self.timekeeper)
        self.snapshots, self.models = Snapshots(self.schedule.glimpse), Models(own, self._kept.slots, self._save)
        orders = wire.Orders.FromString(self._kept.orders)
        self._follow(orders, *self._with(orders.settings))

    @property
    def keys(self) -> list[bytes]:
        """The first signs. A broker may know only the second yet."""
        return self._kept.keys or [self._own_key]

    @property
    def passwords(self) -> list[str]:
        return [signing.broker_password(key) for key in self.keys]

    @property
    def busy(self) -> bool:
        return self.snapshots.wanted or self.models.fetching

    @property
    def waiting(self) -> bool:
        """For something that a heartbeat's answer would show to be lost."""
        return self.snapshots.on_its_way or self.models.fetching

    def take(self, orders: wire.Orders) -> None:
        if orders.id == self.orders_id:
            return  # the answer to a heartbeat that had left before
        changes: dict[str, object] = {"orders": orders.SerializeToString()}
        tuned, fault = self._with(orders.settings)
        if tuned:
            changes["settings"] = orders.settings
        if orders.key_salt not in (b"", self._kept.key_salt):
            changes |= {
                "keys": [signing.next_key(self.keys[0], orders.key_salt), self.keys[0]],
                "key_salt": orders.key_salt,
            }
        if (
            (trusted := self.broker.authority)
            and trusted.count("BEGIN") == 1
            and signing.fingerprint(trusted) in orders.replaces
        ):
            changes["authority"] = orders.authority
        with self.models.lock:
            try:
                (kept := self._kept.model_copy(update=changes)).write(self._path)  # before a new key is ever used
            except OSError as error:
                self._complain(f"{self._path.name} cannot be written: {error.strerror}")
                return
            self._kept = kept
        self._follow(orders, tuned, fault)

    def messages(self, now_ms: int, answered_ms: int, session: int) -> Iterator[wire.Uplink]:
        if want := self.models.want(now_ms, answered_ms):
            yield wire.Uplink(want=want)
        if snapshot := self.snapshots.to_send(now_ms, answered_ms, session):
            yield wire.Uplink(snapshot=snapshot)

    def _follow(self, orders: wire.Orders, tuned: NodeConfig | None, fault: str) -> None:
        self.orders_id = orders.id
        self.config = tuned or self._with(self._kept.settings)[0] or self._own
        self.broker = replace(self._own.broker_address, authority=self._kept.authority or self._own.authority)
        self._complain(fault)
        self.snapshots.ask(orders.snapshot)
        if not self._only_looking:
            self.models.order(orders.models)

    def _with(self, settings: str) -> tuple[NodeConfig | None, str]:
        """Or else why not."""
        try:
            given = Tuning.checked(json.loads(settings or "{}"), "settings").model_dump(exclude_unset=True)
            return NodeConfig.checked(self._own.model_dump(exclude_unset=True) | given, "settings"), ""
        except SetupError as error:
            return None, " ".join(str(error).split())

    def _complain(self, fault: str) -> None:
        if fault not in ("", self.fault):
            log.error("%s: %s", self._own.name, fault)
        self.fault = fault

    def _save(self) -> None:
        self._kept.write(self._path)
