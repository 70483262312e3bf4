"""The live page of boards, piles and nodes, and signing in to it."""

from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from aggregator.fusion.state import DAY_MS
from aggregator.store import tokens
from aggregator.store.assumptions import assumed
from aggregator.store.database import now_ms
from aggregator.store.enrolment import enrolled
from aggregator.web.access import Reading, Rules, Store, cookie_name, signed_in
from aggregator.web.routing import BoardCursor, Cursor
from aggregator.yard import alerts, boards, logs, lots, movements, nodes, piles
from aggregator.yard.availability import time_shares
from aggregator.yard.saw_first import saw_first
from aggregator.yard.summary import summarise
from protocol.log_states import STATE_COLOURS
from protocol.vocabulary import COLOURS

BOARDS_SHOWN, PILES_SHOWN, LOTS_SHOWN = 8, 8, 5
ALERTS_SHOWN, DAYS_SHOWN, MOVEMENTS_SHOWN = 10, 90, 3

router = APIRouter()
templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(colours=COLOURS, state_colours=STATE_COLOURS)


def _render(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(templates.get_template(template).render(values), status)


@router.get("/")
def yard_page(
    db: Reading,
    rules: Rules,
    holder: Annotated[tokens.Holder | None, Depends(signed_in)],
    grade: str | None = None,
    usable: bool | None = None,
    review: bool | None = None,
    lot: Annotated[int | None, Query(ge=0, lt=2**31)] = None,
    older: BoardCursor = None,
    more_piles: Cursor = None,
) -> Response:
    if holder is None:
        return RedirectResponse("/signin", 303)
    now = now_ms()
    selection = boards.Selection(grade=grade, usable=usable, review=review, lot=lot)
    chosen = dict(selection) | {"older": older, "more_piles": more_piles}

    def link(**changes: object) -> str:
        return "/?" + urlencode({name: value for name, value in (chosen | changes).items() if value is not None})

    def only(**boards_with: object) -> str:
        return link(**dict.fromkeys([*boards.Selection.model_fields, "older"]) | boards_with)

    watched, first = piles.watched_piles(db, now), int(more_piles or 0)
    ranked = saw_first(watched)
    ranks = {each.pile_id: each.rank for each in ranked}
    shown_piles = sorted(watched, key=lambda pile: ranks.get(pile.id, len(ranks) + 1))[first : first + PILES_SHOWN]
    _, fresh_data, uptime = time_shares(db, enrolled(db), (now - DAY_MS, now), now)
    return _render(
        "yard.html",
        holder=holder,
        chosen=chosen,
        link=link,
        only=only,
        lots=lots.list_lots(db, LOTS_SHOWN),
        ranking=rules.ranking,
        yard=summarise(db, rules, now, watched),
        assumed=assumed(db),
        saw_first=ranked[:PILES_SHOWN],
        alerts=alerts.list_alerts(db, ALERTS_SHOWN, is_open=True),
        boards=boards.list_boards(db, selection, BOARDS_SHOWN, older, with_cuts=True),
        piles=[logs.with_logs(db, pile) for pile in shown_piles],
        days={pile.id: movements.list_days(db, pile.id, DAYS_SHOWN).items for pile in shown_piles},
        movements={pile.id: movements.list_movements(db, pile, MOVEMENTS_SHOWN).items for pile in shown_piles},
        next_piles=first + PILES_SHOWN if len(watched) > first + PILES_SHOWN else None,
        watched=len(watched),
        nodes=nodes.list_nodes(db, now).items,
        uptime={node.name: node.share for node in uptime},
        fresh_data={(place.kind, place.name): place.share for place in fresh_data},
    )


@router.get("/signin")
def sign_in_page(request: Request, database: Store, token: str | None = None) -> Response:
    return _render("signin.html", refused=False) if token is None else sign_in(request, database, token)


@router.post("/signin")
def sign_in(request: Request, database: Store, token: Annotated[str, Form()] = "") -> Response:
    with database.reading() as db:
        holder = tokens.holder_of(db, token.strip())
    if holder is None:
        return _render("signin.html", 401, refused=True)
    with database.writing() as db:
        secret = tokens.open_session(db, holder)
    response = RedirectResponse("/", 303)
    secure = request.url.scheme == "https"
    response.set_cookie(cookie_name(request), secret, tokens.SESSION_S, secure=secure, httponly=True, samesite="lax")
    return response


@router.post("/signout")
def sign_out(request: Request, database: Store) -> Response:
    response = RedirectResponse("/signin", 303)
    if secret := request.cookies.get(cookie_name(request)):
        with database.writing() as db:
            tokens.close_session(db, secret)
        response.delete_cookie(cookie_name(request))
    return response
