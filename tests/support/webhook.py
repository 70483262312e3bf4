"""A web hook on loopback, for Apprise to post to."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread


class Webhook(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.taken, self.status = [], 200
        self.url = f"json://user:secret@127.0.0.1:{self.server_port}/secret"
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.taken.append((posted["title"], posted["message"]))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass
