"""Finds the defects on wood that is turned and scaled as the network learned it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.findings import Floats, read_boxes
from edge_node.vision.model import Model
from edge_node.vision.network import Map, Network
from edge_node.vision.outlines import outline
from edge_node.vision.review import Reviewer, Sketch, worth_reviewing
from protocol.vocabulary import Kind

LEAST_ALTERNATIVE = 0.1
LARGEST_WORMHOLE_PX = (40, 16)  # about 11 mm each way


@dataclass(frozen=True, slots=True)
class Spot:
    """A defect, in the network's pixels: x and y along the last axis, measured from pixel corners."""

    kind: Kind
    confidence: float
    alternatives: dict[Kind, float]
    corners: NDArray[np.floating]  # top left and bottom right
    outline: NDArray[np.floating]  # may be empty


def too_large(kind: Kind, corners: Floats) -> bool:
    """For its kind. The reviewer takes any sharp, dark patch for a wormhole."""
    return kind is Kind.WORMHOLE and bool((corners[1] - corners[0] > LARGEST_WORMHOLE_PX).all())


class DefectFinder:
    """Not for sharing between threads."""

    def __init__(self, model: Model, threshold: float) -> None:
        self._model, self._network, self._threshold = model.description, Network(model), threshold
        self._review = Reviewer(model.reviewer) if model.reviewer else None

    def __call__(self, seen: Pixels) -> list[Spot]:
        """Most confident first. The sides of `seen` are multiples of SIDE_STEP."""
        maps = self._network(seen)
        least, spots = min(self._threshold, LEAST_ALTERNATIVE), []
        for corners, by_kind, sketch in self._boxes(seen, maps):
            (confidence, kind), *others = sorted(zip(by_kind.tolist(), self._model.kinds, strict=True), reverse=True)
            if too_large(kind, corners) and others and others[0][0] >= LEAST_ALTERNATIVE:
                more, kind = others.pop(0)
                confidence += more
            alternatives = {other: round(chance, 3) for chance, other in others[:2] if chance >= least}
            points = outline(maps["mask"], corners, self._model.outline_cut, sketch)
            spots.append(Spot(kind, round(confidence, 3), alternatives, corners, points))
        return sorted(spots, key=lambda spot: -spot.confidence)

    def _boxes(self, seen: Pixels, maps: dict[str, Map]) -> Sequence[tuple[Floats, Floats, Sketch | None]]:
        if self._review:
            return self._review(seen, *read_boxes(maps, worth_reviewing(self._threshold), voting=True), self._threshold)
        return [(*found, None) for found in zip(*read_boxes(maps, self._threshold), strict=True)]
