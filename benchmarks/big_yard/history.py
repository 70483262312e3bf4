"""What a year leaves behind besides reports. It is written directly: a heartbeat every 10 s would be 1.6 billion."""

import random
from collections.abc import Iterator

from sqlalchemy import Connection

from aggregator.alerts.concern import AlertKind
from aggregator.ingest.streams import Loss
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.spans import AGGREGATORS, State
from aggregator.store.statements import append
from aggregator.store.tables import alerts, changes, gaps, spans
from aggregator.upkeep.packing import LOOSE_MS, add_to_packs
from aggregator.yard.intervals import Span
from aggregator.yard.lanes import Lanes, Stretches
from benchmarks.big_yard.sending import DAY_MS, HOUR_MS
from protocol.vocabulary import Subject

# A year's, and the longest of each in hours.
RESTARTS, POWER_CUTS, BROKEN_LINKS, FOGS = (12, 0.2), (6, 12), (25, 2), (20, 4)
ALERTS, CHANGES = 15, 40  # a year, for each node


def write_history(db: Connection, period: Span) -> None:
    rng, lanes, some = random.Random(0), Lanes(period), enrolled(db)
    away = _now_and_then(rng, lanes, *RESTARTS)
    held = {(State.LISTENING, AGGREGATORS): lanes.of([(0, *period)]) - away}
    for node in some:
        held |= {(state, node.id): stretches for state, stretches in _of_a_node(rng, lanes, node, away)}
    rows = []
    for (state, owner_id), stretches in held.items():
        own = lanes.one(stretches, 0)
        every = list(zip(own.since.tolist(), own.until.tolist(), strict=True))
        old = min(len(every) - 1, int(own.until.searchsorted(period[1] - LOOSE_MS)))
        add_to_packs(db, state, owner_id, every[:old])
        whose = {"state": str(state), "owner_id": owner_id}
        rows += [whose | {"since_ms": it[0], "until_ms": it[1], "latest": it == every[-1]} for it in every[old:]]
    db.execute(spans.delete())
    append(db, spans, sorted(rows, key=lambda row: row["since_ms"]))

    def moments(a_year: float) -> list[tuple[int, Enrolled]]:
        count = 2 + round(a_year * len(some) * (period[1] - period[0]) / (365 * DAY_MS))
        return [(at_ms, rng.choice(some)) for at_ms in sorted(rng.sample(range(*period), count))]

    db.execute(alerts.insert(), [_alert(*each) for each in moments(ALERTS)])
    db.execute(changes.insert(), [_change(*each) for each in moments(CHANGES)])
    db.execute(gaps.insert(), [_gap(*each) for each in moments(0.5)])


def _now_and_then(rng: random.Random, lanes: Lanes, a_year: int, longest_h: float) -> Stretches:
    starts = (rng.randrange(lanes.period[1] - 365 * DAY_MS, lanes.period[1]) for _ in range(a_year))
    return lanes.of((0, start, start + int(rng.uniform(0.02, 1) * longest_h * HOUR_MS)) for start in starts)


def _of_a_node(rng: random.Random, lanes: Lanes, node: Enrolled, away: Stretches) -> Iterator[tuple[State, Stretches]]:
    alive = lanes.of([(0, *lanes.period)]) - _now_and_then(rng, lanes, *POWER_CUTS)
    heard = alive - away - _now_and_then(rng, lanes, *BROKEN_LINKS)
    dusks = (day + rng.randrange(HOUR_MS) for day in range(*lanes.period, DAY_MS))
    blind = lanes.of((0, dusk, dusk + 10 * HOUR_MS + rng.randrange(HOUR_MS)) for dusk in dusks)
    if node.subject is Subject.PILE:
        blind |= _now_and_then(rng, lanes, *FOGS)
    yield from ((State.ALIVE, alive), (State.HEARD, heard), (State.LOOKED, alive - blind))
    yield from ((State.USABLE, heard - blind), (State.UNUSABLE, heard & blind))


def _alert(at_ms: int, node: Enrolled) -> dict[str, object]:
    pile = node.place if node.subject is Subject.PILE else None
    about = {"node": node.name, "pile": pile, "line": None if pile else node.place}
    message = f"The node {node.name} at {node.place} has not been heard for 30 minutes."
    return about | {"kind": AlertKind.NODE_SILENT, "message": message, "opened_ms": at_ms, "closed_ms": at_ms + 1000}


def _change(at_ms: int, node: Enrolled) -> dict[str, object]:
    what = {"action": "change_node_settings", "subject": node.name, "details": {"look_interval_s": "600"}}
    return what | {"at_ms": at_ms, "made_by": f"manager {at_ms % 7}"}


def _gap(at_ms: int, node: Enrolled) -> dict[str, object]:
    which = {"node_id": node.id, "stream": at_ms, "first": 1, "last": 20}
    return which | {"since_ms": at_ms - HOUR_MS, "until_ms": at_ms, "cause": Loss.OUTBOX_DESTROYED}
