"""Makes boards of new reports. A face is a board at once, and its other face joins it whenever that comes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select, union

from aggregator.grading.rule_set import RuleSet
from aggregator.line import sorter
from aggregator.line.pairing import NUMBERS_HOLD_MS, Passage, pairs, passage, within_ms
from aggregator.line.sides import Side, graded, sides_of
from aggregator.line.tally import Tally
from aggregator.store import policies, rule_sets
from aggregator.store.lines import Line, lines_of, lot_at
from aggregator.store.statements import append
from aggregator.store.tables import boards
from protocol.vocabulary import Face, record

AT_ONCE = 64  # faces that are all held against each other

_UPDATE = boards.update().where(boards.c.id == bindparam("board_id"))
_SINGLE = select(boards).where(
    boards.c.place_id == bindparam("line"), boards.c.top_id.is_(None) | boards.c.bottom_id.is_(None)
)
_LATELY = boards.c.captured_ms + 0  # which keeps the search to the index of the number
_NUMBERED = _SINGLE.where(_LATELY.between(bindparam("numbered_from"), bindparam("numbered_to")))
_WAITING = union(
    _SINGLE.with_only_columns(boards.c.id).where(boards.c.captured_ms.between(bindparam("since"), bindparam("until"))),
    _NUMBERED.with_only_columns(boards.c.id).where(
        boards.c.mark.is_not(None), boards.c.mark.in_(bindparam("marks", expanding=True))
    ),
    _NUMBERED.with_only_columns(boards.c.id).where(boards.c.encoder.between(bindparam("least"), bindparam("most"))),
)
_CANDIDATES = select(boards).where(boards.c.id.in_(_WAITING))


@record
class NewSide:
    side: Side
    line_id: int
    replayed: bool


@record
class _Face:
    side: Side
    passage: Passage
    live: bool
    row: Row[Any] | None  # of the board that it is already


class Assembly:
    """Within the batch's transaction."""

    def __init__(self, db: Connection, usual: RuleSet, now_ms: int) -> None:
        self._db, self._usual, self._now_ms = db, usual, now_ms
        self._tally, self._sorting = Tally(), sorter.Sorting(db, now_ms)
        self._new_rows: list[dict[str, Any]] = []
        self._in_force: dict[str | None, RuleSet] = {}

    def file(self, new: Sequence[NewSide]) -> list[sorter.Command]:
        """The commands for the sorters, to be published once the transaction is committed."""
        rule_sets.keep(self._db, self._usual, self._now_ms)
        lines = lines_of(self._db, {each.line_id for each in new})
        by_line: dict[int, list[NewSide]] = {line_id: [] for line_id in lines}
        for each in new:
            by_line[each.line_id].append(each)
        for line_id, own in by_line.items():
            self._on_a_line(lines[line_id], own)
        self._insert()
        self._tally.save(self._db)
        return self._sorting.finish()

    def _on_a_line(self, line: Line, new: list[NewSide]) -> None:
        faces, has_sorters = [], bool(line.sorters)
        for each, its in zip(new, self._passages([each.side for each in new], line), strict=True):
            live = has_sorters and not each.replayed and sorter.in_time(each.side, line, self._now_ms)
            faces.append(_Face(each.side, its, live, None))
        if line.two_faced:
            faces.sort(key=lambda face: face.passage.at_ms)
            for first in range(0, len(faces), AT_ONCE):
                self._pair(line, faces[first : first + AT_ONCE])
                self._insert()
        else:
            for face in faces:
                self._board(line, face)

    def _pair(self, line: Line, new: list[_Face]) -> None:
        every = [*new, *self._waiting(line, [face.passage for face in new])]
        passages = [face.passage for face in every]
        paired = pairs(passages[: len(new)], passages[len(new) :], line.settings)
        seconds = set(paired.values())
        for index, face in enumerate(new):
            if index not in seconds:
                self._board(line, face, every[paired[index]] if index in paired else None)

    def _waiting(self, line: Line, new: list[Passage]) -> list[_Face]:
        first_ms, last_ms = new[0].at_ms, new[-1].at_ms
        timed = [each for each in new if each.time_is_its_own]
        near_ms = min(NUMBERS_HOLD_MS, within_ms(max(each.passing_ms for each in new), line.settings))
        spans = [(each.encoder, each.encoder_span) for each in new if each.encoder is not None]
        sought = {
            "line": line.id,
            "since": timed[0].at_ms - near_ms if timed else 1,
            "until": timed[-1].at_ms + near_ms if timed else 0,
            "numbered_from": first_ms - NUMBERS_HOLD_MS,
            "numbered_to": last_ms + NUMBERS_HOLD_MS,
            "marks": [each.mark for each in new if each.mark],
            "least": min((at - span for at, span in spans), default=1),
            "most": max((at + span for at, span in spans), default=0),
        }
        faces = {each.face for each in new}
        found = self._db.execute(_CANDIDATES, sought)
        rows = [row for row in found if (Face.BOTTOM if row.top_id else Face.TOP) in faces]
        sides = [side for (side,) in sides_of(self._db, rows)]
        passages = self._passages(sides, line)
        return [_Face(side, its, False, row) for side, its, row in zip(sides, passages, rows, strict=True)]

    def _board(self, line: Line, new: _Face, other: _Face | None = None) -> None:
        faces, sides, old = [new], [new.side], None
        if other:
            faces = [new, other] if new.passage.face is Face.TOP else [other, new]
            sides, old = [face.side for face in faces], other.row
        first, two_faced = faces[0].passage, line.two_faced
        lot = first.lot
        rules = self._stored(old.rules) if old and old.lot_id == lot.id else self._for_new_boards(lot.rules)
        columns = graded(sides, two_faced, rules, old.reviewed if old else None)
        columns["place_id"], columns["lot_id"], columns["captured_ms"] = line.id, lot.id, first.at_ms
        columns["top_id"] = sides[0].report_id if first.face is Face.TOP else None
        columns["bottom_id"] = sides[-1].report_id if faces[-1].passage.face is Face.BOTTOM else None
        columns["mark"], columns["encoder"] = (None, None) if other else (first.mark, first.encoder)
        columns["two_faced"] = two_faced
        if old:
            board_id = old.id
            self._db.execute(_UPDATE, {"board_id": board_id, **columns})
            self._tally.change(old._mapping, columns)
        else:
            board_id = columns["id"] = min(sides[0].report_id, sides[-1].report_id)
            self._new_rows.append(columns)
            self._tally.add(columns)
        if line.sorters and not (old and old.lane is not None):
            board = sorter.Sortable(board_id, line, sides, columns, rules)
            self._sorting.offer(board, [face.side for face in faces if face.live], awaited=old is not None)

    def _stored(self, version: str | None) -> RuleSet:
        return rule_sets.stored(self._db, version) if version and version != self._usual.version else self._usual

    def _for_new_boards(self, version: str | None) -> RuleSet:
        if version not in self._in_force:
            self._in_force[version] = policies.in_force(self._db, self._stored(version), self._now_ms)
        return self._in_force[version]

    def _insert(self) -> None:
        append(self._db, boards, self._new_rows)
        self._new_rows = []

    def _passages(self, sides: list[Side], line: Line) -> list[Passage]:
        settings, lot = line.settings, partial(lot_at, self._db, line)
        return [passage(side.report, side.captured_ms, side.time_uncertain, settings, lot) for side in sides]
