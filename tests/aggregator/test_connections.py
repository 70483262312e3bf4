import socket
from threading import Thread
from urllib.parse import urlsplit

import httpx2
import pytest

from aggregator.serving import Serving
from aggregator.web import connection
from aggregator.web.server import WebServer
from tests.support.yard import until

pytestmark = pytest.mark.parametrize("data", ["sqlite"], indirect=True)


@pytest.fixture
def url(api, bench):
    with WebServer(api.app, bench.database, Serving()) as server:
        (thread := Thread(target=server.run)).start()
        try:
            until(lambda: server.started)
            yield server.local_url
        finally:
            server.stop()
            thread.join()


def answer_to(url, request):
    """All that comes until the server hangs up."""
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=120) as client:
        try:
            client.sendall(request)
            return client.makefile("rb").read()
        except ConnectionError:
            return b""


def test_a_client_that_never_finishes_its_request_is_hung_up_on(url, monkeypatch):
    monkeypatch.setattr(connection, "SILENT_S", 0.05)
    form = b"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 100\r\n\r\nname="
    for request in (b"", b"GET /healthz HTTP/1.1\r\nHo", b"POST /signin HTTP/1.1\r\nHost: yard\r\n" + form):
        assert answer_to(url, request) == b""


def test_a_request_past_a_limit_is_refused(url, api):
    endless = b"GET /healthz HTTP/1.1\r\nHost: ".ljust(connection.MAX_HEAD_BYTES + 1, b"a")
    assert answer_to(url, endless).startswith(b"HTTP/1.1 400")
    huge = b"POST /api/v1/models HTTP/1.1\r\nHost: yard\r\nConnection: close\r\nContent-Length: 99999999999\r\n\r\n"
    assert answer_to(url, huge).startswith(b"HTTP/1.1 413")
    headers = {"Authorization": api.headers["Authorization"], "Content-Type": "application/json"}
    for nested in ("[" * 16_000, "[" * 8000 + "]" * 8000, '{"currency":' + "[" * 7990 + "]" * 7990 + "}"):
        assert httpx2.patch(f"{url}/api/v1/assumptions", content=nested, headers=headers, timeout=120).is_client_error
