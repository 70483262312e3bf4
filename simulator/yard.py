"""A small simulated yard: one saw line and three piles."""

from dataclasses import dataclass

import numpy as np

from aggregator.grading.grade import grade
from aggregator.grading.rule_set import RuleSet
from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import Enrolment
from aggregator.yard.boards import Selection, list_boards
from aggregator.yard.piles import list_piles
from protocol.vocabulary import Subject
from simulator.boards import SCALE
from simulator.cameras import SimulatedCamera, passing_boards, standing_pile
from simulator.fleet import Fleet
from simulator.saw_line import LINE

PILES = {"Spruce, north": 120, "Spruce, east": 190, "Pine, gate": 60}  # with their logs
BOARD_INTERVAL_S, PILE_INTERVAL_S = 2, 8
PILE_LOOKS = 5


@dataclass(frozen=True)
class Score:
    boards_captured: int
    boards_stored: int
    boards_graded_as_truth: int
    logs_true: int
    logs_counted: int
    logs_miscounted: int  # over and under, pile by pile


def start_yard(fleet: Fleet, seed: int, boards: int) -> dict[str, SimulatedCamera]:
    """The cameras, by the name of their line or pile."""
    line_rng, *pile_rngs = np.random.default_rng(seed).spawn(1 + len(PILES))
    cameras = {LINE: SimulatedCamera(passing_boards(line_rng), BOARD_INTERVAL_S, boards)}
    fleet.add(Enrolment("line-camera", Subject.BOARD, LINE, SCALE), cameras[LINE], BOARD_INTERVAL_S)
    for site, ((name, logs), rng) in enumerate(zip(PILES.items(), pile_rngs, strict=True)):
        cameras[name] = SimulatedCamera(standing_pile(rng, logs, site), PILE_INTERVAL_S, PILE_LOOKS)
        fleet.add(Enrolment(f"pile-camera-{site + 1}", Subject.PILE, name), cameras[name], PILE_INTERVAL_S)
    return cameras


def score(database: Database, rules: RuleSet, cameras: dict[str, SimulatedCamera]) -> Score:
    """What the aggregator holds, against what the cameras were shown."""
    true_grades = {name: grade(look, rules, SCALE) for name, look in cameras[LINE].truth.items()}
    with database.reading() as db:
        boards = list_boards(db, Selection(), max(1, len(true_grades)))
        counted = {pile.name: pile.log_count or 0 for pile in list_piles(db, now_ms()).items}
    true_counts = {name: list(cameras[name].truth.values())[-1].log_count or 0 for name in PILES}
    given = ((board.grade, true_grades[board.image]) for board in boards.items)
    return Score(
        boards_captured=len(true_grades),
        boards_stored=boards.total,
        boards_graded_as_truth=sum(bool(found and true and found.name == true.name) for found, true in given),
        logs_true=sum(true_counts.values()),
        logs_counted=sum(counted.values()),
        logs_miscounted=sum(abs(counted[name] - true_counts[name]) for name in PILES),
    )
