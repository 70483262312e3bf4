"""A look as JSON, and one at a pile in particular. `inspect --json` and the REST API give it in the same shape."""

from collections import Counter

from pydantic import BaseModel, Field

from aggregator.stock.plane import Mapping, diameters, ends_of
from aggregator.stock.volume import Diameter, Volumes, diameter_class_cm, volumes
from protocol.log_states import LogState, state_of
from protocol.vocabulary import FACE_ZONES, Condition, Crack, Finding, Kind, Look, Surface, Unusable

Rectangle = tuple[int, int, int, int]
BOX = "Left, top, width and height in pixels."


class Oxidation(BaseModel):
    share: float = Field(description="Of the face.")
    map: list[bool] = Field(
        description="Which of 16 equal zones are oxidised: the 4 quarters within half the radius, "
        "then the 12 sectors outside it, each clockwise from the top."
    )


class Judged(BaseModel):
    """Null, and the state `unknown`, mean that the end could not be judged."""

    state: LogState = LogState.UNKNOWN
    crack: Crack | None = None
    surface: Surface | None = None
    broken: bool | None = None
    crack_length_share: float | None = Field(default=None, description="Of the diameter.")
    crack_width_share: float | None = None
    oxidation: Oxidation | None = None


class Measured(BaseModel):
    """Null without a calibration."""

    diameter_mm: float | None = None
    shortest_diameter_mm: float | None = None
    diameter_class_cm: int | None = None
    volume: Volumes | None = Field(default=None, description="Null also without a log length.")


class _Found(BaseModel):
    kind: Kind
    confidence: float
    box: Rectangle = Field(description=BOX)
    layer: int | None = Field(description="1 is the lowest in view.")


class LogEnd(Measured, Judged, _Found):
    crack_length_mm: float | None
    crack_width_mm: float | None


class Seen(BaseModel):
    width: int
    height: int
    usable: bool
    reason: Unusable | None = Field(description="Why the view is not usable.")
    model_version: int


class PileSeen(Seen):
    log_count: int | None = Field(description="Null where the view is not usable.")
    layers: int | None
    by_state: dict[LogState, int] | None
    diameter_classes_cm: dict[int, int] | None
    volume: Volumes | None
    findings: list[LogEnd]


def pile_seen(look: Look, to_face: Mapping | None = None, length_m: float | None = None) -> PileSeen:
    sizes: list[Diameter | None] = (
        [None] * len(look.findings) if to_face is None else diameters(to_face, ends_of(look), look.frame)
    )
    ends = [_log_end(finding, size, length_m) for finding, size in zip(look.findings, sizes, strict=True)]
    states, classes = Counter(end.state for end in ends), Counter(end.diameter_class_cm or 0 for end in ends)
    calibrated = to_face is not None and all(sizes) and not look.unusable
    return PileSeen(
        **dict(seen(look)),
        log_count=look.log_count,
        layers=max((end.layer or 0 for end in ends), default=0) or None,
        by_state=None if look.unusable else {state: states[state] for state in LogState},
        diameter_classes_cm=dict(sorted(classes.items())) if calibrated else None,
        volume=volumes(sizes, length_m) if calibrated else None,
        findings=ends,
    )


def seen(look: Look) -> Seen:
    usable = look.unusable is None
    return Seen(
        width=look.width, height=look.height, usable=usable, reason=look.unusable, model_version=look.model_version
    )


def _log_end(finding: Finding, size: Diameter | None, length_m: float | None) -> LogEnd:
    condition = finding.condition
    return LogEnd(
        **vars(judged(condition)),
        **vars(measured(size, length_m)),
        kind=finding.kind,
        confidence=finding.confidence,
        box=finding.box,
        layer=finding.layer,
        crack_length_mm=round(condition.crack_length * size.mean_mm) if condition and size else None,
        crack_width_mm=round(condition.crack_width * size.mean_mm, 1) if condition and size else None,
    )


def judged(condition: Condition | None) -> Judged:
    if condition is None:
        return Judged()
    zones = [bool(condition.oxidised_zones >> zone & 1) for zone in range(FACE_ZONES)]
    return Judged(
        state=state_of(condition),
        crack=condition.crack,
        surface=condition.surface,
        broken=condition.broken,
        crack_length_share=condition.crack_length,
        crack_width_share=condition.crack_width,
        oxidation=Oxidation(share=condition.oxidised_share, map=zones),
    )


def measured(size: Diameter | None, length_m: float | None, bark_mm: float = 0) -> Measured:
    if size is None:
        return Measured()
    wood = size.under_bark(bark_mm)
    return Measured(
        diameter_mm=round(wood.mean_mm, 1),
        shortest_diameter_mm=round(wood.shortest_mm, 1),
        diameter_class_cm=diameter_class_cm(wood.mean_mm),
        volume=volumes([wood], length_m),
    )
