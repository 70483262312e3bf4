"""Enrolling, listing and tending nodes over the API."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from aggregator.fleet.settings import Settings
from aggregator.store.database import now_ms
from aggregator.store.network import note_network
from aggregator.upkeep import downloads
from aggregator.upkeep.backups import restore
from edge_node.config import NodeConfig
from edge_node.vision.marker import find_marker
from edge_node.vision.model import SHIPPED
from protocol import wire_pb2 as wire
from protocol.tuning import Tuning
from protocol.vocabulary import Subject
from tests.support.bench import T0, Bench, board_look, report
from tests.support.processes import call

NODES = "/api/v1/nodes"
CAMERA = "rtsp://admin:hunter2@camera.example/stream"


def enrol(api, name="a", **more):
    return api.post(NODES, json={"name": name, "source": CAMERA} | (more or {"line": "North"}))


def names(api, **filters):
    return [node["name"] for node in api.get(NODES, params=filters).json()["items"]]


def test_the_file_from_the_api_is_the_one_that_the_command_writes_and_its_key_is_heard(bench, api, tmp_path):
    answer = enrol(api, line="North", face="bottom", join="strips", mm_per_pixel=[0.3, 0.7])
    given = answer.json()
    assert (answer.status_code, given["file_name"], given["node"]["mm_per_pixel"]) == (201, "a.toml", [0.3, 0.7])
    assert "hunter2" not in api.get("/api/v1/changes").text
    bench.keys["a"] = bytes.fromhex(key := NodeConfig.parsed(given["file"].encode(), "a.toml").key)
    bench.reports("a", {1: report(board_look())})
    assert bench.boards().total == 1

    options = "--line", "North", "--source", CAMERA, "--join", "strips", "--face", "bottom", "--replace"
    call("nodes", "add", "a", *options, "--data", bench.database.folder, "--out", out := tmp_path / "a.toml")
    assert out.read_text().replace(NodeConfig.read(out).key, key) == given["file"] != out.read_text()


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"line": "L", "source": "rtsp://admin:hunter2/x@camera.example"}, "source: a camera's URL looks like"),
        ({"line": "L", "source": "admin:hunter2@camera.example"}, "source: a camera's URL looks like"),
        ({"line": "L", "source": " "}, "source: must be a folder"),
        ({"line": "L", "source": CAMERA * 100}, "source: "),
        ({"pile": "P", "join": "frames"}, "only a line's pictures can be joined"),
        ({"pile": "P", "face": "top"}, "only boards have faces"),
        ({"pile": "P", "line": "L"}, "either a line or a pile"),
        ({"line": "L", "name": "a/#"}, "the name of a node must be"),
        ({"line": "L", "mm_per_pixel": [0, 1]}, "at least 0.001"),
    ],
)
def test_a_refused_enrolment_names_its_cause_but_no_password_and_leaves_nothing(api, wrong, cause):
    answer = enrol(api, **wrong)
    assert answer.status_code == 422 and cause in answer.json()["detail"] and "hunter2" not in answer.text
    assert [api.get(f"/api/v1/{each}").json()["total"] for each in ("nodes", "lines", "piles")] == [0, 0, 0]


def test_a_folder_is_taken_as_typed_whatever_the_aggregators_own_disk_holds(api):
    for number, source in enumerate(("~", ".", "/no/such/folder", str(Path(__file__)))):
        given = enrol(api, f"n{number}", pile="P", source=source).json()
        assert NodeConfig.parsed(given["file"].encode(), "file").source == source and len(given["notes"]) == 1


def test_a_name_is_taken_over_only_on_request_and_notes_say_what_is_left_to_do(bench, api):
    first = enrol(api).json()
    assert enrol(api).status_code == 409 and "only on the aggregator's own machine" in first["notes"][0]
    assert enrol(api, line="North", replace=True).json()["file"] != first["file"]
    with bench.database.writing() as db:
        note_network(db, broker="mqtts://broker.example:8883", sites_own=True)
    same_face, login = enrol(api, "b").json()["notes"]
    assert "a sees the top face too" in same_face and "add the login b" in login


def test_a_mended_scale_measures_the_next_board_under_the_same_key(bench, api):
    bench.enrol("a")
    bench.reports("a", {1: report(board_look(), 1)}, 1)
    assert api.put(f"{NODES}/a/scale", json={"mm_per_pixel": [0.2, 0.5]}).json()["mm_per_pixel"] == [0.2, 0.5]
    bench.reports("a", {2: report(board_look(), 60)}, 60)
    assert [board.board.length_mm for board in bench.boards().items] == [1000, None]


def test_a_snapshot_can_be_called_off_and_each_has_its_own_address_and_the_cameras_size(node, api):
    def take():
        api.post(f"{NODES}/a/snapshot")
        node.run(11)
        taken = wire.Snapshot(request=node.steering.snapshots._request, captured=node.now(), width=4000, height=3000)
        node.bench.send("a", 30, node.outbox.stream, snapshot=taken)
        return api.get(f"{NODES}/a").json()["snapshot"]

    first, second = take(), take()
    assert first["url"] != second["url"] and (second["width"], second["height"]) == (4000, 3000)
    assert api.get(second["url"]).headers["content-type"] == "image/jpeg"
    api.post(f"{NODES}/a/snapshot")
    after = api.delete(f"{NODES}/a/snapshot").json()
    node.run(11)
    assert (after["snapshot_asked"], after["snapshot"], node.steering.snapshots.wanted) == (False, second, False)


def test_every_setting_is_described_with_its_limits_and_may_be_null(bench, api):
    described = Settings.model_json_schema()["properties"]
    assert described.keys() == Tuning.model_fields.keys()
    assert all(each["description"] and {"type": "null"} in each["anyOf"] for each in described.values())
    assert described["heartbeat_s"]["anyOf"][0] == {"type": "number", "minimum": 0.1, "maximum": 3600}

    def change(**changes):
        return api.patch(f"{NODES}/a/settings", json=changes).json()

    bench.enrol("a", Subject.PILE)
    change(sleep=False, heartbeat_s=5)
    assert {key: value for key, value in change(heartbeat_s=None)["settings"].items() if value is not None} == {
        "sleep": False
    }
    assert "heartbeat_s: must be at most 3600" in change(heartbeat_s=4000)["detail"]
    assert "only in the node's own file" in change(source="0")["detail"]
    assert "only a line's pictures can be joined" in change(join="frames")["detail"]


def test_a_newcomer_gets_what_went_to_all_but_not_what_is_being_tried_or_was_withdrawn(api):
    def models_of(name, **place):
        return [model["name"] for model in enrol(api, name, **place).json()["node"]["models"]]

    content = (SHIPPED / "board.tflite").read_bytes()
    enrol(api, "a"), enrol(api, "b"), enrol(api, "gone")
    api.post("/api/v1/models?name=usual", content=content)
    api.post("/api/v1/models?name=tried&node=a", content=content + b"\0")
    api.post(f"{NODES}/gone/revoke")
    assert (models_of("c"), models_of("p", pile="P")) == (["usual"], [])
    listed = api.get("/api/v1/models").json()["items"]
    assert {it["name"]: (it["task"], it["to_all"], it["nodes"]["waiting"], it["rolled_out_by"]) for it in listed} == {
        "usual": ("board", True, 2, "admin"),
        "tried": ("board", False, 1, "admin"),
    }
    assert api.delete("/api/v1/models/board", params={"sha256": listed[0]["sha256"]}).json() == {"nodes": ["a"]}
    assert models_of("e") == ["usual"]
    assert api.delete("/api/v1/models/board").json() == {"nodes": ["a", "b", "c", "e"]}
    assert (models_of("d"), api.get("/api/v1/models").json()["total"]) == ([], 0)


def test_troubles_name_all_that_is_wrong_and_end_with_it(bench):
    bench.enrol("a")
    assert bench.node("a").troubles == ["It has never been heard."]
    bench.heartbeat("a", 10, seen_frames=5000, missed_frames=3, temperature_c=60, disk_free_bytes=10**9)
    assert bench.node("a", 10).troubles == []
    vitals = {"temperature_c": 85, "disk_free_bytes": 7_000_000, "clock_offset_ms": -90_000}
    bench.heartbeat("a", 20, seen_frames=75, missed_frames=25, fault="no answer", dropped_through=4, **vitals)
    bench.reports("a", {5: b"\xff"}, 20)
    bench.deliver("a", b"not signed", 20)
    assert bench.node("a", 100).troubles == [
        "It is offline.",
        "Its last picture failed: no answer",
        "It cannot keep up: it has missed 25% of its camera's frames.",
        "Reports lost lately: at least 4.",
        "Reports that could not be read lately: 1.",
        "Messages rejected as forged or malformed: 1.",
        "Its disk is nearly full: 7 MB are left.",
        "It runs hot: 85 °C.",
        "Its clock is 90 s off.",
    ]
    bench.enrol("a", replace=True)
    bench.heartbeat("a", 400_000)
    assert bench.node("a", 400_000).troubles == []


def test_nodes_are_filtered_before_they_are_paged(bench, api):
    for name in ("Ölhof-1", "b", "c"):
        bench.enrol(name, Subject.PILE, "100% spruce")
    bench.enrol("saw")
    bench.heartbeat("b", (now_ms() - T0) // 1000)
    assert [names(api, **each) for each in ({"status": "online"}, {"troubled": False})] == [["b"], ["b"]]
    assert [names(api, search=part) for part in ("öLH", "%", "_")] == [["Ölhof-1"], ["Ölhof-1", "b", "c"], []]
    assert names(api, line="north") == ["saw"]
    only = {"pile": "100% Spruce", "status": "never seen", "limit": 1}
    page = api.get(NODES, params=only).json()
    assert (page["total"], names(api, **only, cursor=page["next"])) == (2, ["c"])
    wrong = {"line": "x"}, {"state": "online"}, {"line": "north", "pile": "100% spruce"}
    assert [api.get(NODES, params=each).status_code for each in wrong] == [404, 422, 422]


def test_the_checkup_names_each_fault_with_its_remedy(bench, api):
    bench.enrol("a")
    found = api.get("/api/v1/checkup").json()
    wrong = {check["what"]: check["state"] for check in found["checks"] if check["fix"]}
    assert not found["healthy"] and wrong == {"service": "failed", "a": "warning"}


def test_a_downloaded_backup_restores_is_on_record_and_leaves_no_file_behind(bench, api, tmp_path):
    bench.enrol("a")
    bench.reports("a", {1: report(board_look())})
    before, answer = set(bench.database.folder.iterdir()), api.get("/api/v1/backup")
    assert "attachment" in answer.headers["content-disposition"] and set(bench.database.folder.iterdir()) == before
    assert api.get("/api/v1/changes").json()["items"][0]["action"] == "download_backup"
    (file := tmp_path / "got.db").write_bytes(answer.content)
    restore(tmp_path / "again", file)
    with (again := Bench(tmp_path / "again")).database:
        assert again.boards().total == 1


def test_a_backup_is_refused_beside_another_or_from_another_site_or_if_it_would_fill_the_disk(bench, api, monkeypatch):
    with downloads.backup_of(bench.database) as first:
        assert "being downloaded already" in api.get("/api/v1/backup").json()["detail"]
        with closing(sqlite3.connect(first)) as whole:
            assert whole.execute("SELECT count(*) FROM site").fetchone() == (1,)
    assert api.get("/api/v1/backup", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    monkeypatch.setattr(downloads, "SPARE_BYTES", 10**18)
    assert "MB on the aggregator's disk" in api.get("/api/v1/backup").json()["detail"]


def test_the_marker_to_print_is_the_one_that_a_node_finds(api):
    answer = api.get("/api/v1/marker")
    assert answer.headers["content-type"] == "image/svg+xml"
    sheet = np.full((450, 450, 3), 255, np.uint8)
    for x, y in re.findall(r"M(\d) (\d)h1v1h-1z", ElementTree.fromstring(answer.content).find("{*}path").get("d")):
        sheet[50 + 50 * int(y) :][:50, 50 + 50 * int(x) :][:, :50] = 0
    assert np.array(find_marker(sheet)) == pytest.approx(np.array([[50, 50], [400, 50], [400, 400], [50, 400]]), abs=1)
