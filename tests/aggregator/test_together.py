"""Several aggregators on one PostgreSQL database."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy.exc import DBAPIError

from aggregator.fusion.replay import Fuser
from aggregator.ingest.batch import ingest
from aggregator.store import postgres
from aggregator.store.database import UNAVAILABLE, Database, Job
from aggregator.store.tables import places
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.mqtt import Message
from tests.support.bench import RULES, STREAM, T0, report
from tests.support.piles import seen, stacked

pytestmark = pytest.mark.parametrize("data", ["postgresql"], indirect=True)


@pytest.fixture
def other(bench):
    with Database.open(bench.database.folder) as other:
        yield other


def race(bench, other, messages_of_each, now_ms):
    def work(database, messages):
        commands = []
        for name, entry in messages:
            payload = bench.signed(name, wire.Uplink(stream=STREAM, reports=[entry]).SerializeToString())
            commands += ingest(database, RULES, [Message(signing.up_topic(name), payload, now_ms)], lambda: now_ms)[0]
            Fuser(database).catch_up()
        return commands

    with ThreadPoolExecutor(2) as threads:
        return [each for commands in threads.map(work, (bench.database, other), messages_of_each) for each in commands]


def test_faces_that_meet_at_different_aggregators_and_come_twice_make_one_board_and_one_command(bench, line, other):
    line.add_sorter()
    line.configure(late_after_s=600)
    tops, bottoms = ([(face, line.entry(face, "1", n, trigger=n)) for n in range(1, 31)] for face in ("top", "bottom"))
    commands = race(bench, other, (tops + bottoms, bottoms + tops), T0 + 31_000)
    assert len(commands) == len(set(commands)) == bench.boards().total == 30
    assert all(board.other_face for board in bench.boards().items)


def test_a_pile_that_both_fuse_has_one_history(bench, pile, other, api):
    pile.look(seen(stacked(10)))
    looks = [report(seen(stacked(10)[: 10 if n < 15 else 6]), 3600 * n) for n in range(2, 30)]
    entries = [("a", wire.Entry(sequence=n, body=look.SerializeToString())) for n, look in enumerate(looks, 2)]
    race(bench, other, (entries[::2], entries[1::2]), T0 + 3_600_000 * 30)
    assert [each["change"] for each in api.get("/api/v1/piles/1/movements").json()["items"]] == [-4, 10]


def test_they_work_side_by_side_on_different_places_and_take_turns_at_a_job(bench, other):
    bench.enrol("a")
    bench.enrol("b", place="South")
    with other.writing(places.c.name == "South"):
        assert bench.send("a", probe=1)
    with other.claiming(Job.NOTIFYING) as theirs, bench.database.claiming(Job.NOTIFYING) as ours:
        assert (theirs, ours) == (True, False)
    with bench.database.claiming(Job.NOTIFYING) as ours:
        assert ours


def test_one_that_freezes_loses_its_hold_and_commits_nothing(bench, other, monkeypatch):
    monkeypatch.setattr(postgres, "FROZEN_WRITER", "200ms")
    bench.enrol("a")
    with pytest.raises(DBAPIError) as caught, other.writing(places.c.name == "North") as db:
        db.execute(places.update().values(name="frozen"))
        monkeypatch.undo()
        assert bench.send("a", probe=1)
    assert isinstance(caught.value, UNAVAILABLE) and bench.node("a").line == "North"
