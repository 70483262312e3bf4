"""The logs of a pile, each with its history."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import Connection, and_, select

from aggregator.fusion import state as fused
from aggregator.fusion.health import darkening
from aggregator.fusion.layout import boxes_of, frames_of
from aggregator.fusion.ledger import measure
from aggregator.fusion.replay import state_of_pile
from aggregator.looks import BOX, Judged, Measured, Rectangle, judged, measured
from aggregator.stock.volume import Diameter
from aggregator.store.piles import AFTER_EVERYTHING_MS
from aggregator.store.tables import log_events, movements
from aggregator.yard.evidence import Evidence, evidence_of
from aggregator.yard.paging import Page, page_of, to_time
from aggregator.yard.piles import Pile
from aggregator.yard.scenes import View, camera_names, views_of
from protocol.log_states import LogState, state_of
from protocol.vocabulary import Condition

_CONDITION = TypeAdapter[Condition | None](Condition | None)
_ITS_MOVEMENT = and_(movements.c.pile_id == log_events.c.pile_id, movements.c.number == log_events.c.movement)


class _Numbered(BaseModel):
    id: int = Field(description="Within its pile.")


class Log(Measured, Judged, _Numbered):
    corrected: bool = Field(description="Its state is a person's word. Where the camera differs, the rest is null.")
    arrived_at: datetime = Field(description="When it was first seen.")
    seen_at: datetime
    hidden: bool
    layer: int | None
    darkening: float | None = Field(description="The share of its tone on arrival that its end has lost.")
    boxes: dict[str, Rectangle] = Field(description=f"By camera. {BOX}")


class LogEvent(Judged):
    at: datetime
    what: Literal["arrived", "judged", "corrected", "left", "returned"]
    by: str | None = Field(description="Who corrected it, struck it out or put it back.")
    movement: int | None


class LogHistory(_Numbered):
    now: Log | None = Field(description="Null once it has left.")
    restorable: bool = Field(description="It was struck out, and can be put back.")
    history: list[LogEvent]
    evidence: list[Evidence] = Field(description="Up to 12 pictures that show it, oldest first.")


class PileDetail(Pile):
    views: list[View] = Field(description="Of the cameras that have had a usable look.")
    logs: list[Log]


class LogSelection(BaseModel):
    state: LogState | None = None
    hidden: bool | None = None


def with_logs(db: Connection, pile: Pile) -> PileDetail:
    (folded_ms, state), names = state_of_pile(db, pile.id), camera_names(db, pile.id)
    views = views_of(db, frames_of(state), names, folded_ms)
    return PileDetail(**vars(pile), views=views, logs=_logs(state.logs, pile, state, names))


def list_logs(db: Connection, pile: Pile, which: LogSelection, limit: int, cursor: str | None = None) -> Page[Log]:
    _, state = state_of_pile(db, pile.id)
    chosen = [
        log for log in state.logs if which.state in (None, log.state) and which.hidden in (None, bool(log.hidden_ms))
    ]
    further = [log for log in chosen if log.number > int(cursor or 0)][: limit + 1]
    return page_of(_logs(further, pile, state, camera_names(db, pile.id)), limit, len(chosen), lambda log: log.id)


def get_log(db: Connection, pile: Pile, number: int) -> LogHistory | None:
    its = select(log_events, movements.c.since_ms).outerjoin_from(log_events, movements, _ITS_MOVEMENT)
    its = its.where(log_events.c.pile_id == pile.id, log_events.c.log == number)
    if not (rows := db.execute(its.order_by(log_events.c.id)).all()):
        return None
    history = [
        LogEvent(
            **_judged(_CONDITION.validate_python(row.condition), row.state and LogState(row.state)),
            at=to_time(row.at_ms),
            what=row.what,
            by=row.made_by,
            movement=row.movement,
        )
        for row in rows
    ]
    _, state = state_of_pile(db, pile.id)
    now = _logs([log for log in state.logs if log.number == number], pile, state, camera_names(db, pile.id))
    stay = rows[0].since_ms or rows[0].at_ms, AFTER_EVERYTHING_MS if now else rows[-1].at_ms
    return LogHistory(
        id=number,
        now=now[0] if now else None,
        restorable=any(each.log.number == number for each in state.struck),
        history=history,
        evidence=evidence_of(db, pile.id, number, stay, [row.at_ms for row in rows]),
    )


def _judged(condition: Condition | None, word: LogState | None) -> dict[str, Any]:
    return vars(judged(condition)) if word in (None, state_of(condition)) else {"state": word}


def _logs(logs: list[fused.Log], pile: Pile, state: fused.PileState, names: dict[int, str]) -> list[Log]:
    return [_log(log, size, pile, state, names) for log, size in zip(logs, measure(state, logs), strict=True)]


def _log(log: fused.Log, size: Diameter | None, pile: Pile, state: fused.PileState, names: dict[int, str]) -> Log:
    latest = max(log.sights.values(), key=lambda sight: sight.seen_ms)
    return Log(
        **_judged(log.condition, log.state),
        **vars(measured(size, pile.log_length_m, pile.bark_mm)),
        id=log.number,
        corrected=bool(log.word),
        arrived_at=to_time(log.arrived_ms),
        seen_at=to_time(latest.seen_ms),
        hidden=bool(log.hidden_ms),
        layer=latest.layer,
        darkening=darkening(log),
        boxes={names[node]: box for node, box in boxes_of(log, state).items()},
    )
