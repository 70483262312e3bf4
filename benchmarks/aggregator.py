"""The API's answer times at two sizes, on simulated boards."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event

import httpx

from aggregator import service
from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.batch import ingest
from aggregator.roles import Role
from aggregator.serving import Serving
from aggregator.store import tokens
from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import Enrolment, enrol
from benchmarks.ingest import rendered_looks
from protocol import codec, signing
from protocol import wire_pb2 as wire
from protocol.mqtt import Message
from protocol.vocabulary import Look, Subject
from simulator.boards import SCALE
from timberwatch.examining import examine

RULES = RuleSet.named("softwood")
NODES, A_MESSAGE = 20, 500
SIZES = (20_000, 200_000)
ROUTES = ("api/v1/yard", "api/v1/boards", "api/v1/boards?grade=2", "api/v1/nodes", "api/v1/availability", "")


class Senders:
    def __init__(self, database: Database, looks: list[Look]) -> None:
        with database.writing() as db:
            keys = {f"n{n}": enrol(db, Enrolment(f"n{n}", Subject.BOARD, f"line {n}", SCALE)) for n in range(NODES)}
        self._database, self._nodes, self._sequence = database, cycle(keys.items()), defaultdict(lambda: count(1))
        self._reports = cycle([codec.to_report(look) for look in looks])
        self.sent = 0

    def send(self, reports: int) -> None:
        for message in islice(self._messages(A_MESSAGE), reports // A_MESSAGE):
            ingest(self._database, RULES, [message], now_ms)
        self.sent += reports

    def _messages(self, reports: int) -> Iterator[Message]:
        for name, key in self._nodes:
            uplink, topic = wire.Uplink(stream=1), signing.up_topic(name)
            for report in islice(self._reports, reports):
                report.captured.wall_ms = now_ms()
                uplink.reports.add(sequence=next(self._sequence[name]), body=report.SerializeToString())
            yield Message(topic, signing.sign(key, topic, uplink.SerializeToString()), now_ms())


def answer_ms(client: httpx.Client, route: str) -> float:
    return median(client.get(route).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(21))


def main() -> None:
    with (
        TemporaryDirectory() as scratch,
        service.running(Path(scratch), RULES, examine, Event(), Serving()) as aggregator,
    ):
        senders = Senders(aggregator.database, rendered_looks(200))
        with aggregator.database.writing() as db:
            token = tokens.add(db, "benchmark", Role.VIEWER)
        with httpx.Client(base_url=aggregator.url, trust_env=False) as client:
            client.get("signin", params={"token": token})
            for size in SIZES:
                senders.send(size - senders.sent)
                times = ", ".join(f"/{route} {answer_ms(client, route):.0f} ms" for route in ROUTES)
                print(f"with {size} boards: {times}")


if __name__ == "__main__":
    main()
