"""The logs of a pile, each with its history, and the pictures that show them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import Connection, select

from aggregator.fusion import state as fused
from aggregator.fusion.health import darkening
from aggregator.fusion.ledger import measure
from aggregator.fusion.replay import state_of_pile
from aggregator.looks import BOX, Judged, Measured, Rectangle, judged, measured
from aggregator.stock.volume import Diameter
from aggregator.store.enrolment import enrolled
from aggregator.store.tables import log_events, nodes, pile_looks, previews
from aggregator.yard.paging import to_time
from aggregator.yard.piles import Pile
from aggregator.yard.previews import PREVIEW, preview_url
from protocol.vocabulary import Condition, Point

_CONDITION = TypeAdapter[Condition | None](Condition | None)


class Log(Measured, Judged):
    id: int = Field(description="Within its pile.")
    arrived_at: datetime = Field(description="When it was first seen.")
    seen_at: datetime
    hidden: bool
    layer: int | None
    darkening: float | None = Field(description="The share of its tone on arrival that its end has lost.")
    boxes: dict[str, Rectangle] = Field(description=f"By camera. {BOX}")


class LogEvent(Judged):
    at: datetime
    what: Literal["arrived", "judged", "left", "returned"]
    movement: int | None


class LogHistory(BaseModel):
    id: int
    now: Log | None = Field(description="Null once it has left.")
    history: list[LogEvent]


class View(BaseModel):
    node: str
    width: int
    height: int
    polygon: list[Point] | None
    preview: str | None = Field(description=PREVIEW)
    preview_at: datetime | None


class PileDetail(Pile):
    views: list[View] = Field(description="Of the cameras that have had a usable look.")
    logs: list[Log]


def with_logs(db: Connection, pile: Pile) -> PileDetail:
    _, state = state_of_pile(db, pile.id)
    names = _camera_names(db, pile)
    views = [
        _view(db, node, names[node], camera) for node, camera in state.cameras.items() if camera.view_id is not None
    ]
    return PileDetail(
        **{name: getattr(pile, name) for name in Pile.model_fields},
        views=sorted(views, key=lambda view: view.node),
        logs=_logs(state.logs, pile, state, names),
    )


def get_log(db: Connection, pile: Pile, number: int) -> LogHistory | None:
    its = select(log_events).where(log_events.c.pile_id == pile.id, log_events.c.log == number)
    history = [
        LogEvent(
            **dict(judged(_CONDITION.validate_python(row.condition))),
            at=to_time(row.at_ms),
            what=row.what,
            movement=row.movement,
        )
        for row in db.execute(its.order_by(log_events.c.id))
    ]
    if not history:
        return None
    _, state = state_of_pile(db, pile.id)
    now = _logs([log for log in state.logs if log.number == number], pile, state, _camera_names(db, pile))
    return LogHistory(id=number, now=now[0] if now else None, history=history)


def _camera_names(db: Connection, pile: Pile) -> dict[int, str]:
    return {node.id: node.name for node in enrolled(db, nodes.c.place_id == pile.id)}


def _logs(logs: list[fused.Log], pile: Pile, state: fused.PileState, names: dict[int, str]) -> list[Log]:
    return [_log(log, size, pile, state, names) for log, size in zip(logs, measure(state, logs), strict=True)]


def _log(log: fused.Log, size: Diameter | None, pile: Pile, state: fused.PileState, names: dict[int, str]) -> Log:
    boxes = {}
    for node, sight in log.sights.items():
        (x, y, width, height), (across, down) = sight.end, state.cameras[node].sway
        boxes[names[node]] = round(x + across - width / 2), round(y + down - height / 2), round(width), round(height)
    latest = max(log.sights.values(), key=lambda sight: sight.seen_ms)
    return Log(
        **dict(judged(log.condition)),
        **dict(measured(size, pile.log_length_m, pile.bark_mm)),
        id=log.number,
        arrived_at=to_time(log.arrived_ms),
        seen_at=to_time(latest.seen_ms),
        hidden=bool(log.hidden_ms),
        layer=latest.layer,
        darkening=darkening(log),
        boxes=boxes,
    )


def _view(db: Connection, node: int, name: str, camera: fused.Camera) -> View:
    shown = select(previews.c.id, pile_looks.c.captured_ms).join(pile_looks, pile_looks.c.id == previews.c.id)
    shown = shown.where(previews.c.node_id == node, pile_looks.c.view_id == camera.view_id, pile_looks.c.usable)
    preview_id, captured_ms = db.execute(shown.order_by(previews.c.id.desc()).limit(1)).first() or (None, 0)
    polygon = [(round(x + camera.sway[0], 1), round(y + camera.sway[1], 1)) for x, y in camera.polygon or ()]
    width, height = camera.size
    return View(
        node=name,
        width=width,
        height=height,
        polygon=polygon or None,
        preview=preview_url(preview_id, captured_ms),
        preview_at=to_time(captured_ms) if preview_id else None,
    )
