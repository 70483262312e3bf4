"""A few piles, with every look of theirs ingested and folded. Each is delivered, stains and is sawn, over and over."""

from dataclasses import replace

import numpy as np

from aggregator.fusion.replay import Fuser
from aggregator.stock.details import Details
from aggregator.store import piles
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolment
from aggregator.store.tables import snapshots
from benchmarks.big_yard.sending import DAY_MS, HOUR_MS, Sender, deliver
from edge_node.picture import to_jpeg
from edge_node.previews import PREVIEW_QUALITY, shrunk
from protocol import codec
from protocol.vocabulary import Look, Scale, Subject
from simulator.piles import render_pile
from tests.support.piles import FRESH, NIGHT, STAINED, seen, stacked

KINDS = (80, "spruce"), (120, "pine"), (150, "spruce"), (180, "birch"), (200, "larch")  # logs, and their species
LOOK_MS, TURN_DAYS, PREVIEW_DAYS = 6 * HOUR_MS, 80, 14
DARK = codec.to_report(NIGHT).SerializeToString()


def watch_piles(database: Database, since_ms: int, days: int) -> None:
    """Four looks a day: one in the dark, a full one, and two that say that nothing has changed."""
    cameras, jpegs = [], []
    for number, (logs, species) in enumerate(KINDS, 1):
        wanted = Enrolment(f"camera-{number}", Subject.PILE, f"Pile {number}", Scale(8, 8))
        cameras.append(Sender(database, wanted, since_ms, LOOK_MS))
        pixels = render_pile(stacked(logs, number), np.random.default_rng(number)).pixels
        jpegs.append(to_jpeg(shrunk(pixels, Subject.PILE), PREVIEW_QUALITY))
        with database.writing() as db:
            details = Details(place=f"Row {number}", species=species, log_length_m=4, price_per_m3=70 + 10 * number)
            piles.describe_all(db, {wanted.place: details}, since_ms)
            picture = {"width": pixels.shape[1], "height": pixels.shape[0], "jpeg": jpegs[-1]}
            db.execute(snapshots.insert().values(node_id=number, captured_ms=since_ms, **picture))
    for day in range(days):
        messages = []
        for number, (camera, jpeg) in enumerate(zip(cameras, jpegs, strict=True), 1):
            look = _look(number, (day + 16 * number) % TURN_DAYS)
            full, same = codec.to_report(look), codec.to_report(replace(look, findings=()))
            same.pile.unchanged_since = camera.sequence + 2
            bodies = DARK, full.SerializeToString(), *[same.SerializeToString()] * 2
            reports = [(since_ms + day * DAY_MS + at * LOOK_MS, body) for at, body in enumerate(bodies, 1)]
            messages += camera.messages(reports, {1: jpeg} if days - day <= PREVIEW_DAYS else {})
        deliver(database, messages)
    Fuser(database).catch_up()


def _look(number: int, age_days: int) -> Look:
    whole = stacked(KINDS[number - 1][0], number)
    sawn_tenths = max(0, age_days - 53) // 3
    left = whole[: len(whole) * (10 - sawn_tenths) // 10]
    stained = {(log.x, log.y) for at, log in enumerate(whole) if 7 * at % 100 < age_days - 25}
    return seen(left, lambda log: STAINED if (log.x, log.y) in stained else FRESH)
