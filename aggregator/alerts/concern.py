"""What the rules for alerts are given, and what they answer."""

from dataclasses import dataclass
from enum import StrEnum

from aggregator.fusion.state import DAY_MS
from aggregator.stock.assumptions import Assumptions
from aggregator.store.enrolment import Enrolled
from aggregator.yard.piles import Pile

HOUR_MS = 3_600_000


class AlertKind(StrEnum):
    DAMAGE_RISING = "damage_rising"
    PILE_TOO_OLD = "pile_too_old"
    UNEXPECTED_REMOVAL = "unexpected_removal"
    VIEW_UNUSABLE = "view_unusable"
    NODE_SILENT = "node_silent"
    CAMERA_MOVED = "camera_moved"
    NODE_TROUBLE = "node_trouble"
    REPORTS_LOST = "reports_lost"


Verdict = tuple[AlertKind, str | None]  # with its message; None if it cannot be told now, so an alert stays as it is


@dataclass(frozen=True)
class Review:
    now_ms: int
    listening_ms: int  # since when an aggregator has been: nodes are not blamed for its absence
    limits: Assumptions
    open_since_ms: dict[str, int]
    lost: dict[int, int]  # reports, by the nodes that have had a gap lately

    def opened_ms(self, kind: AlertKind, about: Pile | Enrolled) -> int:
        """0 if no such alert is open."""
        return self.open_since_ms.get(key_of(kind, about), 0)


def key_of(kind: AlertKind, about: Pile | Enrolled) -> str:
    return f"{kind} {'pile' if isinstance(about, Pile) else 'node'} {about.id}"


def duration(ms: float) -> str:
    size, unit = (DAY_MS, "day") if ms >= 2 * DAY_MS else (HOUR_MS, "hour") if ms >= 2 * HOUR_MS else (60_000, "minute")
    return f"{ms // size:.0f} {unit}{'s' * (ms // size != 1)}"
