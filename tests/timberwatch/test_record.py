"""What is changed at the command line is in the record of changes, as it would be from the API."""

import pytest

from aggregator.metrics import Counters
from aggregator.web.app import create_app
from aggregator.yard.changes import Selection, list_changes
from edge_node.vision.model import SHIPPED
from tests.support.bench import RULES, Bench
from tests.support.piles import WatchedPile, seen, stacked
from tests.support.processes import call
from timberwatch.administering import looking
from timberwatch.examining import examine

CAMERA = "rtsp://admin:hunter2@camera.example/stream"


def on_record(data):
    with looking(data) as db:
        return list_changes(db, Selection(), 100).items[::-1]


@pytest.mark.parametrize("data", ["sqlite"], indirect=True)
def test_each_change_is_on_record_under_its_operations_name_and_without_secrets(data, tmp_path):
    backup, camera = tmp_path / "site.backup", ["--source", CAMERA, "--out", tmp_path / "a.toml"]
    with (bench := Bench(data)).database:
        WatchedPile(bench, "East").look(seen(stacked(8)), node="b")
    (listed := tmp_path / "piles.csv").write_text("name,species\nEast,spruce\n")
    steps = [
        (["tokens", "add", "Ann", "--role", "viewer"], "add_person", "Ann"),
        (["tokens", "revoke", "Ann"], "remove_person", "Ann"),
        (["nodes", "add", "a", "--line", "North", *camera], "enrol_node", "a"),
        (["nodes", "set", "a", "heartbeat_s=5"], "change_node_settings", "a"),
        (["models", "roll-out", SHIPPED / "board.tflite"], "roll_out_model", "board.tflite"),
        (["models", "withdraw", "board"], "withdraw_model", "board"),
        (["lines", "set", "north", "--default-lane", 9], "configure_line", "North"),
        (["sorters", "add", "gate"], "add_sorter", "gate"),
        (["sorters", "remove", "gate"], "remove_sorter", "gate"),
        (["lots", "start", "Order 1", "--thickness-mm", 25], "change_over", "Order 1"),
        (["lots", "edit", "order 1", "--customer", "Lind"], "describe_lot", "Order 1"),
        (["regrade", "--lot", "Order 1", "--rules", "en"], "regrade_lot", "Order 1"),
        (["lots", "close", "Order 1"], "close_lot", "Order 1"),
        (["lots", "pack", "Order 1"], "move_lot", "Order 1, pack"),
        (["piles", "import", listed], "import_piles", "piles.csv"),
        (["nodes", "calibrate", "b", "--mm-per-pixel", 5], "calibrate", "b"),
        (["alerts", "add", "json://ann:hunter2@alerts.invalid/hook"], "add_recipient", "json://alerts.invalid..."),
        (["alerts", "remove", 1], "remove_recipient", "json://alerts.invalid..."),
        (["retention", "--evidence-days", 30], "change_retention", None),
        (["rotate", "keys"], "rotate_keys", None),
        (["nodes", "revoke", "a"], "revoke_node", "a"),
        (["backup", backup], "download_backup", "site.backup"),
    ]
    for arguments, *_ in steps:
        assert (done := call(*arguments, "--data", data)).returncode == 0, done.stderr
    for unchanging in (["retention"], ["regrade", "--dry-run"], ["sorters", "remove", "gate"], ["tokens", "list"]):
        call(*unchanging, "--data", data)
    found = on_record(data)
    assert [(each.by, each.action, each.subject) for each in found] == [("command line", *step[1:]) for step in steps]
    details = {each.action: each.details for each in found}
    assert (details["enrol_node"], details["regrade_lot"]) == ({"line": "North", "source": "…"}, {"rules": "en"})
    assert "hunter2" not in str(found)
    paths = create_app(None, RULES, examine, Counters()).openapi()["paths"].values()
    assert details.keys() <= {operation["operationId"] for path in paths for operation in path.values()}

    assert call("restore", backup, "--data", data).returncode == 0
    assert [(each.action, each.subject) for each in on_record(data)[-2:]] == [
        ("revoke_node", "a"),
        ("restore_backup", "site.backup"),
    ]
