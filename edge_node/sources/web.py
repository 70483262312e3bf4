"""The feed of an HTTP(S) camera: an MJPEG stream, or a URL that gives one picture each time."""

import ssl
import time
import urllib.request as request
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

from edge_node import clock
from edge_node.sources.mjpeg import MAX_PICTURE_BYTES, Splitter
from edge_node.sources.reader import POLL_S, Demand, Shot
from protocol.errors import InputError

CHUNK_BYTES = 65_536
SNAPSHOTS_A_SECOND = 15  # at most
STREAMS = ("multipart/", "video/x-motion-jpeg", "video/x-mjpeg", "video/mjpeg")
PICTURES = ("image/", "application/octet-stream")
HEADERS = {"Cache-Control": "no-cache", "Pragma": "no-cache"}
REFUSALS = {401: "refuses the user or password", 403: "refuses the user or password", 404: "knows no such path"}


def web(url: str, demand: Demand) -> Iterator[Shot]:
    """The libraries' own messages may quote the URL, so none is passed on."""
    try:
        yield from _shots(url, demand)
    except HTTPError as error:
        raise InputError(f"{REFUSALS.get(error.code, 'gives no picture')} (HTTP {error.code})") from None
    except OSError as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise InputError(f"its certificate is not trusted: {cause.verify_message}") from None
        words = "it does not answer" if isinstance(cause, TimeoutError) else getattr(cause, "strerror", None)
        raise InputError(f"cannot be reached: {words or 'the connection broke'}") from None
    except HTTPException, ValueError:
        raise InputError("has broken off, or does not speak HTTP with a basic or digest login") from None


def _shots(url: str, demand: Demand) -> Iterator[Shot]:
    opener, address = _opener(url)
    while not demand.closed.is_set():
        if not demand.wanted.wait(POLL_S):
            continue
        asked = time.monotonic()
        with opener.open(request.Request(address, headers=HEADERS), timeout=demand.silence_s) as response:
            kind = response.headers.get_content_type()
            if kind.startswith(STREAMS):
                splitter = Splitter()
                for chunk in _chunks(response, demand):
                    yield from (Shot(content, clock.now()) for content in splitter.feed(chunk))
                return
            if not kind.startswith(PICTURES):
                raise InputError(f"gives {kind[:40]}, not pictures: use the URL of its MJPEG stream or its snapshot")
            content = bytearray()
            for chunk in _chunks(response, demand):
                content += chunk
                if len(content) > MAX_PICTURE_BYTES:
                    raise InputError(f"sends a picture of over {MAX_PICTURE_BYTES // 10**6} MB")
            yield Shot(bytes(content), clock.now())
        demand.closed.wait(asked + (demand.silence_s if demand.single else 1 / SNAPSHOTS_A_SECOND) - time.monotonic())


def _chunks(response: HTTPResponse, demand: Demand) -> Iterator[bytes]:
    while not demand.closed.is_set() and (chunk := response.read1(CHUNK_BYTES)):
        yield chunk


def _opener(url: str) -> tuple[request.OpenerDirector, str]:
    """And the URL without its login. A camera is on the site's own network, so no proxy is used."""
    parts = urlsplit(url)
    site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    logins = request.HTTPPasswordMgrWithDefaultRealm()
    if parts.username is not None:
        logins.add_password(None, site, unquote(parts.username), unquote(parts.password or ""))
    handlers = request.ProxyHandler({}), request.HTTPDigestAuthHandler(logins), request.HTTPBasicAuthHandler(logins)
    path = parts._replace(scheme="", netloc="").geturl()
    return request.build_opener(*handlers), site + quote(path, safe="%/:?=&;,+$!*'()[]")
