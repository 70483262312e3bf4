"""Checks an aggregator, and its nodes as far as their heartbeats tell."""

import ssl
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from sqlalchemy import func, select

from aggregator.addresses import doubt_about
from aggregator.broker.logins import AGGREGATOR_LOGIN, aggregator_password
from aggregator.broker.mosquitto import find_mosquitto
from aggregator.reach import REACH_FILE, Reach
from aggregator.store.database import UNAVAILABLE, Database, cause_of, now_ms
from aggregator.store.enrolment import ACTIVE, enrolled
from aggregator.store.network import network_of
from aggregator.store.spans import AGGREGATORS, is_listening, latest_span
from aggregator.store.spans import State as Spans
from aggregator.store.tables import site
from aggregator.yard.troubles import troubles_of
from protocol.checkup import (
    CLOCK_TOLERANCE_S,
    SET_THE_CLOCK,
    Check,
    State,
    broker_fault,
    disk_check,
)
from protocol.errors import SetupError
from protocol.mqtt import Connection
from protocol.probe import connects, round_trip
from protocol.signing import down_topic

EARLIEST_YEAR = 2026
START_IT = "Start `timberwatch serve`, and read what it prints."


def check_aggregator(folder: Path) -> Iterator[Check]:
    yield disk_check(folder, 50, 1000)
    try:
        with Database.open(folder) as database:
            with database.writing() as db:
                db.execute(site.update().values(epoch=site.c.epoch))
            yield Check("database", State.OK, f"{database.name} can be written")
            yield _clock(database)
            yield from _service(database)
            with database.reading() as db:
                found_in = troubles_of(db, fleet := enrolled(db, ACTIVE), now_ms())
    except (SetupError, *UNAVAILABLE) as error:
        found = str(error) if isinstance(error, SetupError) else cause_of(error)
        fix = "Start its server, free its disk, or give its files to this user. `restore` replaces a damaged one."
        yield Check("database", State.FAILED, found, fix)
        return
    troubles = [Check(node.name, State.WARNING, *trouble) for node in fleet for trouble in found_in[node.id]]
    if not fleet:
        yield Check("nodes", State.WARNING, "none is enrolled", "Enrol a camera, to watch a pile or a saw line.")
    elif not troubles:
        yield Check("nodes", State.OK, f"{len(fleet)}, with no fault of camera, model, clock or disk")
    yield from troubles


def _clock(database: Database) -> Check:
    with database.reading() as db:
        latest_ms = (latest_span(db, Spans.LISTENING, AGGREGATORS) or (0, 0))[1]
        theirs = db.scalar(select(func.clock_timestamp())) if database.shared else None
    now = datetime.now(UTC)
    if now.year < EARLIEST_YEAR or latest_ms > now_ms() + 1000 * CLOCK_TOLERANCE_S:
        return Check("clock", State.FAILED, f"{now:%Y-%m-%d %X} UTC is earlier than it has been", SET_THE_CLOCK)
    if theirs and abs(apart_s := (now - theirs).total_seconds()) > CLOCK_TOLERANCE_S:
        return Check("clock", State.FAILED, f"{abs(apart_s):,.0f} s from the database server's", SET_THE_CLOCK)
    return Check("clock", State.OK, f"{now:%Y-%m-%d %X} UTC; every report's time is taken from it")


def _service(database: Database) -> Iterator[Check]:
    if not (file := database.folder / REACH_FILE).exists():
        if (database.folder / "broker.lock").exists():
            yield Check("service", State.UNKNOWN, "this is a broker's folder", "Check from an aggregator's.")
        else:
            yield Check("service", State.FAILED, "it has never run on this data folder", START_IT)
        return
    reach = Reach.model_validate_json(file.read_bytes())
    with database.reading() as db:
        network, password, some = network_of(db), aggregator_password(db), enrolled(db, ACTIVE, limit=1)
        listening = is_listening(db, now_ms())
    yield _page(reach.page, network.page or reach.page)
    if doubt := doubt_about(urlsplit(network.page or "").hostname or ""):
        yield Check("address", State.WARNING, doubt, "If it is mistyped, start `serve` with the right --address.")
    if (database.folder / "broker").exists():
        try:
            find_mosquitto()
        except SetupError as error:
            yield Check("broker", State.FAILED, "Mosquitto is missing", str(error))
    with Connection(reach.broker, AGGREGATOR_LOGIN, [password], down_topic(some[0].name if some else "+")) as link:
        if not connects(link):
            yield broker_fault(reach.broker, link.trouble, "Give `serve` the right login in --broker.")
            yield Check("round trip", State.UNKNOWN, "it takes the broker")
            return
        alone = "" if reach.broker.tls or network.sites_own else ", from this machine only; see `serve --listen`"
        yield Check("broker", State.OK, f"it answers here; nodes are to use {network.broker}{alone}")
        if not some and listening:
            yield Check("round trip", State.UNKNOWN, "it takes a node's key")
        elif echo := some and round_trip(link, some[0].name, some[0].key):
            yield Check("round trip", State.OK, f"to the database and back in {echo.took_ms} ms")
        else:
            rights = " At the broker, its login must be able to read and write tw/1/#." * network.sites_own
            yield Check("round trip", State.FAILED, "no aggregator answers", START_IT + rights)


def _page(local_url: str, url: str) -> Check:
    where, context = urlsplit(local_url), ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # it sends no secret, to this machine
    plain = HTTPConnection(where.netloc, timeout=5)
    try:
        with closing(
            plain if where.scheme == "http" else HTTPSConnection(where.netloc, timeout=5, context=context)
        ) as web:
            web.request("GET", "/healthz")
            if (status := web.getresponse().status) == 200:
                return Check("page", State.OK, f"it answers here; browsers are to use {url}")
        found = f"{local_url} answers {status}"
    except OSError, HTTPException:
        found = f"nothing answers at {local_url}"
    return Check("page", State.FAILED, found, START_IT)
