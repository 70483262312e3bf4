"""What a node sees, as typed values. All positions are pixels of the picture as a viewer shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Self, dataclass_transform


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record[T](cls: type[T]) -> type[T]:
    """A dataclass that only the type checker holds frozen: one that is frozen at run time is slow to make."""
    return dataclass(slots=True, unsafe_hash=True)(cls)


class Keyword(StrEnum):
    """A word that people type: "Dead knot" will do for dead_knot."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return cls.__members__.get("_".join(str(value).upper().replace("-", " ").split()))


class Subject(Keyword):
    BOARD = "board"
    PILE = "pile"


MAX_FINDINGS = {Subject.BOARD: 2000, Subject.PILE: 10_000}


class Face(Keyword):
    TOP = "top"
    BOTTOM = "bottom"


class Kind(Keyword):
    UNKNOWN = "unknown"
    LIVE_KNOT = "live_knot"
    DEAD_KNOT = "dead_knot"
    CRACKED_KNOT = "cracked_knot"
    MISSING_KNOT = "missing_knot"
    CRACK = "crack"
    RESIN = "resin"
    PITH = "pith"
    QUARTZITY = "quartzity"
    STAIN = "stain"
    WORMHOLE = "wormhole"
    ROT = "rot"
    LOG_END = "log_end"

    @property
    def label(self) -> str:
        return self.replace("_", " ")


# One colour for each kind, wherever findings are drawn. A name always goes with it.
COLOURS = {
    Kind.UNKNOWN: "#6b6b6b",
    Kind.LIVE_KNOT: "#00813a",
    Kind.DEAD_KNOT: "#d41f1f",
    Kind.CRACKED_KNOT: "#c2187c",
    Kind.MISSING_KNOT: "#7a1fd4",
    Kind.CRACK: "#1450e6",
    Kind.RESIN: "#b35c00",
    Kind.PITH: "#007d8a",
    Kind.QUARTZITY: "#5c6b00",
    Kind.STAIN: "#3d5a80",
    Kind.WORMHOLE: "#8a004f",
    Kind.ROT: "#4a2c12",
    Kind.LOG_END: "#00d9ff",
}


class Unusable(StrEnum):
    """Why a view cannot be judged. Such a view is unknown: never "no defects" or "empty pile"."""

    OTHER = "cannot be judged"
    TOO_DARK = "too dark"
    BLOWN_OUT = "blown out"
    BLURRED = "blurred"
    COVERED = "covered"
    FROZEN = "frozen"
    TOO_SMALL = "too small"
    NO_BOARD = "no board in view"
    FOGGY = "foggy"
    TOO_COARSE = "too coarse"


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def around(cls, boxes: Sequence[Box]) -> Self:
        left, top = min(box.left for box in boxes), min(box.top for box in boxes)
        return cls(left, top, max(box.right for box in boxes) - left, max(box.bottom for box in boxes) - top)

    @property
    def transposed(self) -> Box:
        return Box(self.top, self.left, self.height, self.width)

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and columns in a picture's array."""
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def within(self, width: int, height: int) -> bool:
        """It is not empty, and lies inside a picture of this size."""
        left, top, across, down = self
        return 0 <= left < left + across <= width and 0 <= top < top + down <= height

    def meets(self, other: Box) -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def shared_area(self, other: Box) -> int:
        across = min(self.right, other.right) - max(self.left, other.left)
        return max(0, across) * max(0, min(self.bottom, other.bottom) - max(self.top, other.top))

    def widened(self, across: int, down: int, width: int, height: int) -> Box:
        """On both sides, as far as a picture of this size goes."""
        left, top = max(0, self.left - across), max(0, self.top - down)
        right, bottom = min(width, self.right + across), min(height, self.bottom + down)
        return Box(left, top, right - left, bottom - top)


FINEST_MM, COARSEST_MM = 0.001, 1000  # of a pixel


class Scale(NamedTuple):
    """Millimetres a pixel, along the picture's two axes."""

    x_mm: float
    y_mm: float


class Crack(Keyword):
    NONE = "none"
    FINE = "fine"
    OPEN = "open"


class Surface(Keyword):
    FRESH = "fresh"
    WEATHERED = "weathered"
    STAINED = "stained"


FACE_ZONES = 16  # of equal area: 4 quarters of the inner half-radius, then 12 sectors; each clockwise from the top


@dataclass(frozen=True, slots=True)
class Condition:
    """The state of a log end."""

    crack: Crack
    surface: Surface
    broken: bool
    crack_length: float = 0  # of the worst crack, over the diameter, in hundredths; 0 without a crack
    crack_width: float = 0  # the same, in thousandths, up to 0.255
    oxidised_share: float = 0  # of the face, in hundredths; 0 on a fresh end
    oxidised_zones: int = 0  # bit z is set if zone z is mostly oxidised; 0 on a fresh end
    tone: int = 0  # 1 to 255, with the light normalised; it falls as the end darkens and greys. 0 is unknown


@record
class Finding:
    kind: Kind
    confidence: float
    box: Box
    outline: Sequence[tuple[int, int]] = ()
    alternatives: dict[Kind, float] = field(default_factory=dict)
    layer: int | None = None  # of a log end: 1 is the lowest in view
    condition: Condition | None = None  # of a log end, unless it is too small to judge
    crop: Crop | None = field(default=None, compare=False, repr=False)  # on the node, until it is in the outbox


@dataclass(frozen=True, slots=True)
class Crop:
    """The wood round a finding, turned and scaled as the network saw it. Positions are its own pixels."""

    jpeg: bytes
    width: int
    height: int
    finding: Finding
    others: tuple[Box, ...] = ()  # where the node found something else


Point = tuple[float, float]


@record
class Board:
    """Where a board lies in the picture, and which way its length runs.

    One that lies askew is a parallelogram, whatever the shape of the pixels. `box` is then the board straightened
    about its centre: `lean` is how far its lower side lies to the right of its upper one, and `tilt` how far its
    right side lies below its left one.
    """

    box: Box
    upright: bool
    lean: int = 0
    tilt: int = 0
    unseen_px: int = 0  # of its length, in a board joined from a stream: frames were missed, or could not be judged

    @property
    def corners(self) -> tuple[Point, ...]:
        """Clockwise from the top left. They may lie outside the picture."""
        box = self.box
        x, y = box.left + box.width / 2, box.top + box.height / 2
        signs = (-1, -1), (1, -1), (1, 1), (-1, 1)
        return tuple(
            (x + (right * box.width + down * self.lean) / 2, y + (down * box.height + right * self.tilt) / 2)
            for right, down in signs
        )

    @property
    def width_px(self) -> int:
        return self.box.width if self.upright else self.box.height

    @property
    def length_px(self) -> int:
        return self.box.height if self.upright else self.box.width

    def edges_in_view(self, width: int, height: int) -> bool:
        """In a picture of this size."""
        box = self.box
        return box.left > 0 and box.right < width if self.upright else box.top > 0 and box.bottom < height

    def ends_in_view(self, width: int, height: int) -> bool:
        return Board(self.box, not self.upright).edges_in_view(width, height)


@dataclass(frozen=True, slots=True)
class Framing:
    """What a fixed camera knows of a picture of its pile from the pictures before it."""

    view_id: int = 0  # changes when the camera has moved
    sway: tuple[int, int] = (0, 0)  # how far the scene lies from where it was in the view's first picture
    hidden: tuple[Box, ...] = ()  # where a machine or snow hides log ends
    marker: tuple[Point, ...] = ()  # a printed marker's corners, clockwise from its top left


@record
class Look:
    """Everything found on one board, or in one picture of a pile. Kinds outside `looked_for` were not checked."""

    subject: Subject
    width: int
    height: int
    unusable: Unusable | None = None
    findings: tuple[Finding, ...] = ()
    board: Board | None = None
    looked_for: frozenset[Kind] = frozenset()
    model_version: int = 0
    framing: Framing = Framing()

    @property
    def frame(self) -> Box:
        return Box(0, 0, self.width, self.height)

    def refused(self, reason: Unusable) -> Look:
        return Look(self.subject, self.width, self.height, reason, model_version=self.model_version)

    @property
    def log_count(self) -> int | None:
        return None if self.unusable else sum(finding.kind is Kind.LOG_END for finding in self.findings)
