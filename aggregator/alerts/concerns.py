"""What is wrong in the yard now."""

from collections.abc import Iterator, Set
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, select

from aggregator.fusion.digest import CameraDigest
from aggregator.fusion.state import DAY_MS, Cause
from aggregator.stock.assumptions import Assumptions
from aggregator.stock.risk import age_in_words, trend_in_words
from aggregator.store.assumptions import assumed
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.spans import State, latest_span
from aggregator.store.tables import boards, movements, piles, reports
from aggregator.yard.movements import STANDING
from aggregator.yard.piles import Pile, list_piles
from protocol.codec import parse_report
from protocol.vocabulary import Subject, Unusable

HOUR_MS = 3_600_000
REMOVAL_MS = 3 * DAY_MS  # for which an unexpected removal stays open
PASSING = (Unusable.TOO_DARK, Unusable.FOGGY, Unusable.BLOWN_OUT, None)  # None: no picture at all


class AlertKind(StrEnum):
    DAMAGE_RISING = "damage_rising"
    PILE_TOO_OLD = "pile_too_old"
    UNEXPECTED_REMOVAL = "unexpected_removal"
    VIEW_UNUSABLE = "view_unusable"
    NODE_SILENT = "node_silent"
    CAMERA_MOVED = "camera_moved"


class Concern(NamedTuple):
    key: str
    kind: AlertKind
    message: str | None  # None: it cannot be told now, so an alert stays as it is
    pile: str | None = None
    line: str | None = None
    node: str | None = None


def concerns(db: Connection, now_ms: int, listening_ms: int, open_keys: Set[str]) -> Iterator[Concern]:
    """`listening_ms` is when the aggregator started: nodes are not blamed for its own absence."""
    limits, cameras = assumed(db), dict[int, CameraDigest]()
    removed = _removals(db, now_ms)
    for pile in list_piles(db, now_ms).items:
        cameras |= pile.digest.cameras
        for kind, message in _of_a_pile(pile, removed.get(pile.id, 0), limits, open_keys):
            yield Concern(_key(kind, pile), kind, message, pile.name)
    for node in enrolled(db):
        pile_name, line = (node.place, None) if node.subject is Subject.PILE else (None, node.place)
        seen = cameras.get(node.id)
        for kind, message in _of_a_node(db, node, seen, limits, (listening_ms, now_ms), open_keys):
            yield Concern(_key(kind, node), kind, message, pile_name, line, node.name)


def _key(kind: AlertKind, about: Pile | Enrolled) -> str:
    return f"{kind} {'pile' if isinstance(about, Pile) else 'node'} {about.id}"


def _removals(db: Connection, now_ms: int) -> dict[int, int]:
    """By pile, the logs that left lately while it was not being sawn."""
    removed: dict[int, int] = {}
    lately = movements.c.at_ms > now_ms - REMOVAL_MS, movements.c.since_ms > piles.c.sawn_until_ms
    query = select(piles.c.id, movements.c.change).join(movements).where(movements.c.cause == Cause.REMOVAL, STANDING)
    for pile_id, change in db.execute(query.where(*lately)):
        removed[pile_id] = removed.get(pile_id, 0) - change
    return removed


def _of_a_pile(
    pile: Pile, removed: int, limits: Assumptions, open_keys: Set[str]
) -> Iterator[tuple[AlertKind, str | None]]:
    if pile.catching_up:
        yield from ((kind, None) for kind in AlertKind)
        return
    # It closes at half the loss at which it opens, so that a pile near the limit does not come and go.
    rising = limits.rising_loss / (2 if _key(AlertKind.DAMAGE_RISING, pile) in open_keys else 1)
    if pile.trend and pile.trend.loss_share >= rising:
        yield AlertKind.DAMAGE_RISING, f"Damage is rising in {pile.name}: {trend_in_words(pile.trend)}."
    if pile.age and pile.age.days > pile.age.keeps_days:
        yield AlertKind.PILE_TOO_OLD, f"{pile.name} has lain too long: {age_in_words(pile.age)}."
    if removed >= limits.least_removal and not pile.being_sawn:
        yield AlertKind.UNEXPECTED_REMOVAL, f"{removed} logs have left {pile.name}, which is not marked as being sawn."
    digest = pile.digest
    if digest.hidden_ms and (hidden_ms := (digest.counted_ms or 0) - digest.hidden_ms) >= limits.hidden_days * DAY_MS:
        hidden = f"{digest.hidden} logs of {pile.name} have been out of sight for {_duration(hidden_ms)}"
        yield AlertKind.VIEW_UNUSABLE, f"{hidden}. Clear the view; if they have gone, ask for a recount."


def _of_a_node(
    db: Connection,
    node: Enrolled,
    seen: CameraDigest | None,
    limits: Assumptions,
    listening: tuple[int, int],
    open_keys: Set[str],
) -> Iterator[tuple[AlertKind, str | None]]:
    started_ms, now_ms = listening
    if seen and seen.was_calibrated and not seen.calibrated:
        yield (
            AlertKind.CAMERA_MOVED,
            f"The camera {node.name} has moved. {node.place} has no volume until it is calibrated again.",
        )
    if node.heard_ms is None:
        return
    if now_ms >= node.online_until_ms:
        patience_ms = limits.silent_minutes * 60_000
        silent = now_ms - max(node.online_until_ms, started_ms + node.heartbeat.interval_ms) >= patience_ms
        message = f"The node {node.name} at {node.place} has not been heard for {_duration(now_ms - node.heard_ms)}."
        yield AlertKind.NODE_SILENT, message if silent else None
        yield AlertKind.VIEW_UNUSABLE, None
        return
    reason, usable_ms, reason_ms = (
        _pile_view(node, seen) if node.subject is Subject.PILE else _line_view(db, node, now_ms)
    )
    blind_ms = max(node.heard_ms, reason_ms) - usable_ms
    # The time for which it was itself switched off, or its reports are still on their way, does not count.
    watched_ms = min(blind_ms, node.heartbeat.running_ms) if reason or not node.heartbeat.backlog else 0
    lasting = (
        reason not in PASSING and (seen.looked_ms if seen else now_ms) - reason_ms >= limits.unusable_hours * HOUR_MS
    )
    still = blind_ms > 0 and reason is not None and _key(AlertKind.VIEW_UNUSABLE, node) in open_keys
    if lasting or still or watched_ms >= max(limits.dark_hours * HOUR_MS, 0 if reason else node.freshness_ms):
        cause = reason or node.heartbeat.fault or "no picture"
        yield (
            AlertKind.VIEW_UNUSABLE,
            f"The camera {node.name} has had no usable view of {node.place} for {_duration(blind_ms)}: {cause}.",
        )


def _pile_view(node: Enrolled, seen: CameraDigest | None) -> tuple[Unusable | None, int, int]:
    """Why its latest look was unusable, when one was last usable, and since when that reason has held."""
    return (seen.unusable, seen.usable_ms, seen.unusable_ms) if seen else (None, node.first_heard_ms or 0, 0)


def _line_view(db: Connection, node: Enrolled, now_ms: int) -> tuple[Unusable | None, int, int]:
    """An idle line is no fault."""
    latest = select(boards.c.grade, reports.c.body, boards.c.captured_ms).join(reports)
    latest = latest.where(boards.c.place_id == node.place_id).order_by(boards.c.captured_ms.desc()).limit(1)
    row = db.execute(latest).first()
    reason = parse_report(row.body)[1].unusable if row and not row.grade else None
    if not row or reason in (None, Unusable.NO_BOARD) or now_ms > row.captured_ms + node.freshness_ms:
        return None, now_ms, now_ms
    since_ms, _ = latest_span(db, State.UNUSABLE, node.place_id) or (now_ms, now_ms)
    _, usable_ms = latest_span(db, State.USABLE, node.place_id) or (0, 0)
    return reason, min(now_ms, max(since_ms, usable_ms)), min(now_ms, max(since_ms, usable_ms))


def _duration(ms: float) -> str:
    size, unit = (DAY_MS, "day") if ms >= 2 * DAY_MS else (HOUR_MS, "hour") if ms >= 2 * HOUR_MS else (60_000, "minute")
    return f"{ms // size:.0f} {unit}{'s' * (ms // size != 1)}"
