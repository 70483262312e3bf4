"""`serve` and `broker`."""

import time
from pathlib import Path
from threading import Event

from aggregator.addresses import Addresses
from aggregator.broker.mosquitto import find_mosquitto
from aggregator.certificates import AUTHORITY_FILE
from aggregator.chores import POLL_S, Weathering
from aggregator.grading.rule_set import RuleSet
from aggregator.service import running
from aggregator.serving import Serving, start_mosquitto
from aggregator.store.database import Database, Unreachable, is_data_folder, served_alone
from timberwatch.console import say
from timberwatch.examining import examine

PATIENCE_S = 30


def serve(data: Path, rules: str, serving: Serving, stop: Event) -> None:
    if serving.addresses and not serving.broker:
        find_mosquitto()
    _wait_for_the_database(data, serving.database, stop)
    with running(data, RuleSet.named(rules), examine, stop, serving) as aggregator:
        print(f"Timberwatch is at {aggregator.url}, and nodes report to {aggregator.broker}. Ctrl-C stops it.")
        if serving.addresses and not serving.certificate:
            print(f"Browsers and scripts are to trust the site's own certificate authority, {data / AUTHORITY_FILE}.")
        print(end="", flush=True)
        if serving.addresses and (doubt := serving.addresses.doubt):
            say(f"note: {doubt}.")
        stop.wait()


def broker(data: Path, url: str | None, addresses: Addresses, port: int | None, stop: Event) -> None:
    find_mosquitto()
    _wait_for_the_database(data, url, stop)
    with (
        Database.open(data, url) as database,
        served_alone(data, "broker"),
        start_mosquitto(database, addresses, port) as mosquitto,
    ):
        print(f"The broker is at {mosquitto.public.url}. Ctrl-C stops it.", flush=True)
        weathering = Weathering("logins cannot be renewed: %s")
        while not stop.wait(POLL_S):
            with weathering.attempt():
                mosquitto.keep_running()


def _wait_for_the_database(data: Path, url: str | None, stop: Event) -> None:
    """After a power cut, its server may be the slower to start."""
    if not (url or is_data_folder(data)):
        say(f"note: {data} is a new site. For one that is on PostgreSQL, give --database.")
    deadline, told = time.monotonic() + PATIENCE_S, False
    while True:
        try:
            with Database.open(data, url, remember=False):
                return
        except Unreachable as error:
            if "FATAL" in str(error) and "database system" not in str(error):  # it has answered, and refuses
                raise
            if time.monotonic() > deadline or stop.wait(0.5):
                raise
            if not told:
                say(f"{error}\nTrying again for {PATIENCE_S} s.")
            told = True
