"""One node's process in a storm: the real node, on a source that tells the ledger of every picture.

A few rendered boards come round and round, and the network looks at each only once, so that two cores can carry a
fleet. Each line of its input moves its wall clock by so many seconds.
"""

import json
import logging
import sys
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from threading import Event, Thread

import numpy as np

from edge_node.config import NodeConfig
from edge_node.node import Node
from edge_node.outbox import Bookmark
from edge_node.picture import Pixels
from edge_node.sources.base import Frame, Run
from edge_node.vision.board import Finishing
from edge_node.vision.known import Known
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from edge_node.vision.presenting import presented
from protocol.vocabulary import Look, Subject

KEY = b"\0storm"


class Remembering(Pipeline):
    def __init__(self, boards: list[Pixels]) -> None:
        super().__init__(Model.load(Subject.BOARD))
        self._seen = {id(it): (Pipeline.looks(self, it)[0], presented(it, self.description)[0]) for it in boards}

    def looks(self, pixels: Pixels, known: Known | None = None, finish: Finishing | None = None) -> tuple[Look, ...]:
        look, shown = self._seen[id(pixels)]
        return (finish(look, shown) if finish else look,)


class Numbered:
    """Picture n is there at `start_s` + n / `rate`: as a file from then on, or before a camera at that moment alone."""

    def __init__(self, boards: list[Pixels], files: bool, start_s: float, rate: float, pictures: int) -> None:
        self._boards, self._files, self._start_s, self._rate, self._pictures = boards, files, start_s, rate, pictures

    def frames(self, run: Run) -> Iterator[Frame]:
        passed = int(run.bookmark(KEY) or 0) if self._files else max(0, int((time.time() - self._start_s) * self._rate))
        for number in count(passed + 1):
            if number > self._pictures or run.stop.wait(max(0, self._start_s + number / self._rate - time.time())):
                return
            bookmark = Bookmark(KEY, str(number)) if self._files else None
            frame = Frame(self._boards[number % len(self._boards)], str(number), bookmark)
            _tell("took", number)
            yield frame
            _tell("kept", number)


def _tell(what: str, number: int = 0, at_s: float | None = None) -> None:
    print(what, number, at_s or time.time(), flush=True)


def main(file: str, boards: str, files: bool, start_s: float, rate: float, pictures: int, ahead_s: float) -> None:
    true_ns, ahead = time.time_ns, [ahead_s]
    time.time_ns = lambda: true_ns() + round(1e9 * ahead[-1])
    stop = Event()

    def obey() -> None:
        ahead.extend(map(float, sys.stdin))
        stop.set()

    pipeline = Remembering(pixels := list(np.load(boards).values()))
    if not start_s:  # the storm begins when all are ready, however slow the machine
        _tell("ready")
        start_s = float(sys.stdin.readline())
    Thread(target=obey, daemon=True).start()
    config, source, untold = (
        NodeConfig.read(Path(file)),
        Numbered(pixels, files, start_s, rate, pictures),
        list[float](),
    )

    def source_of(_: NodeConfig) -> Numbered:
        """Asked once the outbox is open. A fault that came before would find none to harm."""
        if untold:
            _tell("up", at_s=untold.pop())
        return source

    untold.append(time.time())
    Node(config, source_of, lambda _: pipeline).run(stop)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    main(**json.loads(sys.argv[1]))
