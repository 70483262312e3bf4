"""What a listener can be told. Each is small; the lists have the rest."""

from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel, Field

from aggregator.yard.alerts import Alert
from aggregator.yard.nodes import Status
from protocol.log_states import LogState


class EventKind(StrEnum):
    BOARD = "board"
    PILE = "pile"
    NODE = "node"
    ALERT = "alert"
    CHANGE = "change"


class BoardEvent(BaseModel):
    """A board has passed, or has got its second face, another grade or a review."""

    id: int
    line: str
    lot: int
    captured_at: datetime
    grade: str | None = Field(description="Null if no view was usable.")
    review: bool
    face_missing: bool


class PileEvent(BaseModel):
    """A pile has been counted again, or its logs have changed state."""

    id: int
    name: str
    log_count: int | None = Field(description="Null until a camera has had a usable look.")
    by_state: dict[LogState, int]
    counted_at: datetime | None


class NodeEvent(BaseModel):
    """A node has been enrolled, or has another status."""

    name: str
    status: Status


class ChangeEvent(BaseModel):
    """Somebody has changed something. A viewer may not read `changes`, and gets null for the last three."""

    id: int
    at: datetime
    action: str | None = None
    subject: str | None = None
    made_by: str | None = None


class MissedEvent(BaseModel):
    """Some events of this kind were left out here. Read its list again."""

    kind: EventKind


EVENTS: dict[str, type[BaseModel]] = {
    EventKind.BOARD: BoardEvent,
    EventKind.PILE: PileEvent,
    EventKind.NODE: NodeEvent,
    EventKind.ALERT: Alert,
    EventKind.CHANGE: ChangeEvent,
    "missed": MissedEvent,
}
