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
from aggregator.store.database import Database, now_ms
from protocol.mqtt import Connection

POLL_S = 0.2
FUSING_S = 0.3  # between two batches, however far behind a pile is
REVIEW_S, SENDING_S = 1.0, 0.5
REST_PER_WORK = 20  # keeps the review of a large yard to a twentieth of a core

log = logging.getLogger(__name__)


def take_reports(
    database: Database, rules: RuleSet, broker: EmbeddedBroker, connection: Connection, ending: Event
) -> None:
    """Piles are fused before the receipts go, so that the API has the looks of a node that has finished."""
    fuser, level, trouble = Fuser(database), True, ""
    while not ending.is_set():
        broker.keep_running()
        messages, receipts = connection.receive(POLL_S if level else FUSING_S / 5), []
        database.check_in_place()
        try:
            receipts = ingest(database, rules, messages, now_ms()) if messages else []
            level, trouble = fuser.catch_up(FUSING_S), "" if messages else trouble
        except OperationalError as error:
            if trouble != str(error.orig):
                log.error("reports cannot be stored (%s); the nodes keep them and will send them again", error.orig)
            trouble = str(error.orig)
        for topic, payload in receipts:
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
