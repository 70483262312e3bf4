import json
import logging
import threading
from contextlib import ExitStack, contextmanager

import httpx2
import pytest
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from aggregator.roles import Role
from aggregator.serving import Serving
from aggregator.store import enrolment, tokens
from aggregator.store.changes import Deed, record
from aggregator.store.database import Database, now_ms
from aggregator.store.tables import alerts, boards
from aggregator.web import events_api, listeners, streaming
from aggregator.web.server import WebServer
from aggregator.yard import watching
from aggregator.yard.events import EVENTS
from tests.support.bench import T0
from tests.support.piles import FRESH, STAINED, seen, stacked
from tests.support.yard import not_reading, served, until

PATH = "/api/v1/events"


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(listeners, "EVERY_S", 0.01)


@pytest.fixture
def client(api):
    with (
        served(api.app) as url,
        httpx2.Client(base_url=url, headers=api.headers, trust_env=False, timeout=60) as client,
    ):
        yield client


def events_in(lines):
    for line in lines:
        if line.startswith("event: "):
            name, data = line.removeprefix("event: "), next(lines).removeprefix("data: ")
            EVENTS[name].model_validate_json(data)
            yield name, json.loads(data)


def mark(bench, times=1, subject="mark", action="mark"):
    """As another process would."""
    with Database(bench.database.folder) as other, other.writing() as db:
        for _ in range(times):
            record(db, Deed("somebody", action, {"name": subject}))


@contextmanager
def listening(client, bench, *kinds, **options):
    """Gives a function for the events up to now: a change comes last, so one marks the end."""
    with client.stream("GET", PATH, params={"kind": [*kinds, "change"]} if kinds else None, **options) as answer:
        assert answer.headers["content-type"].startswith("text/event-stream")
        events = events_in(answer.iter_lines())

        def so_far(*fields):
            mark(bench)
            found = []
            for name, data in events:
                if data.get("action") == "mark":
                    return found
                found.append((name, *(data.get(field) for field in fields)))
            pytest.fail("the stream has ended")

        yield so_far


def test_a_board_is_told_of_when_it_passes_and_again_with_its_second_face(client, bench, line):
    line.sees("top", "1", 5, trigger=1)
    with listening(client, bench, "board") as so_far:
        assert so_far() == []
        line.sees("top", "1", 10, trigger=2)
        assert so_far("id", "line", "grade", "face_missing") == [("board", 2, "North", "1", True)]
        line.sees("bottom", "3", 10, trigger=2)
        assert so_far("id", "grade", "face_missing") == [("board", 2, "3", False)]
        assert so_far() == []


def test_a_board_that_is_committed_after_a_later_one_is_not_skipped(client, bench, line):
    for number in (1, 2, 3):
        line.sees("top", "1", 10 * number, trigger=number)
    with bench.database.writing() as db:
        second = db.execute(boards.delete().where(boards.c.id == 2).returning(boards)).one()
    with listening(client, bench, "board") as so_far:
        with bench.database.writing() as db:
            db.execute(boards.insert().values(second._mapping))
        assert so_far("id") == [("board", 2)]


def test_boards_that_pass_too_fast_and_a_face_that_comes_long_after_are_owned_up_to(client, bench, line, monkeypatch):
    monkeypatch.setattr(watching, "LATEST", 3)
    with listening(client, bench, "board") as so_far:
        bench.send("top", 60, reports=[line.entry("top", "1", 10 * n, trigger=n) for n in range(1, 6)])
        assert so_far("id") == [("missed", None), ("board", 3), ("board", 4), ("board", 5)]
        line.sees("bottom", "3", 10, arriving_s=61, trigger=1)
        assert so_far("kind") == [("missed", "board")]
        with bench.database.writing() as db:
            db.execute(boards.delete().where(boards.c.id == 4))
        assert so_far() == []


def test_a_pile_is_told_of_with_each_count_and_no_other_pile_is(client, bench, pile):
    client.post("/api/v1/piles", json={"name": "Other"})
    pile.look(seen(stacked(12)), 2)
    with listening(client, bench, "pile") as so_far:
        pile.look(seen(stacked(12)[:8], lambda log: STAINED if log == stacked(12)[0] else FRESH), 4)
        told = so_far("name", "log_count", "by_state")
        assert {each[1] for each in told} == {"North"}
        assert told[-1][2:] == (8, {state: share.logs for state, share in pile.now().by_state.items()})
        assert told[-1][3]["fresh"] == 7


def test_a_node_is_told_of_only_when_its_status_changes(client, bench, monkeypatch):
    monkeypatch.setattr(listeners, "now_ms", lambda: T0 + 1000 * at_s)
    at_s = 1
    with listening(client, bench, "node") as so_far:
        bench.enrol("a")
        assert so_far("name", "status") == [("node", "a", "never seen")]
        bench.heartbeat("a", 1)
        assert so_far("status") == [("node", "online")]
        bench.heartbeat("a", 11)
        assert so_far() == []
        at_s = 100  # nothing is written when a node falls silent
        assert so_far("status") + so_far("status") == [("node", "offline")]
        with bench.database.writing() as db:
            enrolment.revoke(db, enrolment.named(db, "a"), now_ms())
        assert so_far("status") == [("node", "revoked")]


def test_an_alert_is_followed_to_its_close_however_many_came_after_it(client, bench, monkeypatch):
    def write(statement):
        with bench.database.writing() as db:
            db.execute(statement)

    monkeypatch.setattr(watching, "LATEST", 2)
    with listening(client, bench, "alert") as so_far:
        for number in (1, 2, 3, 4):
            write(alerts.insert().values(open_key=str(number), kind="node_silent", message="Gone", opened_ms=T0))
            assert so_far("id", "open") == [("alert", number, True)]
        client.post("/api/v1/alerts/1/acknowledge")
        assert so_far("acknowledged_by", "made_by") == [("alert", "admin", None), ("change", None, "admin")]
        write(alerts.update().where(alerts.c.id == 1).values(open_key=None, closed_ms=T0 + 1))
        assert so_far("id", "open") == [("alert", 1, False)]
        assert so_far() == []


def test_each_listener_gets_its_kinds_and_a_viewer_is_not_told_who_changed_what(client, bench, line, token):
    viewer = {"Authorization": f"Bearer {token[Role.VIEWER]}"}
    with listening(client, bench) as so_far, client.stream("GET", f"{PATH}?kind=change", headers=viewer) as answer:
        line.sees("top", "1", 5)
        client.post("/api/v1/piles", json={"name": "云杉\\n"})
        assert sorted(so_far("subject"), key=str) == [("board", None), ("change", "云杉\\n"), ("pile", None)]
        name, data = next(events_in(answer.iter_lines()))
        assert (name, [field for field, value in data.items() if value]) == ("change", ["id", "at"])


@pytest.mark.parametrize("data", ["sqlite"], indirect=True)
class TestTheStream:
    def test_it_ends_when_its_token_or_sign_in_does(self, client, bench, token):
        with bench.database.writing() as db:
            secret = tokens.open_session(db, tokens.holder_of(db, token[Role.VIEWER]))
        by_token = {"Authorization": f"Bearer {token[Role.MANAGER]}"}
        by_cookie = {"Authorization": "", "Cookie": f"timberwatch_{client.base_url.port}={secret}"}
        with (
            client.stream("GET", PATH, headers=by_token) as first,
            client.stream("GET", PATH, headers=by_cookie) as second,
            listening(client, bench, "node") as so_far,
        ):
            with bench.database.writing() as db:
                tokens.revoke(db, tokens.named(db, "manager"))
                tokens.close_session(db, secret)
            assert [(each.status_code, each.read()[:6]) for each in (first, second)] == [(200, b"retry:")] * 2
            assert so_far() == []

    def test_it_keeps_alive_while_nothing_happens(self, client, monkeypatch):
        monkeypatch.setattr(events_api, "KEEP_ALIVE_S", 0.01)
        with client.stream("GET", PATH) as answer:
            lines = filter(None, answer.iter_lines())
            assert [next(lines)[0] for _ in range(4)] == ["r", ":", ":", ":"]
        assert client.get(PATH, params={"for_s": 0}).text == "retry: 2000\n\n"

    def test_listeners_are_limited_hold_nothing_and_leave_the_database_alone_once_gone(self, api, client, bench):
        engine, state = bench.database._backend.engine, api.app.state
        threads = threading.active_count()
        with ExitStack() as stack:
            for _ in range(events_api.MAX_LISTENERS):
                stack.enter_context(not_reading(str(client.base_url), PATH, api.headers))
            refused = client.get(PATH)
            assert (refused.status_code, refused.headers["retry-after"]) == (429, "10")
            assert threading.active_count() < threads + 10 and engine.pool.checkedout() <= 1
        until(lambda: state.open_listeners == 0 and state.listeners._reader.done())
        event.listen(engine, "begin", (begun := []).append)
        mark(bench)
        assert client.get("/healthz").is_success and begun == []
        assert client.get(PATH, params={"for_s": 0}).is_success

    def test_a_slow_listener_is_told_what_kind_it_missed_and_holds_up_nobody(self, api, client, bench):
        with client.stream("GET", PATH) as slow:
            (behind,) = api.app.state.listeners._all
            while not behind._missed:
                mark(bench, 50, "木" * 300, "fill")
            with listening(client, bench, "node") as so_far:
                bench.enrol("a")
                assert ("node",) in so_far()
            assert behind._missed == {"change", "node"}
            assert ("missed", {"kind": "node"}) in events_in(slow.iter_lines())

    def test_a_listener_that_takes_nothing_is_cut_off(self, api, client, bench, monkeypatch):
        monkeypatch.setattr(streaming, "STALLED_S", 0.2)
        with not_reading(str(client.base_url), PATH, api.headers):
            while api.app.state.open_listeners:
                mark(bench, 100, "木" * 300)
        assert client.get(PATH, params={"for_s": 0}).is_success

    def test_it_ends_when_the_database_cannot_be_read(self, client, monkeypatch):
        def away(*_):
            raise OperationalError("SELECT", None, OSError("away"))

        with client.stream("GET", PATH) as answer:
            monkeypatch.setattr(watching, "_by_id", away)
            assert b"event" not in answer.read()
        assert client.get(PATH).status_code == 503

    def test_it_neither_holds_up_a_stop_nor_makes_it_complain(self, api, bench, caplog):
        """uvicorn logs an error when it has had to wait for an answer until its patience ran out."""
        with ExitStack() as clients, WebServer(api.app, bench.database, Serving()) as server:
            (thread := threading.Thread(target=server.run)).start()
            try:
                until(lambda: server.started)
                clients.enter_context(not_reading(server.local_url, PATH, api.headers))
            finally:
                server.stop()
                thread.join()
        assert [each.message for each in caplog.records if each.levelno > logging.INFO] == []
        assert api.app.state.open_listeners == 0
