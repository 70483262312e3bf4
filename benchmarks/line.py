"""CPU time to join frames into boards and inspect them, against the time that a line at 3 m/s allows."""

import time
from collections.abc import Iterator
from typing import Literal

import cv2
import numpy as np

from benchmarks import MATERIAL
from edge_node import picture
from edge_node.line.band import Travel
from edge_node.line.joiner import Joiner
from edge_node.picture import Pixels
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol.vocabulary import Look, Subject
from simulator.conveyor import Conveyor, Laid

SPEED_MM_S = 3000
STRIP_MM = 150  # 1024 lines
BOARDS = 6
VIDEO_SIZE, VIDEO_FPS, VIDEO_MM = (1920, 1080), 30, 0.27  # a pixel
STRIPS = MATERIAL / "data/boards/val-full-size/images"

Kind = Literal["strips", "frames"]


def joined(kind: Kind, frames: Iterator[Pixels]) -> tuple[list[float], list[float], list[Look]]:
    """The milliseconds of every frame, those of each board's last, and the boards."""
    joiner, spent, closing, boards = Joiner(Pipeline(Model.load(Subject.BOARD)), kind), [], [], []
    for frame in frames:
        started = time.process_time()
        passed = joiner.feed(frame)
        spent.append(1000 * (time.process_time() - started))
        closing += spent[-1:] * len(passed)
        boards += [each.look for each in passed]
    return spent, closing, boards


def timed(name: str, kind: Kind, frames: Iterator[Pixels], budget_ms: float) -> None:
    spent, closing, boards = joined(kind, frames)
    whole = [look for look in boards if look.board and look.board.ends_in_view(look.width, look.height)]
    print(
        f"{name}: {np.mean(spent):.1f} ms a frame, {np.mean(spent) / budget_ms:.0%} of {budget_ms:.0f} ms; "
        f"{np.median(closing):.0f} ms for a board's last frame (at most {max(closing):.0f}). "
        f"{len(whole)} whole boards of {BOARDS}, {sum(len(look.findings) for look in whole)} findings"
    )


def frame_by_frame(strips: list[Pixels]) -> None:
    pipeline = Pipeline(Model.load(Subject.BOARD))
    pipeline(strips[0])
    started = time.process_time()
    for strip in strips * BOARDS:
        pipeline(strip)
    print(
        f"Each alone, without joining: {1000 * (time.process_time() - started) / len(strips) / BOARDS:.1f} ms a frame"
    )


def real_strips() -> list[Pixels]:
    return [picture.load(path) for path in sorted(STRIPS.iterdir())]


def passing(strips: list[Pixels], boards: int) -> Iterator[Pixels]:
    """Every strip holds wood: the gap is a part of each board's first."""
    first = strips[0].copy()
    first[: len(first) // 4] = first[: len(first) // 4, :1]
    return (strip.copy() for strip in [first, *strips[1:]] * boards + [first])


def main() -> None:
    cv2.setNumThreads(1)
    strips = real_strips()
    timed("2800 x 1024 strips", "strips", passing(strips, BOARDS), 1000 * STRIP_MM / SPEED_MM_S)
    frame_by_frame(strips)

    width, length = 612, round(STRIP_MM / VIDEO_MM)
    board = np.concatenate([picture.resize(strip, width, length) for strip in strips])[:, 38:-42]
    lead_in = VIDEO_SIZE[0]
    laid = [Laid(board, lead_in + number * (len(board) + length // 2), 270) for number in range(BOARDS)]
    step = round(SPEED_MM_S / VIDEO_FPS / VIDEO_MM)
    video = Conveyor.carrying(laid, lead_in, VIDEO_SIZE[1]).frames(VIDEO_SIZE[0], [step], Travel(False), fall_off=0.3)
    timed("1080p video with square pixels", "frames", video, 1000 / VIDEO_FPS)


if __name__ == "__main__":
    main()
