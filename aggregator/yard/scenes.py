"""A pile as it is drawn, now or on an earlier day: its pictures, and the log ends on them."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from aggregator.fusion.layout import Frame, Layout, layout_of, unpacked
from aggregator.fusion.replay import state_of_pile
from aggregator.fusion.state import DAY_MS
from aggregator.looks import BOX, Rectangle
from aggregator.stock.volume import under_bark_mm
from aggregator.store.database import now_ms
from aggregator.store.tables import checkpoints, nodes, pile_scenes
from aggregator.yard.paging import to_time
from aggregator.yard.piles import Pile
from aggregator.yard.previews import PREVIEW, Photograph, photographs
from protocol.log_states import LogState
from protocol.vocabulary import Point


class View(BaseModel):
    node: str
    width: int
    height: int
    polygon: list[Point] | None
    preview: str | None = Field(description=PREVIEW)
    preview_at: datetime | None


class Spot(BaseModel):
    id: int = Field(description="Of the log, within its pile.")
    state: LogState
    hidden: bool
    diameter_mm: float | None
    boxes: dict[str, Rectangle] = Field(description=f"By camera. {BOX}")


class Scene(BaseModel):
    at: datetime = Field(description="Of the last look or correction that it shows; without any, the time asked for.")
    views: list[View] = Field(description="Of the cameras that had had a usable look.")
    logs: list[Spot]


def scene_at(db: Connection, pile: Pile, at_ms: int | None = None) -> Scene:
    """At the end of the day, in UTC, that this time lies in; by default, now."""
    day = None if at_ms is None else at_ms // DAY_MS
    if (layout := layout_on(db, pile.id, day)) is None:
        return Scene(at=to_time(now_ms() if at_ms is None else max(0, min(at_ms, now_ms()))), views=[], logs=[])
    names = camera_names(db, pile.id)
    spots = [
        Spot(
            id=log.number,
            state=log.state,
            hidden=not log.seen_by,
            diameter_mm=log.diameter_mm and round(under_bark_mm(log.diameter_mm, pile.bark_mm), 1),
            boxes={names[node]: box for node, box in log.boxes.items()},
        )
        for log in layout.logs
    ]
    return Scene(at=to_time(layout.at_ms), views=views_of(db, layout.frames, names, layout.at_ms), logs=spots)


def layout_on(db: Connection, pile_id: int, day: int | None) -> Layout | None:
    """None before its first look. A day is stored once the next has begun; until then, the checkpoint has it."""
    folded_ms = db.scalar(select(func.max(checkpoints.c.at_ms)).where(checkpoints.c.pile_id == pile_id))
    if folded_ms is None:
        return None
    if day is None or day >= folded_ms // DAY_MS:
        return layout_of(state_of_pile(db, pile_id)[1], folded_ms)
    until_then = select(pile_scenes.c.content).where(pile_scenes.c.pile_id == pile_id, pile_scenes.c.day <= day)
    content = db.scalar(until_then.order_by(pile_scenes.c.day.desc()).limit(1))
    return unpacked(content) if content else None


def camera_names(db: Connection, pile_id: int) -> dict[int, str]:
    return dict(db.execute(select(nodes.c.id, nodes.c.name).where(nodes.c.place_id == pile_id)).all())


def views_of(db: Connection, frames: dict[int, Frame], names: dict[int, str], at_ms: int) -> list[View]:
    """Each with the latest picture up to then that its ends fit."""
    latest = {(each.node, each.view_id): each for each in photographs(db, frames, until_ms=at_ms)}
    views = [_view(names[node], frame, latest.get((node, frame.view_id))) for node, frame in frames.items()]
    return sorted(views, key=lambda view: view.node)


def _view(name: str, frame: Frame, shown: Photograph | None) -> View:
    return View(
        node=name,
        width=frame.width,
        height=frame.height,
        polygon=frame.polygon or None,
        preview=shown.url if shown else None,
        preview_at=to_time(shown.captured_ms) if shown else None,
    )
