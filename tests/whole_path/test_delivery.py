"""Real node, broker and aggregator processes."""

import os
import random
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from protocol.mqtt import Broker
from simulator.relay import Relay
from tests.support.pictures import board_folder, knotty_board, pile_of, save
from tests.support.processes import PATIENCE_S, eventually, run

on_sqlite = pytest.mark.parametrize("data", ["sqlite"], indirect=True)  # these are about its file


def names(boards):
    return sorted(f"{number}.jpg" for number in range(boards))


def stop(process):
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE_S) == 0


def test_boards_and_piles_arrive_once_and_bad_files_are_counted(site):
    site.serve()
    line = site.enrol("line", board_folder(site.folder / "boards", 5))
    (site.folder / "boards" / "notes.txt").write_text("not a board")
    save(site.folder / "piles" / "a.jpg", pile_of(51).pixels)
    assert run("node", site.enrol("pile", site.folder / "piles", place="--pile"), "--once").returncode == 0

    first = run("node", line, "--once")
    assert first.returncode == 1 and "notes.txt: not a picture" in first.stderr
    assert (site.get("nodes/line")["status"], site.get("nodes/line")["failed_pictures"]) == ("offline", 1)
    (site.folder / "boards" / "notes.txt").unlink()
    board_folder(site.folder / "boards", 2, first=5)
    assert run("node", line, "--once").returncode == 0
    assert site.board_names() == names(7)
    assert site.get("piles")["items"][0]["log_count"] == site.get("yard")["logs"]["total"] == 51


@pytest.mark.of_a_node
def test_a_node_works_on_while_the_aggregator_is_away_and_says_when_it_dies(site):
    folder = board_folder(site.folder / "boards", 3)
    file = site.enrol("line", folder, "--mqtt-port", site.mqtt_port, settings="heartbeat_s = 3600")
    node = site.start("node", file)
    eventually((site.folder / "line.board.outbox").exists)
    site.serve()
    eventually(lambda: site.board_count() == 3)
    save(site.folder / "boards" / "late.jpg", knotty_board().pixels)
    eventually(lambda: site.board_count() == 4)
    assert site.get("nodes/line")["status"] == "online"
    node.kill()
    eventually(lambda: site.get("nodes/line")["status"] == "offline")  # by its last will: no heartbeat is due


@pytest.mark.of_a_node
def test_a_link_that_silently_loses_messages_loses_no_board(site):
    site.serve()
    rng, lost = random.Random(1), []

    def passes(upwards, _):
        if rng.random() < 0.3:
            lost.append(upwards)
            return False
        return True

    with Relay(Broker("127.0.0.1", site.mqtt_port)) as link:
        link.passes = passes
        file = site.enrol(
            "line", board_folder(site.folder / "boards", 250), "--mqtt-port", link.port, settings="heartbeat_s = 1"
        )
        assert run("node", file, "--once").returncode == 0
    assert set(lost) == {True, False}
    assert site.board_names() == names(250)


@pytest.mark.of_a_node
def test_forged_receipts_release_nothing(site):
    site.serve()
    forging = True

    def passes(upwards, payload):
        if forging and not upwards:
            link.add(False, "tw/1/line/down", payload[:-1] + bytes([payload[-1] ^ 1]))
        return upwards or not forging

    with Relay(Broker("127.0.0.1", site.mqtt_port)) as link:
        link.passes = passes
        node = site.start(
            "node", site.enrol("line", board_folder(site.folder / "in", 2), "--mqtt-port", link.port), "--once"
        )
        eventually(lambda: (seen := site.get("nodes/line"))["rejected_receipts"] >= 2 and seen["backlog"] == 2)
        assert node.poll() is None
        forging = False
        assert node.wait(PATIENCE_S) == 0
    assert site.board_names() == names(2)


@pytest.mark.of_a_node
def test_a_small_outbox_makes_a_folder_wait_instead_of_dropping_boards(site):
    folder = board_folder(site.folder / "boards", 150)
    node = site.start(
        "node", site.enrol("line", folder, "--mqtt-port", site.mqtt_port, settings="outbox_mb = 0.01"), "--once"
    )
    eventually((site.folder / "line.board.outbox").exists)
    time.sleep(3)  # long enough to overfill it
    site.serve()
    assert node.wait(PATIENCE_S) == 0
    assert (site.board_names(), site.get("nodes/line")["lost_reports"]) == (names(150), 0)


@on_sqlite
def test_boards_come_back_after_the_data_folder_is_restored_from_a_copy(site):
    site.serve()
    file = site.enrol("line", board_folder(site.folder / "boards", 3))
    run("node", file, "--once")
    stop(site.server)
    shutil.copytree(site.data, site.folder / "backup")
    site.serve()
    board_folder(site.folder / "boards", 3, first=3)
    run("node", file, "--once")
    stop(site.server)
    shutil.rmtree(site.data)
    shutil.move(site.folder / "backup", site.data)
    site.serve()
    assert site.board_count() == 3
    assert run("node", file, "--once").returncode == 0
    assert site.board_names() == names(6)


@pytest.mark.parametrize("harm", ["deleted", "damaged"])
@pytest.mark.of_a_node
def test_a_folders_node_that_loses_its_outbox_carries_on_and_doubles_nothing(site, harm):
    site.serve()
    file, outbox = site.enrol("line", board_folder(site.folder / "boards", 3)), site.folder / "line.board.outbox"
    assert run("node", file, "--once").returncode == 0
    outbox.write_bytes(b"rubbish" * 1000 * (harm == "damaged"))
    board_folder(site.folder / "boards", 2, first=3)
    assert run("node", file, "--once").returncode == 0
    assert (site.board_names(), [gap["cause"] for gap in site.get("gaps")["items"]]) == (names(5), ["outbox_destroyed"])


@pytest.mark.of_a_node
def test_a_wrong_key_is_reported_as_such(site):
    site.serve()
    file = site.enrol("line", board_folder(site.folder / "boards", 1))
    file.write_text(file.read_text().split("key =")[0] + f'key = "{"0" * 64}"')
    done = run("node", file, "--once")
    assert done.returncode == 2 and "refuses the node line" in done.stderr


@pytest.mark.of_a_node
def test_a_mistaken_subject_is_named_and_uses_up_no_picture(site):
    site.serve()
    file = site.enrol("line", board_folder(site.folder / "boards", 2))
    right = file.read_text()
    file.write_text(right.replace('"board"', '"pile"'))
    done = run("node", file, "--once")
    assert done.returncode == 2 and 'line.toml: watches: must be "board"' in done.stderr
    file.write_text(right)
    assert run("node", file, "--once").returncode == 0
    assert site.board_names() == names(2)


@pytest.mark.of_a_node
def test_a_node_whose_file_is_replaced_goes_on_without_doubling_a_board(site):
    site.serve()
    folder = board_folder(site.folder / "boards", 2)
    site.enrol("line", folder, place="--pile").unlink()
    old = site.enrol("line", folder, "--replace").rename(site.folder / "old.toml")
    assert run("node", old, "--once").returncode == 0
    new = site.enrol("line", board_folder(folder, 3), "--replace", "--mm-per-pixel", "0.3")
    assert [run("node", file, "--once").returncode for file in (old, new)] == [2, 0]
    assert (site.board_names(), site.get("piles")["total"]) == (names(3), 0)
    assert site.get("nodes/line")["mm_per_pixel"] == [0.3, 0.3]


@on_sqlite
def test_one_aggregator_has_a_data_folder_and_stops_if_it_is_taken_away(site):
    site.serve()
    second = run("serve", "--data", site.data, "--port", 0, "--mqtt-port", 0)
    assert second.returncode == 2 and "another `timberwatch serve`" in second.stderr
    shutil.rmtree(site.data)
    assert site.server.wait(PATIENCE_S) == 1


@pytest.mark.of_a_node
def test_a_node_that_is_pointed_at_the_web_port_says_so(site):
    site.serve()
    file = site.enrol("line", board_folder(site.folder / "boards", 1), "--mqtt-port", site.port)
    assert any("no MQTT broker answers" in line for line in site.start("node", file, stderr=subprocess.PIPE).stderr)


@pytest.mark.of_a_node
def test_the_real_boards_arrive_exactly_once_though_everything_is_killed_on_the_way(site, material):
    folder = material / "data/boards/val/images"
    site.serve()
    # A small outbox keeps even a fast machine from finishing while the others restart.
    file = site.enrol("line", folder, settings="outbox_mb = 0.025")
    node = site.start("node", file, "--once")

    def kill_node():
        nonlocal node
        node.kill()
        node.wait()
        node = site.start("node", file, "--once")

    def kill_aggregator():
        broker = site.broker()
        site.server.kill()
        eventually(lambda: not broker.is_running() or broker.status() == psutil.STATUS_ZOMBIE)
        site.serve()

    for kill in (kill_node, lambda: site.broker().kill(), kill_aggregator, kill_node):
        before = site.board_count()
        eventually(lambda before=before: site.board_count() > before)
        assert node.poll() is None and site.board_count() < 1017, "the kill came too late to prove anything"
        kill()
    assert node.wait(800) == 0
    assert site.board_names() == sorted(path.name for path in folder.iterdir())
    assert site.get("boards", usable=True, limit=1)["total"] == 1017


@on_sqlite
def test_serve_stops_whichever_of_its_threads_gets_the_signal(site):
    """As after Ctrl-Z and `kill`. Linux hands a signal that is sent to a thread's id to that thread."""
    site.serve()
    os.kill(psutil.Process(site.server.pid).threads()[1].id, signal.SIGTERM)
    assert site.server.wait(PATIENCE_S) == 0
