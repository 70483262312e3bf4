"""What the routes under /api/v1 have in common."""

from typing import Annotated, Any, get_args, get_origin

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request
from fastapi.dependencies.utils import get_flat_params
from pydantic import AwareDatetime, BaseModel

from aggregator.ids import ID_LIMIT
from aggregator.roles import Role
from aggregator.web.access import at_least

PREFIX = "/api/v1"
DEFAULT_LIMIT, MAX_LIMIT = 100, 5000
A_FILE = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}
A_JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}

Id = Annotated[int, Path(ge=0, lt=ID_LIMIT)]
Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT)]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$", description="The `next` of the page before.")]
BoardCursor = Annotated[
    str | None, Query(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$", description="The `next` of the page before.")
]
Time = Annotated[AwareDatetime | None, Query(description="RFC 3339, as 2027-01-31T06:00:00Z.")]


class Paged(BaseModel, extra="forbid"):  # a mistyped filter must not pass for no filter
    """Every route that answers with a `Page` takes its filters as one parameter `query`, of a kind of this."""

    limit: Limit = DEFAULT_LIMIT
    cursor: Cursor = None


async def _content(request: Request) -> bytes:
    return await request.body()


Content = Annotated[bytes, Depends(_content)]  # the body, which is a file


def _is_a_list(annotation: Any) -> bool:
    return get_origin(annotation) in (list, set, tuple) or any(map(_is_a_list, get_args(annotation)))


async def _known_parameters_only(request: Request) -> None:
    """FastAPI passes over one that it does not know, and takes the last of one that is repeated."""
    if not (given := request.query_params):
        return
    fields = get_flat_params(request.scope["route"].dependant)
    known = {it.alias: _is_a_list(it.field_info.annotation) for it in fields if it.alias not in request.path_params}
    for name in given:
        if name not in known:
            choice = f"the parameters are {', '.join(known)}" if known else "this route takes none"
            raise HTTPException(422, f"{name[:100]}: is not a known parameter; {choice}")
        if len(given.getlist(name)) > 1 and not known[name]:
            raise HTTPException(422, f"{name}: may be given only once")


def routers_by_role() -> list[APIRouter]:
    """One for each role, from viewer to admin."""
    checks = [[Depends(at_least(role)), Depends(_known_parameters_only)] for role in Role]
    return [APIRouter(prefix=PREFIX, dependencies=each) for each in checks]


def found[Found](value: Found | None, what: str) -> Found:
    if not value:
        raise HTTPException(404, f"There is no such {what}.")
    return value
