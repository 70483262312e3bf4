"""What a running aggregator does over and over, each on a thread of its own."""

import logging
import time
from collections.abc import Callable
from threading import Event

from sqlalchemy.exc import OperationalError

from aggregator.alerts.notify import deliver
from aggregator.alerts.review import review
from aggregator.broker.embedded import EmbeddedBroker
from aggregator.fusion.replay import Fuser
from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.batch import ingest
from aggregator.line.sorter import time_out
from aggregator.store.database import Database, now_ms
from protocol.mqtt import Connection

POLL_S = 0.2
FUSING_S, FUSING_BY_A_SORTER_S = 0.3, 0.01  # between two batches, however far behind a pile is
REVIEW_S, SENDING_S = 1.0, 0.5
REST_PER_WORK = 20  # keeps the review of a large yard to a twentieth of a core

log = logging.getLogger(__name__)


def take_reports(
    database: Database, rules: RuleSet, broker: EmbeddedBroker, connection: Connection, ending: Event
) -> None:
    """Sorters are told first. Piles are fused before the receipts go, so that the API has all of a finished node."""
    fuser, wait_s, trouble = Fuser(database), POLL_S, ""
    while not ending.is_set():
        broker.keep_running()
        messages, receipts, wait_s = connection.receive(wait_s), list[tuple[str, bytes]](), POLL_S
        database.check_in_place()
        try:
            if messages:
                commands, receipts = ingest(database, rules, messages, now_ms())
                _publish(connection, commands)
            commands, due_ms = time_out(database, now_ms())
            _publish(connection, commands)
            if not fuser.catch_up(FUSING_S, sorting_s=FUSING_BY_A_SORTER_S):
                wait_s = FUSING_S / 10
            if due_ms:
                wait_s = min(wait_s, max(0, due_ms - now_ms()) / 1000)
            trouble = "" if messages else trouble
        except OperationalError as error:
            if trouble != str(error.orig):
                log.error("reports cannot be stored (%s); the nodes keep them and will send them again", error.orig)
            trouble = str(error.orig)
        _publish(connection, receipts)


def _publish(connection: Connection, messages: list[tuple[str, bytes]]) -> None:
    for topic, payload in messages:
        connection.publish(topic, payload)


def review_alerts(database: Database, ending: Event) -> None:
    started_ms = now_ms()
    _repeat(lambda: review(database, now_ms(), started_ms), REVIEW_S, ending)


def send_alerts(database: Database, ending: Event) -> None:
    _repeat(lambda: deliver(database, now_ms()), SENDING_S, ending)


def _repeat(work: Callable[[], None], pause_s: float, ending: Event) -> None:
    rest_s, trouble = pause_s, ""
    while not ending.wait(rest_s):
        started = time.thread_time()
        try:
            work()
            rest_s, trouble = max(pause_s, min(30, REST_PER_WORK * (time.thread_time() - started))), ""
        except OperationalError as error:
            if trouble != str(error.orig):
                log.error("alerts have to wait: %s", error.orig)
            # A message that went but could not be struck off would go again at every turn.
            rest_s, trouble = min(2 * rest_s, 600), str(error.orig)
