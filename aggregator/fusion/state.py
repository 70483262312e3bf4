"""All that the fold remembers of a pile. It depends on the looks, and never on when they arrived."""

import zlib
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from pydantic import TypeAdapter

from aggregator.stock.plane import Ends, as_discs
from protocol.discs import Discs
from protocol.log_states import LogState, state_of
from protocol.vocabulary import Condition, Point, Unusable

DAY_MS = 86_400_000
CONFIRMING_LOOKS = 3
LONE_MS = 20 * 3_600_000  # a shadow can hide or feign one end for hours, but not round the clock
TREND_DAYS = 14
PLAIN_CONFIDENCE = 0.65
SEVERAL = 3  # logs: a change of fewer may be the network's whim


class Cause(StrEnum):
    FIRST_COUNT = "first_count"
    ADDITION = "addition"
    REMOVAL = "removal"
    RECOUNT = "recount"  # the count changed, but no log is known to have come or gone
    CORRECTION = "correction"  # the same, by a manager's word, a polygon, or a log found to be counted twice


@dataclass(slots=True)
class Sight:
    """A log's end as one camera sees it, in pixels of its view without sway."""

    end: tuple[float, float, float, float]  # x and y of the centre, width and height
    layer: int | None
    first_ms: int
    seen_ms: int
    confidence: float
    seen: int = 1  # looks
    flickers: int = 0  # looks at which it seemed gone, and was not
    missed_ms: int = 0  # since when it has been out of sight; 0 while it is in sight
    absent: int = 0  # looks since then at which nothing could have hidden it
    tones: int = 0
    first_tone: float = 0
    tone: float = 0


@dataclass(slots=True)
class Word:
    """What a person says that a log's state is."""

    state: LogState
    at_ms: int
    overruled: Condition | None  # what the camera last made of it


@dataclass(slots=True)
class Log:
    number: int
    arrived_ms: int
    sights: dict[int, Sight]  # by node
    condition: Condition | None = None
    doubtful: bool = False  # it came where none can be delivered, or alone and faintly as a lump of snow does
    judged: int = 0  # looks
    judged_ms: int = 0
    was: list[tuple[int, LogState]] = field(default_factory=list)  # its recent states, each with when it ended
    doubts: dict[str, tuple[int, int]] = field(default_factory=dict)  # how many looks disagree, and since when
    word: Word | None = None

    @property
    def state(self) -> LogState:
        return self.word.state if self.word else state_of(self.condition)

    @property
    def hidden_ms(self) -> int:
        """Since when no camera has had it in sight; 0 if one has."""
        missed = [sight.missed_ms for sight in self.sights.values()]
        return max(missed) if all(missed) else 0


@dataclass(slots=True)
class Camera:
    looked_ms: int
    unusable: Unusable | None = None
    unusable_ms: int = 0  # since when it has been for this reason
    usable_ms: int = 0
    counted_ms: int = 0
    joined_ms: int = 0
    time_uncertain: bool = False
    view_id: int | None = None
    first_view: bool = True
    size: tuple[int, int] = (0, 0)
    sway: tuple[int, int] = (0, 0)
    polygon: list[Point] | None = None
    to_face: list[list[float]] | None = None  # in millimetres; None unless this very view is calibrated
    was_calibrated: bool = False
    to_plane: list[list[float]] | None = None  # which all counting cameras share; None while this one is left out
    from_earlier: list[tuple[int | None, list[list[float]]]] = field(default_factory=list)  # its last views, onto this
    unchecked: bool = False  # too few ends that others see too have borne that out
    alone_ms: int = 0  # since when it has looked, left out, while no other camera has
    entered_ms: int = 0  # when it last entered a log
    ends_seen: int | None = None
    odd_looks: int = 0  # in a row that fit nothing known
    newcomers: list[Sight] = field(default_factory=list)


@dataclass(slots=True)
class Departure:
    """Kept for a while, in case the logs were only hidden."""

    movement: int
    at_ms: int
    logs: list[Log]
    unseen: int = 0  # those that were written off with them


@dataclass(slots=True)
class Struck:
    """An end that is no log. It is followed, so that it is not entered again."""

    log: Log
    at_ms: int
    guessed: bool = False  # a count was lower, and this was among the faintest


@dataclass(slots=True)
class PileState:
    logs: list[Log] = field(default_factory=list)
    cameras: dict[int, Camera] = field(default_factory=dict)
    departures: list[Departure] = field(default_factory=list)
    last_log: int = 0
    last_movement: int = 0
    emptied_ms: int = 0
    struck: list[Struck] = field(default_factory=list)
    unseen: int = 0  # logs that a person counted and no camera sees
    hand_count_ms: int = 0

    def seen_by(self, node: int) -> list[Log]:
        return [log for log in self.logs if node in log.sights]

    @property
    def counting(self) -> dict[int, Camera]:
        return {node: camera for node, camera in self.cameras.items() if camera.to_plane}


def ends_in(sights: list[Sight]) -> Ends:
    return np.array([sight.end for sight in sights], float).reshape(-1, 4)


def discs_in(sights: list[Sight]) -> Discs:
    return as_discs(ends_in(sights))


_JSON = TypeAdapter(PileState)


def to_bytes(state: PileState) -> bytes:
    return zlib.compress(_JSON.dump_json(state, exclude_defaults=True), 1)


def from_bytes(content: bytes) -> PileState:
    return _JSON.validate_json(zlib.decompress(content))
