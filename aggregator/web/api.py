"""The routes for the yard as a whole: its nodes, availability and tokens."""

from datetime import datetime
from typing import Any

from fastapi import HTTPException, Request, Response
from pydantic import BaseModel, Field

from aggregator.fusion.state import DAY_MS
from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.store.database import now_ms
from aggregator.web.access import Reading, Rules, Store
from aggregator.web.routing import DEFAULT_LIMIT, Cursor, Id, Limit, Time, found, routers_by_role
from aggregator.yard import nodes, piles, previews
from aggregator.yard.availability import Availability, availability
from aggregator.yard.paging import Page, to_ms, to_time, whole
from aggregator.yard.summary import Yard, summarise

viewer, manager, admin = routers = routers_by_role()


@viewer.get("/yard")
def get_yard(db: Reading, rules: Rules) -> Yard:
    return summarise(db, rules, now := now_ms(), piles.watched_piles(db, now))


@viewer.get("/nodes")
def list_nodes(db: Reading, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> Page[nodes.Node]:
    return nodes.list_nodes(db, now_ms(), limit, cursor)


@viewer.get("/nodes/{name}")
def get_node(db: Reading, name: str) -> nodes.Node:
    return found(nodes.get_node(db, now_ms(), name), "node")


@viewer.get("/availability")
def get_availability(db: Reading, rules: Rules, since: Time = None, until: Time = None) -> Availability:
    """By default for the last 24 hours."""
    now = now_ms()
    until_ms = to_ms(until) if until else now
    since_ms = to_ms(since) if since else until_ms - DAY_MS
    if since_ms >= until_ms:
        raise HTTPException(422, "since: must be before until, which is now by default")
    return availability(db, rules, (max(0, since_ms), max(0, until_ms)), now)


@viewer.get("/previews/{report_id}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def get_preview(db: Reading, report_id: Id) -> Response:
    jpeg = found(previews.get_preview(db, report_id), "preview")
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@viewer.get("/openapi.json", include_in_schema=False)
def get_schema(request: Request) -> Any:
    return request.app.openapi()


@manager.get("/quarantine")
def list_quarantine(db: Reading, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> Page[nodes.Quarantined]:
    """Signed reports that could not be read."""
    return nodes.list_quarantine(db, limit, cursor)


class TokenRequest(BaseModel, extra="forbid"):
    name: str
    role: Role


class TokenRecord(TokenRequest):
    created_at: datetime


class NewToken(BaseModel):
    token: str = Field(description="Shown this once.")


@admin.get("/tokens")
def list_tokens(db: Reading) -> Page[TokenRecord]:
    records = [
        TokenRecord(name=held.name, role=held.role, created_at=to_time(held.created_ms)) for held in tokens.holders(db)
    ]
    return whole(records)


@admin.post("/tokens", status_code=201)
def add_token(database: Store, wanted: TokenRequest) -> NewToken:
    with database.writing() as db:
        return NewToken(token=tokens.add(db, wanted.name, wanted.role))


@admin.delete("/tokens/{name:path}", status_code=204)
def revoke_token(database: Store, name: str) -> None:
    with database.writing() as db:
        found(tokens.revoke(db, name), "token")
