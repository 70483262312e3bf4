"""The routes for the yard as a whole, its availability and its pictures."""

from typing import Annotated

from fastapi import HTTPException, Query, Response

from aggregator.fusion.state import DAY_MS
from aggregator.store.database import now_ms
from aggregator.web.access import Reading, Rules
from aggregator.web.routing import A_JPEG, DEFAULT_LIMIT, BoardCursor, Id, Limit, Time, found, routers_by_role
from aggregator.yard import piles, previews
from aggregator.yard.availability import Availability, availability
from aggregator.yard.intervals import Span
from aggregator.yard.outages import Outage, list_outages
from aggregator.yard.paging import Page, to_ms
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


@viewer.get("/previews/{report_id}", response_class=Response, responses=A_JPEG)
def get_preview(db: Reading, report_id: Id) -> Response:
    jpeg = found(previews.get_preview(db, report_id), "preview")
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})
