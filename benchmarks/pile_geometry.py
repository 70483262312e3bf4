"""Log ends in the validation photographs at other sizes and shapes, and which spoilt views of them are refused."""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks import MATERIAL
from benchmarks.pile_views import View, close_up, labelled, landing, mosaic, oblique, pasted, scaled, with_ends_of
from benchmarks.spoiling import SPOILS
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol.vocabulary import Subject

MOST_MISCOUNT = 0.1


def each(change: Callable[[View], View], step: int = 1) -> Callable[[list[View]], Iterable[View]]:
    return lambda views: map(change, views[::step])


def near_and_far(view: View) -> View:
    return pasted(with_ends_of(view, 20), pasted(scaled(view, 4), landing(4000, 3000), 0, 400), -100, 1900)


CHANGES: dict[str, Callable[[list[View]], Iterable[View]]] = {
    "as they are": each(lambda view: view),
    "3x the size": each(lambda view: scaled(view, 3)),
    "at 4:3": each(lambda view: scaled(view, 4 / 3, 1)),
    "portrait, 1440 x 2560": each(lambda view: pasted(scaled(view, 2.25), landing(1440, 2560), 0, -1)),
    "12 megapixels": each(lambda view: scaled(view, 4000 / 640, 3000 / 640)),
    "50 megapixels": each(lambda view: scaled(view, 8160 / 640, 6120 / 640), 3),
    "10:1 panoramas": lambda views: (mosaic(views[first : first + 10], 10) for first in (0, 10, 15)),
    "ends of 12 px in 640 x 640": each(lambda view: pasted(with_ends_of(view, 12), landing(640, 640), 100, -20)),
    "a mosaic of ends of 12 px": lambda views: [mosaic([with_ends_of(view, 12) for view in views] * 3, 10)],
    "ends of 14 px in a corner of 12 MP": each(
        lambda view: pasted(with_ends_of(view, 14), landing(4000, 3000), -9, -9)
    ),
    "the same in 50 MP": each(lambda view: pasted(with_ends_of(view, 14), landing(8160, 6120), 9, -9), 3),
    "ends of 200 and of 20 px together": each(near_and_far),
    "oblique, receding to a sixth": each(oblique),
    "one end filling the frame": each(close_up),
}


def scored(pipeline: Pipeline, views: Iterable[View]) -> str:
    """By the independent scorer; the ends in a view that is refused count as missed."""
    results, times, refused = [], [], 0
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in ("images", "labels"):
            (folder / name).mkdir()
        for index, (pixels, boxes) in enumerate(views):
            started = time.process_time()
            look = pipeline(pixels)
            times.append(1000 * (time.process_time() - started))
            refused += look.unusable is not None
            (folder / "images" / f"{index}.jpg").touch()  # the scorer only takes their names
            shares = np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]]) / ([look.width, look.height] * 2)
            np.savetxt(folder / "labels" / f"{index}.txt", np.insert(shares, 0, 0, axis=1))
            findings = [{"kind": end.kind, "confidence": end.confidence, "box": end.box} for end in look.findings]
            results.append({"image": f"{index}.jpg", "width": look.width, "height": look.height, "findings": findings})
        (folder / "found").write_text("\n".join(map(json.dumps, results)))
        command = [sys.executable, MATERIAL / "tools/score.py", folder, folder / "found"]
        score = json.loads(subprocess.check_output(command))
    return (
        f"F1 {score['f1']:.3f}, count error {score['count_error']:.1%}, {refused} of {len(times)} refused, "
        f"median {median(times):.0f} ms"
    )


def spoilt(pipeline: Pipeline, views: list[View]) -> None:
    """A count is held against that of the unspoilt photograph, since a few labels are incomplete."""
    counts, total = [pipeline(view.pixels).log_count for view in views], Counter()
    for name, (spoil, strengths) in SPOILS.items():
        for strength in strengths:
            outcomes = Counter()
            for view, count in zip(views, counts, strict=True):
                look = pipeline(spoil(view.pixels, strength))
                right = abs(len(look.findings) - count) <= MOST_MISCOUNT * count
                outcomes[look.unusable or ("counted" if right else "MISCOUNTED")] += 1
            total += outcomes
            print(f"{name} {strength}:", ", ".join(f"{n} {outcome}" for outcome, n in outcomes.most_common()))
    usable = total["counted"] + total["MISCOUNTED"]
    print(f"of {total.total()} spoilt views {usable} pass as usable, {total['MISCOUNTED']} of them off by over a tenth")


def main() -> None:
    cv2.setNumThreads(1)
    pipeline = Pipeline(Model.load(Subject.PILE))
    views = [labelled(path) for path in sorted((MATERIAL / "data/logs/val/images").iterdir())]
    for name, change in CHANGES.items():
        print(f"{name}: {scored(pipeline, change(views))}", flush=True)
    spoilt(pipeline, views)


if __name__ == "__main__":
    main()
