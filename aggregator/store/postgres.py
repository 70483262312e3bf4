"""What is particular to PostgreSQL, which several aggregators can share.

Ingest and fusion lock only their lines and piles, so aggregators work side by side. Every other writer has the whole
database, as on SQLite. A lock ends with its transaction, and the server ends that of a process which has frozen.
"""

import os
import re
from typing import Any

import psycopg
from psycopg.types.numeric import IntLoader
from sqlalchemy import URL, ColumnElement, Connection, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from aggregator.store.tables import places
from protocol.errors import SetupError

LOCKS = 0x74776368  # the first half of the key of each advisory lock
WRITING = 0
FROZEN_WRITER, FROZEN_JOB, LONGEST_WAIT = "20s", "300s", "30s"
DEAD_LINK = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
REFUSING_STATES = "28", "3D"  # classes of SQLSTATE: a wrong login, and no such database
REFUSING_WORDS = re.compile("authentication failed|no password|pg_hba|does not exist|permission denied for|to log in")
THIS_MACHINE = re.compile(r"|/.*|localhost|127(\.\d+){3}|::1")


class Postgres:
    shared = True

    def __init__(self, address: str) -> None:
        try:
            url = make_url(address)
        except ArgumentError, ValueError:
            url = None
        if (
            url is None
            or url.get_backend_name() not in ("postgres", "postgresql")
            or "@" in f"{url.host}{url.database}"
        ):
            raise SetupError(
                "a database's URL looks like postgresql://USER:PASSWORD@HOST/NAME; in a password, write @ as %40"
            )
        self.name = url.difference_update_query(["password", "sslpassword"]).render_as_string()
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={key: value for key, value in (DEAD_LINK | _encryption(url)).items() if key not in url.query},
            hide_parameters=True,
            pool_pre_ping=True,
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _configure)

    def prepare(self) -> None:
        try:
            db = self.engine.connect()
        except OperationalError as error:
            if "SSL was required" not in str(error.orig):
                raise
            fix = "set `ssl = on` there or, if nobody else is on that network, add ?sslmode=disable"
            raise SetupError(
                f"{self.name}: has no TLS, and every key would cross the network unencrypted; {fix}"
            ) from error
        with db:
            if (encoding := db.scalar(select(func.current_setting("server_encoding")))) != "UTF8":
                raise SetupError(f"{self.name}: has the encoding {encoding}; create it with `createdb -E UTF8`")

    def refuses(self, error: DBAPIError) -> bool:
        """Whether waiting is in vain. libpq gives no SQLSTATE while it connects; words that are not known may pass."""
        if state := getattr(error.orig, "sqlstate", None):
            return bool(state.startswith(REFUSING_STATES))
        return bool(REFUSING_WORDS.search(str(error.orig)))

    def begin_reading(self, db: Connection) -> None:
        db.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def begin_writing(self, db: Connection, only: ColumnElement[bool] | None) -> None:
        lock = "pg_advisory_xact_lock" if only is None else "pg_advisory_xact_lock_shared"
        db.exec_driver_sql(f"SELECT {_limit(FROZEN_WRITER)}, {lock}({LOCKS}, {WRITING})")
        if only is not None:
            db.execute(select(places.c.id).where(only).order_by(places.c.id).with_for_update(key_share=True))

    def claim(self, db: Connection, job: int, slow: bool) -> bool:
        asked = f"SELECT pg_try_advisory_xact_lock({LOCKS}, {job:d}), {_limit(FROZEN_JOB if slow else FROZEN_WRITER)}"
        return bool(db.exec_driver_sql(asked).scalar())

    def check_in_place(self) -> None:
        pass


def _encryption(url: URL) -> dict[str, str]:
    """Unless it is told otherwise, libpq goes on without TLS where a server offers none."""
    host = url.host or url.query.get("host") or os.environ.get("PGHOST", "")
    return {} if THIS_MACHINE.fullmatch(str(host)) or "PGSSLMODE" in os.environ else {"sslmode": "require"}


def _limit(idle: str) -> str:
    return f"set_config('idle_in_transaction_session_timeout', '{idle}', true)"


def _configure(connection: psycopg.Connection[Any], _: object) -> None:
    connection.adapters.register_loader("numeric", IntLoader)  # only sums of whole numbers have that type here
    connection.execute(f"SET lock_timeout = '{LONGEST_WAIT}'; SET jit = off")
    connection.execute("SET default_transaction_isolation = 'read committed'")  # a writer must see what it waited for
    # A receipt promises that a power cut loses nothing.
    connection.execute(
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
    )
    connection.commit()
