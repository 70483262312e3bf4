"""Network cameras on loopback. Each frame is a plain grey that tells which one it is."""

import base64
import hashlib
import re
import socketserver
import struct
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from itertools import count
from threading import Event, Thread
from urllib.request import parse_http_list, parse_keqv_list

import numpy as np

from edge_node.picture import to_jpeg

LOGIN, IN_A_URL = ("me", "se/cret"), "me:se%2Fcret"
BASIC = "Basic " + base64.b64encode(":".join(LOGIN).encode()).decode()
FPS, SIZE = 25, (64, 48)
FIRST_GREY, GREYS, GREY_STEP = 20, 100, 2


def numbered(number):
    return to_jpeg(np.full((*SIZE[::-1], 3), FIRST_GREY + GREY_STEP * (number % GREYS), np.uint8), 95)


def number_of(pixels):
    return round((pixels.mean() - FIRST_GREY) / GREY_STEP)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler, scheme, picture=numbered, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.site = f"{scheme}://{IN_A_URL}@127.0.0.1:{self.server_address[1]}"
        self.picture, self.started = picture, time.monotonic()
        self.streams = []  # an event for each that was opened: setting it makes that link go silently dead
        self.streaming, self.sent, self.closed = 0, 0, Event()
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass

    @property
    def now(self):
        """The number of the frame that is being filmed, which waits for a stream on a busy machine."""
        return self.sent if self.streaming else int((time.monotonic() - self.started) * FPS)

    def stream(self, send):
        self.streams.append(dead := Event())
        self.sent = self.now
        self.streaming += 1
        with suppress(OSError):
            for number in count(self.now):
                if self.closed.wait(self.started + number / FPS - time.monotonic()):
                    break
                if not dead.is_set():
                    send(number, self.picture(number))
                self.sent = number
        self.streaming -= 1


class Http(BaseHTTPRequestHandler):
    """/stream and /snapshot, behind a basic login, or a digest one under /digest."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        digest, login = self.path.startswith("/digest"), self.headers.get("Authorization", "")
        if not (self._digested(login) if digest else login == BASIC):
            challenge = 'Digest realm="cam", nonce="n", qop="auth"' if digest else 'Basic realm="cam"'
            self._head(401, "WWW-Authenticate", challenge)
        elif "/snapshot" in self.path:
            self._head(200, "Content-Type", "image/jpeg")
            self.wfile.write(self.server.picture(self.server.now))
        elif "/stream" in self.path:
            self._head(200, "Content-Type", "multipart/x-mixed-replace; boundary=b")
            self.server.stream(
                lambda _, jpeg: self.wfile.write(b"--b\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % jpeg)
            )
        else:
            self._head(200 if self.path == "/" else 404, "Content-Type", "text/html")

    def _head(self, status, *header):
        self.send_response(status)
        self.send_header(*header)
        self.end_headers()

    def _digested(self, login):
        def md5(*parts):
            return hashlib.md5(":".join(parts).encode()).hexdigest()

        if not login.startswith("Digest "):
            return False
        given = parse_keqv_list(parse_http_list(login.removeprefix("Digest ")))
        secret, asked = md5(LOGIN[0], "cam", LOGIN[1]), md5("GET", self.path)
        return given["response"] == md5(secret, "n", given["nc"], given["cnonce"], "auth", asked)


class Rtsp(socketserver.StreamRequestHandler):
    """RFC 2326 with JPEG (RFC 2435) in the same TCP connection, behind a basic login."""

    SDP = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=cam\r\nt=0 0\r\nm=video 0 RTP/AVP 26\r\na=control:video\r\n"

    def handle(self):
        while request := "".join(self._lines()):
            method, status, more, body = request.split()[0], "200 OK", "", ""
            if BASIC not in request:
                method, status, more = "", "401 Unauthorized", 'WWW-Authenticate: Basic realm="cam"\r\n'
            elif method == "DESCRIBE":
                more, body = f"Content-Type: application/sdp\r\nContent-Length: {len(self.SDP)}\r\n", self.SDP
            elif method == "SETUP":
                more = "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
            sequence = re.search(r"CSeq: (\d+)", request)[1]
            self.wfile.write(f"RTSP/1.0 {status}\r\nCSeq: {sequence}\r\n{more}\r\n{body}".encode())
            if method == "PLAY":
                return self.server.stream(self._send)
        return None

    def _lines(self):
        while (line := self.rfile.readline().decode()).strip():
            yield line

    def _send(self, number, jpeg):
        """In one packet, which will do for a small picture."""
        tables = b"".join(jpeg[table.end() : table.end() + 64] for table in re.finditer(b"\xff\xdb\x00\x43.", jpeg))
        scan = jpeg[jpeg.index(b"\xff\xda") + 14 : -2]
        packet = struct.pack(">BBHII", 0x80, 0x80 | 26, number % 2**16, number * 90_000 // FPS, 1)
        packet += struct.pack(">I4BHH", 0, 1, 255, SIZE[0] // 8, SIZE[1] // 8, 0, len(tables)) + tables + scan
        self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
