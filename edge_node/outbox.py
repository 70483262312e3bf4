"""The node's durable memory: reports until the aggregator has them, and how far its source has got.

A report and the bookmark of its picture are written in one transaction, so a crash keeps both or neither.
Unless the disk is full, nothing is handed out for sending before it is on disk.
"""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from enum import IntEnum
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

from edge_node.outbox_file import PUT_ENTRY, PUT_MEMORY, OutboxFile

RESERVE_BYTES = 100_000_000  # of the disk: with less, delivered reports make room, and the file stops growing
REPORTS = "entries WHERE part = 0"


class Part(IntEnum):
    REPORT = 0
    PREVIEW = 1
    CROPS = 2


_PARTS = tuple(Part)


class Key(NamedTuple):
    part: Part
    sequence: int


class Bookmark(NamedTuple):
    key: bytes
    value: str

    @property
    def identity(self) -> str:
        """Without a file's time stamp, which may have been touched."""
        return f"{self.key.hex()} {self.value.rpartition(' ')[2]}"


class Outbox:
    """Safe to share between threads."""

    def __init__(self, path: Path, capacity_bytes: int) -> None:
        self.capacity_bytes, self._file = capacity_bytes, OutboxFile(path)
        self.on_put: Callable[[], None] = lambda: None  # called after each put, on the thread that put
        self._state, self._spare_bytes = self._file.state, 2**62
        self.stream = self._state.stream

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def put(self, report: bytes, preview: bytes | None = None, bookmark: Bookmark | None = None) -> None:
        self.put_all([(report, preview)], [bookmark] if bookmark else [], can_wait=bookmark is not None)

    def put_all(
        self,
        reports: Sequence[Sequence[bytes | None]],
        bookmarks: Sequence[Bookmark],
        can_wait: bool,
        memory: Mapping[str, bytes] | None = None,
    ) -> None:
        """Each report's parts in their order, and how far the source has got with them: a crash keeps all or none.

        A source that `can_wait` for `make_room` never pushes out an undelivered report. It can also be read again,
        so its reports reach the disk only with the next call of `due`: one write for many spares an SD card.
        """
        with self._file.lock:
            state, first = self._state, self._state.last_sequence + 1
            state.last_sequence += len(reports)
            if self._file.overflowing and not can_wait:
                state.dropped_through = state.last_sequence
                return
            rows = [
                (part, sequence, 0, state.crc(body, part, sequence), body)
                for sequence, entry in enumerate(reports, first)
                for part, body in enumerate(entry)
                if body is not None
            ]
            self._file.write(PUT_ENTRY, rows)
            self._file.write("REPLACE INTO bookmarks VALUES (?, ?)", bookmarks, named_by=1)
            self.remember(**memory or {})
            if not self.make_room() and not can_wait:
                self._drop(Part.REPORT, False, self.capacity_bytes, before=first)
            if not can_wait:
                self._file.save()
        if reports:
            self.on_put()

    def due(self, most: int) -> list[Key]:
        """What has no receipt yet, most urgent first: reports, then previews, then crops; old before new."""
        with self._file.lock:
            self._file.save()
            query = "SELECT part, sequence FROM entries WHERE receipted = 0 ORDER BY part, sequence LIMIT ?"
            return [
                Key(_PARTS[part] if part in _PARTS else self._file.give_up(), sequence)
                for part, sequence in self._file.read(query, most)
            ]

    def bodies(self, keys: Iterable[Key], room_bytes: int) -> dict[Key, bytes]:
        """Of those that are due, until they overfill the room. The caller holds `unchanging` since `due`."""
        found = {}
        for key in keys:
            if room_bytes <= 0:
                break
            found[key] = body = self.body(key) or self._file.give_up()
            room_bytes -= len(body)
        return found

    @property
    def unchanging(self) -> AbstractContextManager[bool]:
        return self._file.lock

    def body(self, key: Key) -> bytes | None:
        found = self._file.read("SELECT crc, body FROM entries WHERE part = ? AND sequence = ?", *key)
        return self._checked(found, int(key.part), key.sequence)

    def receipt(self, keys: Sequence[Key]) -> None:
        """Reports stay while there is room, in case the aggregator's database is restored from a backup."""
        with self._file.lock:
            spent = {key for key in keys if key.part is not Part.REPORT or self._file.is_only_in_memory(*key)}
            kept = [key for key in keys if key not in spent]
            self._file.write("UPDATE entries SET receipted = 1 WHERE part = ? AND sequence = ?", kept)
            for key in spent:
                self._file.delete(*key)

    def send_again(self, first: int, last: int) -> list[tuple[int, int, bool]]:
        """Makes them due. Gives the runs of them that it does not hold, and whether damage took each."""
        with self._file.lock:
            within = "sequence BETWEEN ? AND ?"
            self._file.write(f"UPDATE entries SET receipted = 0 WHERE part = 0 AND {within}", [(first, last)])
            held = self._file.read(f"SELECT sequence FROM {REPORTS} AND {within} ORDER BY sequence", first, last)
        edges = pairwise([first - 1, *(sequence for (sequence,) in held), last + 1])
        return [(low + 1, high - 1, low < self._state.damaged_through) for low, high in edges if high - low > 1]

    def skip_to(self, sequence: int) -> None:
        """The aggregator has numbers that this outbox has forgotten."""
        with self._file.lock:
            self._state.last_sequence = max(self._state.last_sequence, sequence)

    def bookmark(self, key: bytes) -> str | None:
        found = self._file.read("SELECT value FROM bookmarks WHERE key = ?", key)
        return str(found[0][0]) if found else None

    def remember(self, **values: bytes) -> None:
        if not self._file.overflowing:
            self._file.write(
                PUT_MEMORY, [(key, self._state.crc(value, key), value) for key, value in values.items()], named_by=1
            )

    def recall(self, key: str) -> bytes | None:
        return self._checked(self._file.read("SELECT crc, value FROM memory WHERE key = ?", key), key)

    def has_receipt(self, sequence: int) -> bool:
        return bool(self._file.number(f"SELECT count(*) FROM {REPORTS} AND sequence = ? AND receipted", sequence))

    @property
    def last_sequence(self) -> int:
        return self._state.last_sequence

    @property
    def settled_through(self) -> int:
        with self._file.lock:
            first_due = self._file.number(f"SELECT min(sequence) FROM {REPORTS} AND receipted = 0")
            return first_due - 1 if first_due else self.last_sequence

    @property
    def backlog(self) -> int:
        return self._file.number(f"SELECT count(*) FROM {REPORTS} AND receipted = 0")

    @property
    def dropped_through(self) -> int:
        return self._state.dropped_through

    @property
    def trouble(self) -> str:
        return self._file.trouble

    @property
    def has_failed(self) -> bool:
        return self._file.failure is not None

    def save(self) -> None:
        self._file.save()

    def mind_the_disk(self) -> int:
        """How many bytes are free on it."""
        free = 0 if self.trouble else shutil.disk_usage(self._file.path.parent).free
        self._spare_bytes = min(self._spare_bytes, self._bytes) if free < RESERVE_BYTES else 2**62
        return free

    def make_room(self) -> bool:
        """Drops what can be spared. False if undelivered reports alone overfill the outbox."""
        self._drop(Part.REPORT, True, min(self.capacity_bytes, self._spare_bytes))
        fits = any(self._drop(part, False, self.capacity_bytes) for part in (Part.CROPS, Part.PREVIEW))
        return fits and not self._file.overflowing

    @property
    def _bytes(self) -> int:
        return self._file.number("SELECT bytes FROM state")

    def _drop(self, part: Part, receipted: bool, down_to_bytes: int, before: int = 2**63 - 1) -> bool:
        """The oldest entries of one sort until the rest fits; False if they run out first."""
        with self._file.lock:
            while (held_bytes := self._bytes) > down_to_bytes:
                query = "SELECT min(sequence) FROM entries WHERE receipted = ? AND part = ? AND sequence < ?"
                if not (oldest := self._file.number(query, receipted, part, before)):
                    return False
                self._file.delete(part, oldest)
                if self._bytes == held_bytes:
                    self._file.give_up()
                if part is Part.REPORT and not receipted:
                    self._state.dropped_through = max(self._state.dropped_through, oldest)
        return True

    def _checked(self, found: list[tuple[int, bytes]], *name: object) -> bytes | None:
        if found and found[0][0] != self._state.crc(found[0][1], *name):
            self._file.give_up()
        return found[0][1] if found else None
