"""One picture, because somebody has asked for it."""

from threading import Event

from edge_node import picture
from edge_node.picture import Pixels
from edge_node.previews import fitted
from edge_node.sources.base import Frame
from edge_node.uplink.window import lost_before
from protocol import wire_pb2 as wire

MOST_PIXELS, LONGEST_SIDE, MOST_BYTES, LEAST_BYTES = 2_100_000, 8000, 400_000, 20_000
QUALITY = 80


class Snapshots:
    def __init__(self, glimpse: Event) -> None:
        self._glimpse, self._request, self._taken = glimpse, 0, wire.Snapshot()
        self._sent: tuple[int, int] | None = None  # when, and in which session

    @property
    def wanted(self) -> bool:
        return bool(self._request)

    @property
    def on_its_way(self) -> bool:
        return self._sent is not None

    def ask(self, request: int) -> None:
        """With 0 once the aggregator has it."""
        if request != self._request:
            self._request, self._taken, self._sent = request, wire.Snapshot(), None
            (self._glimpse.set if request else self._glimpse.clear)()

    def offer(self, frame: Frame) -> None:
        if self._glimpse.is_set():
            self._glimpse.clear()
            request, (height, width), jpeg = self._request, frame.pixels.shape[:2], _within(frame.pixels, MOST_BYTES)
            self._taken = wire.Snapshot(request=request, captured=frame.captured, width=width, height=height, jpeg=jpeg)

    def to_send(self, now_ms: int, answered_ms: int, session: int) -> wire.Snapshot | None:
        """Again only once a later heartbeat has been answered; and smaller, if it may have choked the connection."""
        if not self._request or self._taken.request != self._request:
            return None
        if self._sent and not self._sent[0] < lost_before(now_ms, answered_ms):
            return None
        if self._sent and self._sent[1] != session:
            self._taken.jpeg = _within(picture.decode(self._taken.jpeg), max(LEAST_BYTES, len(self._taken.jpeg) // 3))
        self._sent = now_ms, session
        return self._taken


def _within(pixels: Pixels, most_bytes: int) -> bytes:
    smaller = fitted(pixels, MOST_PIXELS, LONGEST_SIDE)
    while len(jpeg := picture.to_jpeg(smaller, QUALITY)) > most_bytes:
        smaller = fitted(pixels, MOST_PIXELS, 0.8 * max(smaller.shape[:2]))
    return jpeg
