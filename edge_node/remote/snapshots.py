"""One picture, because somebody has asked for it."""

from math import sqrt
from threading import Event

from edge_node import picture
from edge_node.sources.base import Frame
from protocol import wire_pb2 as wire

MOST_PIXELS, LONGEST_SIDE, MOST_BYTES = 2_100_000, 8000, 500_000
QUALITY = 80
FIRST_RESEND_MS, LAST_RESEND_MS = 4000, 120_000


class Snapshots:
    def __init__(self, glimpse: Event) -> None:
        self._glimpse, self._request, self._taken = glimpse, 0, wire.Snapshot()
        self._due_ms = self._resend_ms = 0

    @property
    def wanted(self) -> bool:
        return bool(self._request)

    def ask(self, request: int) -> None:
        """With 0 once the aggregator has it."""
        if request != self._request:
            self._request, self._taken, self._due_ms, self._resend_ms = request, wire.Snapshot(), 0, FIRST_RESEND_MS
            (self._glimpse.set if request else self._glimpse.clear)()

    def offer(self, frame: Frame) -> None:
        if self._glimpse.is_set():
            self._glimpse.clear()
            request, (height, width) = self._request, frame.pixels.shape[:2]
            scale, jpeg = min(1, sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / max(width, height)), b""
            while not 0 < len(jpeg) <= MOST_BYTES:
                smaller = picture.sample(frame.pixels, max(1, round(width * scale)), max(1, round(height * scale)))
                scale, jpeg = 0.75 * scale, picture.to_jpeg(smaller, QUALITY)
            self._taken = wire.Snapshot(request=request, captured=frame.captured, width=width, height=height, jpeg=jpeg)

    def to_send(self, now_ms: int) -> wire.Snapshot | None:
        if not self._request or self._taken.request != self._request or now_ms < self._due_ms:
            return None
        self._due_ms, self._resend_ms = now_ms + self._resend_ms, min(2 * self._resend_ms, LAST_RESEND_MS)
        return self._taken
