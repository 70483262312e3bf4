"""An aggregator with its real ingest, fusion, chores, API and pages, but without its broker and its sockets."""

import asyncio
from pathlib import Path

import httpx2
from sqlalchemy import func, select

from aggregator.alerts.review import review
from aggregator.fusion.replay import Fuser
from aggregator.grading.rule_set import USUAL, RuleSet
from aggregator.ingest.batch import ingest
from aggregator.metrics import Counters
from aggregator.roles import Role
from aggregator.store import rule_sets, tokens
from aggregator.store.database import Database
from aggregator.store.spans import note_listening
from aggregator.store.tables import reports
from aggregator.upkeep import packing, retention
from aggregator.web.app import create_app
from aggregator.web.gate import SIGN_IN
from protocol.mqtt import Message
from timberwatch.examining import examine

ASKED = "/", "/boards", "/nodes", "/piles/1", "/reports/availability", "/api/v1/boards.csv", "/metrics"


class Aggregator:
    def __init__(self, folder: Path, start_ms: int) -> None:
        self._database, self._rules, self._start_ms = Database.open(folder), RuleSet.named(USUAL), start_ms
        self._fuser = Fuser(self._database)
        with self._database.writing() as db:
            rule_sets.make_usual(db, self._rules, start_ms)
            token = tokens.add(db, "manager", Role.MANAGER)
        app = httpx2.ASGITransport(create_app(self._database, self._rules, examine, Counters()))
        self._client, self._runner = httpx2.AsyncClient(transport=app, base_url="http://127.0.0.1"), asyncio.Runner()
        self._runner.run(self._client.get(SIGN_IN, params={"token": token}))

    def take(self, at_ms: int, messages: list[Message]) -> list[tuple[str, bytes]]:
        return ingest(self._database, self._rules, messages, lambda: at_ms).receipts

    def do_chores(self, at_ms: int) -> None:
        note_listening(self._database, self._start_ms, at_ms)
        self._fuser.catch_up()
        for chore in (review, retention.prune, packing.pack):
            chore(self._database, at_ms)

    def be_read(self) -> int:
        """How many reports it holds."""
        for address in ASKED:
            self._runner.run(self._client.get(address)).raise_for_status()
        with self._database.reading() as db:
            return db.scalar(select(func.count()).select_from(reports))
