"""`demo` and `simulate`: a whole yard in this process, with its data in a temporary folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from aggregator import service
from aggregator.grading.rule_set import RuleSet
from aggregator.roles import Role
from aggregator.store import tokens
from edge_node.sources.folder import files_in
from protocol.errors import SetupError, UserError
from protocol.vocabulary import Subject
from simulator import own_pictures, yard
from simulator.fleet import Fleet
from timberwatch.options import RULES

POLL_S = 0.1
PILE_LOOKS = 5


@contextmanager
def _temporary_aggregator(stop: Event, port: int, mqtt_port: int) -> Iterator[service.Aggregator]:
    with (
        TemporaryDirectory(prefix="timberwatch-") as folder,
        service.running(Path(folder), RuleSet.named(RULES), stop, port, mqtt_port, any_port=True) as aggregator,
    ):
        yield aggregator


def demo(images: Path | None, port: int, mqtt_port: int, stop: Event) -> None:
    if images and not (images.is_dir() and next(files_in(images), None)):
        raise SetupError(f"--images {images}: not a folder with pictures in it")
    with _temporary_aggregator(stop, port, mqtt_port) as aggregator, Fleet(aggregator, stop) as fleet:
        with aggregator.database.writing() as db:
            token = tokens.add(db, "demo", Role.VIEWER)
        what = "your pictures" if images else "a simulated yard"
        print(f"Timberwatch is running on {what}. Open this link; it signs you in:\n")
        print(f"    {aggregator.url}/signin?token={token}\n")
        print("Ctrl-C stops the demo and deletes its data.", flush=True)
        if images:
            _play(images, fleet, stop)
        else:
            yard.start_yard(fleet, seed=0)
        stop.wait()


def _play(images: Path, fleet: Fleet, stop: Event) -> None:
    boards = own_pictures.OwnBoards(images)
    fleet.start("line-camera", Subject.BOARD, "Your boards", boards, None)
    while not boards.piles:
        if stop.wait(POLL_S):
            return
    fleet.start(
        "pile-camera", Subject.PILE, "Your piles", own_pictures.OwnPiles(boards.piles), own_pictures.PILE_INTERVAL_S
    )


def scored_yard(seed: int, boards: int, as_json: bool, stop: Event) -> None:
    with _temporary_aggregator(stop, 0, 0) as aggregator:
        with Fleet(aggregator, stop, once=True) as fleet:
            cameras = yard.start_yard(fleet, seed, boards, PILE_LOOKS)
            while not fleet.finished and not stop.wait(POLL_S):
                pass
        score = None if stop.is_set() else yard.score(aggregator.database, RuleSet.named(RULES), cameras)
    if score is None:
        raise UserError("stopped before the end")
    figures = asdict(score)
    print(
        json.dumps(figures) if as_json else "\n".join(f"{name.replace('_', ' ')}: {n}" for name, n in figures.items())
    )
