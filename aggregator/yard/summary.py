"""The whole yard at a glance."""

from collections import Counter
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from aggregator.grading.rule_set import RuleSet
from aggregator.store.tables import board_counts, nodes, site
from aggregator.yard.paging import to_time
from aggregator.yard.piles import list_piles


class BoardTotals(BaseModel):
    total: int
    by_grade: dict[str, int] = Field(description="Best grade first.")
    not_judged: int = Field(description="Their view was not usable.")


class LogTotals(BaseModel):
    total: int | None = Field(description="In the piles that have been counted, fresh or not; null if there are none.")
    piles: int
    piles_stale: int = Field(description="Their count is older than three look intervals.")
    piles_unknown: int = Field(description="Never counted.")


class NodeTotals(BaseModel):
    total: int
    online: int
    unattributed_messages: int = Field(description="Dropped, because they came in the name of no enrolled node.")


class Yard(BaseModel):
    at: datetime
    rules: str = Field(description="The rules that new boards are graded by.")
    boards: BoardTotals
    logs: LogTotals
    nodes: NodeTotals


def summarise(db: Connection, rules: RuleSet, now_ms: int) -> Yard:
    online = func.count().filter(nodes.c.online_until_ms > now_ms)
    total_nodes, online_nodes = db.execute(select(func.count(), online).select_from(nodes)).one()
    unattributed = db.scalar(select(site.c.unattributed_messages)) or 0
    return Yard(
        at=to_time(now_ms),
        rules=rules.version,
        boards=board_totals(db, rules),
        logs=log_totals(db, now_ms),
        nodes=NodeTotals(total=total_nodes, online=online_nodes, unattributed_messages=unattributed),
    )


def board_totals(db: Connection, rules: RuleSet) -> BoardTotals:
    counts = Counter(dict.fromkeys(rules.ranking, 0))
    for grade, boards in db.execute(select(board_counts.c.grade, board_counts.c.boards)):
        counts[grade] += boards
    total, not_judged = counts.total(), counts.pop("", 0)
    return BoardTotals(total=total, by_grade=counts, not_judged=not_judged)


def log_totals(db: Connection, now_ms: int) -> LogTotals:
    piles = list_piles(db, now_ms).items
    counts = [pile.log_count for pile in piles if pile.log_count is not None]
    return LogTotals(
        total=sum(counts) if counts else None,
        piles=len(piles),
        piles_stale=len(counts) - sum(pile.fresh for pile in piles),
        piles_unknown=len(piles) - len(counts),
    )
