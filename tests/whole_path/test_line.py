"""Two real nodes over a line, a sorter on the broker, and a manager at the command line."""

import json
import shutil

from protocol.mqtt import Broker, Connection
from tests.support.pictures import board_folder
from tests.support.processes import eventually, run


def test_boards_are_paired_sorted_once_valued_regraded_and_dispatched(site):
    scale, waiting = ("--mm-per-pixel", "0.27,0.69"), board_folder(site.folder / "waiting", 6)
    pictures, folders = sorted(waiting.iterdir()), {face: site.folder / face for face in ("top", "bottom")}
    files = {
        face: site.enrol(face, folders[face], "--face", face, *scale, "--mqtt-port", site.mqtt_port) for face in folders
    }
    for folder in folders.values():
        folder.mkdir()

    def passes(number, faces=("top", "bottom")):
        for face in faces:
            shutil.copy2(pictures[number if face == "top" else -1 - number], folders[face] / f"{face}_{number:04}.jpg")

    site.manage("lines", "set", "north", "--default-lane", 9, "--face-wait-s", 8, "--late-after-s", 600)
    for lane in ("1=5", "2=6"):
        site.manage("lines", "set", "north", "--lane", lane)
    assert "lanes: 1=5, 2=6" in site.manage("lines", "list")
    site.manage("lines", "set", "north", "--lane", "none")
    prices = [f"--price={grade}=100" for grade in ("special", 1, 2, 3)]
    site.manage("lots", "start", "Monday", "--thickness-mm", 25, *prices)
    passes(0)  # while the aggregator is off
    nodes = [site.start("node", file, stderr=-1) for file in files.values()]
    for node in nodes:
        assert any("cannot reach the broker" in line for line in node.stderr)
    login = json.loads(site.manage("sorters", "add", "gate"))
    site.serve()
    with Connection(
        Broker(login["host"], site.mqtt_port), login["username"], [login["password"]], login["topic"]
    ) as sorter:
        eventually(lambda: sorter.session and [board for board in site.get("boards")["items"] if board["other_face"]])
        for number in (1, 2, 3):
            passes(number)
        passes(4, ["top"])
        told = []
        eventually(lambda: told.extend(json.loads(message.payload) for message in sorter.receive(1)) or len(told) >= 4)
    boards = {board["trigger"]: board for board in site.get("boards")["items"]}
    lanes = {number: ("Special", "1", "2", "3").index(boards[number]["grade"]["name"]) + 1 for number in (1, 2, 3)}
    assert sorted((each["trigger"], each["lane"]) for each in told) == [*lanes.items(), (4, 9)]
    assert (len(boards), boards[0]["lane"], boards[4]["faces"]["bottom"]) == (5, None, "missing")

    lot = json.loads(site.manage("lots", "show", "monday", "--json"))
    assert lot["boards"] == 5 and abs(lot["value"] - 100 * lot["volume_m3"]) < 0.03
    assert "would be graded by en@" in site.manage("regrade", "--rules", "en", "--dry-run")
    assert site.get("lots")["items"][0]["value"] == lot["value"]
    site.manage("regrade", "--lot", "Monday", "--rules", "en")
    assert all(board["grade"]["name"].startswith("G2-") for board in site.get("boards")["items"])
    refused = run("lots", "dispatch", "Monday", "--data", site.data)
    assert refused.returncode == 2 and "still running" in refused.stderr
    site.manage("lots", "close", "Monday")
    site.manage("lots", "dispatch", "Monday")
    assert "dispatched" in site.manage("lots", "list") and site.get("yard")["boards"]["in_stock"]["total"] == 0


def test_a_grader_copies_edits_and_checks_a_rule_file(tmp_path):
    mine = tmp_path / "mine.toml"
    assert [run("rules", "copy", "GOST", "--out", mine).returncode for _ in range(2)] == [0, 2]
    assert "16.67" in run("rules", "check", mine).stdout
    mine.write_text(mine.read_text().replace('"1/6", ', ""))
    checked = run("rules", "check", mine)
    assert checked.returncode == 2 and "limit no. 5: most: needs one entry for each of 5 grades" in checked.stderr
