"""Wormholes painted on the frames that were set aside, and false alarms on the same frames without any."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks import MATERIAL
from edge_node import picture
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from model_training.evaluation.matching import Comparison
from model_training.evaluation.ranking import f1
from model_training.folders.read import read_folder
from model_training.labelled import Label, Labelled
from protocol.vocabulary import Kind, Look, Subject
from simulator.boards import render_board
from simulator.wormholes import WIDTHS_PX, paint_wormholes

MOST_HOLES = 5
JPEG_QUALITY = 90
RENDERED_BOARDS, RENDERED_LENGTH_PX = 400, 896


def wormhole_figures(frames: Sequence[Labelled], model: Model) -> dict[str, float]:
    """The frames have their labels' size. A small dead knot is no wider than the widest painted hole."""
    inspect, rng, counts = Pipeline(model), np.random.default_rng(0), Counter[str]()
    for frame in frames:
        pixels = picture.load(frame.picture)
        alarms = [found.box for found in _holes_in(inspect(pixels)).findings]
        small = [
            label.box for label in frame.labels if label.kind is Kind.DEAD_KNOT and label.box.width <= WIDTHS_PX[1]
        ]
        counts.update(alarmed=int(bool(alarms)), small=len(small), eaten=sum(any(map(b.meets, alarms)) for b in small))

        holes = paint_wormholes(rng, pixels, [label.box for label in frame.labels], int(rng.integers(MOST_HOLES)) + 1)
        truth = replace(frame, labels=tuple(Label(Kind.WORMHOLE, *hole) for hole in holes))
        look = _holes_in(inspect(picture.decode(picture.to_jpeg(pixels, JPEG_QUALITY))))
        right = sum(pair.right for pair in Comparison(truth, look).pairs)
        counts.update(painted=len(holes), found=len(look.findings), right=right)
    return {
        "painted": counts["painted"],
        "precision": round(counts["right"] / max(1, counts["found"]), 4),
        "recall": round(counts["right"] / counts["painted"], 4),
        "f1": round(f1(counts["right"], counts["found"], counts["painted"]), 4),
        "pictures_with_wormhole": round(counts["alarmed"] / len(frames), 4),
        "small_dead_knots": counts["small"],
        "taken_for_wormholes": counts["eaten"],
    }


def rendered_knot_figures(model: Model, boards: int) -> dict[str, int]:
    """Rendered knots look painted too, and are no wormholes."""
    inspect, rng, small, eaten = Pipeline(model), np.random.default_rng(0), 0, 0
    for _ in range(boards):
        scene = render_board(rng, RENDERED_LENGTH_PX)
        knots = [
            knot.box for knot in scene.truth.findings if knot.kind is Kind.DEAD_KNOT and knot.box.width <= WIDTHS_PX[1]
        ]
        alarms = [found.box for found in _holes_in(inspect(scene.pixels)).findings] if knots else []
        small, eaten = small + len(knots), eaten + sum(any(map(knot.meets, alarms)) for knot in knots)
    return {"small_rendered_knots": small, "taken_for_wormholes": eaten}


def _holes_in(look: Look) -> Look:
    return replace(look, findings=tuple(found for found in look.findings if found.kind is Kind.WORMHOLE))


if __name__ == "__main__":
    val = read_folder(MATERIAL / "data/boards/val", Subject.BOARD)
    print(json.dumps(wormhole_figures(val, Model.load(Subject.BOARD))))
    print(json.dumps(rendered_knot_figures(Model.load(Subject.BOARD), RENDERED_BOARDS)))
