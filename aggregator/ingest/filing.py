"""Stores each report once, with the board or pile look that it stands for, in a few statements for a whole batch."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects.sqlite import insert

from aggregator.grading.grade import grade
from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.clocks import capture_time
from aggregator.ingest.presence import booted_ms
from aggregator.store import piles, spans
from aggregator.store.enrolment import Enrolled
from aggregator.store.spans import State
from aggregator.store.tables import board_counts, boards, pile_looks, quarantine, reports
from protocol import wire_pb2 as wire
from protocol.codec import parse_report
from protocol.errors import UnreadableReport
from protocol.vocabulary import Look, Subject

_IDENTITY = reports.c.node_id, reports.c.stream, reports.c.sequence
_STORE = insert(reports).on_conflict_do_nothing().returning(reports.c.id, *_IDENTITY)
_STORED = select(reports.c.id, reports.c.body).where(*(column == bindparam(column.name) for column in _IDENTITY))
_COUNT = insert(board_counts)
_COUNT = _COUNT.on_conflict_do_update(
    board_counts.primary_key, set_={"boards": board_counts.c.boards + _COUNT.excluded.boards}
)


class Arrival(NamedTuple):
    node: Enrolled
    stream: int
    sequence: int
    body: bytes

    @property
    def identity(self) -> dict[str, int]:
        return {"node_id": self.node.id, "stream": self.stream, "sequence": self.sequence}


class Reading(NamedTuple):
    arrival: Arrival
    look: Look
    captured_ms: int
    time_uncertain: bool
    unchanged_since: int


class Filing:
    """Within the batch's transaction."""

    def __init__(self, db: Connection, rules: RuleSet, now_ms: int) -> None:
        self._db, self._rules, self._now_ms = db, rules, now_ms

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
            readings.append(Reading(arrival, look, *when, 0 if look.unusable else report.pile.unchanged_since))
        self._store(readings)

    def _store(self, readings: list[Reading]) -> None:
        if not readings:
            return
        rows = [
            self._row(each.arrival, captured_ms=each.captured_ms, time_uncertain=each.time_uncertain)
            for each in readings
        ]
        ids = {tuple(identity): report_id for report_id, *identity in self._db.execute(_STORE, rows)}
        new, displaced = {}, []
        for reading in readings:
            node, stream, sequence, body = arrival = reading.arrival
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
        rows, counts = [], Counter[tuple[int, str]]()
        for report_id, ((node, *_), look, captured_ms, *_) in new.items():
            given = grade(look, self._rules, node.scale)
            name = given.name if given else ""
            verdict = {"reasons": given.reasons, "unchecked": given.unchecked, "rules": given.rules} if given else {}
            rows.append(
                {
                    "id": report_id,
                    "place_id": node.place_id,
                    "captured_ms": captured_ms,
                    "grade": name,
                    "verdict": verdict,
                }
            )
            counts[node.place_id, name] += 1
        if rows:
            self._db.execute(boards.insert(), rows)
            self._db.execute(_COUNT, [{"place_id": at, "grade": name, "boards": n} for (at, name), n in counts.items()])

    def _pile_looks(self, new: dict[int, Reading]) -> None:
        rows = [
            {
                "id": report_id,
                "place_id": arrival.node.place_id,
                "node_id": arrival.node.id,
                "captured_ms": captured_ms,
                "usable": not look.unusable,
                "view_id": look.framing.view_id,
                "base_sequence": unchanged_since or None,
                "has_marker": bool(look.framing.marker),
            }
            for report_id, (arrival, look, captured_ms, _, unchanged_since) in new.items()
        ]
        if rows:
            self._db.execute(pile_looks.insert(), rows)
        latest_first = sorted(new.values(), key=lambda reading: -reading.captured_ms)
        for pile_id, earliest_ms in {each.arrival.node.place_id: each.captured_ms for each in latest_first}.items():
            piles.mark_due(self._db, pile_id, earliest_ms)

    def _freshness(self, readings: Iterable[Reading]) -> None:
        fresh_until = defaultdict[tuple[State, int], int](int)
        for arrival, look, captured_ms, time_uncertain, _ in readings:
            if not time_uncertain:
                key = State.UNUSABLE if look.unusable else State.USABLE, arrival.node.place_id
                fresh_until[key] = max(fresh_until[key], captured_ms + arrival.node.freshness_ms)
        for (state, place_id), until_ms in fresh_until.items():
            spans.record(self._db, state, place_id, self._now_ms, until_ms)

    def _quarantine(self, arrival: Arrival, reason: str) -> None:
        self._db.execute(insert(quarantine).on_conflict_do_nothing(), self._row(arrival, reason=reason))

    def _row(self, arrival: Arrival, **more: object) -> dict[str, object]:
        return {**arrival.identity, "stored_ms": self._now_ms, "body": arrival.body, **more}


def _captured(body: bytes) -> bytes:
    return wire.Report.FromString(body).captured.SerializeToString()
