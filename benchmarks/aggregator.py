"""Ingest's CPU time against the usual design, and the API's answer times at two sizes, on simulated boards.

Both designs start from a message's bytes and end at a commit to SQLite; neither figure includes MQTT.
"""

import json
import time
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event

import httpx
import numpy as np
from sqlalchemy import JSON, ForeignKey, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

from aggregator import service
from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.batch import ingest
from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import Enrolment, enrol
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol import codec, signing
from protocol import wire_pb2 as wire
from protocol.mqtt import Message
from protocol.vocabulary import Look, Subject
from simulator.boards import SCALE, render_board

RULES = RuleSet.named("softwood")
NODES = 20
SIZES = (20_000, 200_000)
ROUTES = ("api/v1/yard", "api/v1/boards", "api/v1/boards?grade=2", "api/v1/nodes", "api/v1/availability", "")


class Base(DeclarativeBase):
    pass


class UsualFinding(Base):
    __tablename__ = "findings"
    id: Mapped[int] = mapped_column(primary_key=True)
    board_id: Mapped[int] = mapped_column(ForeignKey("boards.id"), index=True)
    kind: Mapped[str]
    confidence: Mapped[float]
    box: Mapped[object] = mapped_column(JSON)
    outline: Mapped[object] = mapped_column(JSON)
    alternatives: Mapped[object] = mapped_column(JSON)


class UsualBoard(Base):
    __tablename__ = "boards"
    id: Mapped[int] = mapped_column(primary_key=True)
    captured_ms: Mapped[int] = mapped_column(index=True)
    findings: Mapped[list[UsualFinding]] = relationship()


def usual_us(folder: Path, looks: list[Look]) -> float:
    """JSON, an ORM and a commit each; it neither checks a signature nor grades."""
    engine = create_engine(f"sqlite:///{folder}/usual.db")
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    Base.metadata.create_all(engine)
    fields = "kind", "confidence", "box", "outline", "alternatives"
    payloads = [
        json.dumps([{key: getattr(each, key) for key in fields} for each in look.findings]) for look in looks
    ] * 5
    started = time.process_time()
    for payload in payloads:
        with Session(engine) as session, session.begin():
            session.add(
                UsualBoard(captured_ms=now_ms(), findings=[UsualFinding(**each) for each in json.loads(payload)])
            )
    return 1e6 * (time.process_time() - started) / len(payloads)


class Senders:
    def __init__(self, database: Database, looks: list[Look]) -> None:
        with database.writing() as db:
            keys = {f"n{n}": enrol(db, Enrolment(f"n{n}", Subject.BOARD, f"line {n}", SCALE)) for n in range(NODES)}
        self._database, self._nodes, self._sequence = database, cycle(keys.items()), count(1)
        self._reports = cycle([codec.to_report(look) for look in looks])
        self.sent = 0

    def ingest_us(self, reports: int, a_message: int, a_batch: int) -> float:
        messages, spent = self._messages(a_message), 0.0
        for _ in range(reports // (a_message * a_batch)):
            batch = list(islice(messages, a_batch))
            started = time.process_time()
            ingest(self._database, RULES, batch, now_ms())
            spent += time.process_time() - started
        self.sent += reports
        return 1e6 * spent / reports

    def _messages(self, reports: int) -> Iterator[Message]:
        for name, key in self._nodes:
            uplink, topic = wire.Uplink(stream=1), signing.up_topic(name)
            for report in islice(self._reports, reports):
                report.captured.wall_ms = now_ms()
                uplink.reports.add(sequence=next(self._sequence), body=report.SerializeToString())
            yield Message(topic, signing.sign(key, topic, uplink.SerializeToString()), now_ms())


def answer_ms(client: httpx.Client, route: str) -> float:
    return median(client.get(route).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(21))


def main() -> None:
    pipeline, rng = Pipeline(Model.load(Subject.BOARD)), np.random.default_rng(0)
    looks = [pipeline(render_board(rng, 480).pixels) for _ in range(200)]
    print(f"{sum(len(look.findings) for look in looks) / len(looks):.1f} findings a report")
    with TemporaryDirectory() as scratch, service.running(Path(scratch), RULES, Event(), 0, 0) as aggregator:
        usual, senders = usual_us(Path(scratch), looks), Senders(aggregator.database, looks)
        print(f"the usual design: {usual:.0f} us a report")
        for case, *sizes in (("a backlog", 10_000, 500, 1), ("busy nodes", 4000, 1, 200), ("a trickle", 1000, 1, 1)):
            ours = senders.ingest_us(*sizes)
            print(f"{case} ({sizes[1]} a message, {sizes[2]} messages a batch): {ours:.0f} us; {usual / ours:.1f}x")
        with aggregator.database.writing() as db:
            token = tokens.add(db, "benchmark", Role.VIEWER)
        with httpx.Client(base_url=aggregator.url, trust_env=False) as client:
            client.get("signin", params={"token": token})
            for size in SIZES:
                ours = senders.ingest_us(size - senders.sent, 500, 1)
                times = ", ".join(f"/{route} {answer_ms(client, route):.0f} ms" for route in ROUTES)
                print(f"with {size} boards (a backlog: {ours:.0f} us): {times}")


if __name__ == "__main__":
    main()
