"""Feeds that OpenCV reads: a camera on this machine, and RTSP."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack
from urllib.parse import urlsplit

import cv2

from edge_node import clock
from edge_node.picture import check_size
from edge_node.sources.reader import STALE_MS, Demand, Shot
from edge_node.sources.video import from_capture
from protocol.errors import InputError

WANTED_SIZE = (1920, 1080)  # the driver gives the nearest size that it has; left alone, it gives 640 x 480
WARM_UP_FRAMES = 10  # while the exposure settles
RTSP_PORTS = {"rtsp": 554, "rtsps": 322}
CATCHING_UP_MS = 10  # what a frame gains on the clock while those that queued up during the opening are read
DRIFT = 0.002  # of the camera's clock against the node's
MOST_BEHIND_MS = 3000


def local(device: int | str, demand: Demand) -> Iterator[Shot]:
    with ExitStack() as stack:
        capture = cv2.VideoCapture(device)
        stack.callback(capture.release)
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # uncompressed, USB 2 has 5 frames a second
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, WANTED_SIZE[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, WANTED_SIZE[1])
        warming = WARM_UP_FRAMES
        while not demand.closed.is_set():
            if not capture.grab():
                raise InputError("gives no picture; is it plugged in, and not in use?")
            captured, warming = clock.now(), max(-1, warming - 1)
            if warming < 0 and demand.wanted.is_set() and (retrieved := capture.retrieve())[0]:
                yield Shot(from_capture(retrieved[1]), captured)


def rtsp(url: str, demand: Demand) -> Iterator[Shot]:
    """Frames are stamped by the stream's own clock, so one that was held up on the way is known to be old."""
    timeout_ms = round(1000 * demand.silence_s)
    timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 2 * timeout_ms, cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms]
    with ExitStack() as stack:
        # Each further decoding thread holds a frame back.
        capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, [*timeouts, cv2.CAP_PROP_N_THREADS, 1])
        stack.callback(capture.release)
        if not capture.isOpened():
            raise InputError(_why_not(url, demand.silence_s))
        check_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        lateness, skipped = Lateness(), 0
        while not demand.closed.is_set() and capture.grab():
            captured = clock.now()
            late_ms = lateness.of(captured.monotonic_ms, capture.get(cv2.CAP_PROP_POS_MSEC))
            if late_ms is None:
                continue
            if late_ms > MOST_BEHIND_MS and lateness.growing:
                raise InputError("its stream comes slower than it is filmed; lower the camera's size or frame rate")
            if late_ms <= STALE_MS and demand.wanted.is_set() and (retrieved := capture.retrieve())[0]:
                captured.monotonic_ms, captured.wall_ms = captured.monotonic_ms - late_ms, captured.wall_ms - late_ms
                yield Shot(from_capture(retrieved[1]), captured, skipped)
                skipped = 0
            else:
                skipped += 1


class Lateness:
    """How much later a frame has come than the promptest of its stream did."""

    def __init__(self) -> None:
        self.growing = False
        self._least: float | None = None  # the node's time less the stream's
        self._last = (0, 0.0, 0.0)  # the node's time, the stream's, and the lateness
        self._live = False

    def of(self, now_ms: int, stream_ms: float) -> int | None:
        """None for the frames that queued up while the stream was opened."""
        then_ms, stream_then_ms, late_then_ms = self._last
        offset = now_ms - stream_ms
        if self._least is not None and self._live and stream_ms <= stream_then_ms:
            self._least = offset - late_then_ms  # the stream's clock has stopped or started again
        if self._least is not None and offset > self._least - CATCHING_UP_MS:
            self._live = True
        self._least = offset if self._least is None else min(offset, self._least + DRIFT * (now_ms - then_ms))
        late_ms = offset - self._least
        self.growing, self._last = late_ms > late_then_ms > MOST_BEHIND_MS, (now_ms, stream_ms, late_ms)
        return round(late_ms) if self._live else None


def _why_not(url: str, timeout_s: float) -> str:
    """OpenCV does not say."""
    address = urlsplit(url)
    try:
        socket.create_connection((address.hostname, address.port or RTSP_PORTS[address.scheme]), timeout_s).close()
    except OSError as error:
        return f"cannot be reached: {error.strerror or error}"
    return "gives no stream; check the user, password and path in its URL"
