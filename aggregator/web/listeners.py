"""Reads the database for all who listen to events, and only while somebody does."""

import asyncio
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from aggregator.roles import Role
from aggregator.store.database import UNAVAILABLE, Database, now_ms
from aggregator.web.access import who
from aggregator.yard.events import ChangeEvent, EventKind, MissedEvent
from aggregator.yard.watching import WATCHES, Watch

EVERY_S = 0.3
LOGINS_EVERY = 3  # readings
MOST_WAITING_BYTES = 250_000

log = logging.getLogger(__name__)


class News(NamedTuple):
    kind: EventKind
    in_full: bytes
    for_viewers: bytes


def _spelled(kind: EventKind, events: Iterable[BaseModel]) -> bytes:
    return "".join(
        f"event: {'missed' if isinstance(event, MissedEvent) else kind}\ndata: {event.model_dump_json()}\n\n"
        for event in events
    ).encode()


def _news(kind: EventKind, events: list[BaseModel]) -> News:
    in_full = _spelled(kind, events)
    if kind is not EventKind.CHANGE:
        return News(kind, in_full, in_full)
    bare = (ChangeEvent(id=each.id, at=each.at) if isinstance(each, ChangeEvent) else each for each in events)
    return News(kind, in_full, _spelled(kind, bare))


class Listener:
    def __init__(self, request: Request, kinds: Iterable[EventKind]) -> None:
        self.request, self.kinds = request, frozenset(kinds)
        self.role: Role = request.state.holder.role
        self.ready = asyncio.Event()  # whatever is written from then on is news
        self.ended = False
        self._waiting, self._missed, self._stirred = bytearray(), set[EventKind](), asyncio.Event()

    def tell(self, news: News) -> None:
        if news.kind not in self.kinds:
            return
        if len(self._waiting) > MOST_WAITING_BYTES:
            self._missed.add(news.kind)
        else:
            self._waiting += news.in_full if self.role.includes(Role.MANAGER) else news.for_viewers
        self._stirred.set()

    def end(self) -> None:
        self.ended = True
        self.ready.set()
        self._stirred.set()

    async def taken(self, within_s: float) -> bytes:
        """Nothing, if nothing has happened by then."""
        with suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                await self._stirred.wait()
        self._stirred.clear()
        waiting, missed, self._waiting, self._missed = self._waiting, self._missed, bytearray(), set()
        return b"".join([waiting, *(_spelled(kind, [MissedEvent(kind=kind)]) for kind in sorted(missed))])


class Listeners:
    def __init__(self, database: Database) -> None:
        self._database, self._all = database, set[Listener]()
        self._reader: asyncio.Task[None] | None = None

    @contextmanager
    def joined(self, listener: Listener) -> Iterator[None]:
        self._all.add(listener)
        if self._reader is None or self._reader.done():
            self._reader = asyncio.create_task(self._keep_reading())
        try:
            yield
        finally:
            self._all.remove(listener)

    async def _keep_reading(self) -> None:
        watches, readings = dict[EventKind, Watch](), 0
        while present := [each for each in self._all if not each.ended]:
            readings += 1
            try:
                news, roles = await run_in_threadpool(self._read, watches, present, readings % LOGINS_EVERY == 0)
            except Exception as error:  # a stream that stayed open would say that nothing is happening
                if not isinstance(error, UNAVAILABLE):
                    log.exception("events could not be read")
                news, roles, watches = [], dict.fromkeys(present), {}
            for listener in present:
                if role := roles.get(listener, listener.role):
                    listener.role = role
                    for each in news:
                        listener.tell(each)
                    listener.ready.set()
                else:
                    listener.end()
            await asyncio.sleep(EVERY_S)

    def _read(
        self, watches: dict[EventKind, Watch], present: list[Listener], with_logins: bool
    ) -> tuple[list[News], dict[Listener, Role | None]]:
        wanted, news = {kind for listener in present for kind in listener.kinds}, []
        with self._database.reading() as db:
            for kind in EventKind:
                if kind not in wanted:
                    watches.pop(kind, None)
                elif kind not in watches:
                    watches[kind] = WATCHES[kind](db, now_ms())
                elif events := watches[kind].news(db, now_ms()):
                    news.append(_news(kind, events))
            holders = {listener: who(listener.request, db) for listener in present if with_logins}
        return news, {listener: holder.role if holder else None for listener, holder in holders.items()}
