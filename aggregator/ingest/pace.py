"""Keeps the cost of a report down in a large yard: fewer and fuller messages, in fewer and fuller batches."""

from collections.abc import Sequence

from protocol.mqtt import Message

SPACING_MS = 5  # for each node that is sending, so that together they send 200 messages a second
LEAST_GATHER_MS, LONGEST_GATHER_MS = 250, 5000
COUNTING_MS = 10_000
BATCHES_A_GATHERING = 40  # a batch costs as much as twenty heartbeats, however little it holds
LEAST_BATCH_MS, BATCH_BY_A_SORTER_MS = 50, 5


class Pace:
    def __init__(self) -> None:
        self._senders, self._before, self._since_ms = set[str](), 0, 0

    def gather_ms(self, messages: Sequence[Message], now_ms: int) -> int:
        """For how long a node that drives no sorter is to collect its reports."""
        if abs(now_ms - self._since_ms) > COUNTING_MS:
            self._senders, self._before, self._since_ms = set(), len(self._senders), now_ms
        self._senders.update(message.topic for message in messages)
        gather_ms = SPACING_MS * max(self._before, len(self._senders))
        return min(gather_ms, LONGEST_GATHER_MS) if gather_ms >= LEAST_GATHER_MS else 0


def rest_ms(last: Message, gather_ms: int, sorting: bool, now_ms: int) -> int:
    """Before the next batch. It counts from this one's last message, so there is none while others are waiting."""
    batch_ms = BATCH_BY_A_SORTER_MS if sorting else max(LEAST_BATCH_MS, gather_ms // BATCHES_A_GATHERING)
    return max(0, batch_ms - abs(now_ms - last.received_ms)) if gather_ms else 0
