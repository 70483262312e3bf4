"""`demo` and `simulate`: a whole yard, with its data in a temporary folder."""

import json
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import numpy as np

from aggregator import service
from aggregator.grading.rule_set import RuleSet
from aggregator.roles import Role
from aggregator.serving import Serving
from aggregator.store import tokens
from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import Enrolment
from edge_node.listing import files_in
from protocol.errors import SetupError, UserError
from protocol.vocabulary import Subject
from simulator import lossy, own_pictures, saw_line, yard
from simulator.cameras import SeasonCamera
from simulator.fleet import Fleet
from simulator.season import score
from simulator.season.run import Play
from simulator.season.world import Season, Shot
from timberwatch.console import printable, progress, say, with_progress
from timberwatch.examining import examine
from timberwatch.options import RULES

POLL_S = 0.1
DEMO_DAYS, DEMO_HOURS = 60, (12,)  # a user is waiting
USUAL_HISTORY_S, MOST_SLOWING = 25, 4  # of CPU time, on a machine that runs the live yard on about a quarter of a core


@contextmanager
def _temporary_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="timberwatch-") as folder:
        yield Path(folder)


def demo(images: Path | None, port: int, mqtt_port: int, stop: Event) -> None:
    if images and not (images.is_dir() and next(files_in(images), None)):
        raise SetupError(f"--images {images}: not a folder with pictures in it")
    with _temporary_folder() as folder:
        history = None if images else _history(folder, stop)
        if stop.is_set():
            return
        running = service.running(folder, RuleSet.named(RULES), examine, stop, Serving(port, mqtt_port, any_port=True))
        with running as aggregator, Fleet(aggregator, stop) as fleet:
            with aggregator.database.writing() as db:
                token = tokens.add(db, "demo", Role.ADMIN)
            what = "your pictures" if images else "a simulated yard"
            print(f"Timberwatch is running on {what}. Open this link; it signs you in:\n")
            print(f"    {aggregator.url}/signin?token={token}\n")
            print("Ctrl-C stops the demo and deletes its data.", flush=True)
            if images:
                _show(images, fleet, stop)
            elif history:
                _go_on(history, fleet)
            stop.wait()


def _go_on(history: Play, fleet: Fleet) -> None:
    """A slow machine gets a slow yard, or the nodes would take all of its time and the pages would have to wait."""
    slowing = min(max(1, time.process_time() / USUAL_HISTORY_S), MOST_SLOWING)
    period_s, interval_s = round(slowing * saw_line.PERIOD_S), round(slowing * yard.PILE_INTERVAL_S)
    saw_line.start_sawing(fleet, np.random.default_rng(0), history.season.piles[0].name, period_s)
    for name, config in history.configs.items():
        live = config.model_copy(update={"look_interval_s": interval_s})
        fleet.start(live, SeasonCamera(history.season, name, interval_s))


def _history(folder: Path, stop: Event) -> Play:
    print(f"Playing {DEMO_DAYS} days of a simulated yard through the cameras' vision first.", flush=True)
    with Database.open(folder) as database:
        play = Play(Season(0, DEMO_DAYS, DEMO_HOURS), database, RuleSet.named(RULES), now_ms())
        for _ in _rounds(play, stop):
            pass
    return play


def _rounds(play: Play, stop: Event) -> Iterator[list[Shot]]:
    for shots in with_progress(play.rounds(), len(play.season.times_s), "The season"):
        if stop.is_set():
            return
        yield shots


def _show(images: Path, fleet: Fleet, stop: Event) -> None:
    boards, shown = own_pictures.OwnBoards(images), 0
    fleet.add(Enrolment("line-camera", Subject.BOARD, "Your boards"), boards, None)
    while not stop.wait(POLL_S):
        for path in boards.piles[shown:]:
            if shown == own_pictures.MOST_PILES:
                say(f"Only the first {shown} pictures of piles are shown; `timberwatch inspect pile` takes any number.")
                return
            shown += 1
            wanted = Enrolment(f"pile-camera-{shown}", Subject.PILE, f"{shown}. {printable(path.stem)[:80]}")
            fleet.add(wanted, own_pictures.OwnPile(path), own_pictures.PILE_INTERVAL_S)


def scored_yard(seed: int, boards: int, as_json: bool, stop: Event) -> None:
    rules = RuleSet.named(RULES)
    with _temporary_folder() as folder, service.running(folder, rules, examine, stop, Serving()) as aggregator:
        with Fleet(aggregator, stop, once=True) as fleet, progress("The yard") as tell:
            cameras = yard.start_yard(fleet, seed, boards)
            while not fleet.finished and not stop.wait(POLL_S):
                tell(len(cameras[saw_line.LINE].truth), boards)
        _print(None if stop.is_set() else yard.score(aggregator.database, rules, cameras), as_json)


def scored_season(seed: int, days: int, as_json: bool, stop: Event) -> None:
    with _temporary_folder() as folder, Database.open(folder) as database:
        play = Play(Season(seed, days), database, RuleSet.named(RULES), now_ms())
        scorer = score.Scorer(play)
        for shots in _rounds(play, stop):
            scorer.note(shots)
        _print(None if stop.is_set() else scorer.score(), as_json)


def scored_link(seed: int, hours: int, as_json: bool, stop: Event) -> None:
    with _temporary_folder() as folder, Database.open(folder) as database:
        logging.getLogger("edge_node").setLevel(logging.ERROR)
        world = lossy.World(database, hours, seed)
        for _ in with_progress(world.hours(), hours, "The link"):
            if stop.is_set():
                break
        _print(None if stop.is_set() else world.score(), as_json)


def scored_storm(name: str, database: str | None, seed: int, as_json: bool, stop: Event) -> bool:
    """Whether it was weathered."""
    from simulator.storm.run import Storm  # needs Linux
    from simulator.storm.scenario import SHIPPED, Scenario, Store

    if name not in SHIPPED and not Path(name).exists():
        raise SetupError(f"{name}: not a file, and not one of yard, season, link, {', '.join(SHIPPED)}")
    scenario = Scenario.read(SHIPPED.get(name, Path(name)))
    scenario = scenario.model_copy(update={"database": Store(database or scenario.database)})
    logging.getLogger("protocol").setLevel(logging.ERROR)  # its own sorter loses the broker too
    with _temporary_folder() as folder, progress("The storm"):
        result = Storm(scenario, seed, [sys.executable, "-P", "-m", "timberwatch"], say).play(folder, stop)
    _print(result, as_json)
    return bool(result and result.passed)


def _print(result: Any, as_json: bool) -> None:
    if result is None:
        raise UserError("stopped before the end")
    figures = asdict(result)
    print(
        json.dumps(figures) if as_json else "\n".join(f"{name.replace('_', ' ')}: {n}" for name, n in figures.items())
    )
