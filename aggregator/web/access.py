"""What a request may reach: the database, the rules, and whatever its holder's role allows."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import Connection

from aggregator.grading.rule_set import RuleSet
from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.store.changes import Deed, Recording
from aggregator.store.database import Database

LOOKING = ("GET", "HEAD", "OPTIONS")
HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can spell one, and UTF-8 cannot


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and two aggregators may run on one."""
    return f"timberwatch_{request.scope['server'][1]}"


def bearer_of(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def who(request: Request, db: Connection) -> tokens.Holder | None:
    if (token := bearer_of(request)) is not None:
        return tokens.holder_of(db, token)
    secret = request.cookies.get(cookie_name(request))
    return tokens.holder_of_session(db, secret) if secret else None


async def _holder(request: Request) -> tokens.Holder:
    holder: tokens.Holder = request.state.holder  # the gate lets nobody else through
    return holder


Holder = Annotated[tokens.Holder, Depends(_holder)]


async def _caller(holder: Holder) -> str:
    return holder.name


Caller = Annotated[str, Depends(_caller)]
_Described = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]  # for OpenAPI


def at_least(needed: Role) -> Callable[..., Awaitable[None]]:
    async def check(holder: Holder, _: _Described) -> None:
        if not holder.role.includes(needed):
            raise HTTPException(403, f"This takes the role {needed}, and you have the role {holder.role}.")

    return check


async def _database(request: Request) -> Database:
    """Whatever a route changes through it is on record."""
    database: Database = request.app.state.database
    if request.method in LOOKING:
        return database
    given: dict[str, object] = {key: ", ".join(request.query_params.getlist(key)) for key in request.query_params}
    if request.scope["route"].body_field:
        with suppress(ValueError, TypeError):  # then the route refuses it
            given |= json.loads(await request.body())
        if HALF_A_CHARACTER.search(json.dumps(given, ensure_ascii=False)):
            raise HTTPException(422, "A text holds half of a character, which cannot be stored.")
    deed = Deed(request.state.holder.name, request.scope["route"].name, request.path_params, given)
    return Recording(database, deed)


def _reading(request: Request) -> Iterator[Connection]:
    with request.app.state.database.reading() as db:
        yield db


async def _rules(request: Request) -> RuleSet:
    rules: RuleSet = request.app.state.rules
    return rules


Store = Annotated[Database, Depends(_database)]
Reading = Annotated[Connection, Depends(_reading)]
Rules = Annotated[RuleSet, Depends(_rules)]
