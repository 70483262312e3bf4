"""Crops for the pool, sent as a node sends them."""

from functools import cache

import numpy as np

from aggregator.pool import labels, lessons, listing
from aggregator.store import tables
from edge_node.picture import to_jpeg
from protocol import crop_codec
from protocol import wire_pb2 as wire
from protocol.vocabulary import Box, Crop, Finding, Kind
from simulator.boards import bare_wood
from simulator.defects import paint
from tests.support.bench import T0, board_look, report

BOXES = {Kind.CRACK: Box(122, 24, 12, 80), None: Box(108, 52, 40, 24)}


@cache
def _wood():
    return bare_wood(np.random.default_rng(0), Box(0, 0, 612, 128), 300, [])


@cache
def crop_of(shows=Kind.DEAD_KNOT, found=Kind.DEAD_KNOT, seed=0):
    """It `shows` a defect of that kind, or clear wood for None."""
    rng, box = np.random.default_rng(seed), BOXES.get(shows, BOXES[None])
    left = int(rng.integers(612 - 256))
    wood = _wood()[:, left : left + 256].copy()
    if shows:
        paint(rng, wood, Finding(shows, 1, box))
    return Crop(to_jpeg(wood.clip(0, 255).astype(np.uint8), 85), 256, 128, Finding(found, 0.4, box))


def send_boards(bench, boards, node="a", first=1, version=2):
    """Each is a list of its crops. Gives the receipt."""
    reports, crops = [], []
    for sequence, own in enumerate(boards, first):
        built = report(board_look(*(crop.finding for crop in own)), at_s=sequence)
        built.model_version = version
        reports.append(wire.Entry(sequence=sequence, body=built.SerializeToString()))
        crops.append(wire.Entry(sequence=sequence, body=crop_codec.packed(dict(enumerate(own)))))
    return bench.send(node, first + len(boards), reports=reports, crops=crops)[0]


def pooled(bench, **filters):
    """Oldest first."""
    with bench.database.reading() as db:
        return listing.list_crops(db, listing.Selection(**filters), 5000).items[::-1]


def label_all(bench, words):
    with bench.database.writing() as db:
        for crop, word in zip(pooled(bench), words, strict=False):
            labels.label(db, crop.id, word, "grader", T0)


def begin_lesson(bench):
    with bench.database.writing() as db:
        db.execute(tables.lessons.insert().values(started_ms=T0, started_by="grader", heard_ms=T0))


def outcome(better=True, old=b"old", new=b"new", version=3):
    return lessons.Outcome(
        old_version=2,
        old_sha256=lessons.sha256_of(old),
        version=version,
        sha256=lessons.sha256_of(new),
        learnt_from=30,
        set_aside=10,
        right_before=2,
        right_after=9 if better else 2,
        luck=0.01 if better else 1,
        new_kinds=[],
        weakened=[],
        better=better,
    )
