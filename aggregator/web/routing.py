"""What the routes under /api/v1 have in common."""

from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request
from pydantic import AwareDatetime, BaseModel

from aggregator.roles import Role
from aggregator.web.access import at_least

PREFIX = "/api/v1"
DEFAULT_LIMIT, MAX_LIMIT = 100, 5000
A_FILE = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}
A_JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}

Id = Annotated[int, Path(ge=0, lt=2**63)]
Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT)]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$", description="The `next` of the page before.")]
BoardCursor = Annotated[
    str | None, Query(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$", description="The `next` of the page before.")
]
Time = Annotated[AwareDatetime | None, Query(description="RFC 3339, as 2027-01-31T06:00:00Z.")]
Found = TypeVar("Found")


class Paged(BaseModel, extra="forbid"):  # a mistyped filter must not pass for no filter
    """Every route that answers with a `Page` takes its filters as one parameter `query`, of a kind of this."""

    limit: Limit = DEFAULT_LIMIT
    cursor: Cursor = None


async def _content(request: Request) -> bytes:
    return await request.body()


Content = Annotated[bytes, Depends(_content)]  # the body, which is a file


def routers_by_role() -> list[APIRouter]:
    """One for each role, from viewer to admin."""
    return [APIRouter(prefix=PREFIX, dependencies=[Depends(at_least(role))]) for role in Role]


def found(value: Found | None, what: str) -> Found:
    if not value:
        raise HTTPException(404, f"There is no such {what}.")
    return value
