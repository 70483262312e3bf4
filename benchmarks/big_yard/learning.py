"""A little of all that is learnt on site, so that its routes and pages have something to show."""

from sqlalchemy import Connection, func, select

from aggregator.pool import lessons
from aggregator.pool.likeness import likeness_of
from aggregator.quality import records
from aggregator.quality.choosing import Wanted, choose
from aggregator.quality.fitting import fit
from aggregator.quality.predicting import predict_own
from aggregator.store import policies, rule_sets
from aggregator.store.tables import boards, crop_bodies, crops, lots, reports
from benchmarks.big_yard.sending import RULES
from protocol import crop_codec
from protocol.vocabulary import Kind
from tests.support.pool import crop_of, outcome
from tests.support.properties import as_csv, pieces

CROPS, PIECES = 1000, 200


def write_learning(db: Connection, at_ms: int) -> None:
    _pool(db, at_ms)
    lessons.finish(db, lessons.begin(db, "manager 1", at_ms), outcome(better=False), b"")
    rule_sets.keep(db, RULES, at_ms)
    policies.change(db, policies.add(db, RULES, with_agent=False), state="learnt")
    chosen = choose(as_csv(pieces(PIECES)), Wanted())
    model_id = records.add_model(db, model := fit(chosen, "tests 1.csv"), None, at_ms)
    records.add_result(db, predict_own(model, chosen), model_id, db.scalar(select(func.max(lots.c.id))), at_ms)


def _pool(db: Connection, at_ms: int) -> None:
    """A crop of each of the latest boards. Every fifth has a label."""
    shown = [crop_of(kind) for kind in (Kind.DEAD_KNOT, Kind.CRACK, None)]
    latest = select(reports).join(boards, boards.c.id == reports.c.id).order_by(boards.c.id.desc()).limit(CROPS)
    for number, report in enumerate(reversed(db.execute(latest).all()), 1):
        crop = shown[number % len(shown)]
        origin = {"report_id": report.id, "number": 0, "board_id": report.id, "node_id": report.node_id}
        times = {"captured_ms": report.captured_ms, "stored_ms": report.stored_ms}
        found = {"model_version": 2, "kind": crop.finding.kind, "likeness": likeness_of(crop)}
        word = {} if number % 5 else {"label": Kind.DEAD_KNOT, "labelled_by": "manager 1", "labelled_ms": at_ms}
        new = crops.insert().values(**origin, **times, **found, **word, set_aside=not number % 4)
        body = crop_codec.to_crop(crop, 0).SerializeToString()
        db.execute(crop_bodies.insert().values(id=db.scalar(new.returning(crops.c.id)), content=body))
