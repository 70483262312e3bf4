"""A pile's past: its stock movements, and its state day by day."""

from datetime import date, datetime

from pydantic import AwareDatetime, BaseModel, Field
from sqlalchemy import Connection, func, select

from aggregator.fusion.state import DAY_MS, Cause
from aggregator.stock.volume import Diameter, Volumes, volumes
from aggregator.store.tables import movements, pile_days
from aggregator.yard.paging import Page, page_of, to_ms, to_time
from aggregator.yard.piles import Pile
from protocol.log_states import DAMAGED, LogState

STANDING = movements.c.withdrawn_ms.is_(None)


class Movement(BaseModel):
    id: int = Field(description="Within its pile.")
    kind: Cause = Field(
        description="A recount or correction changes the stock, though no log is known to have come or gone."
    )
    change: int = Field(description="In logs; negative where they left.")
    first_seen_at: datetime
    confirmed_at: datetime
    volume: Volumes | None = Field(description="At the pile's present log length.")
    logs: list[int]


class Day(BaseModel):
    day: date = Field(description="In UTC.")
    at: datetime = Field(description="Of its last look or correction: the time to ask `scene` for.")
    counted_at: datetime
    log_count: int
    by_state: dict[LogState, int]
    damaged_share: float | None = Field(description="Of the logs that were judged.")
    darkening: float | None


class MovementSelection(BaseModel):
    kind: Cause | None = None
    since: AwareDatetime | None = Field(default=None, description="First seen at this time or later.")
    until: AwareDatetime | None = Field(default=None, description="First seen before this time.")


def list_movements(
    db: Connection, pile: Pile, limit: int, cursor: str | None = None, which: MovementSelection | None = None
) -> Page[Movement]:
    """Newest first."""
    own, which = [movements.c.pile_id == pile.id, STANDING], which or MovementSelection()
    if which.kind:
        own.append(movements.c.cause == which.kind)
    if which.since:
        own.append(movements.c.since_ms >= to_ms(which.since))
    if which.until:
        own.append(movements.c.since_ms < to_ms(which.until))
    query = select(movements).where(*own, movements.c.number < int(cursor or 2**31))
    found = [
        Movement(
            id=row.number,
            kind=row.cause,
            change=row.change,
            first_seen_at=to_time(row.since_ms),
            confirmed_at=to_time(row.at_ms),
            volume=volumes([size and Diameter(*size) for size in row.diameters], pile.log_length_m, pile.bark_mm),
            logs=row.logs,
        )
        for row in db.execute(query.order_by(movements.c.number.desc()).limit(limit + 1))
    ]
    return page_of(found, limit, db.scalar(select(func.count()).where(*own)) or 0, lambda movement: movement.id)


def list_days(db: Connection, pile_id: int, limit: int, cursor: str | None = None) -> Page[Day]:
    """Newest first: the state at the end of each day with a look."""
    own, found = pile_days.c.pile_id == pile_id, []
    query = select(pile_days).where(own, pile_days.c.day < int(cursor or 2**31))
    for row in db.execute(query.order_by(pile_days.c.day.desc()).limit(limit + 1)):
        logs = {state: row.logs.get(state, 0) for state in LogState}
        judged = sum(logs.values()) - logs[LogState.UNKNOWN]
        day = Day(
            day=to_time(row.day * DAY_MS).date(),
            at=to_time(row.at_ms),
            counted_at=to_time(row.counted_ms),
            log_count=sum(logs.values()),
            by_state=logs,
            damaged_share=round(sum(logs[state] for state in DAMAGED) / judged, 4) if judged else None,
            darkening=row.darkening,
        )
        found.append(day)
    total = db.scalar(select(func.count()).where(own)) or 0
    return page_of(found, limit, total, lambda each: (each.day - to_time(0).date()).days)
