"""Stands before every route and file: it lets in who is signed in, and nothing that another site has sent."""

from urllib.parse import urlencode, urlsplit

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from aggregator.store.database import UNAVAILABLE, Database
from aggregator.store.settings import settings_of
from aggregator.web.access import LOOKING, bearer_of, who
from aggregator.web.problems import problem

SIGN_IN, SIGN_OUT = "/signin", "/signout"
NO_PAGES = ("/api/", "/metrics", "/static/")
# A form cannot send it, and another site's script only with a permission that is never given.
OWN_SCRIPT = "x-requested-with", "timberwatch"


def is_a_page(request: Request) -> bool:
    path: str = request.scope["path"]
    return not path.startswith(NO_PAGES)


def from_another_site(request: Request) -> bool:
    """Another port of the same host is one too, though a browser sends it our cookies."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and urlsplit(origin).netloc != request.headers.get("host")


class Gate:
    def __init__(self, app: ASGIApp, database: Database) -> None:
        self._app, self._database = app, database

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and scope["path"] != "/healthz":
            try:
                refusal = await run_in_threadpool(self._refusal, Request(scope))
            except UNAVAILABLE:
                refusal = problem(503, "The database cannot be used.")
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, request: Request) -> Response | None:
        path, by_token = request.scope["path"], bearer_of(request) is not None
        with self._database.reading() as db:
            holder, request.state.settings = who(request, db), settings_of(db)
        if holder:
            request.state.holder = holder
        elif path != SIGN_IN:
            return _stranger(request, by_token)
        if request.method not in LOOKING and not (by_token and holder):
            scripted = request.headers.get(OWN_SCRIPT[0]) == OWN_SCRIPT[1]
            if from_another_site(request) or not (scripted or path in (SIGN_IN, SIGN_OUT)):
                return problem(403, "A change has to come from Timberwatch's own pages, or with a token.")
        return None


def _stranger(request: Request, by_token: bool) -> Response:
    if is_a_page(request) and not by_token:
        wanted = request.scope["raw_path"].decode("latin-1") + (f"?{request.url.query}" if request.url.query else "")
        back = request.method == "GET" and wanted != "/"
        return RedirectResponse(f"{SIGN_IN}?{urlencode({'then': wanted})}" if back else SIGN_IN, 303)
    cause = "This token is not known, or was revoked." if by_token else "Send `Authorization: Bearer TOKEN`."
    return problem(401, cause, {"WWW-Authenticate": "Bearer"})
