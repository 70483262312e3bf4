"""Tells a line's sorters each board's lane: at most once, and never late.

A command is recorded in the transaction that grades its board, and published after the commit. If the aggregator dies
in between, it is lost, which a sorter takes as it takes any board that it was told nothing of.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from aggregator.grading.rule_set import RuleSet
from aggregator.line.sides import SEEN, Side, sides_of, statuses
from aggregator.store import rule_sets
from aggregator.store.database import Database
from aggregator.store.lines import Line, lines_of
from aggregator.store.sorters import Sorter, sorter_topic
from aggregator.store.tables import boards, sorter_waits
from aggregator.yard.paging import to_time
from protocol import signing
from protocol.vocabulary import Face, Kind

Command = tuple[str, bytes]  # topic and payload

_SORTED = boards.update().where(boards.c.id == bindparam("board_id"))
_END_WAIT = sorter_waits.delete().where(sorter_waits.c.board_id == bindparam("id")).returning(sorter_waits.c.due_ms)
_NEXT_DUE = select(func.min(sorter_waits.c.due_ms))


class Sortable(NamedTuple):
    id: int
    line: Line
    sides: Sequence[Side]
    columns: Mapping[Any, Any]  # of `boards`
    rules: RuleSet


def in_time(side: Side, line: Line, now_ms: int) -> bool:
    return not side.time_uncertain and now_ms <= _expiry_ms(side.captured_ms, line)


def _expiry_ms(due_ms: int, line: Line) -> int:
    return due_ms + round(1000 * line.settings.late_after_s)


class Sorting:
    """Within one transaction."""

    def __init__(self, db: Connection, now_ms: int) -> None:
        self._db, self._now_ms = db, now_ms
        self._commands: list[tuple[int, Command]] = []
        self._lanes: list[dict[str, int]] = []
        self._waits: dict[int, int] = {}

    def offer(self, board: Sortable, live: Sequence[Side], awaited: bool) -> None:
        """`live` are those of its faces that have just arrived, in time. With `awaited`, its first came before."""
        settings = board.line.settings
        if board.line.two_faced and len(board.sides) == 1:
            if live:
                later_s = settings.bottom_later_s * (1 if live[0].face is Face.TOP else -1)
                expected_ms = max(self._now_ms, live[0].captured_ms + round(1000 * later_s))
                self._waits[board.id] = expected_ms + round(1000 * settings.face_wait_s)
            return
        waited_ms = awaited and (self._waits.pop(board.id, 0) or self._db.scalar(_END_WAIT, {"id": board.id}))
        if live:
            all_live = len(live) + bool(waited_ms) == len(board.sides)
            self.command(board, max(side.captured_ms for side in live), all_live)
        elif waited_ms:
            self.command(board, min(waited_ms, self._now_ms), all_live=False)

    def command(self, board: Sortable, due_ms: int, all_live: bool) -> None:
        """Only faces that came in time may choose a lane."""
        if self._now_ms <= (expires_ms := _expiry_ms(due_ms, board.line)):
            fields = _fields(board, expires_ms, all_live)
            self._lanes.append({"board_id": board.id, "lane": fields["lane"]})
            at_ms = board.columns["captured_ms"]
            self._commands += [(at_ms, _signed(sorter, fields)) for sorter in board.line.sorters]

    def finish(self) -> list[Command]:
        """Once the boards are in their table. In the order in which they passed."""
        if self._lanes:
            self._db.execute(_SORTED, self._lanes)
        if self._waits:
            self._db.execute(
                sorter_waits.insert(), [{"board_id": key, "due_ms": ms} for key, ms in self._waits.items()]
            )
        return [command for _, command in sorted(self._commands, key=lambda each: each[0])]


def time_out(database: Database, now_ms: int) -> tuple[list[Command], int | None]:
    """The commands for the boards whose second face is overdue, and when to ask again."""
    with database.reading() as db:
        due_ms = db.scalar(_NEXT_DUE)
    if due_ms is None or due_ms > now_ms:
        return [], due_ms
    with database.writing() as db:
        overdue, sorting = sorter_waits.c.due_ms <= now_ms, Sorting(db, now_ms)
        rows = db.execute(select(boards, sorter_waits.c.due_ms).join(sorter_waits).where(overdue)).all()
        db.execute(sorter_waits.delete().where(overdue))
        lines = lines_of(db, {row.place_id for row in rows})
        for row, sides in zip(rows, sides_of(db, rows), strict=True):
            if (line := lines[row.place_id]).sorters:
                sorting.command(
                    Sortable(row.id, line, sides, row._mapping, rule_sets.stored(db, row.rules)),
                    row.due_ms,
                    all_live=False,
                )
        return sorting.finish(), db.scalar(_NEXT_DUE)


def _lane(board: Sortable, faces: Mapping[Face, str]) -> int:
    settings, grade = board.line.settings, board.columns["grade"]
    if set(faces.values()) != {SEEN} or any(side.look.board and side.look.board.unseen_px for side in board.sides):
        return settings.default_lane
    if board.columns["review"] and settings.review_lane is not None:
        return settings.review_lane
    if any(finding.kind is Kind.UNKNOWN for side in board.sides for finding in side.look.findings):
        return settings.default_lane
    return settings.lanes_of(board.rules).get(grade, settings.default_lane)


def _fields(board: Sortable, expires_ms: int, all_live: bool) -> dict[str, Any]:
    columns, first = board.columns, board.sides[0]
    faces = statuses(board.sides, columns["two_faced"])
    return {
        "board": board.id,
        "lane": _lane(board, faces) if all_live else board.line.settings.default_lane,
        "grade": columns["grade"] or None,
        "at_best": columns["at_best"],
        "review": columns["review"],
        "faces": faces,
        "line": board.line.name,
        "lot": columns["lot_id"],
        "trigger": first.number("trigger"),
        "encoder": first.number("encoder"),
        "position": first.report.board.position,
        "image": first.report.picture,
        "captured_at": _stamp(columns["captured_ms"]),
        "expires_at": _stamp(expires_ms),
    }


def _stamp(ms: int) -> str:
    return to_time(ms).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _signed(sorter: Sorter, fields: Mapping[str, Any]) -> Command:
    """The signature is the last member, so that the payload is plain JSON for equipment that does not check it."""
    topic, signed = sorter_topic(sorter.name), json.dumps(fields, separators=(",", ":"))[:-1].encode()
    return topic, signed + b',"signature":"%s"}' % signing.tag(sorter.key, topic, signed).hex().encode()
