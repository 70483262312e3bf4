"""The judge of log ends: on real damage, on painted damage, and from look to look. The two kinds never mix."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks import MATERIAL
from benchmarks.accuracy import scored
from edge_node import picture
from edge_node.picture import Pixels
from edge_node.vision.faces import cut
from edge_node.vision.judge import SMALLEST_PX, Judge
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from model_training.end_labels import OWN_LABELS, Label, by_picture, read_labels
from model_training.judge_scores import QUESTIONS, confusion, tally
from protocol.vocabulary import Box, Condition, Crack, Subject, Surface
from simulator.damage import Wear, painted_ends

Answers = list[tuple[Label, Condition | None]]
LABELLED_PX = 35  # the smallest labelled end; one that is smaller may be too small to judge once it is broken
RNG = np.random.default_rng(0)


@dataclass(frozen=True)
class Photo:
    """With the ends that were found and judged in it."""

    pixels: Pixels
    boxes: list[Box]
    conditions: list[Condition]


def photos(folder: Path, pipeline: Pipeline) -> Iterator[Photo]:
    for path in sorted((folder / "images").iterdir()):
        pixels = picture.load(path)
        ends = [(end.box, end.condition) for end in pipeline(pixels).findings if end.condition]
        yield Photo(pixels, [box for box, _ in ends], [condition for _, condition in ends])


def lit(pixels: Pixels, gain: tuple[float, float, float], haze: float = 0, noise: float = 2) -> Pixels:
    return np.asarray(np.clip(pixels * np.array(gain) + haze + RNG.normal(0, noise, pixels.shape), 0, 255), np.uint8)


def scaled(pixels: Pixels, boxes: Sequence[Box], scale: float) -> tuple[Pixels, list[Box]]:
    resized = cv2.resize(
        pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    )
    return np.asarray(resized, np.uint8), [Box(*(round(scale * side) for side in box)) for box in boxes]


def painted_breaks(set_aside: Sequence[Photo], pipeline: Pipeline, least_px: int = LABELLED_PX) -> Answers:
    """On every fourth end, and then through the finder too: a broken end that it loses counts as missed."""
    answers: Answers = []
    for photo in set_aside:
        broken = [box for box in photo.boxes if min(box.width, box.height) >= least_px][::4]
        found = pipeline(painted_ends(photo.pixels, broken, Wear(broken=True))).findings
        for box in photo.boxes:
            near = (end.condition for end in found if np.abs(np.subtract(end.box, box)).max() < 0.3 * max(box[2:]))
            unseen = Condition(Crack.NONE, Surface.FRESH, broken=False)
            answers.append((Label("", box, None, None, box in broken), next(near, None) or unseen))
    return answers


CHANGES: dict[str, Callable[[Photo], tuple[Pixels, list[Box]]]] = {
    "noise of 3 grey levels": lambda photo: (lit(photo.pixels, (1, 1, 1), noise=3), photo.boxes),
    "boxes off by a pixel": lambda photo: (
        photo.pixels,
        [Box(*(box + RNG.integers(-1, 2, 4)).tolist()) for box in photo.boxes],
    ),
    "exposure x 0.6": lambda photo: (lit(photo.pixels, (0.6, 0.6, 0.6)), photo.boxes),
    "overcast": lambda photo: (lit(photo.pixels, (0.84, 0.87, 0.92)), photo.boxes),
    "evening": lambda photo: (lit(photo.pixels, (0.8, 0.68, 0.53)), photo.boxes),
    "dusk": lambda photo: (lit(photo.pixels, (0.34, 0.37, 0.5), noise=4), photo.boxes),
    "haze": lambda photo: (lit(photo.pixels, (0.85, 0.85, 0.85), haze=30), photo.boxes),
    "3 times the size": lambda photo: scaled(photo.pixels, photo.boxes, 3),
    "0.6 of the size": lambda photo: scaled(photo.pixels, photo.boxes, 0.6),
    "painted marks": lambda photo: (painted_ends(photo.pixels, photo.boxes, Wear(marked=True)), photo.boxes),
}


def _compare(name: str, pairs: Sequence[tuple[Condition, Condition]], truth: Condition | None = None) -> None:
    """The second answer of each pair with the truth, or else with the first."""
    shares = ", ".join(
        f"{field} {np.mean([getattr(truth or old, field) == getattr(new, field) for old, new in pairs]):.3f}"
        for field in ("crack", "surface", "broken")
    )
    drift = [new.tone - old.tone for old, new in pairs]
    print(f"  {name}: {shares}; tone {np.median(drift):+.0f}, deviation {np.std(drift):.1f} ({len(pairs)} ends)")


def _again(photo: Photo, answers: Sequence[Condition | None]) -> list[tuple[Condition, Condition]]:
    return [(old, new) for old, new in zip(photo.conditions, answers, strict=True) if new]


def _confusions(name: str, answers: Answers) -> None:
    for states in (Surface, Crack):
        print(f"  {name}, {confusion(answers, states)}")


def _cross_validation(train: Path) -> None:
    from model_training.judge_training import Examples

    given = read_labels(train / "condition.csv")
    answers = Examples.gather(train / "images", given + read_labels(OWN_LABELS)).cross_validate()
    groups: dict[str, Answers] = defaultdict(list)
    for label, answer in answers:
        groups[f"{'given' if label in given else 'added'} labels, {label.image.split('_')[0]}"].append((label, answer))
    for group in sorted(groups):
        for question in QUESTIONS:
            print(f"  {group}, {question}: {tally(groups[group], question)}")
        _confusions(group, groups[group])


def _milliseconds(judge: Judge, pixels: Pixels, boxes: Sequence[Box]) -> float:
    times = []
    for _ in range(9):
        start = time.process_time()
        judge(pixels, boxes)
        times.append(1000 * (time.process_time() - start))
    return float(np.median(times))


def main() -> None:
    cv2.setNumThreads(1)
    judge, pipeline = Judge.load(), Pipeline(Model.load(Subject.PILE))
    val = list(photos(MATERIAL / "data/logs/val", pipeline))
    every = [condition for photo in val for condition in photo.conditions]
    print("Real ends, set aside:", json.dumps(scored(MATERIAL, "pile", "logs/val")))
    print(f"  called broken: {sum(condition.broken for condition in every)} of {len(every)}")
    for surface in Surface:
        print(
            f"  tone if {surface}:", np.percentile([end.tone for end in every if end.surface is surface], (25, 50, 75))
        )

    labels = read_labels(MATERIAL / "data/logs/val/condition.csv")
    sites: dict[str, Answers] = defaultdict(list)
    for pixels, ends in by_picture(MATERIAL / "data/logs/val/images", labels):
        sites[ends[0].image.split("_")[0]] += zip(ends, judge(pixels, [end.box for end in ends]), strict=True)
    for site, at_site in sites.items():
        _confusions(f"in the labelled boxes, {site}", at_site)
    for side in (SMALLEST_PX, 32, 40):
        answers: Answers = []
        for pixels, ends in by_picture(MATERIAL / "data/logs/val/images", labels):
            for end in ends:
                shrunk = scaled(pixels, [end.box], min(1, side / min(end.box[2:])))
                answers.append((end, judge.read(cut(*shrunk))[0]))
        print(
            f"  shrunk to {side} pixels:",
            *(f"{q} {tally(answers, q).balanced_accuracy:.2f};" for q in list(QUESTIONS)[:3]),
        )

    print("The same ends in another look; the share of answers that stay:")
    for name, change in CHANGES.items():
        _compare(name, [pair for photo in val for pair in _again(photo, judge(*change(photo)))])

    for least_px in (LABELLED_PX, SMALLEST_PX):
        breaks = tally(painted_breaks(val, pipeline, least_px), "broken")
        print(f"Breaks painted on ends from {least_px} pixels: F1 {breaks.f1:.3f}; {breaks}")
    print("Damage painted on ends that read as sound; the share read as painted:")
    for wear in (Wear(crack=0.4), Wear(crack=0.7), Wear(weathering=0.7), Wear(stain=0.3), Wear(stain=0.7)):
        looks = (_again(photo, judge(painted_ends(photo.pixels, photo.boxes, wear), photo.boxes)) for photo in val)
        pairs = [(old, new) for look in looks for old, new in look if replace(old, tone=0) == Wear().condition]
        _compare(str({key: value for key, value in vars(wear).items() if value}), pairs, wear.condition)
        if wear.crack:
            sizes = np.array([(new.crack_length, new.crack_width) for _, new in pairs if new.crack_length])
            truth = np.array((wear.crack_length, wear.crack_width))
            print(f"    length and width {truth.round(3)}, median error {np.median(abs(sizes - truth), 0).round(3)}")

    mean = np.mean([_milliseconds(judge, photo.pixels, photo.boxes) for photo in val])
    large = [Box(60 + 240 * (index % 16), 30 + 225 * (index // 16), 200, 200) for index in range(200)]
    slowest = _milliseconds(judge, picture.resize(val[0].pixels, 4000, 3000), large)
    print(f"CPU time: {mean:.1f} ms a photograph; {slowest:.1f} ms for 200 ends of 200 pixels in 12 megapixels")
    print("Real ends, cross-validation by photograph:", flush=True)
    _cross_validation(MATERIAL / "data/logs/train")


if __name__ == "__main__":
    main()
