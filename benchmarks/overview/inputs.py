"""What the rows work on. Each is made from the run's seed when a row first asks for it."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from itertools import cycle, islice
from pathlib import Path
from sys import stderr
from typing import Any

import numpy as np

from benchmarks.big_yard.building import Size, build
from edge_node.picture import to_jpeg
from protocol.vocabulary import Subject
from simulator.boards import render_board
from simulator.piles import render_pile, stack
from simulator.scene import Scene
from tests.support.labelled import scenes_folder

SCENES, LOGS = {Subject.BOARD: 30, Subject.PILE: 6}, 60  # larger folders hold the same scenes over again
YARD, YARD_DAYS = Size(5000, 10), 30


class Inputs:
    def __init__(self, scratch: Path, seed: int, peer_python: Path, stack: ExitStack) -> None:
        self.scratch, self.seed, self.peer_python, self.stack = scratch, seed, peer_python, stack
        self._made: dict[tuple[object, ...], Any] = {}

    def once[T](self, make: Callable[..., T], *arguments: object) -> T:
        """What `make` gives for these inputs and arguments, which several rows can then share."""
        if (key := (make, *arguments)) not in self._made:
            self._made[key] = make(self, *arguments)
        return self._made[key]


def scenes(inputs: Inputs, subject: Subject) -> list[Scene]:
    rng = np.random.default_rng(inputs.seed)
    if subject is Subject.BOARD:
        return [render_board(rng) for _ in range(SCENES[subject])]
    return [render_pile(stack(rng, LOGS), rng) for _ in range(SCENES[subject])]


def pictures(inputs: Inputs, subject: Subject, count: int) -> Path:
    (folder := inputs.scratch / f"{count} {subject}s").mkdir()
    jpegs = [to_jpeg(scene.pixels, 90) for scene in inputs.once(scenes, subject)]
    for number, jpeg in enumerate(islice(cycle(jpegs), count)):
        (folder / f"{number}.jpg").write_bytes(jpeg)
    return folder


def labelled(inputs: Inputs, subject: Subject, count: int) -> Path:
    every = list(islice(cycle(inputs.once(scenes, subject)), count))
    return scenes_folder(inputs.scratch / f"{count} labelled {subject}s", every)


def yard(inputs: Inputs, times: int) -> Path:
    """A copy of its folder, which holds `data`."""
    built = inputs.once(_yards)[times]
    shutil.rmtree(copy := built.with_name(f"{built.name}, in use"), ignore_errors=True)
    return shutil.copytree(built, copy)


def _yards(inputs: Inputs) -> dict[int, Path]:
    folders = {times: inputs.scratch / f"yard {times}" for times in (1, 10)}
    with redirect_stdout(stderr):
        build({at / "data": Size(*(times * each for each in YARD)) for times, at in folders.items()}, YARD_DAYS)
    return folders
