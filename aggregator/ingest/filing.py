"""Stores each report once, with the board or pile look that it stands for, in a few statements for a whole batch."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects.sqlite import insert

from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.clocks import capture_time
from aggregator.ingest.presence import booted_ms
from aggregator.line.assemble import Assembly, NewSide
from aggregator.line.sides import Side
from aggregator.line.sorter import Command
from aggregator.store import piles, spans
from aggregator.store.enrolment import Blindness, Enrolled, sees
from aggregator.store.spans import State
from aggregator.store.tables import nodes, pile_looks, quarantine, reports
from protocol import wire_pb2 as wire
from protocol.codec import face_of, parse_report
from protocol.errors import UnreadableReport
from protocol.vocabulary import Look, Scale, Subject, Unusable

_IDENTITY = reports.c.node_id, reports.c.stream, reports.c.sequence
_STORE = insert(reports).on_conflict_do_nothing().returning(reports.c.id, *_IDENTITY)
_STORED = select(reports.c.id, reports.c.body).where(*(column == bindparam(column.name) for column in _IDENTITY))


class Arrival(NamedTuple):
    node: Enrolled
    stream: int
    sequence: int
    body: bytes
    replayed: bool

    @property
    def identity(self) -> dict[str, int]:
        return {"node_id": self.node.id, "stream": self.stream, "sequence": self.sequence}


class Reading(NamedTuple):
    arrival: Arrival
    report: wire.Report
    look: Look
    captured_ms: int
    time_uncertain: bool


class Filing:
    """Within the batch's transaction."""

    def __init__(self, db: Connection, rules: RuleSet, now_ms: int) -> None:
        self._db, self._rules, self._now_ms = db, rules, now_ms
        self.commands: list[Command] = []  # for sorters

    def file(self, arrivals: list[Arrival]) -> None:
        booted = booted_ms(self._db, {arrival.node.id for arrival in arrivals})
        readings = []
        for arrival in arrivals:
            try:
                report, look = parse_report(arrival.body)
                if look.subject is not arrival.node.subject:
                    raise UnreadableReport(
                        f"a {look.subject} report from a node that is enrolled for a {arrival.node.subject}"
                    )
            except UnreadableReport as error:
                self._quarantine(arrival, str(error))
                continue
            when = capture_time(report.captured, booted[arrival.node.id], arrival.node.created_ms, self._now_ms)
            readings.append(Reading(arrival, report, look, *when))
        self._store(readings)

    def _store(self, readings: list[Reading]) -> None:
        if not readings:
            return
        rows = [
            self._row(each.arrival, captured_ms=each.captured_ms, time_uncertain=each.time_uncertain)
            | dict(zip(Scale._fields, each.arrival.node.scale or (None, None), strict=True))
            for each in readings
        ]
        ids = {tuple(identity): report_id for report_id, *identity in self._db.execute(_STORE, rows)}
        new, displaced = {}, []
        for reading in readings:
            node, stream, sequence, body, _ = arrival = reading.arrival
            if report_id := ids.pop((node.id, stream, sequence), None):
                new[report_id] = reading
            elif _captured(self._db.execute(_STORED, arrival.identity).one().body) != _captured(body):
                # Another look under a used number: its outbox was put back from a copy. It gets a stream of its own.
                own = hashlib.sha256(f"{stream} ".encode() + _captured(body)).digest()[:8]
                displaced.append(reading._replace(arrival=arrival._replace(stream=int.from_bytes(own, signed=True))))
        self._boards({key: reading for key, reading in new.items() if reading.look.subject is Subject.BOARD})
        self._pile_looks({key: reading for key, reading in new.items() if reading.look.subject is Subject.PILE})
        self._freshness(new.values())
        self._store(displaced)

    def _boards(self, new: dict[int, Reading]) -> None:
        sides = []
        for report_id, ((node, *_, replayed), report, look, captured_ms, time_uncertain) in new.items():
            if not (report.board.between and look.unusable):
                side = Side(report_id, report, look, captured_ms, time_uncertain, node.name, node.scale)
                sides.append(NewSide(side, node.place_id, replayed))
        by_node = defaultdict(list)
        for reading in sorted(new.values(), key=lambda reading: reading.captured_ms):
            by_node[reading.arrival.node.id].append(reading)
        for own in by_node.values():
            self._view(own[0].arrival.node, own)
        if sides:
            self.commands += Assembly(self._db, self._rules, self._now_ms).file(sides)

    def _view(self, node: Enrolled, readings: list[Reading]) -> None:
        """An idle line is no blindness."""
        if of_boards := [each.report.board for each in readings if not each.report.board.between]:
            sees(self._db, node, face_of(of_boards[-1]))
        blind = node.blindness
        for _, _, look, captured_ms, _ in readings:
            if not blind or captured_ms >= blind.looked_ms:
                reason = None if look.unusable is Unusable.NO_BOARD else look.unusable
                blind = Blindness(reason, blind.since_ms if blind else captured_ms, captured_ms) if reason else None
        if blind != node.blindness:
            node.blindness = blind
            self._db.execute(nodes.update().where(nodes.c.id == node.id).values(blindness=blind))

    def _pile_looks(self, new: dict[int, Reading]) -> None:
        rows = [
            {
                "id": report_id,
                "place_id": arrival.node.place_id,
                "node_id": arrival.node.id,
                "captured_ms": captured_ms,
                "usable": not look.unusable,
                "view_id": look.framing.view_id,
                "base_sequence": None if look.unusable else report.pile.unchanged_since or None,
                "has_marker": bool(look.framing.marker),
            }
            for report_id, (arrival, report, look, captured_ms, _) in new.items()
        ]
        if rows:
            self._db.execute(pile_looks.insert(), rows)
        latest_first = sorted(new.values(), key=lambda reading: -reading.captured_ms)
        for pile_id, earliest_ms in {each.arrival.node.place_id: each.captured_ms for each in latest_first}.items():
            piles.mark_due(self._db, pile_id, earliest_ms)

    def _freshness(self, readings: Iterable[Reading]) -> None:
        fresh_until = defaultdict[tuple[State, int], int](int)
        for arrival, report, look, captured_ms, time_uncertain in readings:
            if not time_uncertain:
                idle = report.board.between and look.unusable is Unusable.NO_BOARD
                key = State.UNUSABLE if look.unusable and not idle else State.USABLE, arrival.node.place_id
                fresh_until[key] = max(fresh_until[key], captured_ms + arrival.node.freshness_ms)
        for (state, place_id), until_ms in fresh_until.items():
            spans.record(self._db, state, place_id, self._now_ms, until_ms)

    def _quarantine(self, arrival: Arrival, reason: str) -> None:
        self._db.execute(insert(quarantine).on_conflict_do_nothing(), self._row(arrival, reason=reason))

    def _row(self, arrival: Arrival, **more: object) -> dict[str, object]:
        return {**arrival.identity, "stored_ms": self._now_ms, "body": arrival.body, **more}


def _captured(body: bytes) -> bytes:
    return wire.Report.FromString(body).captured.SerializeToString()
