"""Who changed what, newest first."""

from datetime import datetime

from pydantic import AwareDatetime, BaseModel, Field
from sqlalchemy import Connection, func, select

from aggregator.store.tables import changes
from aggregator.yard.paging import Page, page_of, to_ms, to_time


class Change(BaseModel):
    id: int
    at: datetime
    by: str = Field(description="The name of a token, or `command line`.")
    action: str = Field(description="The operation's id.")
    subject: str | None = Field(description="What it was done to, as that was named then.")
    details: dict[str, str] = Field(description="What was given. Passwords and addresses are left out.")


class Selection(BaseModel):
    by: str | None = None
    action: str | None = None
    search: str | None = Field(default=None, description="A part of the subject.")
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None


def list_changes(db: Connection, selection: Selection, limit: int, cursor: str | None = None) -> Page[Change]:
    chosen = [
        *([changes.c.made_by == selection.by] if selection.by else []),
        *([changes.c.action == selection.action] if selection.action else []),
        *([changes.c.subject.icontains(selection.search, autoescape=True)] if selection.search else []),
        *([changes.c.at_ms >= to_ms(selection.since)] if selection.since else []),
        *([changes.c.at_ms < to_ms(selection.until)] if selection.until else []),
    ]
    query = select(changes).where(*chosen, changes.c.id < int(cursor or 2**62)).order_by(changes.c.id.desc())
    found = [
        Change(**row._mapping, at=to_time(row.at_ms), by=row.made_by) for row in db.execute(query.limit(limit + 1))
    ]
    total = db.scalar(select(func.count()).select_from(changes).where(*chosen)) or 0
    return page_of(found, limit, total, lambda change: change.id)
