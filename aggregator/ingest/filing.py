"""Stores each report once, with the board or pile look that it stands for, in a few statements for a whole batch."""

from collections import defaultdict

from sqlalchemy import bindparam, select

from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.books import Books
from aggregator.ingest.streams import MAX_SEQUENCE
from aggregator.line.assemble import Assembly, NewSide
from aggregator.line.sides import Side
from aggregator.line.sorter import Command
from aggregator.store import piles
from aggregator.store.enrolment import Blindness, Enrolled, sees
from aggregator.store.spans import State
from aggregator.store.statements import append, new_ids, upsert
from aggregator.store.tables import nodes, origins, pile_looks, quarantine, reports
from protocol import wire_pb2 as wire
from protocol.codec import face_of, parse_report
from protocol.errors import UnreadableReport
from protocol.signing import id_of
from protocol.vocabulary import Look, Subject, Unusable, record

AT_ONCE = 5000  # values in a statement

_STORED = select(reports.c.sequence, reports.c.body).where(
    reports.c.node_id == bindparam("node"),
    reports.c.stream == bindparam("stream"),
    reports.c.sequence.in_(bindparam("sequences", expanding=True)),
)
_ORIGINS = select(origins.c.node_id, origins.c.origin).where(origins.c.origin.in_(bindparam("all", expanding=True)))


@record
class Reading:
    node: Enrolled
    stream: int
    sequence: int
    body: bytes
    replayed: bool
    report: wire.Report
    look: Look
    captured_ms: int
    time_uncertain: bool
    idle: bool  # it only says why no board passes

    @property
    def is_a_base(self) -> bool:
        return self.node.subject is Subject.PILE and not (self.look.unusable or self.report.pile.unchanged_since)


class Filing:
    """Within the batch's transaction."""

    def __init__(self, books: Books, rules: RuleSet) -> None:
        self._books, self._db, self._rules = books, books.db, rules
        self._new: dict[tuple[int, int, int], Reading] = {}
        self._by_node = defaultdict[int, list[Reading]](list)  # in the order of their capture
        self.stored = 0

    def take(self, node: Enrolled, uplink: wire.Uplink) -> list[int]:
        """The sequences to receipt."""
        stream_id, replayed_through, taken, again = uplink.stream, uplink.replayed_through, [], []
        stream = self._books.streams.of(node, stream_id)
        for entry in uplink.reports:
            if not 0 <= (sequence := entry.sequence) < MAX_SEQUENCE:
                self._quarantine(node, stream_id, sequence, entry.body, "a sequence out of range")
            elif sequence == 0:
                self._take_apart(node, b"%d" % stream_id, entry.body)
            elif stream.has(sequence):
                again.append(entry)
            elif stream.has_room_for(sequence):
                stream.take(sequence, self._read(node, stream_id, sequence, entry.body, sequence <= replayed_through))
            else:
                continue
            taken.append(sequence)
        if again:
            self._take_displaced(node, stream_id, again)
        return taken

    def finish(self) -> list[Command]:
        """The commands for sorters."""
        readings, again = self._not_read_before(list(self._new.values()))
        bases = [each for each in again if each.is_a_base]  # no new looks, but "unchanged" ones may name them
        every = readings + bases
        if not every:
            return []
        ids, now_ms = new_ids(self._db, reports, len(every)), self._books.now_ms
        new = dict(zip(ids, readings, strict=False))
        rows = [
            {
                "id": report_id,
                "node_id": each.node.id,
                "stream": each.stream,
                "sequence": each.sequence,
                "captured_ms": each.captured_ms,
                "time_uncertain": each.time_uncertain,
                "stored_ms": now_ms,
                "x_mm": (scale := each.node.scale) and scale.x_mm,
                "y_mm": scale and scale.y_mm,
                "idle": report_id not in new or each.idle,
                "body": each.body,
            }
            for report_id, each in zip(ids, every, strict=True)
        ]
        append(self._db, reports, rows)
        self.stored = len(new)
        self._pile_looks({key: reading for key, reading in new.items() if reading.node.subject is Subject.PILE})
        for reading in sorted(readings, key=lambda reading: reading.captured_ms):
            self._by_node[reading.node.id].append(reading)
        for own in self._by_node.values():
            if own[0].node.subject is Subject.BOARD:
                self._view(own[0].node, own)
        return self._boards(new)

    def note_freshness(self, stored_ms: int) -> None:
        for own in self._by_node.values():
            self._freshness(own[0].node, own, stored_ms)

    def _read(self, node: Enrolled, stream: int, sequence: int, body: bytes, replayed: bool) -> int | None:
        """When it was captured, unless it goes into quarantine."""
        try:
            report, look = parse_report(body)
            if look.subject is not node.subject:
                raise UnreadableReport(f"a {look.subject} report from a node that is enrolled for a {node.subject}")
        except UnreadableReport as error:
            self._quarantine(node, stream, sequence, body, str(error))
            return None
        captured_ms, uncertain = self._books.clocks.place(node, report.captured, self._books.now_ms)
        idle = look.unusable is not None and report.board.between
        reading = Reading(node, stream, sequence, body, replayed, report, look, captured_ms, uncertain, idle)
        self._new[node.id, stream, sequence] = reading
        return captured_ms

    def _take_displaced(self, node: Enrolled, stream: int, again: list[wire.Entry]) -> None:
        """Another look under a used number, as from an outbox that was put back from a copy, is stored too."""
        sought = {"node": node.id, "stream": stream, "sequences": [entry.sequence for entry in again]}
        stored = dict(self._db.execute(_STORED, sought).all())
        for entry in again:
            first = self._new.get((node.id, stream, entry.sequence))
            known = first.body if first else stored.get(entry.sequence, entry.body)
            if known != entry.body and (captured := _captured(entry.body)) not in (None, _captured(known)):
                self._take_apart(node, b"%d %d %b" % (stream, entry.sequence, captured), entry.body)

    def _take_apart(self, node: Enrolled, identity: bytes, body: bytes) -> None:
        """In a stream of its own."""
        if not (own := self._books.streams.of(node, id_of(identity))).has(1):
            own.take(1, self._read(node, id_of(identity), 1, body, replayed=False))

    def _not_read_before(self, readings: list[Reading]) -> tuple[list[Reading], list[Reading]]:
        """And then the others. A node that has lost its outbox reads its files again."""
        given, seen = [origin for each in readings if (origin := each.report.origin)], set[tuple[int, int]]()
        if not given:
            return readings, []
        for first in range(0, len(given), AT_ONCE):
            seen.update(map(tuple, self._db.execute(_ORIGINS, {"all": given[first : first + AT_ONCE]})))
        once, again, new = [], [], []
        for each in readings:
            if (key := (each.node.id, origin := each.report.origin)) not in seen:
                once.append(each)
                if origin:
                    seen.add(key)
                    new.append({"origin": origin, "node_id": each.node.id})
            else:
                again.append(each)
        append(self._db, origins, new)
        return once, again

    def _boards(self, new: dict[int, Reading]) -> list[Command]:
        sides = [
            NewSide(
                Side(report_id, it.report, it.look, it.captured_ms, it.time_uncertain, node.name, node.scale),
                node.place_id,
                it.replayed,
            )
            for report_id, it in new.items()
            if (node := it.node).subject is Subject.BOARD and not it.idle
        ]
        return Assembly(self._db, self._rules, self._books.now_ms).file(sides) if sides else []

    def _view(self, node: Enrolled, readings: list[Reading]) -> None:
        """An idle line is no blindness."""
        if last := next((each for each in reversed(readings) if not each.report.board.between), None):
            sees(self._db, node, face_of(last.report.board))
        blind = node.blindness
        for each in readings:
            captured_ms, unusable = each.captured_ms, each.look.unusable
            if captured_ms >= blind.looked_ms if blind else unusable:
                reason = None if unusable is Unusable.NO_BOARD else unusable
                blind = Blindness(reason, blind.since_ms if blind else captured_ms, captured_ms) if reason else None
        if blind != node.blindness:
            node.blindness = blind
            self._db.execute(nodes.update().where(nodes.c.id == node.id).values(blindness=blind))

    def _pile_looks(self, new: dict[int, Reading]) -> None:
        rows = [
            {
                "id": report_id,
                "place_id": each.node.place_id,
                "node_id": each.node.id,
                "captured_ms": each.captured_ms,
                "usable": not each.look.unusable,
                "view_id": each.look.framing.view_id,
                "base_sequence": None if each.look.unusable else each.report.pile.unchanged_since or None,
                "has_marker": bool(each.look.framing.marker),
            }
            for report_id, each in new.items()
        ]
        append(self._db, pile_looks, rows)
        latest_first = sorted(new.values(), key=lambda reading: -reading.captured_ms)
        for pile_id, earliest_ms in {each.node.place_id: each.captured_ms for each in latest_first}.items():
            piles.mark_due(self._db, pile_id, earliest_ms)

    def _freshness(self, node: Enrolled, readings: list[Reading], stored_ms: int) -> None:
        spans, fresh_ms, usable, unusable = self._books.spans, node.freshness_ms, list[int](), list[int]()
        for each in readings:
            if not each.time_uncertain:
                blind = (reason := each.look.unusable) and not (reason is Unusable.NO_BOARD and each.idle)
                (unusable if blind else usable).append(each.captured_ms)
        for state, times in ((State.USABLE, usable), (State.UNUSABLE, unusable)):
            if times:
                spans.add(state, node.id, stored_ms, times[-1] + fresh_ms)
        for captured_ms in usable:
            spans.add(State.LOOKED, node.id, captured_ms, captured_ms + fresh_ms)

    def _quarantine(self, node: Enrolled, stream: int, sequence: int, body: bytes, reason: str) -> None:
        row = {"node_id": node.id, "stream": stream, "sequence": sequence, "stored_ms": self._books.now_ms}
        self._db.execute(upsert(self._db, quarantine).on_conflict_do_nothing(), row | {"reason": reason, "body": body})


def _captured(body: bytes) -> bytes | None:
    try:
        return parse_report(body)[0].captured.SerializeToString()
    except UnreadableReport:
        return None
