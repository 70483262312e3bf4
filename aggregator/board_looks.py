"""A look at a board as JSON. `inspect --json` and the REST API give it in the same shape."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from aggregator.grading import face as measured
from aggregator.grading.crosscut import Crosscuts, crosscuts
from aggregator.grading.grade import Grade, grade_faces
from aggregator.grading.rule_set import RuleSet
from aggregator.looks import BOX, Rectangle, Seen, seen
from protocol.vocabulary import Finding, Kind, Look, Point, Scale


class Defect(BaseModel):
    kind: Kind
    confidence: float
    alternatives: dict[Kind, float]
    box: Rectangle = Field(description=BOX)
    outline: tuple[tuple[int, int], ...]
    across_mm: float | None = Field(description="Its size across the board; null without a scale.")
    along_mm: float | None


class Outline(BaseModel):
    box: Rectangle = Field(description=f"{BOX} Of a board that lies askew, once it is straightened about its centre.")
    corners: tuple[Point, ...] = Field(description="Clockwise from the top left.")
    upright: bool = Field(description="The board's length runs up the picture, not across it.")
    width_mm: float | None
    length_mm: float | None = Field(description="Of the part that is in the picture.")
    unseen_share: float = Field(description="Of its length, in a board that was joined from a stream.")


class FaceSeen(Seen):
    board: Outline | None
    findings: list[Defect]


class BoardSeen(FaceSeen):
    grade: Grade | None = Field(description="Null where the view is not usable.")
    crosscuts: Crosscuts | None = Field(description="Null where no cut pays, or none can be placed.")


class BoardsSeen(BoardSeen):
    """A picture. With several boards it has all their findings, and the grade of the worst."""

    boards: list[BoardSeen] = Field(description="Each by itself, where there are several.")


def face_seen(look: Look, scale: Scale | None) -> FaceSeen:
    if not (look.board and (face := measured.lay_out(look, scale))):
        return FaceSeen(**vars(seen(look)), board=None, findings=[])
    outline = Outline(
        box=look.board.box,
        corners=look.board.corners,
        upright=look.board.upright,
        width_mm=_mm(face.width_px, face.across_mm),
        length_mm=_mm(face.length_px, face.along_mm),
        unseen_share=round(look.board.unseen_px / face.length_px, 4),
    )
    sizes = {
        id(defect.finding): (
            _mm(defect.right - defect.left, face.across_mm),
            _mm(defect.end - defect.start, face.along_mm),
        )
        for defect in face.defects
    }
    findings = [_defect(finding, *sizes.get(id(finding), (None, None))) for finding in look.findings]
    return FaceSeen(**vars(seen(look)), board=outline, findings=findings)


def boards_seen(looks: Sequence[Look], rules: RuleSet, scale: Scale | None) -> BoardsSeen:
    """A picture with a board that cannot be judged has no grade."""
    each = []
    for look in looks:
        face = measured.lay_out(look, scale)
        grade, cuts = (grade_faces([face], rules, {}), crosscuts([face], rules)) if face else (None, None)
        each.append(BoardSeen(**vars(face_seen(look, scale)), grade=grade, crosscuts=cuts))
    worst = max(each, key=lambda one: rules.ranking.index(one.grade.name) if one.grade else len(rules.ranking))
    findings = [finding for one in each for finding in one.findings]
    return BoardsSeen.model_validate(vars(worst) | {"findings": findings, "boards": each if len(each) > 1 else []})


def _defect(finding: Finding, across_mm: float | None, along_mm: float | None) -> Defect:
    return Defect(
        kind=finding.kind,
        confidence=finding.confidence,
        alternatives=finding.alternatives,
        box=finding.box,
        outline=tuple(finding.outline),
        across_mm=across_mm,
        along_mm=along_mm,
    )


def _mm(pixels: float, pitch_mm: float | None) -> float | None:
    return pitch_mm and round(pixels * pitch_mm, 1)
