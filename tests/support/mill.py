"""A mill whose camera takes knots for larger than they are, and its grader. Boards are as in `line.py`."""

from bisect import bisect_left
from random import Random

from aggregator.line.review import Review, review
from protocol.vocabulary import Box, Face, Finding, Kind
from tests.support.bench import RULES, T0, board_look
from tests.support.line import SawLine

LIMITS_PX = 75, 150, 200  # 15, 30 and 40% of the width


def knotted(width_px):
    return board_look(Finding(Kind.DEAD_KNOT, 0.9, Box(150, 100, round(width_px), 30)))


def sawn(count, oversize, seed=1):
    """What the camera sees of each board, and its true rank."""
    chance = Random(seed)
    widths = [chance.uniform(50, 230) for _ in range(count)]
    return [(knotted(width * oversize * chance.gauss(1, 0.02)), bisect_left(LIMITS_PX, width)) for width in widths]


class Mill:
    def __init__(self, bench, boards=240, oversize=1.16):
        self.bench, self.line = bench, SawLine(bench, [Face.TOP])
        made = sawn(boards, oversize)
        bench.send("top", 1000, reports=[self.line.entry("top", look, at) for at, (look, _) in enumerate(made, 1)])
        self.truth = {board_id: RULES.ranking[rank] for board_id, (_, rank) in enumerate(made, 1)}

    def grade(self, ids=None, **fields):
        with self.bench.database.writing() as db:
            for board_id in self.truth if ids is None else ids:
                review(db, board_id, Review(grade=self.truth[board_id], **fields), "grader", T0)
        return self
