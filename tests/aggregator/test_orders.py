"""Settings, models and keys, from the aggregator to a real node's orders."""

import random
import sys

import numpy as np
import pytest

from aggregator.fleet import models, rotation, steering
from aggregator.store.enrolment import named, revoke
from aggregator.store.setups import Signature
from edge_node.sources.base import Frame
from edge_node.vision.model import SHIPPED
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.errors import SetupError
from protocol.tuning import Join
from protocol.vocabulary import Subject
from tests.support.bench import T0
from timberwatch.examining import examine


@pytest.fixture(scope="module")
def model():
    return examine((SHIPPED / "board.tflite").read_bytes(), "board.tflite")


def roll_out(node, model, *names):
    with node.bench.database.writing() as db:
        return models.roll_out(db, model, "new", names, Signature("me", T0))


def stage(node):
    return node.shown.models[0].stage


def in_use(node):
    return [file.read_bytes() for file in node.steering.models.files.values()]


def prove(node):
    for _ in range(5):
        node.steering.models.looked(node.steering.models.files)
    node.run(1)


def test_settings_reach_a_node_that_was_offline_outlive_a_restart_and_can_be_given_back(node):
    node.capture(1)
    node.order(steering.tune, {"heartbeat_s": "3", "min_confidence": 0.6})
    assert node.shown.orders_waiting
    node.run(2)
    node.start()
    assert (node.steering.config.heartbeat_s, node.steering.config.min_confidence) == (3, 0.6)
    assert (node.shown.orders_waiting, node.stored) == (False, [1])
    node.order(steering.tune, {"heartbeat_s": None})
    node.run(5)
    assert node.steering.config.heartbeat_s == 10
    assert node.shown.settings.model_dump(exclude_none=True) == {"min_confidence": 0.6}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"heartbeat": None}, "did you mean heartbeat_s"),
        ({"source": "/etc"}, "source: can be changed only in"),
        ({"sleep_command": ["reboot"]}, "sleep_command: can be changed only in"),
        ({"look_interval_s": "0,5"}, "look_interval_s: "),
    ],
)
def test_only_sound_settings_can_be_ordered(node, changes, message):
    with pytest.raises(SetupError, match=message):
        node.order(steering.tune, changes)


def test_a_node_that_cannot_follow_a_setting_keeps_its_own_and_says_why(node):
    node.order(steering.tune, {"sleep": True})
    node.run(2)
    assert not node.steering.config.sleep and "only a camera that looks at intervals" in node.shown.orders_fault


def test_old_or_forged_orders_change_nothing(node):
    node.order(steering.tune, {"heartbeat_s": 3})
    node.run(2)
    recorded = list(node.received)
    node.order(steering.tune, {"heartbeat_s": 4})
    node.run(5)
    forged = wire.Downlink.FromString(recorded[0][: -signing.TAG_BYTES])
    forged.answer.running_ms = 10**9
    for _ in ("in the same run", "and in the next"):
        for payload in (*recorded, signing.sign(bytes(32), node.exchange.down, forged.SerializeToString())):
            node.exchange.take(payload)
        assert node.steering.config.heartbeat_s == 4
        node.start()


def test_a_model_comes_whole_over_a_bad_link_and_a_restart_without_beginning_again(node, model):
    rng = random.Random(1)
    node.passes = lambda *_: rng.random() > 0.3
    assert roll_out(node, model) == ["a"] and stage(node) == "waiting"
    node.run(300, until=lambda: sum(state.parts for state in node.steering.models.states()) >= 10)
    node.start()
    node.sent.clear()
    node.run(600, until=lambda: not node.steering.models.fetching)
    assert min(part for message in node.sent for part in message.want.parts) >= 10
    node.passes = lambda *_: True
    node.run(3)
    assert (stage(node), in_use(node)) == ("on trial", [model.content])
    prove(node)
    assert stage(node) == "in use"
    with node.bench.database.writing() as db:
        models.withdraw(db, models.Task.BOARD, [])
    node.run(11)
    assert (in_use(node), node.shown.models, list(node.config.models_path.iterdir())) == ([], [], [])


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda model: {"known_answer": model.known_answer[::-1], "content": model.content + b"\0"}, "known answer"),
        (lambda model: {"content": model.content[:50_000]}, "not a model file"),
    ],
    ids=["answers otherwise", "does not load"],
)
def test_a_model_that_fails_its_check_is_never_used_and_the_last_good_one_stays(node, model, spoil, fault):
    roll_out(node, model)
    node.run(20, until=lambda: in_use(node))
    prove(node)
    roll_out(node, model._replace(**spoil(model)))
    node.run(30, until=lambda: in_use(node) != [model.content])
    assert (stage(node), in_use(node)) == ("rolled back", [model.content]) and fault in node.shown.models[0].fault


def test_a_model_that_keeps_killing_the_node_is_rolled_back(node, model):
    roll_out(node, model)
    node.run(20, until=lambda: in_use(node))
    for _ in range(2):
        assert in_use(node)
        node.steering.models.count_start(1)
        node.start()
    node.run(2)
    assert (stage(node), in_use(node)) == ("rolled back", [])


def test_a_part_that_was_spoilt_on_the_disk_is_fetched_again(node, model):
    roll_out(node, model)
    node.run(20, until=lambda: sum(state.parts for state in node.steering.models.states()) >= 3)
    with next(node.config.models_path.iterdir()).open("r+b") as file:
        file.write(b"worn")
    node.run(30, until=lambda: in_use(node))
    assert in_use(node) == [model.content]


def test_a_model_goes_only_to_nodes_that_it_suits_and_only_they_can_fetch_it(node, model):
    node.bench.enrol("b")
    node.bench.enrol("pile", Subject.PILE)
    with pytest.raises(SetupError, match="pile cannot use a board model"):
        roll_out(node, model, "pile")
    roll_out(node, model, "a")
    node.run(1)
    want = next(message.want for message in node.sent if message.want.parts)
    assert [len(node.bench.send(name, 2, stream=1, want=want)) for name in "ab"] == [len(want.parts), 0]


@pytest.mark.parametrize("lost_after", [0, 1, 2])
def test_a_key_is_rotated_whichever_message_is_lost_and_the_old_one_is_then_worthless(node, lost_after):
    node.run(1)
    with node.bench.database.writing() as db:
        rotation.rotate_keys(db)
    passed = iter(range(10**6))
    node.passes = lambda *_: next(passed) != lost_after + 1
    node.run(10.5)
    node.start()
    with node.bench.database.writing() as db:
        rotation.rotate_keys(db)
    node.capture(1)
    node.run(30)
    assert (node.stored, node.shown.orders_waiting) == ([1], False)
    assert node.bench.send("a", 50, probe=1) == []


def test_a_revoked_node_is_not_heard_and_no_longer_makes_its_line_two_faced(line):
    with line.bench.database.writing() as db:
        revoke(db, named(db, "bottom"), T0 + 1000)
    line.sees("bottom", "3", 5, trigger=1)
    line.sees("top", "1", 5, trigger=1)
    (board,) = line.boards()
    assert (board.grade.name, board.faces, line.bench.node("bottom", 6).status) == ("1", {"top": "seen"}, "revoked")


def test_the_api_runs_the_fleet(node, api, model):
    assert api.patch("/api/v1/nodes/a/settings", json={"heartbeat_s": 2}).json()["settings"]["heartbeat_s"] == 2
    assert "not a model file" in api.post("/api/v1/models", content=b"junk").json()["detail"]
    assert api.post("/api/v1/models?name=mine&node=a", content=model.content).json() == {"nodes": ["a"]}
    assert api.post("/api/v1/nodes/a/snapshot").json()["snapshot_asked"]
    assert api.get("/api/v1/nodes/a/snapshot").status_code == 404
    node.run(1)
    request = node.steering.snapshots._request
    for sent, jpeg in ((request + 1, b"unasked"), (request, b"jpeg"), (request, b"again")):
        node.bench.send(
            "a", 3, node.outbox.stream, snapshot=wire.Snapshot(request=sent, captured=node.now(), jpeg=jpeg)
        )
    assert api.get("/api/v1/nodes/a/snapshot").content == b"jpeg"
    shown = api.post("/api/v1/nodes/a/revoke").json()
    assert (shown["status"], shown["snapshot_asked"], shown["models"][0]["name"]) == ("revoked", False, "mine")
    assert api.patch("/api/v1/nodes/a/settings", json={}).status_code == 409


def test_a_setting_that_cannot_be_followed_does_not_cost_the_earlier_ones_at_a_restart(node):
    for changes in ({"face": "bottom"}, {"sleep": True}):
        node.order(steering.tune, changes)
        node.run(11)
    node.start()
    assert node.steering.config.face == "bottom" and node.steering.fault


def test_a_setting_is_followed_once_the_nodes_file_allows_it(node):
    node.order(steering.tune, {"sleep": True})
    node.run(2)
    assert node.steering.fault
    node.config = node.config.model_copy(update={"join": Join.OFF})
    node.start()
    assert node.steering.config.sleep and not node.steering.fault


def test_a_model_that_kills_the_node_in_its_check_is_not_checked_again(node, model, monkeypatch):
    roll_out(node, model)
    monkeypatch.setattr("edge_node.remote.models.known_answer", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        node.run(30)
    node.start()
    node.run(2)
    assert (stage(node), in_use(node)) == ("rolled back", [])


def test_a_node_that_is_switched_off_after_every_look_gets_through_a_trial(node, model):
    roll_out(node, model)
    node.run(20, until=lambda: in_use(node))
    for _ in range(5):
        node.start()
        node.steering.models.count_start(1)
        node.steering.models.looked(node.steering.models.files)
    node.run(1)
    assert stage(node) == "in use"


def test_over_a_slow_link_no_part_and_no_snapshot_is_sent_twice_and_a_full_disk_only_delays(node, model):
    node.run(1)
    node.config.models_path.touch()  # so that nothing can be stored there
    roll_out(node, model._replace(content=model.content[:200_000]))
    node.run(15)
    assert "cannot be stored" in node.shown.models[0].fault
    node.config.models_path.unlink()
    node.sent.clear()
    node.delay_ms = 9000
    node.order(steering.ask_for_snapshot)
    node.run(30, until=lambda: node.steering.snapshots.wanted)
    node.steering.snapshots.offer(Frame(np.zeros((90, 90, 3), np.uint8), captured=node.now()))
    node.run(120, until=lambda: not node.steering.busy)
    assert sorted(part for message in node.sent for part in message.want.parts) == list(range(7))
    assert sum(message.HasField("snapshot") for message in node.sent) == 1 and node.shown.snapshot
