"""What all lists and times in an answer have in common."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, Field

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


class Page[Item](BaseModel):
    items: list[Item]
    total: int
    next: str | None = Field(description="Pass it as `cursor` for the following page; null on the last.")


def page_of[Item](items: list[Item], limit: int | None, total: int, cursor_of: Callable[[Item], object]) -> Page[Item]:
    """From up to `limit` + 1 items: the extra one only shows that there are more."""
    more = limit is not None and len(items) > limit
    items = items[:limit]
    return Page(items=items, total=total, next=str(cursor_of(items[-1])) if more else None)


def sliced[Item](items: list[Item], limit: int, cursor: str | None) -> Page[Item]:
    """Of a list that is short enough to be made whole."""
    end = int(cursor or 0) + limit
    return Page(items=items[end - limit : end], total=len(items), next=str(end) if end < len(items) else None)


def whole[Item](items: list[Item]) -> Page[Item]:
    return Page(items=items, total=len(items), next=None)


def to_time(ms: int) -> datetime:
    return EPOCH + ms * MILLISECOND


def to_ms(time: datetime) -> int:
    return (time - EPOCH) // MILLISECOND
