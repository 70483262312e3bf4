"""Piles: what each holds, in what state, and what is at risk."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, func, select

from aggregator.fusion.digest import CameraDigest, Digest
from aggregator.stock.assumptions import Assumptions
from aggregator.stock.details import Details
from aggregator.stock.risk import Age, Risk, Trend, advise
from aggregator.stock.volume import Volumes, total_of
from aggregator.store.assumptions import assumed
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.tables import nodes, piles, places
from aggregator.yard.paging import Page, page_of, to_time
from protocol.log_states import SOUND, LogState
from protocol.vocabulary import Unusable


class Camera(BaseModel):
    node: str
    unusable: Unusable | None = Field(default=None, description="Why its latest look could not be judged.")
    log_ends: int | None = Field(default=None, description="In its latest usable look, within its polygon.")
    counting: bool = Field(
        default=False, description="False while it is not known where its logs lie among the others'."
    )
    counted_at: datetime | None = None
    calibrated: bool = False
    moved: bool = Field(default=False, description="Since it was calibrated.")


class Share(BaseModel):
    logs: int
    volume: Volumes | None


class Pile(Details):
    id: int
    name: str
    log_count: int | None = Field(description="Null until a camera has had a usable look.")
    logs_hidden: int = Field(description="Of those: out of sight at the latest look, and not known to have gone.")
    layers: int | None
    counted_at: datetime | None
    fresh: bool = Field(description="The count is at most three look intervals old.")
    catching_up: bool = Field(description="Looks are being replayed; these figures are from before.")
    volume: Volumes | None
    why_no_volume: str | None
    available: Share | None = Field(description="Fit for use: fresh or weathered.")
    by_state: dict[LogState, Share]
    diameter_classes_cm: dict[int, int] | None = Field(description="Logs in each class of 2 cm.")
    age: Age | None
    trend: Trend | None = Field(description="Null if no end could be judged.")
    risk: Risk | None
    reasons: list[str] = Field(description="For its place in the saw-first list.")
    cameras: list[Camera]
    digest: Digest = Field(exclude=True)


def list_piles(db: Connection, now_ms: int, limit: int | None = None, cursor: str | None = None) -> Page[Pile]:
    found = _piles(db, now_ms, places.c.id > int(cursor or 0), limit and limit + 1)
    return page_of(found, limit, db.scalar(select(func.count()).select_from(piles)) or 0, lambda pile: pile.id)


def get_pile(db: Connection, now_ms: int, pile_id: int) -> Pile | None:
    return next(iter(_piles(db, now_ms, places.c.id == pile_id, 1)), None)


def watched_piles(db: Connection, now_ms: int) -> list[Pile]:
    """Those with a camera."""
    return _piles(db, now_ms, places.c.id.in_(select(nodes.c.place_id)), None)


def _piles(db: Connection, now_ms: int, which: ColumnElement[bool], limit: int | None) -> list[Pile]:
    rows = db.execute(select(piles, places.c.name).join(places).where(which).order_by(places.c.id).limit(limit)).all()
    watching, assumptions = defaultdict(list), assumed(db)
    for node in enrolled(db, nodes.c.place_id.between(rows[0].id, rows[-1].id)) if rows else ():
        watching[node.place_id].append(node)
    return [_pile(row, watching[row.id], assumptions, now_ms) for row in rows]


def _pile(row: Row[Any], watching: list[Enrolled], assumptions: Assumptions, now_ms: int) -> Pile:
    details, digest = Details(**row.details), Digest.model_validate_json(row.digest)
    counted_ms, volumes = digest.counted_ms, digest.volumes
    fresh_until_ms = counted_ms + max(node.freshness_ms for node in watching) if counted_ms is not None else 0
    cameras = [_camera(node.name, digest.cameras.get(node.id)) for node in watching]

    def share(*states: LogState) -> Share:
        volume = total_of([volumes[state] for state in states]) if volumes else None
        return Share(logs=sum(digest.logs.get(state, 0) for state in states), volume=volume)

    whole = share(*LogState)
    return Pile(
        **dict(details),
        **advise(digest, details, row.dated_ms, assumptions, now_ms)._asdict(),
        id=row.id,
        name=row.name,
        log_count=None if counted_ms is None else whole.logs,
        logs_hidden=digest.hidden,
        layers=digest.layers,
        counted_at=None if counted_ms is None else to_time(counted_ms),
        fresh=now_ms <= fresh_until_ms and not digest.time_uncertain,
        catching_up=row.due_ms is not None,
        volume=whole.volume,
        why_no_volume=None if volumes else _why_no_volume(digest, cameras),
        available=None if counted_ms is None else share(*SOUND),
        by_state={} if counted_ms is None else {state: share(state) for state in LogState},
        diameter_classes_cm=digest.diameter_classes_cm,
        cameras=cameras,
        digest=digest,
    )


def _camera(name: str, seen: CameraDigest | None) -> Camera:
    if seen is None:
        return Camera(node=name)
    return Camera(
        node=name,
        unusable=seen.unusable,
        log_ends=seen.ends_seen,
        counting=seen.counting,
        counted_at=to_time(seen.counted_ms) if seen.counted_ms else None,
        calibrated=seen.calibrated,
        moved=seen.moved,
    )


def _why_no_volume(digest: Digest, cameras: list[Camera]) -> str:
    if digest.counted_ms is None:
        return "it has not been counted"
    if digest.diameter_classes_cm is not None:
        return "its log length is not given"
    for camera in cameras:
        if camera.counting and not camera.calibrated:
            return f"the camera {camera.node} {'has moved since it was' if camera.moved else 'is not'} calibrated"
    return "the calibration does not reach all of its logs"
