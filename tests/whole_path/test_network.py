"""An installer's path on a real network: Mosquitto, TLS, HTTPS, and a fleet run from the middle."""

import json
import os
import ssl
import subprocess
import time
from threading import Event, Thread

import cv2
import httpx2
import numpy as np
import psutil
import pytest

from aggregator.broker import mosquitto as broker
from edge_node import picture
from edge_node.config import NodeConfig
from edge_node.node import Node, pipeline_for
from edge_node.sources.choose import source_for
from edge_node.vision.model import SHIPPED
from simulator.ports import free_port
from tests.support.cameras import Http, Server
from tests.support.pictures import board_folder, pile_of
from tests.support.processes import PATIENCE_S, Site, call, eventually, run

LISTEN = "--listen", "127.0.0.1"
pytestmark = pytest.mark.usefixtures("mosquitto")


def checks(*arguments):
    done = call("doctor", *arguments, "--json")
    found = {each["what"]: each for each in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == any(each["state"] == "failed" for each in found.values())
    assert all(each["fix"] for each in found.values() if each["state"] in ("failed", "warning"))
    return {what: each["state"] for what, each in found.items() if each["state"] != "ok"}, found


def test_three_commands_make_a_network_that_is_run_rotated_restored_and_revoked_from_the_middle(site):
    site.serve(*LISTEN)
    (copied := site.folder / "far away").mkdir()
    folder = board_folder(site.folder / "boards", 3)
    file = site.enrol("line", folder, settings="heartbeat_s = 1").rename(copied / "line.toml")
    troubles, found = checks(file)
    assert not troubles and {"camera", "model", "clock", "disk", "round trip"} <= found.keys()
    node = site.start("node", file)
    eventually(lambda: site.board_count() == 3)
    assert checks("--data", site.data)[0] == {}

    processes = [psutil.Process(site.server.pid), site.broker()]
    ports = {each.laddr.port for process in processes for each in process.net_connections() if each.status == "LISTEN"}
    assert ports == {site.port, site.mqtt_port}
    with pytest.raises(httpx2.TransportError):
        httpx2.get(f"http://127.0.0.1:{site.port}/healthz", trust_env=False)
    assert "Secure" in site.request("POST", "signin", data={"token": site.token}).headers["set-cookie"]

    site.manage("nodes", "set", "line", "Min-Confidence=0.99")
    site.manage("nodes", "snapshot", "line", "--out", site.folder / "now.jpg")
    assert cv2.imread(site.folder / "now.jpg").shape == cv2.imread(folder / "0.jpg").shape
    site.manage("models", "roll-out", SHIPPED / "board.tflite")
    old_authority = (site.data / "authority.crt").read_text()
    for what in ("keys", "certificates"):
        site.manage("rotate", what)
    eventually(lambda: (site.data / "authority.crt").read_text() != old_authority)
    eventually(lambda: "on trial" in (listed := site.manage("nodes", "list")) and "not taken" not in listed)
    site.manage("backup", site.folder / "backup")
    board_folder(folder, 5, first=3)
    eventually(lambda: site.board_count() == 8 and "is in use" in site.manage("nodes", "list"))
    found = [bool(board["findings"]) for board in site.get("boards")["items"]]
    assert not any(found[:5]) and any(found[5:])
    site.manage("restore", site.folder / "backup")
    eventually(lambda: site.board_count() == 8)
    assert 'timberwatch_node_up{node="line"} 1.0' in site.request("GET", "metrics").text

    site.manage("nodes", "revoke", "line")
    board_folder(folder, 1, first=8)
    eventually(lambda: "line:" not in (site.data / "broker/passwords").read_text())
    troubles, found = checks(file)
    assert troubles["broker"] == "failed" and "--replace" in found["broker"]["fix"]
    assert (site.board_count(), site.get("nodes/line")["status"], node.poll()) == (8, "revoked", None)
    mosquitto = site.broker()
    site.server.kill()
    eventually(lambda: not mosquitto.is_running() or mosquitto.status() == psutil.STATUS_ZOMBIE)
    assert checks("--data", site.data)[0] == {
        "page": "failed",
        "broker": "failed",
        "round trip": "not checked",
        "nodes": "warning",
    }


@pytest.mark.of_a_node
def test_battery_nodes_on_a_pile_sleep_without_being_down_look_together_and_slow_down(site):
    site.serve(*LISTEN)
    scene, rng, slept = pile_of(20).pixels, np.random.default_rng(0), site.folder / "slept"
    noisy = [picture.to_jpeg(cv2.add(scene, rng.integers(0, 2, scene.shape, np.uint8)), 90) for _ in range(23)]
    settings = f'sleep = true\nlook_interval_s = 2\nsleep_command = ["sh", "-c", "echo {{seconds}} >> {slept}"]'
    asked = []
    with Server(Http, "http", lambda number: asked.append(time.time()) or noisy[len(asked) % len(noisy)]) as camera:
        for name in "ab":
            site.start("node", site.enrol(name, f"{camera.site}/snapshot", place="--pile", settings=settings))
        statuses, looks = set(), {"a": set(), "b": set()}

        def watch():
            for node in (nodes := site.get("nodes")["items"]):
                statuses.add(node["status"])
            for seen in site.get("piles")["items"][0]["cameras"]:
                looks[seen["node"]].add(seen["counted_at"])
            return all((node["look_interval_s"] or 0) >= 4 and node["status"] == "asleep" for node in nodes)

        def together():
            last = [np.datetime64(max(filter(None, times))[:-1]) for times in looks.values()]
            apart_ms = (last[0] - last[1]) / np.timedelta64(1, "ms") % 2000
            return min(apart_ms, 2000 - apart_ms) < 400

        eventually(lambda: watch() and together())  # a busy machine makes a look late, but not the next one's moment
    assert "offline" not in statuses and slept.read_text().split()
    assert [node["outages"] for node in site.get("availability")["nodes"]] == [0, 0]


@pytest.mark.of_a_node
def test_a_model_that_fails_at_work_is_rolled_back_and_no_picture_is_lost(site):
    site.serve()
    folder, stop = board_folder(site.folder / "boards", 1), Event()
    config = NodeConfig.read(file := site.enrol("line", folder))

    def pipeline_of(tuned):
        pipeline = pipeline_for(tuned)
        if tuned.model:
            pipeline.looks = lambda *_: 1 / 0
        return pipeline

    (node := Thread(target=Node(config, lambda tuned: source_for(tuned, file), pipeline_of).run, args=[stop])).start()
    try:
        eventually(lambda: site.board_count() == 1)  # or the new model would fail before its trial is seen
        site.manage("models", "roll-out", SHIPPED / "board.tflite")
        eventually(lambda: site.get("nodes/line")["models"][0]["stage"] == "on trial")
        board_folder(folder, 2, first=1)
        eventually(lambda: site.board_count() == 3 and site.get("alerts")["total"])
    finally:
        stop.set()
        node.join()
    assert "rolled its new model back: ZeroDivisionError" in site.get("alerts")["items"][0]["message"]


def test_a_broker_that_the_site_already_has_is_used_with_its_own_logins(site, mosquitto):
    port, passwords = free_port(), site.folder / "passwords"

    def add_login(name, password):
        passwords.touch()
        subprocess.run(["mosquitto_passwd", "-b", passwords, name, password], check=True)

    add_login("mill", "p@ss")
    user = "user root" * (os.geteuid() == 0)
    (settings := site.folder / "own.conf").write_text(f"listener {port} 127.0.0.1\npassword_file {passwords}\n{user}\n")
    theirs = site.start("-c", settings, command=[mosquitto], stderr=subprocess.DEVNULL)
    site.serve("--broker", f"mqtt://mill:p%40ss@127.0.0.1:{port}")
    file = site.enrol("line", board_folder(site.folder / "boards", 2))
    assert "p@ss" not in (text := file.read_text()) and "p%40ss" not in text
    assert "add the login line" in checks(file)[1]["broker"]["fix"]
    add_login("line", NodeConfig.read(file).password)
    theirs.send_signal(1)
    site.manage("rotate", "keys")
    assert run("node", file, "--once").returncode == 0
    assert site.board_count() == 2 and checks(file)[0] == {} and not psutil.Process(site.server.pid).children()


def test_doctor_names_what_is_wrong_with_a_node(tmp_path):
    with Site(tmp_path) as site:
        file = site.enrol("line", tmp_path / "gone", "--mqtt-port", site.mqtt_port, settings='model = "line.toml"')
    troubles, _ = checks(file)
    assert troubles == dict.fromkeys(["camera", "model", "broker"], "failed") | dict.fromkeys(
        ["round trip", "clock"], "not checked"
    )


def test_a_missing_mosquitto_is_named_with_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setattr(broker, "OUTSIDE_THE_PATH", ())
    monkeypatch.setattr("timberwatch.console.stop_on_signals", Event)
    monkeypatch.setenv("PATH", str(tmp_path))
    done = call("serve", "--data", tmp_path / "data", *LISTEN)
    assert done.returncode == 2 and "apt install mosquitto" in done.stderr


def test_the_page_takes_the_sites_own_certificate(tmp_path):
    own = ["-subj", "/CN=mill", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "-", "-nodes"]
    made = subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", *own], capture_output=True, check=True)
    (file := tmp_path / "own.pem").write_bytes(made.stdout)
    with Site(tmp_path) as site:
        site.serve(*LISTEN, "--certificate", file)
        trusted = ssl.create_default_context(cafile=file)
        assert httpx2.get(f"{site.url}/healthz", verify=trusted, trust_env=False, timeout=PATIENCE_S).status_code == 200
