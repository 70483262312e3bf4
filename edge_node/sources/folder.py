"""Pictures in a folder, each exactly once. A picture is known by its name and content."""

import hashlib
import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge_node import picture
from edge_node.config import PICTURE_SUFFIXES
from edge_node.listing import files_in
from edge_node.outbox import Bookmark
from edge_node.sources.base import Failure, Frame, Run
from edge_node.sources.numbering import Count, number_in
from protocol.errors import InputError

SETTLE_S = 1.0  # a younger file may still be being written
LEAST_PAUSE_S = 0.5
PAUSE_PER_SCAN = 20  # keeps the watching of a large folder to a twentieth of a core


class _Unsettled(Exception):
    """The file may still be being written."""


class Folder:
    def __init__(self, path: Path, ignore: Collection[Path] = (), in_sequence: bool = False) -> None:
        """Pictures `in_sequence` are parts of a stream: none overtakes another, and a missing one is noticed."""
        self._path, self._ignore, self._in_sequence = path, ignore, in_sequence
        # Until they change: files that failed, were only touched, or were given and have no bookmark yet.
        self._passed_over: dict[Path, str] = {}
        self._unreadable: set[Path] = set()  # reported once, but tried again: mending a fault need not change a file
        self._count, self._failed = Count(), 0  # pictures since the last good one

    def frames(self, run: Run) -> Iterator[Frame | Failure]:
        while not run.stop.is_set():
            started, idle = time.monotonic(), True
            for path in files_in(self._path, self._ignore):
                if run.stop.is_set():
                    return
                try:
                    item = self._new(path, run)
                except _Unsettled:
                    if self._in_sequence:
                        break
                    continue
                if item:
                    idle = False
                    yield self._in_turn(item) if self._in_sequence else item
                    del item
            if run.once:
                return
            pause_s = max(LEAST_PAUSE_S, PAUSE_PER_SCAN * (time.monotonic() - started) if idle else 0)
            if run.schedule.glimpse.is_set():
                yield from self._newest()
            run.stop.wait(pause_s)

    def _newest(self) -> Iterator[Frame]:
        """For a snapshot, while no new picture comes."""
        with suppress(OSError, InputError):
            pictures = (path for path in files_in(self._path, self._ignore) if path.suffix.lower() in PICTURE_SUFFIXES)
            if newest := max(pictures, key=lambda path: path.stat().st_mtime_ns, default=None):
                yield Frame(picture.decode(picture.read_file(newest)), glimpse=True)

    def _in_turn(self, item: Frame | Failure) -> Frame | Failure:
        if isinstance(item, Failure):
            self._failed += Path(item.name).suffix.lower() in PICTURE_SUFFIXES
            return item
        missed, self._failed = max(self._failed, self._count.skipped_before(item.number)), 0
        return replace(item, missed=missed)

    def _new(self, path: Path, run: Run) -> Frame | Failure | None:
        name = path.name if path == self._path else path.relative_to(self._path).as_posix()
        try:
            stat = path.stat()
            stamp, settled = f"{stat.st_size}:{stat.st_mtime_ns}", not 0 <= time.time() - stat.st_mtime < SETTLE_S
        except OSError:
            stamp, settled = "missing", True
        key = os.fsencode(name)
        reported_stamp, _, reported_digest = (run.bookmark(key) or "").partition(" ")
        if stamp == reported_stamp:
            self._passed_over.pop(path, None)
        if stamp in (reported_stamp, self._passed_over.get(path)):
            return None
        if not (settled or run.once):
            raise _Unsettled
        try:
            content = picture.read_file(path)
        except InputError as error:
            known = path in self._unreadable
            self._unreadable.add(path)
            return None if known else Failure(str(path), str(error))
        self._unreadable.discard(path)
        self._passed_over[path], digest = stamp, hashlib.sha256(content).hexdigest()[:32]
        if digest == reported_digest:
            return None
        try:
            pixels = picture.decode(content)
        except InputError as error:
            return Failure(str(path), str(error))
        if not self._in_sequence:
            del self._passed_over[path]
        return Frame(pixels, name, Bookmark(key, f"{stamp} {digest}"), number=number_in(name))
