"""A camera on this machine, looked through at intervals."""

import time
from collections.abc import Iterator

import cv2
import numpy as np

from edge_node.picture import Pixels
from edge_node.sources.base import Failure, Frame, Run
from edge_node.sources.video import from_capture

STALE_FRAMES = 5  # more than OpenCV's driver queue holds from the time of the last look
WANTED_SIZE = (1920, 1080)  # the driver gives the nearest size that it has; left alone, it gives 640 x 480
RETRY_S = 5


class Camera:
    def __init__(self, device: int | str, interval_s: float) -> None:
        self._device, self._interval_s = device, interval_s
        self._capture = cv2.VideoCapture()

    def frames(self, run: Run) -> Iterator[Frame | Failure]:
        previous = None
        try:
            while not run.stop.is_set():
                started, pixels = time.monotonic(), self._newest()
                if pixels is None:
                    self._capture.release()
                    yield Failure(f"camera {self._device}", "gives no picture; is it plugged in, and not in use?")
                else:
                    # A working sensor's noise never repeats.
                    yield Frame(pixels, frozen=previous is not None and np.array_equal(pixels, previous))
                    previous = pixels
                if run.once:
                    return
                run.stop.wait(RETRY_S if pixels is None else started + self._interval_s - time.monotonic())
        finally:
            self._capture.release()

    def _newest(self) -> Pixels | None:
        if not self._capture.isOpened():
            if not self._capture.open(self._device):
                return None
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, WANTED_SIZE[0])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, WANTED_SIZE[1])
        if not all(self._capture.grab() for _ in range(STALE_FRAMES)):
            return None
        decoded, bgr = self._capture.read()
        return from_capture(bgr) if decoded else None
