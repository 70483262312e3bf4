"""What has been sent, and has no receipt yet.

Nothing is sent again merely because time has passed, which would bury a slow aggregator under copies. It is lost when
something that left after it has been answered.
"""

from typing import NamedTuple

from edge_node.outbox import Key, Outbox, Part
from protocol import wire_pb2 as wire
from protocol.signing import LONGEST_PAUSE_MS

MOST_ENTRIES, CAREFUL_ENTRIES = 500, 50  # the latter at first, and while the aggregator is busy
MOST_BYTES, CAREFUL_BYTES = 256_000, 32_000  # MQTT's ping must not wait long behind them on a slow link
QUICK_MS = 4000
GATHER_MS = 20  # a report leaves at once, but those that follow within this time share a disk write and a message
OVERTAKEN_MS = 500  # several aggregators do not answer in order
OVERDUE_MS, STALE_MS = 1000, 3000


def lost_before(now_ms: int, answered_ms: int) -> int:
    """What left before this time and has no answer is lost: something that left later has been answered."""
    return min(answered_ms, now_ms - OVERTAKEN_MS)


class _Sent(NamedTuple):
    at_ms: int
    size: int


class Window:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox, self._in_flight = outbox, dict[Key, _Sent]()  # oldest first
        self._entries, self._answered_ms, self._sent_ms = CAREFUL_ENTRIES, -1, -LONGEST_PAUSE_MS
        self.pause_ms, self._bytes = 0, CAREFUL_BYTES
        self.replayed_through = outbox.last_sequence  # any report up to this has waited through an outage

    def start_afresh(self) -> None:
        self._in_flight.clear()
        self._entries, self._bytes = CAREFUL_ENTRIES, CAREFUL_BYTES

    def take(self, message: wire.Downlink, now_ms: int) -> None:
        keys = [Key(Part.REPORT, sequence) for sequence in message.reports]
        keys += [Key(Part.PREVIEW, sequence) for sequence in message.previews]
        keys += [Key(Part.CROPS, sequence) for sequence in message.crops]
        self._outbox.receipt(keys)
        for key in keys:
            if sent := self._in_flight.pop(key, None):
                self.answered(sent.at_ms)
                change = sent.size if now_ms - sent.at_ms < QUICK_MS else -sent.size // 2
                self._bytes = max(CAREFUL_BYTES, min(MOST_BYTES, self._bytes + change))
        self.pause_ms = min(message.pause_ms, LONGEST_PAUSE_MS)
        self._entries = CAREFUL_ENTRIES if self.pause_ms else min(MOST_ENTRIES, self._entries + len(keys))

    def answered(self, sent_ms: int) -> None:
        self._answered_ms = max(self._answered_ms, sent_ms)

    def overdue(self, now_ms: int) -> bool:
        """A heartbeat's answer would tell whether it is lost."""
        oldest = next(iter(self._in_flight.values()), None)
        return oldest is not None and now_ms - oldest.at_ms > OVERDUE_MS + 2 * self.pause_ms

    def resting_ms(self, now_ms: int) -> int:
        return max(0, self._sent_ms + GATHER_MS - now_ms)

    def next_message(self, now_ms: int) -> wire.Uplink | None:
        if now_ms < self._sent_ms + self.pause_ms:
            return None
        lost_before_ms = lost_before(now_ms - self.pause_ms, self._answered_ms)
        for key, sent in list(self._in_flight.items()):
            if sent.at_ms < lost_before_ms:
                del self._in_flight[key]
                if now_ms - sent.at_ms > STALE_MS:
                    self.replayed_through = self._outbox.last_sequence
        with self._outbox.unchanging:
            new = [key for key in self._outbox.due(self._entries) if key not in self._in_flight]
            room_bytes = self._bytes - sum(sent.size for sent in self._in_flight.values())
            bodies = self._outbox.bodies(new[: max(0, self._entries - len(self._in_flight))], room_bytes)
        if not bodies:
            return None
        message, self._sent_ms = wire.Uplink(), now_ms
        for key, body in bodies.items():
            (message.reports, message.previews, message.crops)[key.part].add(sequence=key.sequence, body=body)
            self._in_flight[key] = _Sent(now_ms, len(body))
        if message.reports and message.reports[0].sequence <= self.replayed_through:
            message.replayed_through = self.replayed_through
        return message
