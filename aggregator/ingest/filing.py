"""Stores each report once, with the board or pile look that it stands for."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects.sqlite import insert

from aggregator.grading.grade import grade
from aggregator.grading.rule_set import RuleSet
from aggregator.ingest.clocks import capture_time
from aggregator.ingest.presence import booted_ms
from aggregator.store import spans
from aggregator.store.enrolment import Enrolled
from aggregator.store.spans import State
from aggregator.store.tables import board_counts, boards, pile_looks, previews, quarantine, reports
from protocol.codec import UnreadableReport, parse_report
from protocol.vocabulary import Look, Subject

KEPT_PREVIEWS = 2000  # a node
MAX_PREVIEW_BYTES = 500_000

_STORED = select(reports.c.sequence, reports.c.id, reports.c.body).where(
    reports.c.node_id == bindparam("node_id"),
    reports.c.stream == bindparam("stream"),
    reports.c.sequence.in_(bindparam("sequences", expanding=True)),
)
_COUNT = insert(board_counts)
_COUNT = _COUNT.on_conflict_do_update(
    board_counts.primary_key, set_={"boards": board_counts.c.boards + _COUNT.excluded.boards}
)


@dataclass(frozen=True)
class Filing:
    """For the entries of one message, within the batch's transaction."""

    db: Connection
    node: Enrolled
    stream: int
    now_ms: int

    def reports(self, bodies: Mapping[int, bytes], rules: RuleSet) -> None:
        stored = self._stored(list(bodies))
        booted = booted_ms(self.db, self.node)
        rows: list[dict[str, Any]] = []
        derived: list[dict[str, Any]] = []
        fresh_until = {State.USABLE: 0, State.UNUSABLE: 0}
        for sequence, body in bodies.items():
            if sequence in stored:
                if stored[sequence].body != body:
                    self._quarantine(sequence, body, "another report has this sequence number; was the outbox copied?")
                continue
            try:
                report, look = parse_report(body)
                if look.subject is not self.node.subject:
                    raise UnreadableReport(
                        f"a {look.subject} report from a node that is enrolled for a {self.node.subject}"
                    )
                if look.subject is Subject.BOARD:
                    details = self._board(look, rules)
                elif report.pile.unchanged_since and not look.unusable:
                    self._insert(rows, derived)  # the full report may be among them
                    details = self._unchanged(report.pile.unchanged_since)
                else:
                    details = {"node_id": self.node.id, "log_count": look.log_count, "base_id": None}
            except UnreadableReport as error:
                self._quarantine(sequence, body, str(error))
                continue
            captured_ms, uncertain = capture_time(report.captured, booted, self.now_ms)
            rows.append({**self._entry(sequence, body), "captured_ms": captured_ms, "time_uncertain": uncertain})
            derived.append({**details, "place_id": self.node.place_id, "captured_ms": captured_ms})
            if not uncertain:
                state = State.UNUSABLE if look.unusable else State.USABLE
                fresh_until[state] = max(fresh_until[state], captured_ms + self.node.freshness_ms)
        self._insert(rows, derived)
        for state, until_ms in fresh_until.items():
            spans.record(self.db, state, self.node.place_id, self.now_ms, until_ms)

    def previews(self, jpegs: Mapping[int, bytes]) -> list[int]:
        """The sequences that need not come again. A preview that has overtaken its report must."""
        stored = self._stored(list(jpegs))
        rows = [
            {"id": report.id, "node_id": self.node.id, "jpeg": jpegs[sequence]}
            for sequence, report in stored.items()
            if len(jpegs[sequence]) <= MAX_PREVIEW_BYTES
        ]
        if rows:
            self.db.execute(insert(previews).on_conflict_do_nothing(), rows)
            own = previews.c.node_id == self.node.id
            newest_spare = (
                select(previews.c.id).where(own).order_by(previews.c.id.desc()).offset(KEPT_PREVIEWS).limit(1)
            )
            self.db.execute(previews.delete().where(own, previews.c.id <= newest_spare.scalar_subquery()))
        of_stream = quarantine.c.node_id == self.node.id, quarantine.c.stream == self.stream
        refused = select(quarantine.c.sequence).where(*of_stream, quarantine.c.sequence.in_(jpegs))
        return [*stored, *self.db.scalars(refused)]

    def _board(self, look: Look, rules: RuleSet) -> dict[str, Any]:
        given = grade(look, rules, self.node.scale)
        if given is None:
            return {"grade": "", "verdict": {}}
        return {
            "grade": given.name,
            "verdict": {"reasons": given.reasons, "unchecked": given.unchecked, "rules": given.rules},
        }

    def _unchanged(self, since: int) -> dict[str, Any]:
        full = self._stored([since]).get(since)
        usable_and_full = pile_looks.c.base_id.is_(None), pile_looks.c.log_count.is_not(None)
        base = full and self.db.execute(select(pile_looks).where(pile_looks.c.id == full.id, *usable_and_full)).first()
        if not base:
            raise UnreadableReport(f"unchanged since report {since}, which is not a stored, full and usable one")
        return {"node_id": self.node.id, "log_count": base.log_count, "base_id": base.id}

    def _insert(self, rows: list[dict[str, Any]], derived: list[dict[str, Any]]) -> None:
        """Empties both lists."""
        if not rows:
            return
        self.db.execute(reports.insert(), rows)
        stored = self._stored([row["sequence"] for row in rows])
        for row, details in zip(rows, derived, strict=True):
            details["id"] = stored[row["sequence"]].id
        if self.node.subject is Subject.BOARD:
            self.db.execute(boards.insert(), derived)
            counts = Counter(details["grade"] for details in derived).items()
            self.db.execute(
                _COUNT, [{"place_id": self.node.place_id, "grade": name, "boards": n} for name, n in counts]
            )
        else:
            self.db.execute(pile_looks.insert(), derived)
        rows.clear()
        derived.clear()

    def _stored(self, sequences: list[int]) -> dict[int, Any]:
        found = self.db.execute(_STORED, {"node_id": self.node.id, "stream": self.stream, "sequences": sequences})
        return {row.sequence: row for row in found}

    def _quarantine(self, sequence: int, body: bytes, reason: str) -> None:
        self.db.execute(insert(quarantine).on_conflict_do_nothing(), {**self._entry(sequence, body), "reason": reason})

    def _entry(self, sequence: int, body: bytes) -> dict[str, Any]:
        return {
            "node_id": self.node.id,
            "stream": self.stream,
            "sequence": sequence,
            "stored_ms": self.now_ms,
            "body": body,
        }
