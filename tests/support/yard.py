"""A small yard with some of everything, and its web application on a real port."""

import socket
import time
from contextlib import contextmanager
from threading import Thread

import uvicorn

from aggregator.stock.calibration import ByScale
from aggregator.web.streaming import Server
from tests.support.line import SawLine
from tests.support.piles import FRESH, STAINED, WatchedPile, seen, stacked


def stock(bench, api):
    """The line North has lots and boards; the pile Spruce is calibrated, has lost logs, and has raised alerts."""
    line = SawLine(bench)
    lot = {"name": "Order 4711", "thickness_mm": 25, "since": "2023-11-14T22:13:21Z", "prices_per_m3": PRICES}
    api.post("/api/v1/lots", json=lot).raise_for_status()
    for number, grade in enumerate(["Special", "1", "2", "2", "3"], 1):
        for face in ("top", "bottom"):
            line.sees(face, grade, 10 * number, trigger=number)
    pile, logs = WatchedPile(bench, "Spruce"), stacked(24)
    pile.look(seen(logs), 2, node="camera")
    pile.calibrate(ByScale(mm_per_pixel=(6, 6)), node="camera")
    pile.describe(species="spruce", log_length_m=4.8, felled_on="2023-10-02", price_per_m3=105)
    pile.look(seen(logs[:12], lambda log: STAINED if log in logs[:5] else FRESH), 4, node="camera")
    bench.reports("top", {99: b"not a report"}, at_s=60)
    return line, pile


PRICES = {"Special": 420, "1": 350, "2": 280, "3": 190}


@contextmanager
def served(app):
    """Its address."""
    server = Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=30))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listening.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16_000)  # so that little is needed to stall a client
        (thread := Thread(target=server.run, args=[[listening]])).start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def until(condition):
    """pytest's own limit ends a wait for what never comes."""
    while not condition():
        time.sleep(0.01)


@contextmanager
def not_reading(url, path, headers):
    """A client that asks, and takes nothing but the status."""
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        client.connect(("127.0.0.1", int(url.rpartition(":")[2])))
        client.sendall(f"GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: {headers['Authorization']}\r\n\r\n".encode())
        assert client.recv(12) == b"HTTP/1.1 200"
        yield client
