"""A simulated saw line: whole boards pass a line-scan camera over each face."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from aggregator.line.orders import NewLot, start_lot
from aggregator.store.enrolment import Enrolment
from edge_node.sources.base import Frame, Run
from protocol.tuning import Join
from protocol.vocabulary import Box, Face, Subject
from simulator import marks
from simulator.boards import SCALE
from simulator.conveyor import Conveyor, Laid, plank
from simulator.fleet import Fleet, enrol_simulated

LINE = "Saw line 1"
STRIP_PX, LEAD_IN_PX = 224, 60
LENGTH_PX, PERIOD_S = 3480, 4  # 2.4 m
PRICES: dict[str, float] = {"Special": 420, "1": 340, "2": 260, "3": 170}
SOILING = None, marks.mould, None, None, None, marks.paint, None, None  # board by board, so that graders have work


def sawn_boards(
    rng: np.random.Generator, length_px: int = LENGTH_PX, soiling: Sequence[marks.Painter | None] = (None,)
) -> Iterator[Conveyor]:
    """Each with the belt before and behind it, in whole strips; the board ends in the last."""
    run_out, (dirt,) = -(LEAD_IN_PX + length_px) % STRIP_PX, rng.spawn(1)
    for painter in cycle(soiling):
        board = plank(rng, length_px)
        if painter:
            face = Box(0, 0, board.truth.width, length_px)
            marks.paint_mark(dirt, board.pixels, painter, face, [found.box for found in board.truth.findings])
        yield Conveyor.carrying([Laid(board.pixels, LEAD_IN_PX)], run_out)


@dataclass(frozen=True)
class LineCamera:
    boards: Iterable[Conveyor]
    start: float  # on the wall clock
    period_s: float
    ended: Callable[[tuple[float, float]], None] | None = None  # told when a board's last strip was given, and done

    def frames(self, run: Run) -> Iterator[Frame]:
        for number, board in enumerate(self.boards):
            strips, given = list(board.strips([STRIP_PX])), 0.0
            for index, strip in enumerate(strips):
                at_s = self.period_s * (number + index / len(strips))
                if run.stop.wait(self.start + at_s - time.time()):
                    return
                given = time.time()
                yield Frame(strip, at_ms=1000 * at_s, lasts_ms=1000 * self.period_s / len(strips))
            if self.ended:
                self.ended((given, time.time()))


def start_cameras(fleet: Fleet, line: str, cameras: Mapping[Face, LineCamera], preview_interval_s: float) -> None:
    enrolments = [Enrolment(f"{face}-camera", Subject.BOARD, line, SCALE, face=face) for face in cameras]
    for config in [enrol_simulated(fleet.database, wanted, None) for wanted in enrolments]:
        joining = config.model_copy(update={"join": Join.STRIPS, "preview_interval_s": preview_interval_s})
        fleet.start(joining, cameras[config.face])


def start_sawing(fleet: Fleet, rng: np.random.Generator, pile: str, period_s: float) -> None:
    start, (top, bottom) = time.time() + 1, rng.spawn(2)
    boards = {Face.TOP: sawn_boards(top, soiling=SOILING), Face.BOTTOM: sawn_boards(bottom)}
    cameras = {face: LineCamera(boards[face], start, period_s) for face in boards}
    start_cameras(fleet, LINE, cameras, preview_interval_s=0)
    start_lot(fleet.database, NewLot(name="Boards, 25 mm", thickness_mm=25, pile=pile, prices_per_m3=PRICES))
