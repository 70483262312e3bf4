import stat
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import make_url
from sqlalchemy.exc import OperationalError

from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.store.database import Database, Refused
from aggregator.store.postgres import Postgres
from aggregator.store.tables import metadata
from protocol.errors import SetupError
from timberwatch.administering import add_token


def test_the_migrations_build_the_tables_that_the_code_uses(bench):
    with bench.database.reading() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_only_the_owner_can_read_the_data_and_it_holds_no_token(bench):
    with bench.database.writing() as db:
        token = tokens.add(db, "me", Role.ADMIN)
        session = tokens.open_session(db, tokens.holder_of(db, token))
    files = list(bench.database.folder.iterdir())
    assert len(files) == (1 if bench.database.shared else 3)
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [bench.database.folder, *files])
    assert not any(secret.encode() in path.read_bytes() for path in files for secret in (token, session))


def test_commands_can_meet_at_a_new_data_folder(tmp_path):
    with ProcessPoolExecutor(4, get_context("spawn")) as pool:
        list(pool.map(add_token, [tmp_path] * 4, "abcd", [Role.VIEWER] * 4))
    with Database.open(tmp_path) as database, database.reading() as db:
        assert [holder.name for holder in tokens.holders(db)] == list("abcd")


def test_a_database_of_a_later_version_is_refused(bench):
    with bench.database.writing() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="later version"):
        Database.open(bench.database.folder)


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "timberwatch.db").write_bytes(b"rubbish" * 1000)
    with pytest.raises(SetupError, match=r"timberwatch\.db: cannot be opened"):
        Database.open(tmp_path)


@pytest.mark.parametrize("wrong", [{"password": "wrong"}, {"username": "nobody"}, {"database": "none"}])
def test_a_server_that_refuses_is_not_waited_for(tmp_path, cluster, wrong):
    url = make_url(cluster.url()).set(**wrong).render_as_string(hide_password=False)
    with pytest.raises(Refused):
        Database.open(tmp_path, url)


@pytest.mark.parametrize(
    ("error", "refusal"),
    [
        (psycopg.OperationalError("connection failed: FATAL:  das Datenbanksystem startet"), False),
        (psycopg.OperationalError("connection failed: Connection refused"), False),
        (psycopg.errors.CannotConnectNow("password authentication failed"), False),
        (psycopg.errors.InvalidPassword("Passwort-Authentifizierung fehlgeschlagen"), True),
    ],
)
def test_an_outage_is_never_taken_for_a_refusal_in_any_language(error, refusal):
    assert Postgres("postgresql://127.0.0.1/none").refuses(OperationalError(None, None, error)) == refusal
