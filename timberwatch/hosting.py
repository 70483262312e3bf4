"""`serve` and `broker`."""

import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event

from sqlalchemy.exc import DBAPIError

from aggregator.addresses import Addresses
from aggregator.broker.mosquitto import Mosquitto, find_mosquitto
from aggregator.certificates import AUTHORITY_FILE
from aggregator.chores import POLL_S, Weathering
from aggregator.grading.rule_set import RuleSet
from aggregator.service import running
from aggregator.serving import Serving, start_mosquitto
from aggregator.store import tokens
from aggregator.store.database import (
    UNAVAILABLE,
    Database,
    Refused,
    Unreachable,
    cause_of,
    is_data_folder,
    served_alone,
)
from timberwatch.console import say
from timberwatch.examining import examine

PATIENCE_S = 30


def serve(data: Path, rules: str, serving: Serving, stop: Event) -> None:
    if serving.addresses and not serving.broker:
        find_mosquitto()
    _note_a_new_site(data, serving.database)
    with _patiently(partial(running, data, RuleSet.named(rules), examine, stop, serving), stop) as aggregator:
        print(f"Timberwatch is at {aggregator.url}, and nodes report to {aggregator.broker}. Ctrl-C stops it.")
        if serving.addresses and not serving.certificate:
            print(f"Browsers and scripts are to trust the site's own certificate authority, {data / AUTHORITY_FILE}.")
        print(end="", flush=True)
        if serving.addresses and (doubt := serving.addresses.doubt):
            say(f"note: {doubt}.")
        _note_a_lack_of_people(aggregator.database)
        stop.wait()


def broker(data: Path, url: str | None, addresses: Addresses, port: int | None, stop: Event) -> None:
    @contextmanager
    def brokering() -> Iterator[Mosquitto]:
        with (
            Database.open(data, url) as database,
            served_alone(data, "broker"),
            start_mosquitto(database, addresses, port) as mosquitto,
        ):
            yield mosquitto

    find_mosquitto()
    _note_a_new_site(data, url)
    with _patiently(brokering, stop) as mosquitto:
        print(f"The broker is at {mosquitto.public.url}. Ctrl-C stops it.", flush=True)
        weathering = Weathering("logins cannot be renewed: %s")
        while not stop.wait(POLL_S):
            with weathering.attempt():
                mosquitto.keep_running()


def _note_a_new_site(data: Path, url: str | None) -> None:
    if not (url or is_data_folder(data)):
        say(f"note: {data} is a new site. For one that is on PostgreSQL, give --database.")


def _note_a_lack_of_people(database: Database) -> None:
    with suppress(*UNAVAILABLE), database.reading() as db:
        if not tokens.holders(db):
            folder = shlex.quote(str(database.folder))
            say(f"note: to sign in, make a token with: timberwatch tokens add NAME --role admin --data {folder}")


@contextmanager
def _patiently[Service](start: Callable[[], AbstractContextManager[Service]], stop: Event) -> Iterator[Service]:
    """After a power cut, the database's server may be the slower to start, or go down again halfway through ours."""
    deadline, told = time.monotonic() + PATIENCE_S, False
    with ExitStack() as stack:
        while True:
            try:
                service = stack.enter_context(start())
                break
            except (Unreachable, *UNAVAILABLE) as error:
                cause = (
                    f"the database has gone away: {cause_of(error)}" if isinstance(error, DBAPIError) else str(error)
                )
                if isinstance(error, Refused) or time.monotonic() > deadline or stop.wait(0.5):
                    raise Unreachable(cause) from error
                if not told:
                    say(f"{cause}\nTrying again for {PATIENCE_S} s.")
                told = True
        yield service
