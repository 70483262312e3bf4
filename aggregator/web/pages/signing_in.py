"""Signing in and out."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from aggregator.store import passwords, tokens
from aggregator.store.database import Database
from aggregator.store.names import plain
from aggregator.web.access import cookie_name
from aggregator.web.gate import SIGN_IN, SIGN_OUT, from_another_site
from aggregator.web.guards import HEADERS
from aggregator.web.pages.visit import Visit, Visitor, templates

OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")  # a browser takes //host and /\host for another site

Typed = Annotated[str, Form()]

router = APIRouter()


@cache
def _style() -> tuple[str, str]:
    """The page has its style and logo in it, since no file is served before signing in. And its policy."""
    style = templates.get_template("base.css").render()
    allowed = f"style-src 'sha256-{b64encode(sha256(style.encode()).digest()).decode()}'; img-src data:"
    return style, f"{HEADERS['Content-Security-Policy']}; {allowed}"


def sign_in_form(visitor: Visitor, status: int = 200, refusal: str | None = None, token: str = "") -> Response:
    style, policy = _style()
    response = visitor.render("signin.html", status, style=style, refusal=refusal, token=token)
    response.headers["Content-Security-Policy"] = policy
    return response


@router.get(SIGN_IN)
def sign_in_page(request: Request, visit: Visit, token: str = "", then: str = "/") -> Response:
    """A link on another site must not sign anybody in unasked, as somebody else."""
    if token and not from_another_site(request):
        return sign_in(request, token, then=then)
    return sign_in_form(visit, token=token)


@router.post(SIGN_IN)
def sign_in(request: Request, token: Typed = "", name: Typed = "", password: Typed = "", then: str = "/") -> Response:
    database: Database = request.app.state.database
    with database.reading() as db:
        holder = tokens.holder_of(db, token.strip()) if token else tokens.holder_named(db, name)
    known = request.app.state.attempts.attempt(
        request.client and request.client.host,
        None if token else plain(name),
        lambda: holder if token else passwords.matches(password, holder.password if holder else None),
    )
    refusal = HTTPException(401, "This token is not known, or was revoked." if token else "Wrong name or password.")
    if not (known and holder):
        raise refusal
    with database.writing() as db:
        if tokens.holder_named(db, holder.name) != holder:  # changed while the password was being checked
            raise refusal
        secret = tokens.open_session(db, holder)
    response = RedirectResponse(then if OWN_PAGE.fullmatch(then) else "/", 303)
    secure = request.url.scheme == "https"
    response.set_cookie(cookie_name(request), secret, tokens.SESSION_S, secure=secure, httponly=True, samesite="lax")
    return response


@router.post(SIGN_OUT)
def sign_out(request: Request) -> Response:
    with request.app.state.database.writing() as db:
        tokens.close_session(db, request.cookies.get(cookie_name(request), ""))
    response = RedirectResponse(SIGN_IN, 303)
    response.delete_cookie(cookie_name(request))
    return response
