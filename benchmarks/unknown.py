"""The autoencoder on real frames that it never saw: labelled defects, false alarms, painted marks, and its time."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import MATERIAL
from benchmarks.grades import SCALE, cut_up
from edge_node import picture
from edge_node.picture import Pixels
from edge_node.vision.known import Known
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from edge_node.vision.presenting import presented
from edge_node.vision.sound import CELL, UnknownFinder, Wood
from model_training.folders.read import read_folder
from model_training.labelled import Labelled
from model_training.sound.lessons import units
from protocol.vocabulary import Box, Kind, Subject
from simulator.marks import MARKS, paint_mark

JPEG_QUALITY = 90
EDGE_PX = 8  # that a mark keeps from the board's edges


def as_walnut(pixels: Pixels) -> Pixels:
    """Dark, brown and with a stronger grain. It stands in for a species that the model never saw."""
    return (255 * (pixels / 255) ** 1.6 * (0.8, 0.62, 0.62)).astype(np.uint8)


def pixel_auroc(frames: Sequence[Labelled], model: Model) -> dict[str, float]:
    """On the faces, one pixel in each cell. The plain alternative is a pixel's distance from its board's colour."""
    finder, truths, scores = UnknownFinder(model.sound), [], defaultdict(list)
    for frame in frames:
        pixels = picture.load(frame.picture)
        mask = np.zeros_like(pixels)
        for label in frame.labels:
            mask[label.box.slices][label.shape] = 255
        for shown in presented(pixels, model.description):
            wood = Wood.of(shown)
            face = wood.face[::2, ::2] > 0
            truths.append(shown.window.cut(mask)[CELL // 2 :: CELL, CELL // 2 :: CELL, 0][face] > 127)
            scores["autoencoder"].append(finder.residual(wood).cells[face, 0])
            plain = cv2.resize(np.linalg.norm(units(wood), axis=2), face.shape[::-1], interpolation=cv2.INTER_AREA)
            scores["distance_from_colour"].append(plain[face])
    truth = np.concatenate(truths)
    return {name: round(roc_auc_score(truth, np.concatenate(each)), 4) for name, each in scores.items()}


def mark_figures(
    frames: Sequence[Labelled], model: Model, species: Callable[[Pixels], Pixels] = np.copy
) -> dict[str, dict[str, float]]:
    """One mark on each frame. A finding flags it if their boxes meet, and no finding was there before."""
    inspect, rng, counts = Pipeline(model), np.random.default_rng(0), defaultdict(Counter)
    for number, frame in enumerate(frames):
        look = inspect(pixels := species(picture.load(frame.picture)))
        counts["unmarked"].update(of=1, unknown=int(any(found.kind is Kind.UNKNOWN for found in look.findings)))
        if not look.board:
            continue
        left, top, width, height = look.board.box
        face = Box(left + EDGE_PX, top + EDGE_PX, width - 2 * EDGE_PX, height - 2 * EDGE_PX)
        painter, taken = MARKS[number % len(MARKS)], [each.box for each in (*frame.labels, *look.findings)]
        if mark := paint_mark(rng, pixels, painter, face, taken):
            findings = inspect(picture.decode(picture.to_jpeg(pixels, JPEG_QUALITY))).findings
            kinds = {found.kind for found in findings if found.box.meets(mark)}
            for name in painter.__name__, "all":
                counts[name].update(
                    of=1, flagged=int(bool(kinds)), unknown=int(Kind.UNKNOWN in kinds),
                    as_a_defect=int(bool(kinds - {Kind.UNKNOWN})),
                )  # fmt: skip
    return {
        name: {key: count if key == "of" else round(count / tally["of"], 3) for key, count in tally.items()}
        for name, tally in sorted(counts.items())
    }


def whole_boards(frames: list[Labelled], model: Model) -> dict[str, int]:
    """How many have an unknown finding. Half of the frames carry a colour cast of their own, as no real board does."""
    inspect, counts = Pipeline(model), Counter()
    for _, pictures in cut_up(frames):
        own = [np.median(pixels[::8, 100:500:8].reshape(-1, 3), 0) for pixels in pictures]
        gains = (np.median(own, 0) / np.maximum(own, 1)).astype(np.float32)
        even = [(pixels * gain).clip(0, 255).astype(np.uint8) for pixels, gain in zip(pictures, gains, strict=True)]
        for name, parts in ("with_casts", pictures), ("evened_out", even):
            board = np.vstack([picture.resize(pixels, *pictures[0].shape[1::-1]) for pixels in parts])
            found = (found for look in inspect.looks(board, Known(scale=SCALE)) for found in look.findings)
            counts[name] += any(each.kind is Kind.UNKNOWN for each in found)
        counts["of"] += 1
    return dict(counts)


def share_of_time(frames: Sequence[Labelled], model: Model) -> dict[str, float]:
    """File to findings, with and without it in turn."""
    pipelines, spent = {on: Pipeline(model, unknowns=on) for on in (True, False)}, Counter()
    for number, frame in enumerate(frames):
        for on in (True, False) if number % 2 else (False, True):
            began = time.process_time()
            pipelines[on](picture.load(frame.picture))
            spent[on] += time.process_time() - began
    return {"ms": round(1000 * spent[True] / len(frames), 1), "share": round(1 - spent[False] / spent[True], 3)}


def fitted_to_walnut(scratch: Path) -> Model:
    """By the command, with its defaults, from the clear training frames, recoloured."""
    frames = read_folder(MATERIAL / "data/boards/train", Subject.BOARD)
    for path in (frame.picture for frame in frames if not frame.labels):
        (scratch / path.name).write_bytes(picture.to_jpeg(as_walnut(picture.load(path)), JPEG_QUALITY))
    out, began = scratch / "mill.tflite", os.times()
    subprocess.run([sys.executable, "-m", "timberwatch", "train", "sound", scratch, "--out", out], check=True)
    print(f"fitted in {sum(os.times()[2:4]) - sum(began[2:4]):.0f} CPU-s")
    return Model.load(Subject.BOARD, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a board model with an autoencoder; by default the shipped one")
    parser.add_argument("--stride", type=int, default=1, help="takes every nth frame")
    parser.add_argument("--mill", action="store_true", help="instead, fits one to walnut, and tries it there")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    model = Model.load(Subject.BOARD, given.model)
    frames = read_folder(MATERIAL / "data/boards/val", Subject.BOARD)[:: given.stride]
    if given.mill:
        with TemporaryDirectory() as scratch:
            print("marks on walnut", json.dumps(mark_figures(frames[::3], fitted_to_walnut(Path(scratch)), as_walnut)))
        return
    print("pixel AUROC", json.dumps(pixel_auroc(frames, model)))
    print("marks", json.dumps(mark_figures(frames, model)))
    print("marks on walnut", json.dumps(mark_figures(frames[::3], model, as_walnut)))
    print("whole boards", json.dumps(whole_boards(frames, model)))
    print("time", json.dumps(share_of_time(frames[::3], model)))


if __name__ == "__main__":
    main()
