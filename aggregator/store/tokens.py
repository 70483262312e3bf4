"""The people and scripts that hold a token, and their browser sessions. Only hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass, field

from sqlalchemy import Connection, Select, select

from aggregator.roles import Role
from aggregator.store.changes import COMMAND_LINE
from aggregator.store.database import now_ms
from aggregator.store.names import Conflict, NotFound, checked_name, plain
from aggregator.store.tables import sessions, tokens
from protocol.errors import SetupError

SESSION_S = 30 * 86_400


@dataclass(frozen=True)
class Holder:
    id: int
    name: str
    role: Role
    created_ms: int
    password: bytes | None = field(repr=False)  # hashed


def add(db: Connection, name: str, role: Role, password: bytes | None = None) -> str:
    name = checked_name(name, "token")
    if holder_named(db, name) or name.casefold() == COMMAND_LINE:
        raise Conflict(f"the name {name} exists already; choose another")
    if name in (".", ".."):  # a browser takes these out of an address
        raise SetupError("a name must be more than one or two dots")
    token = f"tw_{secrets.token_urlsafe(32)}"
    row = {"name": name, "role": role, "digest": _digest(token), "password": password}
    db.execute(tokens.insert().values(created_ms=now_ms(), **row))
    return token


def give_role(db: Connection, holder: Holder, role: Role) -> None:
    db.execute(tokens.update().where(tokens.c.id == holder.id).values(role=role))


def give_password(db: Connection, holder: Holder, password: bytes | None, but: str = "") -> None:
    """Ends their sessions, `but` the one with that secret."""
    db.execute(tokens.update().where(tokens.c.id == holder.id).values(password=password))
    db.execute(sessions.delete().where(sessions.c.token_id == holder.id, sessions.c.digest != _digest(but)))


def keep_an_admin(db: Connection) -> None:
    """After a change, which this undoes by raising."""
    if all(holder.role is not Role.ADMIN for holder in holders(db)):
        raise Conflict("that would leave the yard without an admin; make somebody else one first")


def revoke(db: Connection, holder: Holder) -> None:
    """Ends their sessions too."""
    db.execute(tokens.delete().where(tokens.c.id == holder.id))


def holders(db: Connection) -> list[Holder]:
    return _holders(db, select(tokens).order_by(tokens.c.name))


def holder_named(db: Connection, name: str) -> Holder | None:
    """Case does not tell people apart."""
    return next((holder for holder in holders(db) if plain(holder.name) == plain(name)), None)


def named(db: Connection, name: str) -> Holder:
    if holder := holder_named(db, name):
        return holder
    raise NotFound(f"there is no token named {name}")


def holder_of(db: Connection, token: str) -> Holder | None:
    return next(iter(_holders(db, select(tokens).where(tokens.c.digest == _digest(token)))), None)


def open_session(db: Connection, holder: Holder) -> str:
    secret = secrets.token_urlsafe(32)
    db.execute(sessions.delete().where(sessions.c.expires_ms < now_ms()))
    db.execute(
        sessions.insert().values(digest=_digest(secret), token_id=holder.id, expires_ms=now_ms() + 1000 * SESSION_S)
    )
    return secret


def close_session(db: Connection, secret: str) -> None:
    db.execute(sessions.delete().where(sessions.c.digest == _digest(secret)))


def holder_of_session(db: Connection, secret: str) -> Holder | None:
    query = select(tokens).join(sessions).where(sessions.c.digest == _digest(secret), sessions.c.expires_ms > now_ms())
    return next(iter(_holders(db, query)), None)


def _holders(db: Connection, query: Select[*tuple[object, ...]]) -> list[Holder]:
    return [Holder(row.id, row.name, Role(row.role), row.created_ms, row.password) for row in db.execute(query)]


def _digest(secret: str) -> bytes:
    """256 random bits cannot be guessed, so a slow password hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()
