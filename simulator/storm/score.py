"""Holds the database against the ledgers."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from aggregator.ingest.streams import Loss
from aggregator.store.database import now_ms
from aggregator.store.enrolment import enrolled
from aggregator.store.tables import alerts, board_counts, boards, nodes, quarantine, reports
from aggregator.yard.availability import time_shares
from aggregator.yard.gaps import list_gaps
from aggregator.yard.intervals import Span, covered
from aggregator.yard.paging import to_ms
from protocol import wire_pb2 as wire
from protocol.mqtt import Message
from simulator.storm.cast import FRESH_S, Cast, Player
from simulator.storm.scenario import Feed, Scenario

PLACED_WITHIN_MS = 1000
REPORT_BYTES, LONGEST_OUTAGE_S = 1000, 60  # an outbox that holds more than these make has no excuse to overflow


@dataclass(frozen=True)
class Score:
    passed: bool
    database: str
    faults: int
    reports_captured: int
    reports_stored: int
    reports_in_gaps: int  # a full or harmed outbox took them, and the aggregator shows it
    reports_lost: int  # any other that is missing
    reports_doubled: int
    reports_invented: int
    reports_misplaced: int  # in time, by over a second
    gaps_miscounted: int  # nodes whose gaps claim another number than is missing
    totals_off_by: int
    messages_rejected: int
    reports_quarantined: int
    sorter_commands: int
    sorter_commands_repeated: int
    alerts: int
    alerts_lost: int
    crashes: int  # of a process that nobody had killed
    node_uptime: float
    node_uptime_in_ledger: float
    data_availability: float
    data_availability_in_ledger: float


def score(scenario: Scenario, cast: Cast, commands: Sequence[Message], faults: int, crashes: int) -> Score:
    period = round(1000 * (cast.start_s + 1)), round(1000 * (cast.start_s + scenario.seconds))
    length = max(1, period[1] - period[0]) * len(cast.players)
    counts = Counter[str]()
    with cast.database.reading() as db:
        for player in cast.players.values():
            counts.update(_of_a_node(db, player, cast.pictures(player.plan)))
        overall, _, _ = time_shares(db, enrolled(db), period, now_ms())
        totalled = db.scalar(select(func.sum(board_counts.c.boards))) or 0
        rejected = db.scalar(select(func.sum(nodes.c.rejected_messages))) or 0
        opened = db.scalars(select(alerts.c.id)).all()
        quarantined = db.scalar(select(func.count()).select_from(quarantine)) or 0
    told = [line for _, message in cast.webhook.taken for line in message.splitlines() if not line.startswith("Closed")]
    sorted_ = Counter(json.loads(message.payload)["image"] for message in commands)
    faulty = {
        **{name: counts[name] for name in ("reports_lost", "reports_doubled", "reports_invented", "reports_misplaced")},
        "gaps_miscounted": counts["gaps_miscounted"],
        "totals_off_by": abs(totalled - counts["reports_stored"]),
        "sorter_commands_repeated": sorted_.total() - len(sorted_),
        "alerts_lost": len(set(opened) - {int(number) for number in re.findall(r"\(alert (\d+)\)", " ".join(told))}),
        "crashes": crashes,
    }
    shares = (
        (overall.nodes.share or 0) * overall.nodes.period_s * 1000 / length,
        sum(covered(_runs(player, period), period) for player in cast.players.values()) / length,
        overall.data.share or 0,
        sum(covered(_fresh(player), period) for player in cast.players.values()) / length,
    )
    apart_points = 100 * max(abs(shares[0] - shares[1]), abs(shares[2] - shares[3]))
    enough = counts["reports_stored"] >= scenario.least_reports
    uptime, true_uptime, fresh, truly_fresh = (round(share, 5) for share in shares)
    return Score(
        passed=enough and not any(faulty.values()) and apart_points <= scenario.availability_within_points,
        database=scenario.database,
        faults=faults,
        reports_captured=counts["reports_captured"],
        reports_stored=counts["reports_stored"],
        reports_in_gaps=counts["reports_in_gaps"],
        messages_rejected=rejected,
        reports_quarantined=quarantined,
        sorter_commands=sorted_.total(),
        alerts=len(opened),
        node_uptime=uptime,
        node_uptime_in_ledger=true_uptime,
        data_availability=fresh,
        data_availability_in_ledger=truly_fresh,
        **faulty,
    )


def _of_a_node(db: Connection, player: Player, pictures: int) -> dict[str, int]:
    ledger, plan, stored, misplaced = player.ledger, player.plan, Counter[int](), 0
    files = plan.source is Feed.FILES
    query = select(reports.c.body, boards.c.captured_ms).join(boards).join(nodes, nodes.c.id == reports.c.node_id)
    for body, captured_ms in db.execute(query.where(nodes.c.name == plan.name)):
        stored[number := int(wire.Report.FromString(body).picture)] += 1
        misplaced += not files and abs(captured_ms - 1000 * ledger.took_s.get(number, 0)) > PLACED_WITHIN_MS
    # A camera's picture that was in the node's hands when it was killed may or may not have been kept.
    captured = set(range(1, pictures + 1)) if files else ledger.kept | (ledger.took_s.keys() & stored.keys())
    missing, in_hand = captured - stored.keys(), len(ledger.took_s.keys() - captured)
    cramped = plan.outbox_mb * 1e6 < plan.reports_per_s * REPORT_BYTES * LONGEST_OUTAGE_S
    excused = {Loss.OUTBOX_FULL: cramped, Loss.OUTBOX_DESTROYED: ledger.outbox_harmed}
    gaps = list_gaps(db, 10**6, node=plan.name).items
    shown = [
        (to_ms(gap.since) - PLACED_WITHIN_MS, to_ms(gap.until) + PLACED_WITHIN_MS)
        for gap in gaps
        if excused.get(gap.cause)
    ]
    in_gaps = {
        number
        for number in (() if files else missing - ledger.receipted)
        if any(since <= 1000 * ledger.took_s[number] <= until for since, until in shown)
    }
    claimed, exact = sum(gap.reports for gap in gaps), not any(gap.maybe_more for gap in gaps)
    miscounted = claimed > len(missing) + in_hand or (exact and claimed < len(missing))
    return {
        "reports_captured": len(captured),
        "reports_stored": stored.total(),
        "reports_in_gaps": len(in_gaps),
        "reports_lost": len(missing - in_gaps),
        "reports_doubled": stored.total() - len(stored),
        "reports_invented": len(stored.keys() - captured),
        "reports_misplaced": misplaced,
        "gaps_miscounted": miscounted and not files,  # whose pictures are read again
    }


def _runs(player: Player, period: Span) -> list[Span]:
    return [(round(1000 * since), round(min(1000 * until, period[1]))) for since, until in player.ledger.runs]


def _fresh(player: Player) -> list[Span]:
    return [(round(1000 * at_s), round(1000 * (taken_s + FRESH_S))) for taken_s, at_s in player.ledger.stored.values()]
