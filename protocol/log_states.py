"""The one word for a log's state."""

from enum import StrEnum

from protocol.vocabulary import Condition, Crack, Surface


class LogState(StrEnum):
    FRESH = "fresh"
    WEATHERED = "weathered"
    CRACKED = "cracked"
    STAINED = "stained"
    BROKEN = "broken"
    UNKNOWN = "unknown"

    @property
    def label(self) -> str:
        return "not judged" if self is LogState.UNKNOWN else self.value


SOUND = (LogState.FRESH, LogState.WEATHERED)
DAMAGED = (LogState.CRACKED, LogState.STAINED, LogState.BROKEN)

# Wherever ends are drawn. A name always goes with it.
STATE_COLOURS = {
    LogState.FRESH: "#19c25b",
    LogState.WEATHERED: "#f2c200",
    LogState.CRACKED: "#ff7a1a",
    LogState.STAINED: "#b45cff",
    LogState.BROKEN: "#ff2e3d",
    LogState.UNKNOWN: "#9fb3c2",
}


def state_of(condition: Condition | None) -> LogState:
    """The worst that applies. A fine crack comes with drying, and is no damage."""
    if condition is None:
        return LogState.UNKNOWN
    if condition.broken:
        return LogState.BROKEN
    if condition.crack is Crack.OPEN and condition.surface is not Surface.STAINED:
        return LogState.CRACKED
    return LogState(condition.surface)
