"""The route for the stream of live events."""

from collections.abc import AsyncIterator
from math import inf
from time import monotonic
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Query, Request
from pydantic import BaseModel, Field

from aggregator.web.listeners import Listener
from aggregator.web.routing import routers_by_role
from aggregator.web.streaming import Stream, at_most
from aggregator.yard.events import EVENTS, EventKind

MAX_LISTENERS = 100
KEEP_ALIVE_S = 15
RECONNECT_MS = 2000
MEDIA_TYPE = "text/event-stream"

viewer, _, _ = routers = routers_by_role()


class EventQuery(BaseModel, extra="forbid"):
    kind: list[EventKind] = Field(default=[], description="Any number of times. By default every kind.")
    for_s: float | None = Field(
        default=None, ge=0, le=86_400, examples=[3], description="Ends the stream after this long. By default never."
    )


def _described(name: str, model: type[BaseModel]) -> dict[str, Any]:
    content = {
        "contentMediaType": "application/json",
        "contentSchema": {"$ref": f"#/components/schemas/{model.__name__}"},
    }
    properties = {"event": {"const": name}, "data": {"type": "string", **content}}
    return {"title": name, "type": "object", "required": list(properties), "properties": properties}


A_STREAM: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "Server-sent events. The schema is that of one event.",
        "content": {
            MEDIA_TYPE: {
                "schema": {"oneOf": [_described(str(name), model) for name, model in EVENTS.items()]},
                "example": 'event: node\ndata: {"name":"north-1","status":"offline"}\n\n',
            }
        },
    }
}


async def _listener(request: Request, query: Annotated[EventQuery, Query()]) -> AsyncIterator[tuple[Listener, float]]:
    with request.app.state.listeners.joined(listener := Listener(request, query.kind or EventKind)):
        await listener.ready.wait()
        if listener.ended:
            raise HTTPException(503, "Events cannot be read just now.")
        yield listener, inf if query.for_s is None else monotonic() + query.for_s


@viewer.get(
    "/events", response_class=Stream, responses=A_STREAM, dependencies=[Depends(at_most(MAX_LISTENERS, "listeners"))]
)
async def follow_events(listening: Annotated[tuple[Listener, float], Depends(_listener)]) -> Stream:
    """What happens from now on. Nothing is sent again after a break, so read the lists each time the stream opens."""
    listener, until = listening

    async def parts() -> AsyncIterator[bytes]:
        yield f"retry: {RECONNECT_MS}\n\n".encode()
        while not listener.ended and (left_s := until - monotonic()) > 0:
            yield await listener.taken(min(left_s, KEEP_ALIVE_S)) or b": nothing new\n\n"

    return Stream(parts(), 200, {"X-Accel-Buffering": "no"}, MEDIA_TYPE)  # or nginx would hold the events back
