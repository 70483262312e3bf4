"""The sound wood in a folder's pictures: each board's face, less its defects."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from edge_node import picture
from edge_node.vision.defects import DefectFinder
from edge_node.vision.known import Known
from edge_node.vision.layout import lay_out
from edge_node.vision.model import Model
from edge_node.vision.presenting import present
from edge_node.vision.sound import NEUTRAL, SHRINK, Wood, clear_boxes
from edge_node.vision.survey import Survey
from edge_node.vision.view import LEAST_SIDE_PX, judge_board
from model_training.labelled import Labelled

SUSPECT = 0.2  # the confidence from which the detector's findings are left out
MARGIN_PX = (5, 3)
MOST_PICTURES = 2000
MOST_PIXELS = 70_000_000  # that are kept, at four bytes each


def spread[T](items: Sequence[T], most: int) -> list[T]:
    count = min(most, len(items))
    return [items[number * len(items) // count] for number in range(count)]


def file_of(source: Path | Labelled) -> Path:
    return source if isinstance(source, Path) else source.picture


class Gatherer:
    def __init__(self, model: Model) -> None:
        self._description, self._find = model.description, DefectFinder(model, SUSPECT)

    def __call__(self, source: Path | Labelled) -> Iterator[Wood]:
        """Without labels, the detector says where the defects are. A board that cannot be judged gives nothing."""
        pixels = picture.load(file_of(source))
        if min(pixels.shape[:2]) < LEAST_SIDE_PX:
            return
        for layout in lay_out(Survey(pixels), known := Known()):
            shown = present(layout, self._description, known, square=layout.square_odds(known) > 0)
            if judge_board(layout, shown):
                continue
            if isinstance(source, Path):
                defects = [spot.corners for spot in self._find(shown.pixels)]
            else:
                scale = np.divide(pixels.shape[1::-1], (source.width, source.height))
                boxes = (label.box for label in source.labels)
                every = ([(x, y) for x in (box.left, box.right) for y in (box.top, box.bottom)] for box in boxes)
                placed = (shown.window.to_network(scale * points) for points in every)
                defects = [np.stack([points.min(0), points.max(0)]) for points in placed]
            wood = Wood.of(shown)
            clear_boxes(wood.face, defects, SHRINK, 0, MARGIN_PX)
            wood.codes[wood.face == 0] = NEUTRAL
            yield wood
