"""A pile whose looks are made up from the truth, so that fusion and advice are tested without the networks."""

from dataclasses import replace
from functools import cache

import numpy as np

from aggregator.alerts.review import review
from aggregator.fusion.corrections import Correction
from aggregator.fusion.replay import Fuser
from aggregator.stock.details import Details
from aggregator.store import piles, setups
from aggregator.store.enrolment import enrolled
from aggregator.store.tables import spans
from aggregator.yard import correcting
from aggregator.yard.alerts import list_alerts
from aggregator.yard.logs import get_log, with_logs
from aggregator.yard.movements import list_movements
from aggregator.yard.piles import get_pile
from aggregator.yard.scenes import scene_at
from protocol import wire_pb2 as wire
from protocol.vocabulary import Condition, Crack, Finding, Framing, Kind, Look, Subject, Surface, Unusable
from simulator.landscape import HEIGHT, WIDTH
from simulator.piles import stack
from simulator.pose import Pose
from tests.support.bench import T0, report

FRESH = Condition(Crack.NONE, Surface.FRESH, False, tone=200)
STAINED = replace(FRESH, surface=Surface.STAINED, oxidised_share=0.5, oxidised_zones=0xFF, tone=120)
NIGHT = Look(Subject.PILE, WIDTH, HEIGHT, Unusable.TOO_DARK)
STILL = Pose()
HOUR_S = 3600


@cache
def stacked(count=60, seed=0):
    """Every prefix is a stable pile."""
    return stack(np.random.default_rng(seed), count)


def seen(logs, condition=FRESH, pose=STILL, confidence=0.85, view_id=1, **framing):
    """`condition` is one for all, or a function of the log."""
    ends = tuple(
        Finding(Kind.LOG_END, confidence, box, layer=1, condition=condition(log) if callable(condition) else condition)
        for log in logs
        if (box := pose.box_of(log))
    )
    return Look(
        Subject.PILE, WIDTH, HEIGHT, None, ends, None, frozenset({Kind.LOG_END}), 1, Framing(view_id, **framing)
    )


class WatchedPile:
    """Its cameras look once an hour, and each look comes with a heartbeat."""

    def __init__(self, bench, name="North"):
        self.bench, self.name, self.at_s, self._sequence = bench, name, 0, 0

    def look(self, look, times=1, node="a", every_s=HOUR_S, preview=None):
        if node not in self.bench.keys:
            self.bench.enrol(node, Subject.PILE, self.name)
        for _ in range(times):
            self.at_s, self._sequence = self.at_s + every_s, self._sequence + 1
            body = report(look, self.at_s)
            intervals = {"interval_ms": 1000 * every_s, "look_interval_ms": 1000 * every_s}
            beat = wire.Heartbeat(now=body.captured, run_id=1, running_ms=1000 * self.at_s, **intervals)
            entry = wire.Entry(sequence=self._sequence, body=body.SerializeToString())
            previews = [wire.Entry(sequence=self._sequence, body=preview)] if preview else []
            self.bench.send(node, self.at_s, heartbeat=beat, reports=[entry], previews=previews)
            self.review()

    def review(self, later_s=0, listening_s=0):
        self.at_s += later_s
        with self.bench.database.writing() as db:
            db.execute(spans.delete().where(spans.c.state == "listening"))
        self.bench.listen(listening_s, self.at_s)
        review(self.bench.database, self.now_ms)

    @property
    def now_ms(self):
        return T0 + 1000 * self.at_s

    def change(self, how):
        with self.bench.database.writing() as db:
            how(db, piles.ids_by_name(db)[self.name.casefold()])
        Fuser(self.bench.database).catch_up()
        self.review()

    def describe(self, **details):
        self.change(lambda db, pile_id: piles.describe(db, pile_id, Details(**details), self.now_ms))

    def calibrate(self, given, node="a", how=setups.calibrate):
        def change(db, _):
            (camera,) = (each for each in enrolled(db) if each.name == node)
            how(db, camera, given, setups.Signature("test", self.now_ms))

        self.change(change)

    def correct(self, log_id, kind, state=None):
        correction, signature = Correction(kind=kind, state=state), setups.Signature("Ann", self.now_ms)
        self.change(lambda db, pile_id: correcting.correct_log(db, pile_id, log_id, correction, signature))

    def count(self, log_count):
        signature = setups.Signature("Ann", self.now_ms)
        self.change(lambda db, pile_id: correcting.correct_count(db, pile_id, log_count, signature))

    def scene(self, at_ms=None):
        with self.bench.database.reading() as db:
            return scene_at(db, self.now(), at_ms)

    def number_of(self, log):
        """Of the one that lies where this simulated log does, if any."""
        return next((each.id for each in self.now().logs if each.boxes["a"] == tuple(STILL.box_of(log))), None)

    def log(self, log_id):
        with self.bench.database.reading() as db:
            return get_log(db, self.now(), log_id)

    def now(self):
        with self.bench.database.reading() as db:
            return with_logs(db, get_pile(db, self.now_ms, piles.ids_by_name(db)[self.name.casefold()]))

    def movements(self):
        with self.bench.database.reading() as db:
            return [(each.kind, each.change) for each in reversed(list_movements(db, self.now(), 999).items)]

    def history(self, log_id):
        return [(event.what, event.state) for event in self.log(log_id).history]

    def alerts(self):
        with self.bench.database.reading() as db:
            return [(alert.kind, alert.open) for alert in reversed(list_alerts(db, 999).items)]
