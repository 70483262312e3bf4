"""A web hook on loopback, for Apprise to post to."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread


class Webhook(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.taken, self.status = list[tuple[str, str]](), 200
        self.url = f"json://user:secret@127.0.0.1:{self.server_port}/secret"
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """A sender that is killed leaves its request unfinished."""


class _Handler(BaseHTTPRequestHandler):
    server: Webhook

    def do_POST(self) -> None:
        posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.taken.append((posted["title"], posted["message"]))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass
