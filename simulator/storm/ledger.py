"""What really happened to a node, from its own process, from its link, and from watching its reports appear."""

import time
from collections import deque

from protocol import signing
from protocol import wire_pb2 as wire

RECORDED = 50


class Ledger:
    def __init__(self, name: str, key: bytes) -> None:
        self.name, self.key = name, key
        self.took_s: dict[int, float] = {}  # by picture; for a file, when it was first read
        self.kept: set[int] = set()  # the node had it in its outbox
        self.receipted: set[int] = set()
        self.stored: dict[int, tuple[float, float]] = {}  # when that look was taken, and first known to be stored
        self.runs: list[list[float]] = []
        self.last_kept, self.outbox_harmed = 0, False
        self.recorded = {upwards: deque[bytes](maxlen=RECORDED) for upwards in (True, False)}
        self._sent: dict[tuple[int, int], tuple[int, float]] = {}
        self._booted_s = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)

    def hear(self, line: str) -> None:
        what, number, at_s = line.split()
        if what == "up":
            self.runs.append([float(at_s), float("inf")])
        elif what == "took":
            self.took_s.setdefault(int(number), float(at_s))
        elif what == "kept":
            self.kept.add(int(number))
            self.last_kept = int(number)

    def stopped(self, at_s: float) -> None:
        if self.runs:
            self.runs[-1][1] = min(self.runs[-1][1], at_s)

    def watch(self, upwards: bool, payload: bytes) -> None:
        self.recorded[upwards].append(payload)
        if upwards:
            uplink = wire.Uplink.FromString(payload[: -signing.TAG_BYTES])
            for entry in uplink.reports:
                report = wire.Report.FromString(entry.body)
                taken_s = self._booted_s + report.captured.monotonic_ms / 1000
                self._sent[uplink.stream, entry.sequence] = int(report.picture), taken_s
        else:
            downlink = wire.Downlink.FromString(payload[: -signing.TAG_BYTES])
            for sequence in downlink.reports:
                if sent := self._sent.pop((downlink.stream, sequence), None):
                    self.receipted.add(sent[0])
                    self.stored.setdefault(sent[0], (sent[1], time.time()))

    def appeared(self, stream: int, sequence: int) -> None:
        """In the database. A receipt may come much later, or never reach the link."""
        if sent := self._sent.get((stream, sequence)):
            self.stored.setdefault(sent[0], (sent[1], time.time()))
