"""One picture of a pile as the network sees it: any part, at any scale, with dusk and haze evened out."""

from math import sqrt

import cv2
import numpy as np

from edge_node.picture import Pixels, sample, to_grey
from edge_node.vision.clarity import grain, levels
from edge_node.vision.ends import Ends
from edge_node.vision.findings import read_boxes
from edge_node.vision.model import Description
from edge_node.vision.network import Network
from edge_node.vision.window import Window
from protocol.vocabulary import Box

FINEST_SCALE = 2.6  # brings the smallest end that is counted up to a size that the network reads well
LEAST_SIDE = 128  # network pixels across a panorama
FLAT, FULL_RANGE, BLACK = 130, 190, 15  # grey levels: a picture that spans less than FLAT is stretched
MOST_GAIN = 8


class Sight:
    def __init__(self, pixels: Pixels, network: Network, model: Description, threshold: float) -> None:
        self.pixels, self._network, self._threshold = pixels, network, threshold
        self.height, self.width = pixels.shape[:2]
        trained = sqrt(model.width * model.height / (self.width * self.height))
        scale = min(FINEST_SCALE, max(trained, LEAST_SIDE / min(self.width, self.height)))
        self.window = Window.around(Box(0, 0, self.width, self.height), pixels, scale)
        self.overview = sample(pixels, self.window.width, self.window.height)
        self.grey = to_grey(self.overview)
        self.thumbnail = sample(self.grey, self.window.width // 4, self.window.height // 4)
        self.darkest, self.median, self.brightest = levels(self.thumbnail, 0.01, 0.5, 0.99)
        self.span = max(1, self.brightest - self.darkest)
        self.noise = grain(self.grey) / self.span
        self.best_px = model.timber_px
        self.work = 0  # network pixels so far

    @property
    def scale(self) -> float:
        """Of the overview."""
        return self.window.scale

    def cut(self, window: Window) -> Pixels:
        return sample(self.pixels[window.source.slices], window.width, window.height)

    def ends_in(self, seen: Pixels, window: Window) -> Ends:
        if self.span < FLAT:
            seen = _stretched(seen, min(MOST_GAIN, FULL_RANGE / self.span))
        self.work += seen.shape[0] * seen.shape[1]
        corners, confidences = read_boxes(self._network(seen), self._threshold)
        corners = window.to_picture(corners)
        ends = Ends(corners, confidences.max(1).astype(float), np.full(len(corners), window.scale))
        return ends[ends.sizes.min(1) >= 1]


def _stretched(seen: Pixels, most_gain: float) -> Pixels:
    """By its own range, or a small pile before a plain wall would be lost in black and white."""
    darkest, brightest = levels(to_grey(sample(seen, seen.shape[1] // 2, seen.shape[0] // 2)), 0.002, 0.998)
    gain = min(most_gain, FULL_RANGE / max(1, brightest - darkest))
    return seen if gain <= 1 else np.asarray(cv2.addWeighted(seen, gain, seen, 0, BLACK - gain * darkest), np.uint8)
