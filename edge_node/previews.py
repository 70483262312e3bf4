"""Small pictures for the page, now and then."""

import time
from math import inf, sqrt

from edge_node import picture
from edge_node.config import NodeConfig
from edge_node.picture import Pixels
from protocol.vocabulary import Subject

PREVIEW_PIXELS = {Subject.BOARD: 100_000, Subject.PILE: 300_000}
LONGEST_SIDE = 2000
PREVIEW_QUALITY = 60


def fitted(pixels: Pixels, most_pixels: int, longest_side: float = inf, size: tuple[int, int] | None = None) -> Pixels:
    """In the proportions of `size`, a width and a height, if the pixels stand for a picture of that size."""
    width, height = size or (pixels.shape[1], pixels.shape[0])
    scale = min(1, sqrt(most_pixels / (width * height)), longest_side / max(width, height))
    return picture.sample(pixels, max(1, round(width * scale)), max(1, round(height * scale)))


def shrunk(pixels: Pixels, subject: Subject, size: tuple[int, int] | None = None) -> Pixels:
    return fitted(pixels, PREVIEW_PIXELS[subject], LONGEST_SIDE, size)


class Previews:
    def __init__(self, config: NodeConfig) -> None:
        self._config, self._next, self._news = config, 0.0, False

    def of(self, pixels: Pixels, news: bool = True) -> bytes | None:
        """None unless one is due, and something new has been seen since the last."""
        self._news |= news
        if not self._news or time.monotonic() < self._next:
            return None
        self._next, self._news = time.monotonic() + self._config.preview_interval_s, False
        return picture.to_jpeg(shrunk(pixels, self._config.watches), PREVIEW_QUALITY)
