"""What a lot would come to under each of two rule sets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, select, text

from aggregator.grading.rule_set import RuleSet
from aggregator.line.regrade import Change, Outcome, regraded, scaled_sides
from aggregator.store import lots
from aggregator.store.statements import unindexed
from aggregator.store.tables import SAMPLED, SAMPLED_ONE_IN, board_counts, boards
from aggregator.yard.lots import get_lot
from aggregator.yard.outturn import Outturn
from protocol.errors import SetupError

SAMPLE = 300  # boards
MOST_WHOLE = 100_000
AT_ONCE = 500


class Comparison(BaseModel):
    lot: int
    a: Outturn
    b: Outturn
    rules_a: str
    rules_b: str
    rankings: dict[str, tuple[str, ...]] = Field(description="The grades of each of those, best first.")
    changes: list[Change] = Field(description="From `a` to `b`, of the boards whose grade has another name.")
    boards: int = Field(description="Of the lot, as far as retention has kept their reports.")
    compared: int = Field(description="If these are fewer, all amounts are estimates from a sample.")


def compare(db: Connection, lot_id: int, a: RuleSet, b: RuleSet, whole: bool = False) -> Comparison:
    lot, counts = get_lot(db, lot_id), board_counts.c
    kept = select(counts.rules, counts.grade, counts.boards - counts.pruned).where(counts.lot_id == lot_id)
    held = {(rules, grade): number for rules, grade, number in db.execute(kept) if number}
    number, first, second, compared = sum(held.values()), Outcome(), Outcome(), 0
    if whole and number > MOST_WHOLE:
        raise SetupError(f"lot {lot_id} has {number:,} boards; no more than {MOST_WHOLE:,} can be compared one by one")
    for chunk in _every(db, lot_id) if whole or number <= SAMPLE else [_sample(db, lot_id, held)]:
        rows, compared = [row for row, _ in chunk], compared + len(chunk)
        for (row, weight), sides in zip(chunk, scaled_sides(db, rows), strict=True):
            under_a = regraded(row, sides, a)
            first.add(under_a, row.grade, weight)
            second.add(regraded(row, sides, b), under_a.columns["grade"], weight)
    logs_m3 = lot.sawn_logs_m3 if number == lot.boards else None
    return Comparison(
        lot=lot_id,
        a=first.outturn(lot, logs_m3),
        b=second.outturn(lot, logs_m3),
        rules_a=a.version,
        rules_b=b.version,
        rankings={rules.version: rules.ranking for rules in (a, b)},
        changes=second.changes,
        boards=number,
        compared=compared,
    )


def _every(db: Connection, lot_id: int) -> Iterator[list[tuple[Row[Any], int]]]:
    rows: Sequence[Row[Any]] = ()
    while rows := lots.boards_before(db, lot_id, rows[-1] if rows else None, AT_ONCE):
        yield [(row, 1) for row in rows]


def _sample(db: Connection, lot_id: int, held: dict[tuple[str, str], int]) -> list[tuple[Row[Any], int]]:
    """Each with the number of boards that it stands for. Those of a stored grade stand for all of that grade."""
    in_lot, by_grade = lots.holding(db, lot_id), defaultdict(list)
    every, ids = select(boards.c.id).where(*in_lot).order_by(boards.c.captured_ms, boards.c.id), list[int]()
    if sum(held.values()) > SAMPLE * SAMPLED_ONE_IN:
        ids = list(db.scalars(every.where(text(SAMPLED))))
    if len(ids) < SAMPLE / 2:
        ids = list(db.scalars(every))
    # One from each stretch, and not its first: the boards of a log come in a pattern.
    chance, size = Random(lot_id), min(SAMPLE, len(ids))
    chosen = [ids[chance.randrange(at * len(ids) // size, (at + 1) * len(ids) // size)] for at in range(size)]
    for row in db.execute(select(boards).where(boards.c.id.in_(chosen)).order_by(boards.c.id)):
        by_grade[row.rules, row.grade].append(row)
    for rules, grade in sorted(held.keys() - by_grade.keys()):
        its = boards.c.grade == grade, boards.c.rules == rules, unindexed(db, boards.c.lot_id) == lot_id, in_lot[-1]
        by_grade[rules, grade] += db.execute(select(boards).where(*its).order_by(boards.c.captured_ms).limit(1))
    return [(row, (held[key] + at) // len(rows)) for key, rows in by_grade.items() for at, row in enumerate(rows)]
