"""Serves the web application: plainly on loopback, and over HTTPS wherever it is asked to listen."""

import socket
import ssl
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from aggregator.addresses import Addresses, listening_on
from aggregator.certificates import ServerCertificate
from aggregator.serving import Serving
from aggregator.store.database import Database
from aggregator.store.network import LOOPBACK
from aggregator.web.connection import MAX_HEAD_BYTES, Connection
from aggregator.web.streaming import Server
from protocol.errors import SetupError
from protocol.mqtt import in_a_url


class WebServer:
    def __init__(self, app: ASGIApp, database: Database, serving: Serving) -> None:
        self._database, self._own, self._file = database, None, serving.certificate
        addresses = serving.addresses or Addresses(LOOPBACK, LOOPBACK)
        if serving.addresses and not self._file:
            self._own = ServerCertificate(database, database.folder / "page.pem", addresses.names)
            self._file = self._own.path
        config = uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            h11_max_incomplete_event_size=MAX_HEAD_BYTES,
            log_config=None,
            access_log=False,  # a sign-in link holds a token
            timeout_graceful_shutdown=2,
            ssl_certfile=self._file,
        )
        try:
            config.load()
        except OSError as error:
            cause = (
                "not a PEM file with a key and its certificate" if isinstance(error, ssl.SSLError) else error.strerror
            )
            raise SetupError(f"--certificate {self._file}: {cause}") from error
        self._loaded_ns = self._file.stat().st_mtime_ns if self._file else 0
        self._server = Server(config)
        self._socket = serving.listen(lambda port: listening_on(addresses.bound, port, "--port"), serving.port)
        # asyncio sets this only on sockets of its own making; without it, every answer can wait 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        scheme, port = "https" if self._file else "http", self._socket.getsockname()[1]
        self.url, self.local_url = (
            f"{scheme}://{in_a_url(host)}:{port}" for host in (addresses.public, addresses.local)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    @property
    def started(self) -> bool:
        return self._server.started

    def run(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    def keep_certified(self) -> None:
        """A certificate that has been renewed, here or by the site, serves the next connection."""
        if self._own:
            with self._database.reading() as db:
                self._own.renew(db)
        context = self._server.config.ssl
        if context and self._file and (changed_ns := self._file.stat().st_mtime_ns) != self._loaded_ns:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self._file)  # a bad one would spoil that in use
            context.load_cert_chain(self._file)
            self._loaded_ns = changed_ns
