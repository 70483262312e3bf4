"""Gives every list a route for CSV and one for xlsx, from its own signature."""

import inspect
import re
from collections.abc import AsyncIterator, Callable, Iterator
from datetime import datetime
from itertools import chain
from threading import Lock
from typing import Annotated, Any, ClassVar, NamedTuple, get_args, get_type_hints

from fastapi import APIRouter, Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic import BaseModel
from sqlalchemy import Connection

from aggregator.exporting.csv_file import write_csv
from aggregator.exporting.sheet import Sheet, sheet_of
from aggregator.exporting.xlsx_file import write_xlsx
from aggregator.store.database import Database
from aggregator.store.settings import settings_of
from aggregator.web.access import who
from aggregator.web.routing import PREFIX, Paged
from aggregator.web.streaming import Stream, at_most
from aggregator.yard.availability import Availability
from aggregator.yard.availability_rows import AvailabilityRow, availability_rows
from aggregator.yard.board_rows import BoardRow, board_rows
from aggregator.yard.boards import Board
from aggregator.yard.paging import Page

MAX_EXPORTS = 4
LONGEST_S = 3600
PAGE_ROWS = 2000
A_PLACE = Depends(at_most(MAX_EXPORTS, "exports"))

_turn = Lock()  # so that all exports together take no more of the interpreter from ingest than one does


class Format(NamedTuple):
    media_type: str
    write: Callable[[Sheet, str], Iterator[bytes]]


FORMATS = {
    "csv": Format("text/csv", write_csv),
    "xlsx": Format("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", write_xlsx),
}


class Source(NamedTuple):
    """`batches` holds no transaction between two batches, since a client may take any time over each."""

    item: Any
    batches: Callable[[Database, Callable[..., Any], dict[str, Any]], Iterator[list[Any]]]


class Download(Stream):
    longest_s = LONGEST_S


def add_exports(exports: APIRouter, route: APIRoute) -> None:
    """`exports` has the role of the route's own router."""
    if route.methods != {"GET"} or not (source := _source(route)):
        return
    what = route.name.removeprefix("list_").removeprefix("get_")
    for ending, (media_type, _) in FORMATS.items():
        exports.get(
            f"{route.path.removeprefix(PREFIX)}.{ending}",
            name=f"export_{what}_as_{ending}",
            summary=f"Export {what.replace('_', ' ')} as {ending}",
            description=f"Every row of `{route.path_format}`, in flat columns, with times on the yard's clock.",
            dependencies=[A_PLACE],
            response_class=Download,
            responses={200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}},
        )(_endpoint(route.endpoint, source, ending))


def _query_of(listing: Callable[..., Any]) -> Any:
    return get_type_hints(listing).get("query", object)


def _source(route: APIRoute) -> Source | None:
    if (answer := route.response_model) is Availability:
        return Source(AvailabilityRow, _availability)
    if answer is Page[Board]:  # a whole board is worked out from its reports, which takes too long for a million
        return Source(BoardRow, _boards)
    if isinstance(answer, type) and issubclass(answer, Page) and issubclass(_query_of(route.endpoint), Paged):
        return Source(get_args(answer.model_fields["items"].annotation)[0], _pages)
    return None


def _pages(database: Database, listing: Callable[..., Any], given: dict[str, Any]) -> Iterator[list[Any]]:
    cursor = None
    while True:
        with database.reading() as db:
            page = listing(**given | {"db": db, "query": given["query"].page(PAGE_ROWS, cursor)})
        yield page.items
        if (cursor := page.next) is None:
            return


def _boards(database: Database, _: Callable[..., Any], given: dict[str, Any]) -> Iterator[list[Any]]:
    rows: list[BoardRow] = []
    while True:
        with database.reading() as db:
            rows = board_rows(db, given["query"], rows[-1] if rows else None)
        if not rows:
            return
        yield rows


def _availability(database: Database, listing: Callable[..., Any], given: dict[str, Any]) -> Iterator[list[Any]]:
    with database.reading() as db:
        rows = availability_rows(listing(**given | {"db": db}))
    yield rows


def _filters_of(query: type[Paged]) -> type[BaseModel]:
    class Filters(query):  # type: ignore[misc, valid-type]
        limit: ClassVar[None] = None
        cursor: ClassVar[None] = None

        def page(self, limit: int, cursor: str | None) -> Paged:
            return query.model_construct(self.model_fields_set, **dict(self), limit=limit, cursor=cursor)

    return Filters


def _while_signed_in(asking: Request, batches: Iterator[list[Any]]) -> Iterator[list[Any]]:
    """An error breaks the download off, so that a part does not pass for the whole."""
    for batch in batches:
        with asking.app.state.database.reading() as db:
            if who(asking, db) is None:
                raise PermissionError("an export was broken off, as its reader is no longer signed in")
        yield batch


def _endpoint(listing: Callable[..., Any], source: Source, ending: str) -> Callable[..., Download]:
    def export(asking: Request, **given: Any) -> Download:
        database: Database = asking.app.state.database
        reading: Connection = given["db"]
        zone = settings_of(reading).zone
        reading.close()  # FastAPI would keep its transaction until the answer has ended
        name = re.sub(r"\W+", "-", asking.url.path.removeprefix(f"{PREFIX}/").rpartition(".")[0], flags=re.ASCII)
        batches = source.batches(database, listing, given)
        first = next(batches, [])  # so that a refusal comes before the first byte
        parts = FORMATS[ending].write(
            sheet_of(source.item, chain([first], _while_signed_in(asking, batches)), zone), name
        )
        saved_as = f'attachment; filename="{name}-{datetime.now(zone):%Y-%m-%d}.{ending}"'
        return Download(_in_turn(parts), 200, {"Content-Disposition": saved_as}, FORMATS[ending].media_type)

    parameters = dict(inspect.signature(listing, eval_str=True).parameters)
    if issubclass(query := _query_of(listing), Paged):
        parameters["query"] = parameters["query"].replace(annotation=Annotated[_filters_of(query), Query()])
    asking = inspect.signature(export).parameters["asking"]
    export.__signature__ = inspect.Signature([asking, *parameters.values()])  # type: ignore[attr-defined]
    return export


async def _in_turn(parts: Iterator[bytes]) -> AsyncIterator[bytes]:
    def take() -> bytes | None:
        with _turn:
            return next(parts, None)

    while (part := await run_in_threadpool(take)) is not None:
        yield part
