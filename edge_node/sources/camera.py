"""Any live camera, streaming or looked through at intervals, and opened anew whenever it fails."""

import time
from collections.abc import Iterator

import numpy as np

from edge_node import picture
from edge_node.clock import monotonic_ms
from edge_node.picture import Pixels
from edge_node.sources.base import Failure, Frame, Run
from edge_node.sources.reader import Demand, Ended, Feed, Reader
from protocol import wire_pb2 as wire
from protocol.errors import InputError

SILENCE_S = 5.0  # without a frame, before a camera is opened anew
OPENING = 3  # times as long for its first frame
MOST_DAMAGED = 10  # frames in a row
FIRST_RETRY_S, LAST_RETRY_S = 0.25, 8.0
KEPT_OPEN_S = 30  # between looks that are further apart, the camera is closed
STILL_S = 1  # a camera that is watched once is left when its picture has not changed for so long
SPARING_TRIES = 3
MOST_STUCK = 3  # readers that a driver has never let go


class Camera:
    def __init__(
        self,
        label: str,
        feed: Feed,
        interval_s: float | None,
        silence_s: float = SILENCE_S,
        once_s: float = 0,
        sparing: bool = False,
    ) -> None:
        """Without an interval it gives every frame that the node has time for; if it is run once, for `once_s`.

        One that is `sparing` a battery is closed between looks, and after a few failures waits for the next.
        """
        self._label, self._feed, self._interval_s, self._silence_s = label, feed, interval_s, silence_s
        self._once_s, self._sparing = once_s, sparing
        self._readers: list[Reader] = []

    def frames(self, run: Run) -> Iterator[Frame | Failure]:
        single = self._interval_s is not None and (run.once or self._sparing or self._interval_s > KEPT_OPEN_S)
        failures, previous, due, looked_ms = 0, None, True, 0
        while not run.stop.is_set():
            started = changed = time.monotonic()
            looked_ms = monotonic_ms() if due else looked_ms
            try:
                for pixels, captured, missed in self._connected(run, single):
                    # A working sensor's noise never repeats.
                    frozen = previous is not None and all(np.array_equal(pixels[::n], previous[::n]) for n in (64, 1))
                    failures, previous = 0, pixels
                    yield Frame(pixels, frozen=frozen, captured=captured, missed=missed, glimpse=not due)
                    now = time.monotonic()
                    changed = changed if frozen else now
                    if run.once and (now - started > self._once_s or now - changed > STILL_S):
                        return
            except InputError as error:
                exhausted = run.once and previous is not None and isinstance(error, Ended)
                if not (run.stop.is_set() or exhausted):
                    yield Failure(self._label, str(error))
                failures += 1
            if run.once:
                return
            if failures and not (self._sparing and failures >= SPARING_TRIES):
                run.stop.wait(min(FIRST_RETRY_S * 2 ** min(failures - 1, 10), LAST_RETRY_S))
                due = due or monotonic_ms() >= run.schedule.due_ms(looked_ms, self._interval_s or 0)
            else:
                due, failures = run.schedule.wait(run.stop, looked_ms, self._interval_s or 0, not failures), 0

    def _connected(self, run: Run, single: bool) -> Iterator[tuple[Pixels, wire.Clock, int]]:
        self._readers = [reader for reader in self._readers if reader.is_alive()]
        if len(self._readers) >= MOST_STUCK:
            raise InputError("gives no picture, and its driver does not let go; unplug it and plug it in again")
        reader = Reader(self._feed, Demand(self._silence_s, single))
        self._readers.append(reader)
        reader.start()
        try:
            if single:
                frames = self._decoded(reader, run)
                frame = next(frames, None)
                reader.close()  # before the picture is inspected
                yield from [(frame[0], frame[1], 0)] if frame else []
            else:
                yield from self._decoded(reader, run)
        finally:
            reader.close()

    def _decoded(self, reader: Reader, run: Run) -> Iterator[tuple[Pixels, wire.Clock, int]]:
        patience_s, damaged, lost = OPENING * self._silence_s, 0, 0
        while taken := reader.take(run.stop, patience_s):
            (content, captured, _), missed, started_ms = *taken, monotonic_ms()
            try:
                pixels = picture.decode(content) if isinstance(content, bytes) else content
            except InputError:
                damaged, lost = damaged + 1, lost + 1 + missed
                if damaged > MOST_DAMAGED:
                    raise
                continue
            if self._interval_s:
                reader.pause()
            yield pixels, captured, 0 if self._interval_s else missed + lost
            patience_s, damaged, lost = self._silence_s, 0, 0
            if self._interval_s:
                run.schedule.wait(run.stop, started_ms, self._interval_s)
