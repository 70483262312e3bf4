"""Tokens, and the browser sessions that they open. Both are random, and only their hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass

from sqlalchemy import Connection, Select, select

from aggregator.roles import Role
from aggregator.store.database import now_ms
from aggregator.store.names import Conflict, checked_name
from aggregator.store.tables import sessions, tokens

SESSION_S = 30 * 86_400


@dataclass(frozen=True)
class Holder:
    id: int
    name: str
    role: Role
    created_ms: int


def add(db: Connection, name: str, role: Role) -> str:
    name = checked_name(name, "token")
    if _holders(db, select(tokens).where(tokens.c.name == name)):
        raise Conflict(f"a token named {name} exists already; revoke it, or choose another name")
    token = f"tw_{secrets.token_urlsafe(32)}"
    db.execute(tokens.insert().values(name=name, role=role, digest=_digest(token), created_ms=now_ms()))
    return token


def revoke(db: Connection, name: str) -> bool:
    """Ends its sessions too. False if there is no such token."""
    return db.execute(tokens.delete().where(tokens.c.name == name)).rowcount > 0


def holders(db: Connection) -> list[Holder]:
    return _holders(db, select(tokens).order_by(tokens.c.name))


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
    return [Holder(row.id, row.name, Role(row.role), row.created_ms) for row in db.execute(query)]


def _digest(secret: str) -> bytes:
    """256 random bits cannot be guessed, so a slow password hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()
