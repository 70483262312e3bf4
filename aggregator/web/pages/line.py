"""The pages of the saw lines: boards, their review, lots and yield."""

from collections.abc import Sequence
from string import ascii_uppercase, digits
from typing import Literal

from fastapi import Response
from sqlalchemy import select

from aggregator.ids import OptionalId
from aggregator.line.settings import MOVES
from aggregator.store import lots as lot_records
from aggregator.store.tables import board_counts, lines, piles
from aggregator.web import line_api as api
from aggregator.web.pages.desk import ROWS, AtDesk, Desk, filters_of, pages_by_role
from aggregator.web.pages.pool import evidence_of
from aggregator.web.pages.quality import models_on_offer, results_of
from aggregator.web.routing import MAX_LIMIT, Id
from aggregator.yard.boards import Board
from aggregator.yard.paging import to_ms

BOARDS = 12  # on a page
ONLY = {"review": {"review": True}, "reviewed": {"reviewed": True}, "unusable": {"usable": False}}


viewer, _, _ = routers = pages_by_role()


def keys_for(ranking: Sequence[str]) -> dict[str, str]:
    """Each grade's initial, or its place where those do not tell them apart on any keyboard."""
    initials = [name[0].upper() for name in ranking]
    usable = len(set(initials)) == len(initials) and set(initials) <= set(ascii_uppercase + digits)
    return dict(zip(ranking, initials if usable else "123456789", strict=False))


def outcome_of(desk: Desk, lot_id: int) -> dict[str, object]:
    return {
        "lot": api.get_lot(desk.db, lot_id),
        "downgrades": api.list_downgrades(desk.db, api.DowngradeQuery(lot=lot_id)),
        "shifts": api.list_shifts(desk.db, desk.query(api.ShiftQuery, "cursor", lot=lot_id, limit=ROWS)),
        **results_of(desk, lot=lot_id),
    }


@viewer.get("/boards")
def boards(desk: AtDesk, only: Literal["review", "reviewed", "unusable", ""] = "") -> Response:
    """A shift's link gives `since` and `until`. Days that are chosen afterwards take their place."""
    names = "line", "lot", "grade", "cursor", *(() if (days := desk.dates()) else ("since", "until"))
    query = desk.query(api.BoardQuery, *names, limit=BOARDS, **days, **ONLY.get(only, {}))
    return desk.render(
        "line/boards.html",
        boards=api.list_boards(desk.db, query),
        selection=query,
        filters=filters_of(query),
        lines=desk.names(lines),
        grades=sorted(filter(None, desk.db.scalars(select(board_counts.c.grade).distinct()))),
    )


@viewer.get("/boards/{board_id}")
def board(desk: AtDesk, board_id: Id, rules: str = "") -> Response:
    shown = api.get_board(desk.db, board_id, rules)
    crops = evidence_of(desk.db, board_id)
    return desk.render("line/board.html", board=shown, crops=crops, keys_for=keys_for, **desk.rules_on_offer())


@viewer.get("/review")
def review(desk: AtDesk, undo: OptionalId = None, again: OptionalId = None) -> Response:
    """`cursor` is the last board that was skipped or graded, so one that comes meanwhile is not graded unseen."""
    query = desk.query(api.BoardQuery, "lot", "cursor", review=True, limit=1)
    queue = api.list_boards(desk.db, query)
    shown = api.get_board(desk.db, again) if again else next(iter(queue.items), None)
    done = api.get_board(desk.db, undo) if undo else None
    return desk.render(
        "line/review.html",
        queue=queue,
        board=shown,
        crops=shown and evidence_of(desk.db, shown.id),
        after=shown and cursor_of(shown),
        undo=done if done and done.reviewed else None,
        keys_for=keys_for,
    )


def cursor_of(board: Board) -> str:
    return f"{to_ms(board.captured_at)}-{board.id}"


@viewer.get("/lots")
def lots(desk: AtDesk) -> Response:
    query = desk.query(api.LotQuery, "search", "line", "state", "cursor", limit=ROWS // 2)
    return desk.render(
        "line/lots.html",
        lots=api.list_lots(desk.db, query),
        filters=filters_of(query),
        lines=desk.names(lines),
        pile_names=desk.names(piles),
        **desk.rules_on_offer(),
    )


@viewer.get("/lots/{lot_id}")
def lot(desk: AtDesk, lot_id: Id) -> Response:
    return desk.render(
        "line/lot.html",
        **outcome_of(desk, lot_id),
        **models_on_offer(desk),
        moves=MOVES,
        lot_rules=lot_records.rules_of(desk.db, lot_id),
        pile_names=desk.names(piles),
        **desk.rules_on_offer(),
    )


@viewer.get("/lots/{lot_id}/comparison")
def comparison(desk: AtDesk, lot_id: Id, a: str = "", b: str = "", whole: bool = False) -> Response:
    compared = api.compare_rules(desk.db, lot_id, b, a or None, whole) if b else None
    desk.rankings |= compared.rankings if compared else {}
    shown = api.get_lot(desk.db, lot_id)
    return desk.render("line/comparison.html", lot=shown, comparison=compared, **desk.rules_on_offer())


@viewer.get("/yield")
def yields(desk: AtDesk) -> Response:
    period = desk.period(7)
    query = desk.query(api.ShiftQuery, "line", "cursor", limit=ROWS // 2, **period)
    return desk.render(
        "line/yield.html",
        period=query,
        filters=filters_of(query),
        lines=desk.names(lines),
        shifts=api.list_shifts(desk.db, query),
        downgrades=api.list_downgrades(desk.db, desk.query(api.DowngradeQuery, "line", **period)),
    )


@viewer.get("/lines")
def setup(desk: AtDesk) -> Response:
    every = api.list_lines(desk.db, api.LineQuery(limit=MAX_LIMIT)).items
    ruled = [(line, lot_records.rules_of(desk.db, line.running_lot)) for line in every]
    return desk.render("line/setup.html", lines=ruled, **desk.rules_on_offer())
