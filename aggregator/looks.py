"""A look as JSON. `inspect --json` and the REST API give it in the same shape."""

from typing import Literal

from pydantic import BaseModel, Field

from aggregator.grading.grade import Grade
from protocol.vocabulary import Box, Finding, Kind, Look, Scale, Unusable

Rectangle = tuple[int, int, int, int]
BOX = "Left, top, width and height in pixels."


class Defect(BaseModel):
    kind: Kind
    confidence: float
    alternatives: dict[Kind, float]
    box: Rectangle = Field(description=BOX)
    outline: tuple[tuple[int, int], ...]
    across_mm: float | None = Field(description="Its size across the board; null without a scale.")
    along_mm: float | None


class LogEnd(BaseModel):
    kind: Kind
    confidence: float
    box: Rectangle = Field(description=BOX)
    diameter_mm: float | None = Field(description="The mean of the box's sides; null without a scale.")
    crack: Literal["none", "fine", "open"] | None = Field(default=None, description="Null means not judged.")
    surface: Literal["fresh", "weathered", "stained"] | None = None
    broken: bool | None = None


class Outline(BaseModel):
    box: Rectangle = Field(description=BOX)
    upright: bool = Field(description="The board's length runs up the picture, not across it.")
    width_mm: float | None
    length_mm: float | None = Field(description="Of the part that is in the picture.")


class Seen(BaseModel):
    width: int
    height: int
    usable: bool
    reason: Unusable | None = Field(description="Why the view is not usable.")
    model_version: int


class BoardSeen(Seen):
    grade: Grade | None = Field(description="Null where the view is not usable.")
    board: Outline | None
    findings: list[Defect]


class PileSeen(Seen):
    log_count: int | None = Field(description="Null where the view is not usable.")
    findings: list[LogEnd]


def board_seen(look: Look, grade: Grade | None, scale: Scale | None) -> BoardSeen:
    outline, upright = None, look.board is None or look.board.upright
    if look.board:
        width_mm, length_mm = _size_mm(look.board.box, scale, upright)
        outline = Outline(box=look.board.box, upright=upright, width_mm=width_mm, length_mm=length_mm)
    defects = [_defect(finding, scale, upright) for finding in look.findings]
    return BoardSeen(**dict(_seen(look)), grade=grade, board=outline, findings=defects)


def pile_seen(look: Look, scale: Scale | None) -> PileSeen:
    ends = [_log_end(finding, scale) for finding in look.findings]
    return PileSeen(**dict(_seen(look)), log_count=look.log_count, findings=ends)


def _seen(look: Look) -> Seen:
    usable = look.unusable is None
    return Seen(
        width=look.width, height=look.height, usable=usable, reason=look.unusable, model_version=look.model_version
    )


def _defect(finding: Finding, scale: Scale | None, upright: bool) -> Defect:
    across_mm, along_mm = _size_mm(finding.box, scale, upright)
    return Defect(
        kind=finding.kind,
        confidence=finding.confidence,
        alternatives=finding.alternatives,
        box=finding.box,
        outline=finding.outline,
        across_mm=across_mm,
        along_mm=along_mm,
    )


def _log_end(finding: Finding, scale: Scale | None) -> LogEnd:
    box = finding.box
    diameter_mm = round((box.width * scale.x_mm + box.height * scale.y_mm) / 2, 1) if scale else None
    return LogEnd(kind=finding.kind, confidence=finding.confidence, box=box, diameter_mm=diameter_mm)


def _size_mm(box: Box, scale: Scale | None, upright: bool) -> tuple[float | None, float | None]:
    if scale is None:
        return None, None
    x_mm, y_mm = round(box.width * scale.x_mm, 1), round(box.height * scale.y_mm, 1)
    return (x_mm, y_mm) if upright else (y_mm, x_mm)
