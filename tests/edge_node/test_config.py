import subprocess
import sys

import pytest

from edge_node.config import NodeConfig
from protocol.errors import SetupError

KEY = "ab" * 32
GOOD = f'name = "cam"\nwatches = "board"\nsource = "pictures"\nbroker = "mqtt://127.0.0.1:1883"\nkey = "{KEY}"\n'


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "cam.toml").write_bytes(text.encode(encoding))
    return NodeConfig.read(tmp_path / "cam.toml")


def test_paths_start_beside_the_file(tmp_path):
    config = read(tmp_path, GOOD)
    assert (config.source, config.outbox_path) == (str(tmp_path / "pictures"), tmp_path / "cam.board.outbox")


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    assert read(tmp_path, GOOD.replace("\n", "\r\n"), "utf-8-sig") == read(tmp_path, GOOD)


@pytest.mark.parametrize("typed", ["0", '"0"'])
def test_a_number_is_a_camera(tmp_path, typed):
    assert read(tmp_path, GOOD.replace('"pictures"', typed)).source == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + "look_intervall_s = 5", "look_intervall_s: not a known key; did you mean look_interval_s"),
        (GOOD + "look_interval_s = -5", "look_interval_s: Input should be greater than or equal to 0.001"),
        (GOOD + "preview_interval_s = false", "preview_interval_s: cannot be true or false"),
        (GOOD + r'state = "D:\timber"', "state: holds a control character"),
        (GOOD + "a." * 32 + "a = 1", "nested too deeply"),
        (GOOD + "heartbeat_s = nan", "heartbeat_s: "),
        (GOOD + "look_interval_s =", "not valid TOML"),
        (GOOD.replace('watches = "board"', ""), "watches: is missing"),
        (GOOD.replace('"board"', '"plank"'), "watches: Input should be 'board' or 'pile'"),
        (GOOD.replace('"cam"', '"a/#"'), "name: must be"),
        (GOOD.replace("1883", "port"), "broker: "),
        (GOOD.replace("mqtt://", "mqtt://me:secret@"), "broker: must not hold a login"),
        (GOOD + 'authority = "-----BEGIN CERT"', "authority: must be a whole certificate"),
        (GOOD + "sleep = true", "sleep: only a camera"),
        (GOOD.replace("pictures", "ftp://me:secret@camera"), "source: .*looks like rtsp://"),
        (GOOD.replace("pictures", "rtsp:/me:secret@camera"), "source: .*looks like rtsp://"),
        (GOOD.replace("pictures", "me:secret@camera/stream"), "source: .*looks like rtsp://"),
        (GOOD.replace("pictures", "rtsp://me:secret#1@camera"), "source: .*# as %23"),
        (GOOD.replace("pictures", "rtsp://me:12/secret@camera"), "source: .*/ as %2F"),
        (GOOD + 'join = "strip"', "join: Input should be 'frames', 'strips' or 'off'"),
        (GOOD.replace('"board"', '"pile"') + 'join = "strips"', "join: only a line"),
        (GOOD.replace('"pictures"', r'"C:\boards"'), "source: .*single quotes"),
        (GOOD.replace(KEY, KEY[:-1]), "key: must be the 64"),
        (GOOD + "a = " + "[" * 5000, "nested too deeply"),
        (GOOD + "#" * 100_000, "larger than the limit"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_mistake_names_the_file_and_key_and_no_secret(tmp_path, text, message):
    with pytest.raises(SetupError, match=f"cam.toml: {message}") as caught:
        read(tmp_path, text)
    assert "abab" not in str(caught.value) and "secret" not in str(caught.value).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("url", "label"),
    [
        ("rtsp://me:secret@camera:554/live", "rtsp://camera:554"),
        ("rtsp://me:se@secret@camera/user=me_password=secret", "rtsp://camera"),
        ("https://[::1]/snap.cgi?pwd=secret", "https://[::1]"),
    ],
)
def test_a_url_is_kept_as_it_is_and_shown_without_its_secrets(tmp_path, url, label):
    config = read(tmp_path, GOOD.replace("pictures", url))
    assert (config.source, config.source_label) == (url, label)
    assert "secret" not in repr(config).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("source", "watches", "joining"),
    [
        (".", "board", "off"),
        ("one.jpg", "board", "off"),
        ("line.mp4", "board", "frames"),
        ("pi", "board", "frames"),
        ("0", "board", "frames"),
        ("http://camera/video", "board", "frames"),
        ("http://camera/video", "pile", "off"),
    ],
)
def test_by_default_only_moving_pictures_of_a_line_are_joined(tmp_path, source, watches, joining):
    for name in ("one.jpg", "line.mp4"):
        (tmp_path / name).touch()
    assert read(tmp_path, GOOD.replace("pictures", source).replace("board", watches)).joining == joining


def test_a_node_loads_no_web_database_server_or_training_library():
    program = "import sys, timberwatch.cli, edge_node.node, edge_node.sources.choose; print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split())
    assert "edge_node.uplink" in loaded
    assert not loaded & {"alembic", "amqtt", "fastapi", "sqlalchemy", "torch", "uvicorn"}
