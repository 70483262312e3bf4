"""What lists and advice need to know of a pile, so that they never read its logs."""

from collections import Counter
from statistics import median

from pydantic import BaseModel

from aggregator.fusion.health import darkening
from aggregator.fusion.ledger import measure
from aggregator.fusion.state import DAY_MS, TREND_DAYS, Camera, Log, PileState
from aggregator.stock.details import Details
from aggregator.stock.volume import Volumes, diameter_class_cm, total_of, volumes
from protocol.log_states import LogState
from protocol.vocabulary import Unusable


class CameraDigest(BaseModel):
    looked_ms: int
    usable_ms: int
    unusable: Unusable | None
    unusable_ms: int
    counting: bool
    counted_ms: int
    ends_seen: int | None
    calibrated: bool
    moved: bool  # since it was calibrated


class Digest(BaseModel):
    cameras: dict[int, CameraDigest] = {}
    counted_ms: int | None = None  # every log has been looked for since then
    time_uncertain: bool = False
    logs: dict[LogState, int] = {}
    volumes: dict[LogState, Volumes] | None = None
    diameter_classes_cm: dict[int, int] | None = None
    layers: int | None = None
    hidden: int = 0
    unseen: int = 0  # they are among the unknown
    hidden_ms: int | None = None  # since when a tenth of the logs has been
    oldest_ms: int | None = None
    emptied_ms: int = 0
    darkening: float | None = None
    changes: dict[LogState, float] = {}  # over the days of the trend
    watched_days: float = 0


def digest(pile: PileState, details: Details) -> Digest:
    cameras = {node: _camera(camera) for node, camera in sorted(pile.cameras.items())}
    if not (counting := pile.counting):
        return _by_hand(pile, cameras) if pile.hand_count_ms else Digest(cameras=cameras)
    states, sizes = [log.state for log in pile.logs], measure(pile, pile.logs)
    measured = all(sizes) and any(camera.to_face for camera in counting.values()) and bool(sizes or not pile.unseen)
    by_state = {}
    for state in LogState:
        theirs = [size for size, its in zip(sizes, states, strict=True) if its is state]
        by_state[state] = volumes(theirs, details.log_length_m, details.bark_mm)
    if pile.unseen and measured and (seen := volumes(sizes, details.log_length_m, details.bark_mm)):
        unseen = seen.times(pile.unseen / len(sizes))  # they are taken to be like the others
        by_state[LogState.UNKNOWN] = total_of([unseen, *filter(None, [by_state[LogState.UNKNOWN]])])
    classes = Counter(diameter_class_cm(size.under_bark(details.bark_mm).mean_mm) for size in sizes if size)
    witnesses = {frozenset(log.sights) for log in pile.logs} or {frozenset(counting)}
    counted_ms, last = min(max((counting[node].counted_ms, node) for node in nodes) for nodes in witnesses)
    hidden = sorted(log.hidden_ms for log in pile.logs if log.hidden_ms)
    darkened = [share for log in pile.logs if (share := darkening(log)) is not None]
    oldest_ms = min((log.arrived_ms for log in pile.logs), default=pile.hand_count_ms if pile.unseen else None)
    return Digest(
        cameras=cameras,
        counted_ms=counted_ms,
        time_uncertain=counting[last].time_uncertain,
        logs=Counter(states) + Counter({LogState.UNKNOWN: pile.unseen}),
        volumes={state: it for state, it in by_state.items() if it} if measured and details.log_length_m else None,
        diameter_classes_cm=dict(sorted(classes.items())) if measured else None,
        layers=max((sight.layer or 0 for log in pile.logs for sight in log.sights.values()), default=0) or None,
        unseen=pile.unseen,
        hidden=len(hidden),
        hidden_ms=next(iter(hidden[len(pile.logs) // 10 :]), None),
        oldest_ms=oldest_ms,
        emptied_ms=pile.emptied_ms,
        darkening=round(median(darkened), 3) if darkened else None,
        changes=_changes(pile.logs, counted_ms - TREND_DAYS * DAY_MS),
        watched_days=max(0, counted_ms - oldest_ms) / DAY_MS if oldest_ms else 0,
    )


def _by_hand(pile: PileState, cameras: dict[int, CameraDigest]) -> Digest:
    return Digest(
        cameras=cameras,
        counted_ms=pile.hand_count_ms,
        logs={LogState.UNKNOWN: pile.unseen},
        unseen=pile.unseen,
        oldest_ms=pile.hand_count_ms if pile.unseen else None,
        emptied_ms=pile.emptied_ms,
    )


def _changes(logs: list[Log], since_ms: int) -> dict[LogState, float]:
    """The share of the judged logs that has come into each state, less the share that has left it."""
    judged = [log for log in logs if log.state is not LogState.UNKNOWN]
    now = [log.state for log in judged]
    # A correction mends a mistake, and is no change in the wood.
    then = (
        next((was for until_ms, was in log.was if until_ms > since_ms and not log.word), log.state) for log in judged
    )
    (counts := Counter(now)).subtract(then)
    return {state: counts[state] / max(1, len(now)) for state in LogState}


def _camera(camera: Camera) -> CameraDigest:
    kept = {name: getattr(camera, name) for name in CameraDigest.model_fields if hasattr(camera, name)}
    moved = camera.was_calibrated and not camera.to_face
    return CameraDigest(**kept, counting=bool(camera.to_plane), calibrated=bool(camera.to_face), moved=moved)
