"""Fetches a model part by part. Whatever has come stays on disk, through a broken link or a restart."""

from pathlib import Path

from protocol import wire_pb2 as wire
from protocol.signing import MODEL_PART_BYTES, MOST_PARTS_WANTED

FIRST_WAIT_MS, LONGEST_WAIT_MS = 1000, 30_000


class Download:
    def __init__(self, rollout: wire.Rollout, path: Path) -> None:
        self.rollout, self.path = rollout, path
        self.parts = path.stat().st_size // MODEL_PART_BYTES if path.exists() else 0  # whole ones, from the first on
        self._ahead: dict[int, bytes] = {}
        self._asked: set[int] = set()
        self._at_once, self._due_ms, self._wait_ms, self._progress = 1, 0, FIRST_WAIT_MS, False

    @property
    def whole(self) -> bool:
        return self.parts >= self.rollout.parts

    def want(self, now_ms: int) -> wire.Want | None:
        """It asks for fewer at a time on a slow link, which also has the reports to carry."""
        if self._progress:
            self._progress, self._wait_ms = False, max(FIRST_WAIT_MS, self._wait_ms * 3 // 4)
            self._due_ms = now_ms + self._wait_ms
        if self._asked and now_ms < self._due_ms:
            return None
        if self._asked:
            self._at_once, self._wait_ms = max(1, self._at_once // 2), min(self._wait_ms * 3 // 2, LONGEST_WAIT_MS)
        else:
            self._at_once = min(2 * self._at_once, MOST_PARTS_WANTED)
        within_reach = range(self.parts, min(self.rollout.parts, self.parts + 4 * MOST_PARTS_WANTED))
        lacking = [number for number in within_reach if number not in self._ahead][: self._at_once]
        self._asked, self._due_ms = set(lacking), now_ms + self._wait_ms
        return wire.Want(sha256=self.rollout.sha256, parts=lacking)

    def take(self, part: wire.ModelPart) -> None:
        if part.sha256 != self.rollout.sha256 or not self.parts <= part.number < self.rollout.parts:
            return
        self._ahead[part.number] = part.content
        self.path.parent.mkdir(0o700, exist_ok=True)
        with self.path.open("ab") as file:
            file.truncate(self.parts * MODEL_PART_BYTES)
            while self.parts in self._ahead:
                file.write(self._ahead.pop(self.parts))
                file.flush()
                self.parts += 1
        self._asked.discard(part.number)
        self._progress = True
