"""Crops from the wire to a grader's label, an export and a model on offer."""

import io
import json
from dataclasses import replace
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aggregator.fusion.state import DAY_MS
from aggregator.ingest import crops as intake
from aggregator.pool import labels, lessons
from aggregator.store.database import now_ms
from aggregator.store.names import Conflict
from aggregator.upkeep.backups import back_up, restore
from aggregator.upkeep.retention import Retention, prune, retain
from edge_node.outbox import Key, Part
from edge_node.vision.model import SHIPPED
from model_training.folders.read import read_folder
from protocol import crop_codec
from protocol import wire_pb2 as wire
from protocol.errors import UnreadableReport
from protocol.vocabulary import Box, Kind, Subject
from tests.support.bench import T0, board_look, report
from tests.support.pool import crop_of, label_all, outcome, pooled, send_boards
from tests.support.processes import call

on_sqlite = pytest.mark.parametrize("data", ["sqlite"], indirect=True)
MODEL = (SHIPPED / "board.tflite").read_bytes()


@pytest.fixture
def three(bench):
    bench.enrol("a")
    send_boards(bench, [[crop_of(), crop_of(Kind.CRACK, Kind.UNKNOWN)], [crop_of(None)]])


@on_sqlite
def test_a_nodes_crops_arrive_once_though_their_first_receipt_is_lost(bench, node):
    body = report(board_look(crop_of().finding)).SerializeToString()
    node.outbox.put_all([(body, None, crop_codec.packed({0: crop_of()}))], [], can_wait=False)
    lost = []
    node.passes = lambda upwards, _: upwards or not node.sent[-1].crops or bool(lost) or lost.append(1)
    node.run(10, until=lambda: not node.outbox.due(1))
    assert sum(bool(message.crops) for message in node.sent) == 2 and node.outbox.due(1) == []
    assert [(crop.board, crop.kind) for crop in pooled(bench)] == [(1, Kind.DEAD_KNOT)]
    assert node.outbox.body(Key(Part.CROPS, 1)) is None


def test_crops_wait_for_their_report_and_belong_to_the_board_of_either_face(bench, line):
    look, packed = board_look(crop_of().finding), crop_codec.packed({0: crop_of()})
    line.sees("top", "1", 10, trigger=7)
    early = [wire.Entry(sequence=2, body=packed)]
    assert bench.send("bottom", 10, crops=early) == [] and pooled(bench) == []
    line.sees("bottom", look, 10, trigger=7)
    assert bench.send("bottom", 11, crops=early)[0].crops == [2]
    assert [(crop.board, crop.node) for crop in pooled(bench)] == [(line.boards()[0].id, "bottom")]


@on_sqlite
def test_a_crop_that_cannot_be_used_is_receipted_and_not_kept(bench):
    bench.enrol("a")
    good = crop_of()
    bad = [
        replace(good, jpeg=b"<svg/>"),
        replace(good, jpeg=good.jpeg[:900]),
        replace(good, height=160),
        replace(good, jpeg=good.jpeg + bytes(48_000)),
        replace(good, others=(Box(250, 0, 10, 10),)),
    ]
    assert send_boards(bench, [[crop] for crop in (*bad, good)]).crops == [1, 2, 3, 4, 5, 6]
    assert [crop.board for crop in pooled(bench)] == [6]


@settings(max_examples=200)
@given(st.integers(0, 40), st.integers(0, 255))
def test_spoilt_bytes_are_refused_or_give_a_crop_that_holds_its_finding(at, byte):
    body = bytearray(crop_codec.packed({3: replace(crop_of(), jpeg=b"jpeg", others=(Box(1, 2, 3, 4),))}))
    body[at % len(body)] = byte
    try:
        crops = crop_codec.unpacked(bytes(body))
    except UnreadableReport:
        return
    assert all(box.within(it.width, it.height) for it in crops.values() for box in (it.finding.box, *it.others))


def test_the_oldest_waiting_crops_make_room_but_no_labelled_or_unknown_one_does(bench, three, monkeypatch):
    monkeypatch.setattr(intake, "KEPT_WAITING", 2)
    label_all(bench, [None])
    send_boards(bench, [[crop_of()]] * 3, first=3)
    assert [(crop.board, crop.kind) for crop in pooled(bench)] == [
        (1, Kind.DEAD_KNOT),
        (1, Kind.UNKNOWN),
        (4, Kind.DEAD_KNOT),
        (5, Kind.DEAD_KNOT),
    ]


def test_a_grader_confirms_relabels_rejects_and_undoes(api, three, monkeypatch):
    def put(crop, **body):
        return api.put(f"/api/v1/pool/crops/{crop}/label", json=body)

    said = [put(1).json(), put(2, label="crack").json(), put(3, label="clear").json()]
    assert [(it["verdict"], it["label"], it["labelled_by"]) for it in said] == [
        ("confirmed", "dead_knot", "admin"),
        ("relabelled", "crack", "admin"),
        ("rejected", "clear", "admin"),
    ]
    assert (put(1, label="log_end").status_code, put(9).status_code) == (422, 404)
    assert api.delete("/api/v1/pool/crops/1/label").json()["label"] is None
    assert api.get("/api/v1/pool").json().items() >= {"waiting": 1, "relabelled": 1, "rejected": 1}.items()
    assert api.get(said[0]["picture"]).content == crop_of().jpeg
    monkeypatch.setattr(labels, "MOST_LABELLED", 2)
    assert (put(1).status_code, put(2, label="resin").status_code) == (409, 200)


@on_sqlite
def test_similar_crops_show_the_same_sort_of_defect_whatever_the_node_took_them_for(bench):
    bench.enrol("a")
    kinds = [Kind.DEAD_KNOT, Kind.LIVE_KNOT, None] * 3
    send_boards(bench, [[crop_of(kind, seed=seed)] for seed, kind in enumerate(kinds)])
    for own in (1, 2, 3):
        assert {crop.id for crop in pooled(bench, similar_to=own)[-2:]} == {own + 3, own + 6}


def test_labels_outlast_retention_and_come_back_from_a_backup(bench, three, data, tmp_path):
    label_all(bench, ["rot"])
    send_boards(bench, [[crop_of()]], first=3)
    with bench.database.writing() as db:
        retain(db, Retention(reports_days=1))
    prune(bench.database, T0 + 2 * DAY_MS)
    assert [(crop.id, crop.label, crop.board) for crop in pooled(bench)] == [(1, "rot", None)]
    back_up(bench.database, tmp_path / "backup")
    label_all(bench, ["clear"])
    restore(data, tmp_path / "backup")
    assert [(crop.label, crop.box) for crop in pooled(bench)] == [("rot", crop_of().finding.box)]


@on_sqlite
def test_the_export_keeps_each_board_on_one_side_and_is_read_as_crops(bench, api, data, tmp_path):
    bench.enrol("a")
    send_boards(bench, [[replace(crop_of(), others=(Box(0, 0, 9, 9),)), crop_of(None)]] * 12)
    label_all(bench, ["live_knot", "clear"] * 11)
    assert call("pool", "export", tmp_path / "out", "--data", data).returncode == 0
    train, val = (read_folder(tmp_path / "out" / split, Subject.BOARD) for split in ("train", "val"))
    assert len(train) + len(val) == 22 and val and not {it.board for it in train} & {it.board for it in val}
    knot, clear = train[:2]
    assert [(it.kind, it.box) for it in knot.labels] == [(Kind.LIVE_KNOT, crop_of().finding.box)]
    assert (knot.others, clear.labels, clear.judged) == ((Box(0, 0, 9, 9),), (), crop_of(None).finding.box)
    with ZipFile(io.BytesIO(api.get("/api/v1/pool/folder").content)) as archive:
        assert archive.read("pool/val/annotations.json") == (tmp_path / "out/val/annotations.json").read_bytes()
    again = call("pool", "export", tmp_path / "out", "--data", data)
    assert again.returncode == 2 and "exists already" in again.stderr


@on_sqlite
def test_the_command_line_labels_and_says_what_is_lacking(bench, api, three, data):
    assert "dead_knot" in call("pool", "label", 2, "Dead knot", "--data", data).stderr
    assert "must be confirm, reject" in call("pool", "label", 2, "knot", "--data", data).stderr
    assert "crop: " in call("pool", "label", 2**63, "confirm", "--data", data).stderr
    listed = call("pool", "list", "--labelled", "--json", "--data", data).stdout
    assert json.loads(listed)["labelled_by"] == "command line"
    assert api.get("/api/v1/changes").json()["items"][0]["action"] == "label_crop"
    assert "Waiting for a label: 2" in call("pool", "show", "--data", data).stdout
    assert "learning takes 30 labelled crops" in call("pool", "learn", "--data", data).stderr
    assert "no model is on offer" in call("pool", "roll-out", "--data", data).stderr


def test_only_a_better_model_is_offered_and_only_against_the_one_it_beat(bench, api, three):
    def lesson(result):
        with bench.database.writing() as db:
            number = lessons.begin(db, "grader", now_ms())
            with pytest.raises(Conflict):
                lessons.begin(db, "grader", now_ms())
            lessons.finish(db, number, result, MODEL)
        return f"/api/v1/pool/lessons/{number}"

    worse, better = lesson(outcome(better=False)), lesson(outcome(new=MODEL))
    assert "better, and on offer" in api.get("/pool").text
    assert api.post(f"{worse}/models").status_code == 409
    assert api.post(f"{better}/models").json() == {"nodes": ["a"]}
    assert api.get(better).json()["state"] == "rolled_out"
    stale = lesson(outcome(version=4))
    assert api.get(stale).json()["state"] == "superseded" and api.post(f"{stale}/models").status_code == 409
    with bench.database.writing() as db:
        silent = lessons.begin(db, "grader", now_ms() - lessons.SILENCE_MS)
        assert lessons.get_lesson(db, silent, now_ms()).state == "failed" and lessons.begin(db, "grader", now_ms())
