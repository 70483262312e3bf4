"""What holds for every request and every answer."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aggregator.importing.table import MAX_FILE_BYTES
from aggregator.pool.upload import MAX_ZIP_BYTES
from aggregator.web.problems import problem
from protocol import typed_file
from protocol.signing import MAX_MODEL_BYTES

MAX_BODY_BYTES = 16_000
LARGER_BODIES = {
    "/api/v1/piles/import": MAX_FILE_BYTES,
    "/api/v1/pool/sound-boards": MAX_ZIP_BYTES,
    "/api/v1/quality-models": MAX_FILE_BYTES,
    "/api/v1/quality-results": MAX_FILE_BYTES,
    "/api/v1/rules": typed_file.MAX_FILE_BYTES,
    "/api/v1/models": MAX_MODEL_BYTES,
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
KEPT_A_MINUTE = "private, max-age=60"  # every page has a dozen styles and scripts, which change only with an upgrade


class Guards:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                answer = MutableHeaders(scope=message)
                if scope["path"].startswith("/static/") and message["status"] in (200, 304):
                    answer["Cache-Control"] = KEPT_A_MINUTE
                for name, value in HEADERS.items():
                    answer.setdefault(name, value)
            await send(message)

        asked, app = Headers(raw=scope.get("headers", [])), self._app
        if "transfer-encoding" in asked:
            app = problem(411, "Send a Content-Length.")
        elif int(asked.get("content-length", 0)) > (most := LARGER_BODIES.get(scope.get("path", ""), MAX_BODY_BYTES)):
            app = problem(413, f"This request's body may have {most} bytes at most.")
        await app(scope, receive, send_guarded)
