"""A stored board's faces, read from their reports, and the columns that grading them gives."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict

from sqlalchemy import Connection, Row, bindparam, select

from aggregator.grading.face import LaidOut, lay_out
from aggregator.grading.grade import Grade, grade_faces, judge
from aggregator.grading.rule_set import RuleSet
from aggregator.store.enrolment import scale_of
from aggregator.store.tables import nodes, reports
from protocol import wire_pb2 as wire
from protocol.codec import face_of, parse_report
from protocol.vocabulary import Face, Look, Scale, record

SEEN, MISSING, CUT_OFF = "seen", "missing", "cut off"
BY_A_GRADER = "given by a grader; no face could be judged"
AS_LONG = 0.85  # of the other face: any shorter, and something was taken for the board's end
MOST_AREA_MM2 = 10**10  # any more comes of a wrong scale

_FACES = tuple(Face)
_SIDES = (
    select(reports.c.id, reports.c.body, reports.c.captured_ms, reports.c.time_uncertain)
    .add_columns(nodes.c.name, reports.c.x_mm, reports.c.y_mm)
    .join(nodes)
    .where(reports.c.id.in_(bindparam("ids", expanding=True)))
)


@record
class Side:
    """One camera's report of a board."""

    report_id: int
    report: wire.Report
    look: Look
    captured_ms: int
    time_uncertain: bool
    node: str
    scale: Scale | None

    @property
    def face(self) -> Face:
        return face_of(self.report.board)

    @property
    def joined(self) -> bool:
        """From a stream, so that it should have been seen from end to end."""
        board = self.report.board
        return bool(board.passing_ms or board.encoder_span)

    @property
    def length_mm(self) -> float:
        """0 if it is not known."""
        board = self.look.board
        return board.length_px * self.scale[board.upright] if board and self.scale else 0

    def number(self, name: Any) -> int | None:
        """Its `trigger` or `encoder`."""
        return getattr(self.report.board, name) if self.report.board.HasField(name) else None


Picked = Literal["asked", "at random", "by choice"]  # how a board came before a grader


class Word(TypedDict):
    """A grader's, on a board."""

    by: str
    at_ms: int
    note: str | None
    grade: str
    ranking: list[str]  # that it was chosen from
    camera_then: str  # the grade from the reports at that time; empty without one
    camera_now: str
    rules: str  # the version that had graded it
    picked: Picked
    models: list[int]  # the versions that had seen it


def sides_of(db: Connection, rows: Sequence[Row[Any]]) -> list[list[Side]]:
    """For each row of `boards`, its top and then its bottom, as far as they have arrived."""
    ids = [[report_id for report_id in (row.top_id, row.bottom_id) if report_id] for row in rows]
    stored = db.execute(_SIDES, {"ids": [each for own in ids for each in own]}).all() if rows else ()
    found = {
        report_id: Side(report_id, *parse_report(body), captured_ms, time_uncertain, node, scale_of(x_mm, y_mm))
        for report_id, body, captured_ms, time_uncertain, node, x_mm, y_mm in stored
    }
    return [[found[report_id] for report_id in own] for own in ids]


def models_of(sides: Iterable[Side]) -> list[int]:
    return sorted({side.look.model_version for side in sides})


def statuses(sides: Sequence[Side], two_faced: bool) -> dict[Face, str]:
    """Of each face that a camera is there for: seen, missing, cut off, or why its view was not usable."""
    found = dict.fromkeys(_FACES if two_faced else (), MISSING)
    for side in sides:
        look, found[side.face] = side.look, side.look.unusable or SEEN
        if look.board and side.joined:
            short = 0 < side.length_mm < AS_LONG * max(each.length_mm for each in sides)
            if short or not look.board.ends_in_view(look.width, look.height):
                found[side.face] = CUT_OFF
    return found


def laid_out(sides: Iterable[Side], two_faced: bool) -> list[LaidOut]:
    return [face for side in sides if (face := lay_out(side.look, side.scale, side.face if two_faced else None))]


def lacking(sides: Sequence[Side], two_faced: bool) -> dict[Face, str]:
    if len(sides) == 1 and not (two_faced or sides[0].look.unusable or sides[0].joined):
        return {}  # as for most boards
    return {face: why for face, why in statuses(sides, two_faced).items() if why != SEEN}


def graded(sides: Sequence[Side], two_faced: bool, rules: RuleSet, word: Word | None = None) -> dict[str, Any]:
    """Columns of `boards`."""
    grade, at_best, review, deciding, area_mm2 = "", False, False, "", None
    if faces := laid_out(sides, two_faced):
        verdict = judge(faces, rules, lacking(sides, two_faced))
        grade, at_best, review = verdict.name, verdict.at_best, any(verdict.review())
        deciding = verdict.deciding()[0].limit.name if verdict.rank else ""
        areas = [width * length for face in faces if (width := face.width_mm) and (length := face.length_mm)]
        area_mm2 = round(sum(areas) / len(areas)) if areas and max(areas) < MOST_AREA_MM2 else None
    columns = {
        "grade": grade,
        "at_best": at_best,
        "deciding": deciding,
        "rules": rules.version,
        "review": review,
        "area_mm2": area_mm2,
        "face_missing": two_faced and len(sides) < len(_FACES),
    }
    return columns | _by_a_grader(grade, rules, word) if word else columns


def _by_a_grader(camera: Any, rules: RuleSet, word: Word) -> dict[str, Any]:
    """The word stands among the grades that it was chosen from. The grader is asked again if the camera has news."""
    columns: dict[str, Any] = {"reviewed": word | {"camera_now": camera}, "review": True}
    if stands(word, rules):
        news = camera not in (word["camera_then"], word["grade"])
        columns |= {"grade": word["grade"], "at_best": False, "review": news}
        if camera != word["grade"]:
            columns["deciding"] = ""
        if not camera:
            columns["area_mm2"] = 0  # it stays out of the volume, as it was while it had no grade
    return columns


def stands(word: Word | None, rules: RuleSet) -> bool:
    return word is not None and tuple(word["ranking"]) == rules.ranking


def grade_under(row: Row[Any], sides: Sequence[Side], faces: Sequence[LaidOut], rules: RuleSet) -> Grade | None:
    """Of a row of `boards`, put into words from its reports and scales. Under its own rules, as it was given."""
    grade = grade_faces(faces, rules, lacking(sides, row.two_faced), row.two_faced) if faces else None
    if stands(row.reviewed, rules):
        grade = grade or Grade("", False, [BY_A_GRADER], None, [], [], rules.version)
        return replace(grade, name=row.reviewed["grade"], at_best=False)
    if grade and rules.version == row.rules:
        return replace(grade, name=row.grade, at_best=row.at_best) if row.grade else None
    return grade
