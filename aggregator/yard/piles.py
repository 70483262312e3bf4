"""Piles: what each holds, in what state, and what is at risk."""

import json
from collections import defaultdict
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Connection, Row, Text, func, select

from aggregator.fusion.digest import CameraDigest, Digest
from aggregator.fusion.state import DAY_MS
from aggregator.stock.assumptions import Assumptions
from aggregator.stock.condition import PileCondition, condition_of
from aggregator.stock.details import Details
from aggregator.stock.risk import Age, Risk, Trend, advise
from aggregator.stock.volume import Volumes, total_of
from aggregator.store.assumptions import assumed
from aggregator.store.enrolment import enrolled
from aggregator.store.names import plain
from aggregator.store.tables import nodes, piles, places
from aggregator.yard.paging import Page, page_of, to_time
from protocol.log_states import SOUND, LogState
from protocol.vocabulary import Unusable

HAND_COUNT_FRESH_MS = 7 * DAY_MS

# The JSON stays text, so that a pile that has not changed is known by its row alone.
_ROWS = (
    select(piles.c.id, places.c.name, piles.c.digest, piles.c.due_ms.is_not(None).label("catching_up"))
    .add_columns(piles.c.details.cast(Text).label("details"), piles.c.dated_ms.cast(Text).label("dated_ms"))
    .join_from(piles, places)
    .order_by(piles.c.id)
)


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


class _Named(BaseModel):
    id: int
    name: str


class Pile(Details, _Named):
    model_config = ConfigDict(json_schema_extra=None)

    condition: PileCondition = Field(description="Unknown unless its count is recent and half of its ends are judged.")
    log_count: int | None = Field(description="Null until a camera or a person has counted it.")
    logs_hidden: int = Field(description="Of those: out of sight at the latest look, and not known to have gone.")
    logs_unseen: int = Field(
        description="Of those: counted by a person, and seen by no camera. Their state is unknown."
    )
    layers: int | None
    counted_at: datetime | None
    fresh: bool = Field(description="The count is at most three look intervals old, or a week if no camera made it.")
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


class PileSelection(BaseModel):
    search: str = Field(default="", max_length=200, description="Words in its name, place or species, in any case.")
    condition: PileCondition | None = None
    species: str | None = Field(default=None, max_length=200, description="The whole name, in any case.")

    def takes(self, pile: Pile) -> bool:
        species = (pile.species or "").casefold()
        known_as = f"{pile.name} {pile.place or ''} {species}".casefold()
        return (
            self.condition in (None, pile.condition)
            and (self.species is None or plain(self.species) == species)
            and all(word in known_as for word in plain(self.search).split())
        )


class _Watcher(NamedTuple):
    id: int
    name: str
    freshness_ms: int


class _Made(NamedTuple):
    sources: tuple[object, ...]
    since_ms: int
    until_ms: int  # when time alone makes it another
    pile: Pile


# By id. Advice for 500 piles takes longer than a page may, and few of them change between two pages.
_made: dict[int, _Made] = {}


def list_piles(
    db: Connection, now_ms: int, limit: int | None = None, cursor: str | None = None, which: PileSelection | None = None
) -> Page[Pile]:
    after = int(cursor or 0)
    if which and (which.search or which.condition or which.species is not None):
        chosen = list(filter(which.takes, _piles(db, now_ms)))
        found, total = [pile for pile in chosen if pile.id > after], len(chosen)
    else:
        found = _piles(db, now_ms, piles.c.id > after, limit=limit and limit + 1)
        total = db.scalar(select(func.count()).select_from(piles)) or 0
    return page_of(found, limit, total, lambda pile: pile.id)


def get_pile(db: Connection, now_ms: int, pile_id: int) -> Pile | None:
    return next(iter(_piles(db, now_ms, piles.c.id == pile_id)), None)


def watched_piles(db: Connection, now_ms: int) -> list[Pile]:
    """Those with a camera, or counted by hand."""
    return _piles(db, now_ms, (piles.c.digest != "{}") | piles.c.id.in_(select(nodes.c.place_id)))


def _piles(db: Connection, now_ms: int, *which: ColumnElement[bool], limit: int | None = None) -> list[Pile]:
    rows = db.execute(_ROWS.where(*which).limit(limit)).all()
    watching, assumptions, found = defaultdict(list), assumed(db), []
    for node in enrolled(db, nodes.c.place_id.between(rows[0].id, rows[-1].id)) if rows else ():
        watching[node.place_id].append(_Watcher(node.id, node.name, node.freshness_ms))
    terms = assumptions.model_dump_json()
    for row in rows:
        pile_id = row[0]
        made, sources = _made.get(pile_id), (*row, watching[pile_id], terms)
        if not (made and made.sources == sources and made.since_ms <= now_ms < made.until_ms):
            pile = _pile(row, watching[pile_id], assumptions, now_ms)
            made = _made[pile_id] = _Made(sources, now_ms, _next_change_ms(pile, watching[pile_id], now_ms), pile)
        found.append(made.pile)
    return found


def _next_change_ms(pile: Pile, watching: list[_Watcher], now_ms: int) -> int:
    """It gets a day older, by the calendar or since it was first seen; or its count goes out of date."""
    birthdays = [now_ms + DAY_MS - (now_ms - since_ms) % DAY_MS for since_ms in (0, pile.digest.oldest_ms or 0)]
    ends = (until(pile.digest, watching) + 1 for until in (_fresh_until_ms, _recent_until_ms))
    return min(*birthdays, *(end_ms for end_ms in ends if end_ms > now_ms))


def _recent_until_ms(digest: Digest, watching: list[_Watcher]) -> int:
    """A condition outlasts the night, or the plan would tell nothing on a winter morning."""
    fresh_until_ms = _fresh_until_ms(digest, watching)
    return fresh_until_ms if fresh_until_ms < 0 else max(fresh_until_ms, (digest.counted_ms or 0) + DAY_MS)


def _fresh_until_ms(digest: Digest, watching: list[_Watcher]) -> int:
    if digest.counted_ms is None or digest.time_uncertain:
        return -1
    if any(camera.counting for camera in digest.cameras.values()):
        return digest.counted_ms + max(node.freshness_ms for node in watching)
    return digest.counted_ms + HAND_COUNT_FRESH_MS


def _pile(row: Row[Any], watching: list[_Watcher], assumptions: Assumptions, now_ms: int) -> Pile:
    details, digest = Details.model_validate_json(row.details), Digest.model_validate_json(row.digest)
    counted_ms, volumes, fresh = digest.counted_ms, digest.volumes, now_ms <= _fresh_until_ms(digest, watching)
    cameras = [_camera(node.name, digest.cameras.get(node.id)) for node in watching]
    advice = advise(digest, details, json.loads(row.dated_ms), assumptions, now_ms)

    def share(*states: LogState) -> Share:
        parts = [volumes[state] for state in states] if volumes else []
        volume = total_of(parts) if parts[1:] else next(iter(parts), None)
        return Share(logs=sum(digest.logs.get(state, 0) for state in states), volume=volume)

    whole = share(*LogState)
    return Pile(
        **vars(details),
        **advice._asdict(),
        id=row.id,
        name=row.name,
        condition=condition_of(digest, now_ms <= _recent_until_ms(digest, watching), advice, assumptions),
        log_count=None if counted_ms is None else whole.logs,
        logs_hidden=digest.hidden,
        logs_unseen=digest.unseen,
        layers=digest.layers,
        counted_at=None if counted_ms is None else to_time(counted_ms),
        fresh=fresh,
        catching_up=row.catching_up,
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
    if digest.unseen and digest.unseen == sum(digest.logs.values()):
        return "no camera sees its logs"
    if digest.diameter_classes_cm is not None:
        return "its log length is not given"
    for camera in cameras:
        if camera.counting and not camera.calibrated:
            return f"the camera {camera.node} {'has moved since it was' if camera.moved else 'is not'} calibrated"
    return "the calibration does not reach all of its logs"
