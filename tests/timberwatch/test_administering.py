import socket
import stat

import pytest

from aggregator.store.database import now_ms
from aggregator.yard.piles import list_piles
from edge_node.config import NodeConfig
from tests.support.processes import call, run
from timberwatch.administering import looking


def test_a_token_is_printed_alone_listed_and_revoked(site):
    added = call("tokens", "add", "Night shift", "--role", "manager", "--data", site.data)
    assert len(added.stdout.split()) == 1 and added.stdout.startswith("tw_")
    assert call("tokens", "list", "--data", site.data).stdout == "manager  Night shift\n"
    assert [call("tokens", "revoke", "Night shift", "--data", site.data).returncode for _ in range(2)] == [0, 2]


def test_each_node_gets_a_private_file_with_a_key_of_its_own(site):
    files = [site.enrol("a", 'odd "folder"'), site.enrol("堆场-1", "0", place="--pile")]
    first, second = map(NodeConfig.read, files)
    assert first.source.endswith('/odd "folder"') and (second.source, second.watches) == (0, "pile")
    assert first.key != second.key
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a", ["--line", "L", "--out", "new.toml"], "a node named a exists already"),
        ("b", ["--line", "L", "--out", "a.toml"], "a.toml: File exists"),
        ("b/#", ["--line", "L", "--out", "new.toml"], "the name of a node must be"),
        ("b", ["--line", "L", "--pile", "P", "--out", "new.toml"], "either --line NAME or --pile NAME"),
    ],
)
def test_a_refused_enrolment_changes_nothing(site, name, options, cause):
    before = site.enrol("a", site.folder).read_text()
    done = run("nodes", "add", name, "--data", site.data, "--source", ".", *options, cwd=site.folder)
    assert done.returncode == 2 and cause in done.stderr
    assert (site.folder / "a.toml").read_text() == before and not (site.folder / "new.toml").exists()
    site.enrol("b", site.folder)


def test_replacing_a_nodes_own_file_changes_only_its_key(site):
    file = site.enrol("a", site.folder, "--join", "strips", settings='heartbeat_s = 3\nstate = "elsewhere"')
    before = NodeConfig.read(file)
    site.manage("nodes", "add", "a", "--line", "North", "--out", file, "--replace")
    assert {name for name, value in NodeConfig.read(file) if value != getattr(before, name)} == {"key"}
    other = call(
        "nodes", "add", "b", "--line", "North", "--source", "0", "--out", file, "--replace", "--data", site.data
    )
    assert other.returncode == 2 and "File exists" in other.stderr


def test_a_log_length_is_refused_for_a_line_and_past_its_range_and_otherwise_kept(site):
    site.enrol("line", "0")
    site.enrol("pile", "0", place="--pile")
    for node, metres, cause in (("line", 4.8, "watches a line"), ("pile", 4800, "log-length-m: ")):
        done = call("nodes", "calibrate", node, "--log-length-m", metres, "--data", site.data)
        assert done.returncode == 2 and cause in done.stderr
    site.manage("nodes", "calibrate", "pile", "--log-length-m", 4.8)
    with looking(site.data) as db:
        assert [pile.log_length_m for pile in list_piles(db, now_ms()).items] == [4.8]


def test_a_node_whose_source_is_missing_names_the_file_and_key(site):
    done = run("node", site.enrol("a", site.folder / "gone"))
    assert done.returncode == 2 and f"a.toml: source: {site.folder / 'gone'} does not exist" in done.stderr


def test_serve_names_a_port_in_use(site):
    with socket.create_server(("127.0.0.1", site.port)):
        done = run("serve", "--data", site.data, "--port", site.port, "--mqtt-port", site.mqtt_port)
    assert done.returncode == 2 and f"port {site.port}: Address already in use" in done.stderr
