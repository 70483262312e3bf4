"""From a zip file of sound boards to a model on offer. test_sound.py has the real training steps."""

import io
import json
import re
from contextlib import suppress
from pkgutil import resolve_name
from zipfile import ZipFile

import pytest

from aggregator import apart
from aggregator.language.sentences import translated
from aggregator.pool import launching, lessons, upload
from aggregator.store.database import now_ms
from aggregator.store.settings import Language
from edge_node.vision.model import Model
from model_training.metadata import redescribed
from protocol.errors import UserError
from protocol.vocabulary import Subject
from simulator import marks
from tests.support.pictures import board_folder, marked, save
from tests.support.processes import call, eventually
from timberwatch import sound_training

pytestmark = pytest.mark.parametrize("data", ["sqlite"], indirect=True)
SHIPPED = Model.load(Subject.BOARD)


def zipped(files):
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for name, own in files.items():
            archive.writestr(name, own)
    return content.getvalue()


def is_in_chinese(sentence, *names):
    rest = re.sub("|".join(map(re.escape, ("`", *names))), "", translated(sentence, Language.CHINESE))
    return not re.search("[a-z]{3}", rest)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return board_folder(tmp_path_factory.mktemp("sound"), 15)


@pytest.fixture(scope="module")
def boards(folder):
    return {f"好板/{file.name}": file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def send(api, monkeypatch):
    monkeypatch.setattr(launching, "find_spec", lambda _: True)
    return lambda content, rate=20: api.post(f"/api/v1/pool/sound-boards?false_alarms_percent={rate}", content=content)


@pytest.fixture
def learnt(api, send, monkeypatch):
    """In this process, and without a step of training."""

    def here(function, *arguments, afterwards):
        with suppress(UserError):
            resolve_name(function)(*arguments)

    def learnt(content):
        return api.get(f"/api/v1/pool/lessons/{send(content).json()['id']}").json()

    monkeypatch.setattr(apart, "start", here)
    monkeypatch.setattr(sound_training, "_taught", lambda *_: (b"weights", SHIPPED.sound.content))
    return learnt


def test_the_model_in_use_is_fitted_to_the_boards_and_offered(bench, api, data, boards, learnt):
    bench.enrol("a")
    own = redescribed(SHIPPED, SHIPPED.description.model_copy(update={"version": 70, "threshold": 0.4}))
    api.post("/api/v1/models", content=own.content).raise_for_status()
    clutter = {"__MACOSX/._1.jpg": "", "好板/Thumbs.db": "", "../../0 notes.txt": "no picture"}
    lesson = learnt(zipped(boards | clutter))
    assert (lesson["state"], lesson["outcome"]["sound"]) == ("on_offer", {"false_alarms_percent": 20, "unreadable": 1})
    assert "Of 5 pictures of sound boards" in api.get("/pool").text
    assert not [*data.glob(".upload*"), *data.parent.rglob("*.txt")]
    assert api.post("/api/v1/pool/lessons/1/models").json() == {"nodes": ["a"]}
    with bench.database.reading() as db:
        (file := data.parent / "new").write_bytes(lessons.offered(db, 1, now_ms())[1])
    assert Model.load(Subject.BOARD, file).description == own.description.model_copy(update={"version": 71})


def test_the_command_line_offers_one_too(bench, data, folder, learnt):
    bench.enrol("a")
    done = call("pool", "fit-sound", folder, "--false-alarms", 20, "--data", data, "--json")
    assert json.loads(done.stdout)["state"] == "on_offer"
    assert "is fitted to them" in call("pool", "show", "--data", data).stdout
    assert "goes to a" in call("pool", "roll-out", "--data", data).stderr


def test_a_marked_board_is_named_as_in_the_zip_file(boards, learnt, tmp_path):
    save(tmp_path / "mouldy.jpg", marked(marks.mould)[0])
    fault = learnt(zipped(boards | {"好板/mouldy.jpg": (tmp_path / "mouldy.jpg").read_bytes()}))["fault"]
    assert ": 好板/mouldy.jpg. Take them out" in fault and is_in_chinese(fault, "mouldy.jpg")


def test_a_zip_file_that_will_not_do_fails_by_its_cause(data, learnt, monkeypatch):
    monkeypatch.setattr(upload, "MAX_FILES", 2)
    monkeypatch.setattr(upload, "MAX_UNPACKED_BYTES", 100)
    locked = bytearray(one := zipped({"a": "knot"}))
    locked[one.rindex(b"PK\1\2") + 8] |= 1
    for content, cause in (
        (zipped(dict.fromkeys("abc", "")), "may hold 2 files"),
        (zipped({"a": bytes(101)}), "may hold 2 files"),
        (zipped({"a/" * 200 + "b": ""}), "may have 250 characters"),
        (bytes(locked), "has a password"),
        (one.replace(b"knot", b"knit"), "cannot be unpacked (Bad CRC"),
    ):
        assert cause in learnt(content)["fault"]
    assert not list(data.glob(".upload*"))


def test_what_cannot_begin_is_refused_and_leaves_no_record(bench, api, send, monkeypatch):
    empty = zipped({})
    assert "not a zip file" in send(bytes(100_000)).json()["detail"] and send(empty, rate=0).status_code == 422
    monkeypatch.setattr(upload, "KEPT_FREE_BYTES", 10**18)
    assert "MB free on the aggregator's disk" in send(empty).json()["detail"]
    assert api.get("/api/v1/pool/lessons").json()["total"] == api.get("/api/v1/changes").json()["total"] == 0
    with bench.database.writing() as db:
        lessons.begin(db, "grader", now_ms())
    assert send(empty).status_code == 409
    monkeypatch.setattr(launching, "find_spec", lambda _: None)
    assert "needs PyTorch" in send(empty).json()["detail"] and "needs PyTorch" in api.get("/pool").text


def test_its_own_process_puts_a_fault_on_record(api, data, send):
    send(zipped({"1.jpg": ""})).raise_for_status()
    fault = eventually(lambda: api.get("/api/v1/pool/lessons/1").json()["fault"])
    assert "pictures, and there are 1; add more, or allow" in fault and is_in_chinese(fault)
    assert not list(data.glob(".upload*"))
