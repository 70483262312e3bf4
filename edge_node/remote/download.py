"""Fetches a model part by part. Whatever has come stays on disk, through a broken link or a restart."""

from pathlib import Path

from edge_node.uplink.window import lost_before
from protocol import wire_pb2 as wire
from protocol.signing import MODEL_PART_BYTES, MOST_PARTS_WANTED

QUICK_MS = 1000  # receipts wait behind the parts


class Download:
    def __init__(self, rollout: wire.Rollout, path: Path) -> None:
        self.rollout, self.path = rollout, path
        self.parts = path.stat().st_size // MODEL_PART_BYTES if path.exists() else 0  # whole ones, from the first on
        self._ahead: dict[int, bytes] = {}
        self._asked: set[int] = set()
        self._at_once, self._asked_ms = 1, 0

    @property
    def whole(self) -> bool:
        return self.parts >= self.rollout.parts

    def want(self, now_ms: int, answered_ms: int) -> wire.Want | None:
        """A part is lost once a later heartbeat has been answered. A slow link, which also has the reports to carry,
        is asked for fewer at a time."""
        if self._asked and not self._asked_ms < lost_before(now_ms, answered_ms):
            return None
        quick = now_ms - self._asked_ms < QUICK_MS
        self._at_once = min(2 * self._at_once, MOST_PARTS_WANTED) if quick else max(1, self._at_once // 2)
        within_reach = range(self.parts, min(self.rollout.parts, self.parts + 4 * MOST_PARTS_WANTED))
        lacking = [number for number in within_reach if number not in self._ahead][: self._at_once]
        self._asked, self._asked_ms = set(lacking), now_ms
        return wire.Want(sha256=self.rollout.sha256, parts=lacking)

    def take(self, part: wire.ModelPart) -> None:
        if part.sha256 != self.rollout.sha256 or not self.parts <= part.number < self.rollout.parts:
            return
        self.path.parent.mkdir(0o700, exist_ok=True)
        with self.path.open("ab") as file:
            file.truncate(self.parts * MODEL_PART_BYTES)
            self._ahead[part.number] = part.content
            while self.parts in self._ahead:
                file.write(self._ahead.pop(self.parts))
                file.flush()
                self.parts += 1
        self._asked.discard(part.number)
