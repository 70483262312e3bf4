"""A second, small network looks at each finding close up, and decides its kind, box, shape and confidence afresh."""

from math import ceil, log2
from typing import NamedTuple

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.findings import AT_ONCE, Floats, chance, distinct, shared_areas

CLOSE_UP = (80, 40)  # width and height
REACH, MARGIN_PX = 1.2, (28, 16)  # a close-up shows so many times the box, and so much more
SKETCH = (20, 10)  # the cells of the mask that it draws over a close-up
HINTS = 5
OUTPUTS = ("kinds", "shifts", "presence", "sketch")
MOST_RAISE = 2.5  # of the detector's confidence, so that boxes far below the threshold need no review
FAINT = 0.02
LEAST_SIDE_PX = 2


class Sketch(NamedTuple):
    """The reviewer's own mask: the chance of a defect, in cells that span `extent` network pixels round `centre`."""

    chances: Floats
    centre: Floats
    extent: Floats

    def mixed_into(self, chances: Floats, left: int, top: int) -> Floats:
        """`chances` has one for each network pixel from that corner on. Where both have a say, they are averaged."""
        pitch = self.extent / SKETCH
        x, y = self.centre - (self.extent - pitch + 1) / 2 - (left, top)
        warp = np.array([(pitch[0], 0, x), (0, pitch[1], y)])
        own = cv2.warpAffine(self.chances, warp, chances.shape[::-1], chances.copy(), borderMode=cv2.BORDER_TRANSPARENT)
        return np.asarray(cv2.addWeighted(chances, 0.5, own, 0.5, 0), np.float32)


class Reviewer:
    """Not for sharing between threads."""

    def __init__(self, content: bytes) -> None:
        self._interpreter = Interpreter(model_content=content, num_threads=1)
        self._interpreter.allocate_tensors()
        runner = self._interpreter.get_signature_runner()
        self._tensors = runner.get_input_details() | runner.get_output_details()

    def __call__(
        self, seen: Pixels, corners: Floats, scores: Floats, threshold: float
    ) -> list[tuple[Floats, Floats, Sketch]]:
        """From what `read_boxes` gives: each finding's corners, confidences by kind, and sketch; surest first."""
        if not len(corners):
            return []
        centres, sizes = centres_and_sizes(corners)
        step, zero = self._tensors["hints"]["quantization"]
        hints = (hints_for(corners, scores) / step + zero).round().clip(-128, 127).astype(np.int8)
        answers = zip(
            *map(self._answer, map(close_up, [seen] * len(hints), centres, sizes, strict=True), hints, strict=True),
            strict=True,
        )
        kinds, shifts, presence, cells = map(self._real, OUTPUTS, answers, strict=True)
        sketches = list(map(Sketch, chance(cells).reshape(-1, *SKETCH[::-1]), centres, extent(sizes), strict=True))

        # The two networks err differently, so each has an equal say in the kind.
        shares = scores * np.exp(kinds / 2)
        sure = np.minimum(chance(presence), MOST_RAISE * scores.max(1, keepdims=True))
        confidences = sure * shares / shares.sum(1, keepdims=True)
        centres, sizes = centres + shifts[:, :2] * sizes, sizes * np.exp(shifts[:, 2:])
        corners = np.stack([centres - sizes / 2, centres + sizes / 2], 1).clip(0, seen.shape[1::-1])
        return [(corners[at], confidences[at], sketches[at]) for at in distinct(corners, confidences.max(1), threshold)]

    def _answer(self, pixels: Pixels, hints: NDArray[np.int8]) -> list[NDArray[np.int8]]:
        interpreter, tensors = self._interpreter, self._tensors
        interpreter.set_tensor(tensors["picture"]["index"], (pixels ^ 0x80).view(np.int8)[None])
        interpreter.set_tensor(tensors["hints"]["index"], hints[None])
        interpreter.invoke()
        return [interpreter.get_tensor(tensors[name]["index"])[0] for name in OUTPUTS]

    def _real(self, name: str, codes: tuple[NDArray[np.int8], ...]) -> Floats:
        step, zero = self._tensors[name]["quantization"]
        return np.asarray((np.array(codes, np.float32) - zero) * step)


def worth_reviewing(threshold: float) -> float:
    """The detector's least confidence in a box that a review may raise to `threshold`."""
    return max(threshold / MOST_RAISE, min(threshold, FAINT))


def centres_and_sizes(corners: Floats) -> tuple[Floats, Floats]:
    return corners.mean(1), np.maximum(corners[:, 1] - corners[:, 0], LEAST_SIDE_PX)


def extent(size: Floats) -> Floats:
    """Of the close-up of a box, in network pixels."""
    return np.asarray(REACH * size + MARGIN_PX)


def close_up(seen: Pixels, centre: Floats, size: Floats) -> Pixels:
    """Black beyond the picture's edges."""
    shown = extent(size)
    # Sampled finer and then averaged, or a thin crack in a large knot would fall between the samples.
    fine = [side * 2 ** min(2, max(0, ceil(log2(px / side / 1.4)))) for side, px in zip(CLOSE_UP, shown, strict=True)]
    pitch = shown / fine
    left, top = centre - (shown - pitch + 1) / 2
    warp = np.array([(pitch[0], 0, left), (0, pitch[1], top)])
    sampled = cv2.warpAffine(seen, warp, fine, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return np.asarray(cv2.resize(sampled, CLOSE_UP, interpolation=cv2.INTER_AREA), np.uint8)


def hints_for(corners: Floats, scores: Floats) -> Floats:
    """What a close-up cannot show, for boxes that come most confident first.

    These are a box's two sides, the detector's best and summed scores, and how far it is a piece of a surer box.
    """
    sizes, best = centres_and_sizes(corners)[1], scores.max(1)
    covered, areas = np.zeros(len(corners)), sizes[:, 0] * sizes[:, 1]
    for first in range(1, len(corners), AT_ONCE):
        some = slice(first, first + AT_ONCE)
        smaller = np.minimum(areas[some, None], areas)
        shares = shared_areas(corners[some], corners) / smaller
        covered[some] = np.tril(shares, first - 1).max(1)
    return np.column_stack([np.log(sizes / 24), 4 * best - 2, 4 * scores.sum(1).clip(0, 1.5) - 2, 2 * covered])
