"""The routes for the yard as a whole, its availability and its pictures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from aggregator.doctor import check_aggregator
from aggregator.fusion.state import DAY_MS
from aggregator.store.changes import Deed, record
from aggregator.store.database import now_ms
from aggregator.upkeep import downloads
from aggregator.web.access import Caller, Reading, Rules, Store
from aggregator.web.gate import from_another_site
from aggregator.web.routing import A_JPEG, BoardCursor, Id, Paged, Time, found, routers_by_role
from aggregator.yard import outages, piles, previews, tracks
from aggregator.yard.availability import Availability, availability
from aggregator.yard.intervals import Span
from aggregator.yard.paging import Page, to_ms
from aggregator.yard.scope import Scope
from aggregator.yard.summary import Yard, summarise
from protocol.checkup import State

SQLITE = "application/vnd.sqlite3"

viewer, manager, admin = routers = routers_by_role()


@viewer.get("/yard")
def get_yard(db: Reading, rules: Rules) -> Yard:
    """Totals of logs, boards, value at risk, nodes and open alerts."""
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


class OutageQuery(Period, Paged, outages.OutageFilter):
    cursor: BoardCursor = None


class TrackQuery(Period, Paged):
    kind: tracks.Kind | None = None


class Finding(BaseModel):
    what: str = Field(description="A part of the aggregator, or a node's name.")
    state: State
    found: str
    fix: str | None


class Checkup(BaseModel):
    healthy: bool = Field(description="No check has failed. There may be warnings.")
    checks: list[Finding]


@viewer.get("/availability")
def get_availability(db: Reading, rules: Rules, query: Annotated[Period, Query()]) -> Availability:
    """By default of the whole yard, for the last 24 hours."""
    return availability(db, rules, query.span(now := now_ms()), now, query)


@viewer.get("/availability/outages")
def list_outages(db: Reading, query: Annotated[OutageQuery, Query()]) -> Page[outages.Outage]:
    """Newest first. By default of the whole yard, for the last 24 hours."""
    period = query.span(now := now_ms())
    return outages.list_outages(db, period, now, query, query.limit, query.cursor)


@viewer.get("/availability/timeline")
def list_tracks(db: Reading, query: Annotated[TrackQuery, Query()]) -> Page[tracks.Track]:
    """For drawing: each line and pile, followed by its nodes. By default for the last 24 hours."""
    return tracks.list_tracks(db, query.span(now := now_ms()), now, query, query.limit, query.cursor, query.kind)


@admin.get("/checkup")
def check_up(database: Store) -> Checkup:
    """Tries the disk, database, clock and broker, and names each node's troubles. A dead broker takes some seconds."""
    made = check_aggregator(database.folder)
    checks = [Finding.model_validate(check._asdict() | {"fix": check.fix or None}) for check in made]
    return Checkup(healthy=all(check.state is not State.FAILED for check in checks), checks=checks)


def _backup(database: Store, caller: Caller, request: Request) -> Iterator[Path]:
    if from_another_site(request):
        raise HTTPException(403, "A backup has to be asked for from Timberwatch's own pages, or with a token.")
    with downloads.backup_of(database) as file:
        with database.writing() as db:
            record(db, Deed(caller, download_backup.__name__))  # it changes nothing, but it holds every key
        yield file


@admin.get("/backup", response_class=Response, responses={200: {"content": {SQLITE: {}}}})
def download_backup(file: Annotated[Path, Depends(_backup)]) -> Response:
    """The whole site as one SQLite file, with every key: keep it secret. One download at a time."""
    return FileResponse(file, media_type=SQLITE, filename=file.name)


@viewer.get("/previews/{report_id}", response_class=Response, responses=A_JPEG)
def get_preview(
    db: Reading,
    report_id: Id,
    at: Annotated[int | None, Query(description="Only tells one's URL from another's.")] = None,
) -> Response:
    """The picture behind a board or a look, whose `preview` is this address."""
    jpeg = found(previews.get_preview(db, report_id), "preview")
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})
