"""The frames of a video file, each exactly once."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from edge_node.outbox import Bookmark
from edge_node.picture import Pixels, check_size
from edge_node.sources.base import Failure, Frame, Run
from protocol.errors import InputError

IDENTIFYING_BYTES = 1_000_000
WHOLE_SHARE = 0.95  # of the frames that the file announces, which some formats only estimate
USUAL_FPS = 25  # where a file does not say

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # quiet: FFmpeg's messages can hold a URL with its password


def from_capture(bgr: cv2.typing.MatLike) -> Pixels:
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)


class Video:
    def __init__(self, path: Path, interval_s: float | None) -> None:
        self._path, self._interval_s = path, interval_s

    def frames(self, run: Run) -> Iterator[Frame | Failure]:
        try:
            yield from self._frames(run)
        except InputError as error:
            yield Failure(str(self._path), str(error))
        except OSError as error:
            yield Failure(str(self._path), f"cannot be read: {error.strerror}")

    def _frames(self, run: Run) -> Iterator[Frame]:
        with ExitStack() as stack:
            file = stack.enter_context(self._path.open("rb"))
            key = b"\0video " + hashlib.sha256(file.read(IDENTIFYING_BYTES)).digest()  # no file name starts so
            capture = cv2.VideoCapture(str(self._path.absolute()), cv2.CAP_FFMPEG)
            stack.callback(capture.release)
            if not capture.isOpened():
                raise InputError("not a video")
            check_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
            fps = fps if (fps := capture.get(cv2.CAP_PROP_FPS)) > 0 else USUAL_FPS
            every = max(1, round((self._interval_s or 0) * fps))
            reported, number = int(run.bookmark(key) or 0), 0
            # Seeking is not exact in every format, so a restart reads its way back to the bookmark.
            while capture.grab():
                if run.stop.is_set():
                    return
                number += 1
                if number > reported and (number - 1) % every == 0:
                    decoded, bgr = capture.retrieve()
                    if not decoded:
                        raise InputError(f"the video is damaged at frame {number}")
                    yield Frame(
                        from_capture(bgr),
                        f"{self._path.name} frame {number}",
                        Bookmark(key, str(number)),
                        at_ms=capture.get(cv2.CAP_PROP_POS_MSEC) or 1000 * (number - 1) / fps,
                        lasts_ms=1000 * every / fps,
                    )
            announced = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
            if number < max(1, WHOLE_SHARE * announced - 1):
                raise InputError(f"the video is truncated or damaged: {number} of its {announced} frames can be read")
