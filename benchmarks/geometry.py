"""Accuracy on the same boards in other geometries and on other floors.

python -m benchmarks.geometry [--stride N] [--folder train] [PART_OF_A_CASE_NAME...]
"""

import argparse
import runpy
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks import MATERIAL
from benchmarks import staging as s
from benchmarks.staging import Floor, Random, Staged
from edge_node import picture
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol.vocabulary import Kind, Look, Subject

BOARDS = MATERIAL / "data/boards"
Case = Callable[[Sequence[Staged], Random], Staged]
SIDES, ALL_ROUND = (300, 0), (200, 130)


def askew(rng: Random) -> float:
    return float(rng.choice((-1, 1)) * rng.uniform(2, 8))


def on(floor: Floor, margins: tuple[int, int] = ALL_ROUND, shadow_px: int = 0) -> Case:
    return lambda frames, rng: s.laid(s.bare(frames[0]), floor, rng, margins, shadow_px=shadow_px)


def with_belt_on_any_floor(frames: Sequence[Staged], rng: Random) -> Staged:
    floor = rng.choice([s.white, s.concrete, s.gravel, s.brown])
    return s.laid(frames[0], floor, rng, SIDES if rng.random() < 0.5 else ALL_ROUND, with_belt=True)


def everything(frames: Sequence[Staged], rng: Random) -> Staged:
    return s.turned(s.laid(s.square(s.bare(frames[0])), s.concrete, rng, ALL_ROUND, askew(rng), shadow_px=10))


def in_a_row(floor: Floor, gap_px: int) -> Case:
    return lambda frames, rng: s.laid(s.side_by_side([*map(s.bare, frames)], gap_px), floor, rng, (60, 0))


def four_metres(width_px: int) -> Case:
    def case(frames: Sequence[Staged], rng: Random) -> Staged:
        board = s.end_to_end([frame for frame in map(s.bare, frames) if frame.boards.mean() > 0.98])
        shrink = width_px / board.boards.shape[1]
        board = s.scaled(board, shrink, shrink * s.LINE_SCAN)
        return s.turned(s.laid(board, s.concrete, rng, (4 * width_px, width_px), askew(rng) / 4))

    return case


def close_up(frames: Sequence[Staged], _: Random) -> Staged:
    return s.square(frames[0].moved(lambda layer, _: layer[:, 130:480]))


# Each with the number of frames that go into one picture, and the number of boards in it.
CASES: dict[str, tuple[Case, int, int]] = {
    "as captured": (lambda frames, _: frames[0], 1, 1),
    "turned a quarter": (lambda frames, _: s.turned(frames[0]), 1, 1),
    "stretched 2.5x": (lambda frames, _: s.square(frames[0]), 1, 1),
    "a strip on white": (on(s.white, SIDES), 1, 1),
    "a strip on concrete": (on(s.concrete, SIDES), 1, 1),
    "belt all round": (on(s.belt), 1, 1),
    "white all round, shadow": (on(s.white, shadow_px=16), 1, 1),
    "concrete all round": (on(s.concrete), 1, 1),
    "gravel all round": (on(s.gravel), 1, 1),
    "brown all round": (on(s.brown), 1, 1),
    "with its belt on any floor": (with_belt_on_any_floor, 1, 1),
    "askew on a belt": (lambda frames, rng: s.laid(frames[0], s.belt, rng, (40, 50), askew(rng)), 1, 1),
    "turned, stretched, askew, concrete": (everything, 1, 1),
    "grey camera": (lambda frames, _: s.grey(frames[0]), 1, 1),
    "grey camera, concrete": (lambda frames, rng: s.grey(on(s.concrete)(frames, rng)), 1, 1),
    "three on a belt": (in_a_row(s.belt, 40), 3, 3),
    "three on concrete": (in_a_row(s.concrete, 60), 3, 3),
    "three 4 px apart": (in_a_row(s.belt, 4), 3, 3),
    "three touching": (in_a_row(s.belt, 0), 3, 3),
    "four metres, 200 px wide": (four_metres(200), 26, 1),
    "four metres, 100 px wide": (four_metres(100), 26, 1),
    "close-up, stretched": (close_up, 1, 1),
}


def frame_at(path: Path) -> Staged:
    labels = cv2.imread(str(path.parents[1] / "masks" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE)
    return s.framed(picture.load(path), labels)


def pictures(name: str, paths: Sequence[Path]) -> Iterator[Staged]:
    case, frames, boards = CASES[name]
    # Neighbouring frames continue one board; boards in a row come from far apart.
    count = len(paths) // frames
    for index in range(count):
        own = paths[index::count][:frames] if boards > 1 else paths[index * frames : (index + 1) * frames]
        yield case([*map(frame_at, own)], np.random.default_rng(int(own[0].stem)))


@cache
def scorer() -> dict:
    return runpy.run_path(str(MATERIAL / "tools/score.py"))


def figures(pipeline: Pipeline, staged: Iterator[Staged], boards: int) -> str:
    score, truth, found, errors = scorer(), [], [], []
    on_floor = refused = miscounted = unknown = seconds = 0
    for scene in staged:
        start = time.process_time()
        looks = pipeline.looks(scene.pixels)
        seconds += time.process_time() - start
        findings = [finding for look in looks for finding in look.findings]
        truth.append(score["defects_in"](scene.labels))
        size = {"width": looks[0].width, "height": looks[0].height}
        found.append(score["findings_in"]({**size, "findings": [*map(asdict, findings)]}))
        on_floor += sum(not scene.boards[finding.box.slices].any() for finding in findings)
        unknown += any(finding.kind is Kind.UNKNOWN for finding in findings)
        refused += any(look.unusable for look in looks)
        miscounted += len(looks) != boards
        if len(looks) == boards:
            errors += [_misplaced(look, scene.boards == number) for number, look in enumerate(looks, 1) if look.board]
    f1 = score["f1"]([score["match"](truth, found, [kind]) for kind in score["SCORED_KINDS"]])
    return (
        f"F1 {f1:.3f}; of {len(truth)} pictures {refused} refused, {miscounted} with boards miscounted; "
        f"{sum(errors)} boards misplaced; {on_floor} findings on the floor; {unknown} with an unknown one; "
        f"{1000 * seconds / len(truth):.1f} ms"
    )


def _misplaced(look: Look, board: np.ndarray) -> bool:
    """Its parallelogram and the true one share under nine tenths of what they cover."""
    drawn = cv2.fillConvexPoly(np.zeros(board.shape, np.uint8), np.array(look.board.corners).round().astype(int), 1)
    return bool(np.count_nonzero(drawn & board) < 0.9 * np.count_nonzero(drawn | board))


def full_size(pipeline: Pipeline) -> None:
    paths = sorted((BOARDS / "val-full-size/images").iterdir())
    reduced = [frame_at(BOARDS / "val/images" / f"{path.stem}.jpg") for path in paths]
    print(f"reduced copies: {figures(pipeline, iter(reduced), 1)}")
    for name, height in ("full size", 1024), ("full size, resampled to square pixels", 2560):
        sizes = 2800 / 612, height / 224
        staged = (
            Staged(cv2.resize(picture.load(path), (2800, height)), frame.labels, s.scaled(frame, *sizes).boards)
            for frame, path in zip(reduced, paths, strict=True)
        )
        print(f"{name}: {figures(pipeline, staged, 1)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stride", type=int, default=1, help="take every Nth frame")
    parser.add_argument("--folder", default="val", choices=("val", "train"))
    parser.add_argument("cases", nargs="*", default=[""])
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    pipeline = Pipeline(Model.load(Subject.BOARD))
    paths = sorted((BOARDS / arguments.folder / "images").iterdir())[:: arguments.stride]
    for name, (_, _, boards) in CASES.items():
        if any(part in name for part in arguments.cases):
            print(f"{name}: {figures(pipeline, pictures(name, paths), boards)}", flush=True)
    if arguments.folder == "val" and any(part in "full size" for part in arguments.cases):
        full_size(pipeline)


if __name__ == "__main__":
    main()
