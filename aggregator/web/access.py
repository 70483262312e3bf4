"""What a request may reach: the database, the rules, and whatever its token's role allows."""

from collections.abc import Callable, Iterator
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import Connection

from aggregator.grading.rule_set import RuleSet
from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.store.database import Database


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _rules(request: Request) -> RuleSet:
    rules: RuleSet = request.app.state.rules
    return rules


Store = Annotated[Database, Depends(_database)]
Rules = Annotated[RuleSet, Depends(_rules)]


def _reading(database: Store) -> Iterator[Connection]:
    with database.reading() as db:
        yield db


Reading = Annotated[Connection, Depends(_reading)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and two aggregators may run on one."""
    return f"timberwatch_{request.scope['server'][1]}"


def signed_in(request: Request, db: Reading) -> tokens.Holder | None:
    secret = request.cookies.get(cookie_name(request))
    return tokens.holder_of_session(db, secret) if secret else None


def at_least(needed: Role) -> Callable[..., None]:
    def check(request: Request, db: Reading, bearer: Bearer) -> None:
        if bearer:
            holder = tokens.holder_of(db, bearer.credentials)
        else:
            # A browser sends its cookie unasked, so the cookie only ever allows looking.
            holder = signed_in(request, db) if needed is Role.VIEWER else None
        if holder is None:
            problem = "This token is not known, or was revoked." if bearer else "Send `Authorization: Bearer TOKEN`."
            raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
        if not holder.role.includes(needed):
            raise HTTPException(403, f"This takes the role {needed}, and the token has the role {holder.role}.")
        request.state.holder = holder

    return check


async def _caller(request: Request) -> str:
    name: str = request.state.holder.name
    return name


Caller = Annotated[str, Depends(_caller)]  # the name of the token, once its role has been checked
