"""What the float detector would hand to the reviewer."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from edge_node.picture import Pixels
from edge_node.vision.findings import Floats, read_boxes
from edge_node.vision.network import Map
from model_training.network import STRIDE, Detector, as_batch

# The int8 ranges. The scores' spends its 256 steps on 0.25% to 98%.
OUTPUT_RANGES = {"scores": (-6.0, 4.0), "boxes": (-2.0, 4.5)}
LEAST_CONFIDENCE = 0.04


def candidates(detector: Detector, pictures: Sequence[Pixels]) -> Iterator[tuple[Floats, Floats]]:
    """The corners and scores on each picture. The pictures have one size."""
    with torch.no_grad():
        answers = detector(as_batch(pictures, detector.score.weight.device), outlines=False)
    for number in range(len(pictures)):
        maps = {}
        for name, (least, most) in OUTPUT_RANGES.items():
            step = (most - least) / 255
            zero = round(-128 - least / step)
            cells = (answers[name][number].permute(1, 2, 0).cpu().numpy() / step + zero).round().clip(-128, 127)
            maps[name] = Map(cells.astype(np.int8), STRIDE, step, zero)
        yield read_boxes(maps, LEAST_CONFIDENCE, voting=True)
