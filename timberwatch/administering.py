"""Opens a data folder for a command, and `tokens`. They work on the database, whether or not `serve` is running."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.store.changes import COMMAND_LINE, Deed, record
from aggregator.store.database import UNAVAILABLE, Database, cause_of, is_data_folder
from protocol.errors import SetupError, UserError
from timberwatch.console import say

BY = COMMAND_LINE


def add_token(data: Path, name: str, role: Role) -> None:
    with changing(data, create=True) as db:
        token = tokens.add(db, name, role)
        put_on_record(db, "add_person", {"role": role}, name=name)
    print(token)


def list_tokens(data: Path) -> None:
    with looking(data) as db:
        holders = tokens.holders(db)
    for holder in holders:
        print(f"{holder.role:8} {holder.name}")


def revoke_token(data: Path, name: str) -> None:
    with changing(data) as db:
        tokens.revoke(db, tokens.named(db, name))
        put_on_record(db, "remove_person", name=name)


def put_on_record(db: Connection, action: str, given: Mapping[str, object] = {}, **about: object) -> None:
    """In the transaction that makes the change. `action` and `about` are named as in the API's route for it."""
    record(db, Deed(BY, action, about, given))


def opened(data: Path) -> Database:
    if not is_data_folder(data):
        raise SetupError(f"{data}: not an aggregator's data folder")
    return Database.open(data)


@contextmanager
def looking(data: Path) -> Iterator[Connection]:
    with opened(data) as database, database.reading() as db:
        yield db


@contextmanager
def changing(data: Path, create: bool = False) -> Iterator[Connection]:
    new = not is_data_folder(data)
    try:
        with (Database.open if create else opened)(data) as database, database.writing() as db:
            if new:
                say(f"note: {data} is a new data folder")
            yield db
    except UNAVAILABLE as error:
        raise UserError(f"{data}: the database cannot be changed: {cause_of(error)}") from error
