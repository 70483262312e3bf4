"""Heartbeats and goodbyes: whether a node is there, when it has run, and what it will never send."""

from aggregator.ingest.books import Books
from aggregator.ingest.streams import MAX_SEQUENCE, Loss
from aggregator.store.enrolment import Enrolled, sees
from aggregator.store.orders import orders_of
from aggregator.store.spans import State
from aggregator.store.statements import change
from aggregator.store.tables import nodes
from protocol import wire_pb2 as wire
from protocol.codec import MAX_CLOCK_MS, face_of
from protocol.signing import MAX_LISTED
from protocol.vocabulary import Subject

MISSED_HEARTBEATS = 3
WAKING_MS = 90_000  # for a sleeper to start, look, and find the network
MAX_FAULT_LENGTH, MAX_MODELS = 300, 8
PHASE_STEP_MS = 7919  # spreads the places' looks over time


def is_possible(beat: wire.Heartbeat) -> bool:
    if max(len(beat.earlier_runs), len(beat.gone)) > MAX_LISTED or len(beat.models) > MAX_MODELS:
        return False
    times = [beat.now.monotonic_ms, beat.running_ms]
    times += [ms for run in beat.earlier_runs for ms in (run.ended.monotonic_ms, run.running_ms)]
    sequences = [beat.dropped_through, beat.last_sequence, beat.settled_through]
    sequences += [sequence for gone in beat.gone for sequence in (gone.first, gone.last)]
    return min(times + sequences) >= 0 and max(times) < MAX_CLOCK_MS and max(sequences) < MAX_SEQUENCE


class Presence:
    """Within the batch's transaction."""

    def __init__(self, books: Books) -> None:
        self._books, self._changed = books, dict[int, Enrolled]()

    def hear(self, node: Enrolled, stream: int, beat: wire.Heartbeat, received_ms: int) -> None:
        books = self._books
        if (sent_ms := books.clocks.hear(node, beat, received_ms)) is None:
            return
        if stream != node.stream and node.stream:
            books.streams.of(node, node.stream).end(node.heartbeat.last_sequence, sent_ms)
        if node.heartbeat.asleep_ms or beat.run_id == node.heartbeat.run_id:
            self._extend(node, received_ms)
        books.spans.add(State.ALIVE, node.id, sent_ms - beat.running_ms, sent_ms + beat.asleep_ms)
        books.spans.add(State.HEARD, node.id, received_ms, received_ms + beat.asleep_ms)
        for run in beat.earlier_runs:
            ended_ms, _ = books.clocks.place(node, run.ended, sent_ms)
            books.spans.add(State.ALIVE, node.id, ended_ms - run.running_ms, ended_ms)
        if beat.HasField("face"):
            sees(books.db, node, face_of(beat))
        patience_ms = MISSED_HEARTBEATS * beat.interval_ms + (beat.asleep_ms and beat.asleep_ms + WAKING_MS)
        node.heartbeat, node.stream, node.first_heard_ms = _kept(beat), stream, node.first_heard_ms or received_ms
        self._note(node, received_ms, received_ms + patience_ms)

    def part(self, node: Enrolled, run_id: int, received_ms: int) -> None:
        if run_id == node.heartbeat.run_id and not node.heartbeat.asleep_ms and self._extend(node, received_ms):
            self._note(node, received_ms, received_ms)

    def answer(self, node: Enrolled, stream_id: int, beat: wire.Heartbeat, received_ms: int) -> wire.Answer:
        """Once the batch's reports are stored, so that it never lags behind a receipt."""
        stream = self._books.streams.of(node, stream_id)
        if beat.dropped_through:
            stream.lose(1, beat.dropped_through, Loss.OUTBOX_FULL, received_ms)
        for gone in beat.gone:
            stream.lose(gone.first, gone.last, Loss.OUTBOX_DESTROYED if gone.damaged else Loss.RESTORED, received_ms)
        return wire.Answer(
            run_id=beat.run_id,
            running_ms=beat.running_ms,
            highest_sequence=stream.highest,
            pile=node.subject is Subject.PILE,
            received_ms=received_ms,
            phase_ms=node.place_id * PHASE_STEP_MS % 2**32,
            orders=None if beat.orders_id == node.orders_id else orders_of(self._books.db, node.id),
            lacking=[wire.Range(first=first, last=last) for first, last in stream.lacking(beat.settled_through)],
        )

    def save(self) -> None:
        rows = [
            {
                "heartbeat": node.heartbeat.SerializeToString(),
                "stream": node.stream,
                "first_heard_ms": node.first_heard_ms,
                "heard_ms": node.heard_ms,
                "online_until_ms": node.online_until_ms,
                "id": node.id,
            }
            for node in self._changed.values()
        ]
        change(self._books.db, nodes, rows)

    def _extend(self, node: Enrolled, received_ms: int) -> bool:
        if node.heard_ms is None or received_ms > node.online_until_ms:
            return False
        for state in (State.ALIVE, State.HEARD):
            self._books.spans.add(state, node.id, node.heard_ms, received_ms)
        return True

    def _note(self, node: Enrolled, heard_ms: int, online_until_ms: int) -> None:
        node.heard_ms, node.online_until_ms, self._changed[node.id] = heard_ms, online_until_ms, node


def _kept(beat: wire.Heartbeat) -> wire.Heartbeat:
    (kept := wire.Heartbeat()).CopyFrom(beat)
    kept.DiscardUnknownFields()
    del kept.earlier_runs[:], kept.gone[:]
    kept.fault, kept.orders_fault = _shown(kept.fault), _shown(kept.orders_fault)
    for model in kept.models:
        model.fault = _shown(model.fault)
    return kept


def _shown(fault: str) -> str:
    return fault and "".join(each if each.isprintable() else " " for each in fault[-MAX_FAULT_LENGTH:])
