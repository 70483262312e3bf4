"""The routes for the yard as a whole: its availability, retention and tokens."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from aggregator.fusion.state import DAY_MS
from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.store.database import now_ms
from aggregator.upkeep.retention import Retention, retain, retention_of
from aggregator.web.access import Reading, Rules, Store
from aggregator.web.routing import A_JPEG, DEFAULT_LIMIT, BoardCursor, Id, Limit, Time, found, routers_by_role
from aggregator.yard import piles, previews
from aggregator.yard.availability import Availability, availability
from aggregator.yard.intervals import Span
from aggregator.yard.outages import Outage, list_outages
from aggregator.yard.paging import Page, to_ms, to_time, whole
from aggregator.yard.scope import Scope
from aggregator.yard.summary import Yard, summarise

viewer, manager, admin = routers = routers_by_role()


@viewer.get("/yard")
def get_yard(db: Reading, rules: Rules) -> Yard:
    return summarise(db, rules, now := now_ms(), piles.watched_piles(db, now))


class Period(Scope):
    since: Time = None
    until: Time = None

    def span(self, now: int) -> Span:
        """By default the last 24 hours."""
        until_ms = to_ms(self.until) if self.until else now
        since_ms = to_ms(self.since) if self.since else until_ms - DAY_MS
        if since_ms >= until_ms:
            raise HTTPException(422, "since: must be before until, which is now by default")
        return max(0, since_ms), max(0, until_ms)


class OutageQuery(Period):
    limit: Limit = DEFAULT_LIMIT
    cursor: BoardCursor = None


@viewer.get("/availability")
def get_availability(db: Reading, rules: Rules, query: Annotated[Period, Query()]) -> Availability:
    """By default of the whole yard, for the last 24 hours."""
    return availability(db, rules, query.span(now := now_ms()), now, query)


@viewer.get("/availability/outages")
def get_outages(db: Reading, query: Annotated[OutageQuery, Query()]) -> Page[Outage]:
    """Newest first."""
    return list_outages(db, query.span(now := now_ms()), now, query, query.limit, query.cursor)


@viewer.get("/retention")
def get_retention(db: Reading) -> Retention:
    return retention_of(db)


@admin.patch("/retention")
def change_retention(database: Store, changes: Retention) -> Retention:
    """What is older is deleted for good, beginning within a minute."""
    with database.writing() as db:
        return retain(db, changes)


@viewer.get("/previews/{report_id}", response_class=Response, responses=A_JPEG)
def get_preview(db: Reading, report_id: Id) -> Response:
    jpeg = found(previews.get_preview(db, report_id), "preview")
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@viewer.get("/openapi.json", include_in_schema=False)
def get_schema(request: Request) -> Any:
    return request.app.openapi()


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
