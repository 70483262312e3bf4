"""Places a node's moments in time without trusting its wall clock."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from aggregator.store.enrolment import Enrolled
from aggregator.store.statements import store
from aggregator.store.tables import boots
from protocol import wire_pb2 as wire

AGREEMENT_MS = 30  # a wall clock this near to the estimate is kept; any more would upset the pairing of faces
LONGEST_DELAY_MS = 60_000  # MQTT's keepalive ends a connection that stalls for longer
MOST_DRIFT = 0.001
KEPT_TIME_MS = 5000  # a wall clock that is as far off after a restart as before it has a battery

# Adding 0 keeps the database from seeking every node with every boot.
_BOOTS = select(boots).where(
    boots.c.node_id.in_(bindparam("nodes", expanding=True)), (boots.c.boot_id + 0).in_(bindparam("ids", expanding=True))
)
_LATEST = select(boots).where(boots.c.node_id == bindparam("node")).order_by(boots.c.booted_ms.desc()).limit(2)


class Boot(NamedTuple):
    node_id: int
    boot_id: int
    monotonic_ms: int
    booted_ms: int
    implied_ms: int
    offset_ms: int


def steadied(booted_ms: int, implied_before_ms: int, implied_ms: int, elapsed_ms: int) -> int:
    """A boot's start, given the one that a new heartbeat implies. Delay on the link only ever makes that later."""
    if implied_ms - booted_ms > LONGEST_DELAY_MS:
        return implied_ms  # our own clock was set
    if abs(implied_ms - implied_before_ms) <= min(AGREEMENT_MS, elapsed_ms / 10):
        return min(implied_ms, implied_before_ms)  # the same: a stalled link delays no two heartbeats alike
    return min(implied_ms, booted_ms + int(MOST_DRIFT * elapsed_ms))


class Clocks:
    """Those of one batch's nodes."""

    def __init__(self, db: Connection, senders: Iterable[Enrolled]) -> None:
        self._db, self._heard = db, dict[tuple[int, int], Boot]()
        self._boots, self._latest = dict[tuple[int, int], Boot | None](), dict[int, list[Boot]]()
        self._load([(node.id, node.heartbeat.now.boot_id) for node in senders])

    def hear(self, node: Enrolled, heartbeat: wire.Heartbeat, received_ms: int) -> int | None:
        """When it was sent. None if it is played again, which must not keep a dead node alive or shift its clock."""
        now = heartbeat.now
        if (known := self._boot(node.id, now.boot_id)) and now.monotonic_ms <= known.monotonic_ms:
            return None
        # The node has timed the round trip, and so knows a link that is steadily slow from a clock that is behind.
        reckoned_ms = now.wall_ms - heartbeat.clock_offset_ms if heartbeat.HasField("clock_offset_ms") else received_ms
        sent_ms = reckoned_ms if 0 <= received_ms - reckoned_ms <= LONGEST_DELAY_MS else received_ms
        booted_ms = implied_ms = sent_ms - now.monotonic_ms
        if known:
            booted_ms = steadied(known.booted_ms, known.implied_ms, implied_ms, now.monotonic_ms - known.monotonic_ms)
        offset_ms = max(-(2**62), min(2**62, now.wall_ms - sent_ms))
        key = node.id, now.boot_id
        self._boots[key] = self._heard[key] = Boot(*key, now.monotonic_ms, booted_ms, implied_ms, offset_ms)
        return booted_ms + now.monotonic_ms

    def place(self, node: Enrolled, moment: wire.Clock, received_ms: int) -> tuple[int, bool]:
        """The time on our clock, and whether it is uncertain."""
        if boot := self._boot(node.id, moment.boot_id):
            estimate, wall_ms = boot.booted_ms + moment.monotonic_ms, moment.wall_ms
            return max(0, min(wall_ms if abs(wall_ms - estimate) <= AGREEMENT_MS else estimate, received_ms)), False
        # A boot that was never heard is over, so it cannot have seen anything since the latest one began.
        # Nor before it was enrolled, though a board without a clock battery may say 1970.
        heard = self._latest_two(node.id)
        latest_ms = min(heard[0].booted_ms if heard else received_ms, received_ms)
        kept_time = heard[1:] and abs(heard[0].offset_ms - heard[1].offset_ms) <= KEPT_TIME_MS
        wall_ms = moment.wall_ms and moment.wall_ms - (heard[0].offset_ms if kept_time else 0)
        return max(0, min(max(wall_ms or latest_ms, node.created_ms), latest_ms)), True

    def save(self) -> None:
        store(self._db, boots, [boot._asdict() for boot in self._heard.values()])
        self._heard.clear()

    def _latest_two(self, node_id: int) -> list[Boot]:
        if self._heard or node_id not in self._latest:
            self.save()
            self._latest[node_id] = [Boot(*row) for row in self._db.execute(_LATEST, {"node": node_id})]
        return self._latest[node_id]

    def _boot(self, node_id: int, boot_id: int) -> Boot | None:
        if (key := (node_id, boot_id)) not in self._boots:
            self._load([key])
        return self._boots[key]

    def _load(self, keys: list[tuple[int, int]]) -> None:
        sought = {"nodes": [node for node, _ in keys], "ids": list({boot for _, boot in keys})}
        found = {row[:2]: Boot(*row) for row in self._db.execute(_BOOTS, sought)}
        self._boots |= {key: found.get(key) for key in keys}
