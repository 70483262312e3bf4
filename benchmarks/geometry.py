"""What locating, turning and scaling the board is worth: the pipeline against the network on the whole frame."""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks import MATERIAL
from edge_node import picture
from edge_node.picture import Pixels
from edge_node.vision.defects import DefectFinder
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from edge_node.vision.window import Window
from protocol.vocabulary import Box, Finding, Subject

VAL = MATERIAL / "data/boards/val"
WOOD = np.s_[:, 40:570]  # within the board's edges in these frames


def on_background(frame: Pixels, grey: int) -> Pixels:
    return cv2.copyMakeBorder(frame[WOOD], 0, 0, 400, 400, cv2.BORDER_CONSTANT, value=(grey,) * 3)


# Each takes a picture or its mask, and the value for new pixels.
CHANGES: dict[str, Callable[[Pixels, int], Pixels]] = {
    "as captured": lambda frame, _: frame,
    "turned a quarter": lambda frame, _: cv2.rotate(frame, cv2.ROTATE_90_CLOCKWISE),
    "a strip on a white table": on_background,
    "square pixels": lambda frame, fill: cv2.resize(
        frame, None, fx=1, fy=2.5, interpolation=cv2.INTER_CUBIC if fill else cv2.INTER_NEAREST
    ),
}


def main() -> None:
    model = Model.load(Subject.BOARD)
    pipeline, find, trained = Pipeline(model), DefectFinder(model, model.description.threshold), model.description

    def whole_frame(pixels: Pixels) -> list[Finding]:
        window = Window(Box(0, 0, pixels.shape[1], pixels.shape[0]), trained.width, trained.height, turned=False)
        return window.placed(find(window.cut(pixels)))

    ways = {"pipeline": lambda pixels: pipeline(pixels).findings, "whole frame": whole_frame}
    for name, change in CHANGES.items():
        with TemporaryDirectory() as scratch:
            folder, lines = Path(scratch), {way: [] for way in ways}
            (folder / "images").symlink_to(VAL / "images")  # the scorer only takes their names
            (folder / "masks").mkdir()
            for path in sorted((VAL / "images").iterdir()):
                mask = cv2.imread(str(VAL / "masks" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE)
                cv2.imwrite(str(folder / "masks" / f"{path.stem}.png"), change(mask, 0))
                pixels = change(picture.load(path), 245)
                for way, find in ways.items():
                    seen = {"image": path.name, "height": pixels.shape[0], "width": pixels.shape[1]}
                    lines[way].append(json.dumps({**seen, "findings": [asdict(found) for found in find(pixels)]}))
            for way, results in lines.items():
                (folder / "found").write_text("\n".join(results))
                score = subprocess.check_output([sys.executable, MATERIAL / "tools/score.py", folder, folder / "found"])
                print(f"{name}, {way}: F1 {json.loads(score)['f1']:.3f}", flush=True)


if __name__ == "__main__":
    main()
