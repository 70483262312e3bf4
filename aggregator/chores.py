"""What a running aggregator does over and over, each on a thread of its own."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event

from sqlalchemy.exc import DBAPIError

from aggregator.alerts.notify import deliver
from aggregator.alerts.review import review
from aggregator.broker.logins import aggregator_password
from aggregator.fleet.steering import nudges
from aggregator.fusion.replay import Fuser
from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.batch import ingest
from aggregator.ingest.pace import Pace, rest_ms
from aggregator.line.sorter import time_out
from aggregator.metrics import Counters
from aggregator.store.database import UNAVAILABLE, Database, Job, cause_of, now_ms
from aggregator.store.spans import note_listening
from aggregator.upkeep import packing, retention
from protocol.mqtt import Connection

POLL_S = 0.2
FUSING_S, FUSING_BY_A_SORTER_S = 0.3, 0.01  # between two batches, however far behind a pile is
REVIEW_S, SENDING_S, PRUNING_S = 1.0, 0.5, 10.0
NOTING_MS, LONGEST_STALL_MS = 1000, 10_000
REST_PER_WORK = 20  # keeps the review of a large yard to a twentieth of a core

log = logging.getLogger(__name__)


class Weathering:
    """Goes on while the database or the disk is away, and names each cause once."""

    def __init__(self, complaint: str) -> None:
        self._complaint, self.trouble = complaint, ""

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
            self.trouble = ""
        except (*UNAVAILABLE, OSError) as error:
            if self.trouble != (cause := cause_of(error) if isinstance(error, DBAPIError) else str(error)):
                log.error(self._complaint, cause)
            self.trouble = cause


def take_reports(database: Database, rules: RuleSet, connection: Connection, counters: Counters, ending: Event) -> None:
    """Sorters are told first. Piles are fused before the receipts go, so that the API has all of a finished node."""
    storing = Weathering("reports cannot be stored (%s); the nodes keep them and will send them again")
    fuser, fusing, wait_s = Fuser(database), Weathering("piles and sorters have to wait: %s"), POLL_S
    pace, next_batch = Pace(), 0.0
    while not ending.wait(max(0, next_batch - time.monotonic())):
        messages, receipts, wait_s = connection.receive(wait_s), list[tuple[str, bytes]](), POLL_S
        gather_ms = pace.gather_ms(messages, now_ms())
        database.check_in_place()
        if messages:
            with storing.attempt():
                commands, receipts, stored, sorting = ingest(database, rules, messages, now_ms, gather_ms)
                _publish(connection, commands)
                counters.reports += stored
                next_batch = time.monotonic() + rest_ms(messages[-1], gather_ms, sorting, now_ms()) / 1000
            counters.messages += len(messages)
            counters.failed_batches += bool(storing.trouble)
        counters.behind_s = (now_ms() - messages[0].received_ms) / 1000 if messages else 0
        counters.dropped_messages, counters.connected = connection.dropped, bool(connection.session)
        with fusing.attempt():
            commands, due_ms = time_out(database, now_ms())
            _publish(connection, commands)
            if not fuser.catch_up(FUSING_S, sorting_s=FUSING_BY_A_SORTER_S):
                wait_s = FUSING_S / 10
            if due_ms:
                wait_s = min(wait_s, max(0, due_ms - now_ms()) / 1000)
        _publish(connection, receipts)


def stay_reachable(
    database: Database, connection: Connection, tending: Sequence[Callable[[], None]], ending: Event
) -> None:
    """Also keeps the record of when it was, so that its own absence is not held against the nodes."""

    def renew_password() -> None:
        with database.reading() as db:
            connection.passwords = [aggregator_password(db)]

    chores = [(each, Weathering("logins or certificates cannot be renewed: %s")) for each in (*tending, renew_password)]
    record = Weathering("the database cannot be written: %s")
    session, noted_ms = 0, 0
    while not ending.wait(POLL_S):
        for chore, weathering in chores:
            with weathering.attempt():
                chore()
        unbroken, now = session == connection.session and not record.trouble, now_ms()
        if not connection.session:
            session = 0
            continue
        with record.attempt():
            if not (unbroken and 0 <= now - noted_ms < NOTING_MS):
                note_listening(database, noted_ms if unbroken and now - noted_ms < LONGEST_STALL_MS else now - 1, now)
                session, noted_ms = connection.session, now
            _publish(connection, nudges(database, everyone=not unbroken))
    if session and session == connection.session and not record.trouble:
        with record.attempt():
            note_listening(database, noted_ms, now_ms())


def _publish(connection: Connection, messages: list[tuple[str, bytes]]) -> None:
    for topic, payload in messages:
        connection.publish(topic, payload)


def review_alerts(database: Database, ending: Event) -> None:
    _repeat(database, Job.REVIEWING, lambda: review(database, now_ms()), REVIEW_S, ending)


def send_alerts(database: Database, ending: Event) -> None:
    _repeat(database, Job.NOTIFYING, lambda: deliver(database, now_ms()), SENDING_S, ending)


def prune(database: Database, ending: Event) -> None:
    def work() -> None:
        retention.prune(database, now_ms(), seconds=2)
        packing.pack(database, now_ms(), seconds=1)

    _repeat(database, Job.PRUNING, work, PRUNING_S, ending)


def _repeat(database: Database, job: Job, work: Callable[[], object], pause_s: float, ending: Event) -> None:
    rest_s, weathering = pause_s, Weathering(f"{job.name.lower()} has to wait: %s")
    while not ending.wait(rest_s):
        started, began = time.thread_time(), False
        with weathering.attempt(), database.claiming(job) as mine:
            if began := mine:
                work()
        if weathering.trouble and began:
            # A message that went but could not be struck off would go again at every turn.
            rest_s = min(2 * rest_s, 600)
        else:
            rest_s = max(pause_s, min(30, REST_PER_WORK * (time.thread_time() - started)))
