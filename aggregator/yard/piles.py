"""Piles, and how many logs each holds."""

from collections import defaultdict
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, ScalarSelect, func, select

from aggregator.looks import PileSeen, pile_seen
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.tables import nodes, pile_looks, places, previews, reports
from aggregator.yard.paging import Page, page_of, to_time
from aggregator.yard.previews import PREVIEW, preview_url
from protocol.codec import parse_report
from protocol.vocabulary import Subject, Unusable


class Count(BaseModel):
    node: str
    log_count: int
    counted_at: datetime
    time_uncertain: bool
    fresh: bool
    report_id: int = Field(exclude=True)  # the one that holds the log ends


class Camera(BaseModel):
    node: str
    unusable: Unusable | None = Field(description="Why its latest look could not be judged.")
    count: Count | None = Field(description="From its latest usable look.")


class Pile(BaseModel):
    id: int
    name: str
    log_count: int | None = Field(description="Null until a camera has had a usable look.")
    counted_at: datetime | None
    fresh: bool = Field(description="The count is at most three look intervals old.")
    cameras: list[Camera]


class PileLook(PileSeen):
    node: str
    image: str
    view_id: int
    preview: str | None = Field(description=PREVIEW)


class PileDetail(Pile):
    look: PileLook | None = Field(description="The look that gave the count.")


IS_PILE = places.c.subject == Subject.PILE


def list_piles(db: Connection, now_ms: int, limit: int | None = None, cursor: str | None = None) -> Page[Pile]:
    found = _piles(db, now_ms, places.c.id > int(cursor or 0), limit and limit + 1)
    return page_of(found, limit, db.scalar(select(func.count()).where(IS_PILE)) or 0, lambda pile: pile.id)


def get_pile(db: Connection, now_ms: int, pile_id: int) -> PileDetail | None:
    return next((with_look(db, pile) for pile in _piles(db, now_ms, places.c.id == pile_id, 1)), None)


def with_look(db: Connection, pile: Pile) -> PileDetail:
    count = _best(pile.cameras)
    if count is None:
        return PileDetail(**dict(pile), look=None)
    query = select(reports.c.body, reports.c.captured_ms, previews.c.id).outerjoin_from(reports, previews)
    body, captured_ms, preview_id = db.execute(query.where(reports.c.id == count.report_id)).one()
    report, look = parse_report(body)
    (node,) = enrolled(db, nodes.c.name == count.node)
    shown = PileLook(
        **dict(pile_seen(look, node.scale)),
        node=node.name,
        image=report.picture,
        view_id=report.view_id,
        preview=preview_url(preview_id, captured_ms),
    )
    return PileDetail(**dict(pile), look=shown)


def _best(cameras: list[Camera]) -> Count | None:
    """Cameras may see the same logs, so counts are never added: the largest fresh one stands, or else the latest."""
    counts = [camera.count for camera in cameras if camera.count]
    return max(counts, key=lambda count: (count.log_count if count.fresh else -1, count.counted_at), default=None)


def _piles(db: Connection, now_ms: int, which: ColumnElement[bool], limit: int | None) -> list[Pile]:
    rows = db.execute(select(places).where(IS_PILE, which).order_by(places.c.id).limit(limit)).all()
    watching = enrolled(db, nodes.c.place_id.in_([row.id for row in rows]))
    cameras = defaultdict(list)
    for node, camera in zip(watching, _cameras(db, watching, now_ms), strict=True):
        cameras[node.place_id].append(camera)
    piles = []
    for row in rows:
        count = _best(cameras[row.id])
        log_count, counted_at, fresh = (
            (count.log_count, count.counted_at, count.fresh) if count else (None, None, False)
        )
        piles.append(
            Pile(
                id=row.id,
                name=row.name,
                log_count=log_count,
                counted_at=counted_at,
                fresh=fresh,
                cameras=cameras[row.id],
            )
        )
    return piles


def _cameras(db: Connection, watching: list[Enrolled], now_ms: int) -> list[Camera]:
    def latest(usable_only: bool) -> ScalarSelect[int]:
        looks = pile_looks.alias()
        query = select(looks.c.id).where(looks.c.node_id == nodes.c.id)
        if usable_only:
            query = query.where(looks.c.log_count.is_not(None))
        return query.order_by(looks.c.captured_ms.desc(), looks.c.id.desc()).limit(1).correlate(nodes).scalar_subquery()

    def at(look_id: ScalarSelect[int]) -> ColumnElement[bool]:
        return pile_looks.c.id.in_(
            select(look_id).select_from(nodes).where(nodes.c.id.in_([node.id for node in watching]))
        )

    looks = select(pile_looks).join(reports, reports.c.id == pile_looks.c.id)
    counted = {
        row.node_id: row for row in db.execute(looks.add_columns(reports.c.time_uncertain).where(at(latest(True))))
    }
    blind = looks.add_columns(reports.c.body).where(at(latest(False)), pile_looks.c.log_count.is_(None))
    unusable = {row.node_id: parse_report(row.body)[1].unusable for row in db.execute(blind)}
    cameras = []
    for node in watching:
        count = None
        if row := counted.get(node.id):
            count = Count(
                node=node.name,
                log_count=row.log_count,
                counted_at=to_time(row.captured_ms),
                time_uncertain=row.time_uncertain,
                fresh=not row.time_uncertain and now_ms <= row.captured_ms + node.freshness_ms,
                report_id=row.base_id or row.id,
            )
        cameras.append(Camera(node=node.name, unusable=unusable.get(node.id), count=count))
    return cameras
