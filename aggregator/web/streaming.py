"""Answers that go on for long: how many may, and how they are ended when the client stalls or the server stops."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from math import inf
from time import monotonic

import uvicorn
from fastapi import HTTPException, Request
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

STALLED_S = 60
RETRY_S = 10


def at_most(most: int, what: str) -> Callable[[Request], AsyncIterator[None]]:
    """A dependency that holds one of the places until the answer has ended."""
    key = f"open_{what}"

    async def take_place(request: Request) -> AsyncIterator[None]:
        taken = getattr(request.app.state, key, 0)
        if taken >= most:
            cause = f"There are {most} {what} already, which is the limit. Try again in a moment."
            raise HTTPException(429, cause, {"Retry-After": str(RETRY_S)})
        setattr(request.app.state, key, taken + 1)
        try:
            yield
        finally:
            setattr(request.app.state, key, getattr(request.app.state, key) - 1)

    return take_place


@dataclass
class _Deadline:
    at: float = inf


class Stream(StreamingResponse):
    """`Server` cuts its connection once it stalls, or has outlasted `longest_s`."""

    longest_s = inf

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        last = monotonic() + self.longest_s
        deadline = scope.setdefault("state", {})["deadline"] = _Deadline(last)

        async def send_in_time(message: Message) -> None:
            deadline.at = min(last, monotonic() + STALLED_S)
            await send(message)
            deadline.at = last

        try:
            await super().__call__(scope, receive, send_in_time)
        finally:
            del scope["state"]["deadline"]


class Server(uvicorn.Server):
    """ASGI gives an application no way to drop a connection, and uvicorn waits for every answer before it stops."""

    async def on_tick(self, counter: int) -> bool:
        self._cut_streams(monotonic())
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        stopping = asyncio.ensure_future(super().shutdown(sockets))
        while not stopping.done():  # a request that is under way may yet become a stream
            self._cut_streams(inf)
            await asyncio.wait([stopping], timeout=0.05)
        await stopping

    def _cut_streams(self, now: float) -> None:
        for connection in list(self.server_state.connections):
            deadline = (getattr(connection, "scope", None) or {}).get("state", {}).get("deadline")
            if deadline and deadline.at <= now:
                connection.transport.abort()
