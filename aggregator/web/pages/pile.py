"""The page of a pile, and those on which its cameras are set up."""

from bisect import bisect_right
from datetime import datetime
from typing import NamedTuple

from fastapi import Response
from pydantic import AwareDatetime

from aggregator.ids import OptionalId
from aggregator.store import setups
from aggregator.store.enrolment import named
from aggregator.web import fleet_api
from aggregator.web.pages.desk import AtDesk, pages_by_role
from aggregator.web.routing import Cursor, Id, found
from aggregator.yard import logs, movements, piles
from aggregator.yard.paging import to_ms
from aggregator.yard.scenes import scene_at

DAYS, MOVEMENTS = 366, 10  # that the page shows

viewer, manager, _ = routers = pages_by_role()


class Picture(NamedTuple):
    url: str
    width: int
    height: int
    at: datetime


@viewer.get("/piles/{pile_id}")
def pile(
    desk: AtDesk, pile_id: Id, at: AwareDatetime | None = None, log: OptionalId = None, cursor: Cursor = None
) -> Response:
    db = desk.db
    shown = found(piles.get_pile(db, desk.visitor.now_ms, pile_id), "pile")
    days = movements.list_days(db, pile_id, DAYS).items[::-1]
    stops = [day.at for day in days[:-1]]  # the last is now
    return desk.render(
        "yard/pile.html",
        pile=shown,
        scene=scene_at(db, shown, to_ms(at) if at else None),
        past=at is not None,
        stops=stops,
        stop=max(0, bisect_right(stops, at) - 1) if at else len(stops),
        days=days,
        log=log and found(logs.get_log(db, shown, log), "log"),
        movements=movements.list_movements(db, shown, MOVEMENTS, cursor),
    )


@manager.get("/nodes/{name}/{setup}")
def marking(desk: AtDesk, name: str, setup: setups.Setup) -> Response:
    """On the newer of its snapshot and its latest photograph."""
    db, node, enrolled = desk.db, fleet_api.get_node(desk.db, name), named(desk.db, name)
    watched = found(piles.get_pile(db, desk.visitor.now_ms, enrolled.place_id), "pile")
    view = next((view for view in scene_at(db, watched, None).views if view.node == name), None)
    pictures = [Picture(**dict(node.snapshot))] if node.snapshot else []
    if view and view.preview and view.preview_at:
        pictures.append(Picture(view.preview, view.width, view.height, view.preview_at))
    return desk.render(
        "yard/marking.html",
        node=node,
        pile=watched,
        setup=setup,
        view=view,
        picture=max(pictures, key=lambda picture: picture.at, default=None),
        records=[record for record in setups.records_of(db, enrolled.id) if record.kind is setup],
    )
