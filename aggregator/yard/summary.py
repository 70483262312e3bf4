"""The whole yard at a glance."""

from collections import defaultdict
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from aggregator.grading.rule_set import RuleSet
from aggregator.stock.volume import Volumes, total_of
from aggregator.store.enrolment import ACTIVE
from aggregator.store.tables import alerts, nodes, piles, site
from aggregator.yard.board_stock import BoardTotals, board_totals
from aggregator.yard.paging import to_time
from aggregator.yard.piles import Pile
from protocol.log_states import SOUND, LogState


class LogTotals(BaseModel):
    total: int | None = Field(description="In the piles that have been counted, fresh or not; null if there are none.")
    available: int | None = Field(description="Of those, the fresh and the weathered.")
    by_state: dict[LogState, int]
    by_species: dict[str, dict[LogState, int]] = Field(description="Where none is given, it is empty.")
    volume: Volumes | None = Field(description="Of the piles that have one.")
    available_volume: Volumes | None
    value_at_risk: float | None = Field(description="Of the piles that have one.")
    piles: int
    piles_stale: int = Field(description="Their count is older than three look intervals.")
    piles_unknown: int = Field(description="Never counted.")
    piles_unmeasured: int = Field(description="They hold logs, and are missing from the volume.")
    piles_unvalued: int = Field(description="They hold logs, and are missing from the value at risk.")


class NodeTotals(BaseModel):
    total: int = Field(description="Not counting the revoked.")
    online: int = Field(description="Or asleep between two looks.")
    unattributed_messages: int = Field(description="Dropped, because they came in the name of no enrolled node.")


class Yard(BaseModel):
    at: datetime
    rules: str = Field(description="The rules that new boards are graded by.")
    boards: BoardTotals
    logs: LogTotals
    nodes: NodeTotals
    open_alerts: int


def summarise(db: Connection, rules: RuleSet, now_ms: int, watched: list[Pile]) -> Yard:
    online = func.count().filter(nodes.c.online_until_ms > now_ms)
    total_nodes, online_nodes = db.execute(select(func.count(), online).where(ACTIVE)).one()
    unattributed = db.scalar(select(site.c.unattributed_messages)) or 0
    return Yard(
        at=to_time(now_ms),
        rules=rules.version,
        boards=board_totals(db, rules),
        logs=log_totals(db, watched),
        open_alerts=db.scalar(select(func.count(alerts.c.open_key))) or 0,
        nodes=NodeTotals(total=total_nodes, online=online_nodes, unattributed_messages=unattributed),
    )


def log_totals(db: Connection, watched: list[Pile], only: int | None = None) -> LogTotals:
    chosen = [] if only is None else [piles.c.id == only]
    every_pile = db.scalar(select(func.count()).select_from(piles).where(*chosen)) or 0
    counted = [pile for pile in watched if pile.log_count is not None]
    at_risk = [pile.risk.value_at_risk for pile in counted if pile.risk]
    by_species: dict[str, dict[LogState, int]] = defaultdict(lambda: dict.fromkeys(LogState, 0))
    for pile in counted:
        for state, share in pile.by_state.items():
            by_species[(pile.species or "").casefold()][state] += share.logs
    by_state = {state: sum(logs[state] for logs in by_species.values()) for state in LogState}
    measured = [(pile.volume, pile.available.volume) for pile in counted if pile.available and pile.volume]
    return LogTotals(
        total=sum(by_state.values()) if counted else None,
        available=sum(by_state[state] for state in SOUND) if counted else None,
        by_state=by_state,
        by_species=by_species,
        volume=total_of([whole for whole, _ in measured]) if measured else None,
        available_volume=total_of([sound for _, sound in measured if sound]) if measured else None,
        value_at_risk=round(sum(filter(None, at_risk)), 2) if set(at_risk) - {None} else None,
        piles=every_pile,
        piles_stale=sum(not pile.fresh for pile in counted),
        piles_unknown=every_pile - len(counted),
        piles_unmeasured=sum(bool(pile.log_count) and not pile.volume for pile in counted),
        piles_unvalued=at_risk.count(None),
    )
