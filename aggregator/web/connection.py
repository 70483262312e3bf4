"""One client's connection. uvicorn waits for ever for its first request, and for the rest of any that has begun."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

SILENT_S = 60
MAX_HEAD_BYTES = 65_536  # the address and the headers


class Connection(H11Protocol):
    """Closed once two checks in a row find it waiting for a client that has sent nothing in between."""

    _waiting = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check()

    def data_received(self, data: bytes) -> None:
        self._waiting = False
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def _check(self) -> None:
        waited = self._waiting
        self._waiting = self.conn.their_state in (h11.IDLE, h11.SEND_BODY) and not self.flow.read_paused
        if waited and self._waiting:
            self.transport.close()
        else:
            self._next_check = self.loop.call_later(SILENT_S, self._check)
