"""Each node looks once an hour. The pile is dark at night and is sawn by day, and now and then the link is down."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import numpy as np

from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import Enrolment
from benchmarks.meters import own_process
from benchmarks.month.aggregator import Aggregator
from benchmarks.month.node import Node
from benchmarks.month.remote import Remote, Used
from protocol import signing
from protocol.vocabulary import Subject
from simulator.boards import SCALE, render_board
from simulator.fleet import enrol_simulated
from simulator.piles import render_pile, stack

HOUR_S, DAY_HOURS, DARK_HOURS = 3600, 24, 10
LOGS, TURN_DAYS = 45, 3  # after which the pile is delivered again
CUT_OFF_HOURS = range(26, 38)  # of every week
AGGREGATOR = "aggregator"


def days(folder: Path, seed: int, how_many: int) -> Iterator[dict[str, Used]]:
    """After each, what the aggregator and the nodes have used. The last one ends now."""
    rng, start_ms = np.random.default_rng(seed), now_ms() - 1000 * HOUR_S * DAY_HOURS * how_many
    logs = stack(rng, LOGS)
    piles = [render_pile(logs[: LOGS - 8 * day], rng).pixels for day in range(TURN_DAYS)]
    with ExitStack() as held:
        nodes, database = {}, held.enter_context(Database.open(folder))
        for subject in (Subject.PILE, Subject.BOARD):
            wanted = Enrolment(subject, subject, subject, SCALE if subject is Subject.BOARD else None)
            config = enrol_simulated(database, wanted, HOUR_S, start_ms).model_copy(update={"heartbeat_s": HOUR_S})
            nodes[subject] = Remote(held.enter_context(own_process()), Node, config, start_ms)
        aggregator = Remote(held.enter_context(own_process()), Aggregator, folder, start_ms)
        for hour in range(DAY_HOURS * how_many):
            at_ms, (day, of_the_day) = start_ms + 1000 * HOUR_S * hour, divmod(hour, DAY_HOURS)
            light = 20 if of_the_day < DARK_HOURS else 1
            nodes[Subject.PILE].call(Node.look, at_ms, piles[day % TURN_DAYS] // light)
            nodes[Subject.BOARD].call(Node.look, at_ms, render_board(rng).pixels)
            _talk(nodes, None if hour % (7 * DAY_HOURS) in CUT_OFF_HOURS else aggregator, at_ms)
            aggregator.call(Aggregator.do_chores, at_ms + 1000)
            if of_the_day == DAY_HOURS - 1:
                stored = aggregator.call(Aggregator.be_read)
                assert stored == len(nodes) * (hour + 1), f"{stored} reports after {hour + 1} hours"
                yield {name: each.used() for name, each in (nodes | {AGGREGATOR: aggregator}).items()}


def _talk(nodes: dict[Subject, Remote], aggregator: Remote | None, at_ms: int) -> None:
    """Until the nodes have no more to say."""
    answers: list[tuple[str, bytes]] = []
    for moment_ms in count(at_ms, 10):
        messages = []
        for name, node in nodes.items():
            messages += node.call(Node.talk, moment_ms, [it for to, it in answers if signing.node_of(to) == name])
        if not (messages and aggregator):
            return
        answers = aggregator.call(Aggregator.take, moment_ms, messages)
