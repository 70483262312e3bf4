"""What the aggregator made of a season, against the truth."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from sqlalchemy import select

from aggregator.alerts.concern import AlertKind
from aggregator.fusion.replay import state_of_pile
from aggregator.fusion.state import Cause, discs_in
from aggregator.stock.assumptions import Assumptions
from aggregator.stock.volume import cylinder_m3
from aggregator.store.enrolment import enrolled
from aggregator.store.tables import movements
from aggregator.yard.alerts import Alert, list_alerts
from aggregator.yard.logs import with_logs
from aggregator.yard.paging import to_ms
from aggregator.yard.piles import watched_piles
from protocol.discs import discs_of, pair
from protocol.log_states import state_of
from simulator.pile_face import UNDER_BARK
from simulator.season.plan import DAY_S
from simulator.season.run import Play
from simulator.season.world import EventKind, Shot

ALERTED_BY = {
    EventKind.THEFT: AlertKind.UNEXPECTED_REMOVAL,
    EventKind.OUTAGE: AlertKind.NODE_SILENT,
    EventKind.COVERED: AlertKind.VIEW_UNUSABLE,
    EventKind.KNOCK: AlertKind.CAMERA_MOVED,
}
IN_TIME_S = 4 * DAY_S


@dataclass(frozen=True)
class Score:
    days: int
    pictures: int
    logs_true: int
    logs_counted: int
    stock_error: float  # over and under, pile by pile, as a share of the true stock
    volume_error: float | None  # the same, under bark, of the piles that have a volume
    states_right: float
    logs_removed: int
    removals_found: int
    false_removals: int  # logs that were booked out in any way while they lay there, even if they were taken back
    logs_ever: int
    identity_kept: float
    fast_piles: int
    fast_piles_alerted: int
    incidents: int  # a theft, a camera without power, a covered lens, a knock
    incidents_alerted: int
    alerts: int
    false_alerts: int  # a second alert for one cause counts too


class Scorer:
    def __init__(self, play: Play) -> None:
        self._play, self._season = play, play.season
        with play.database.reading() as db:
            self._nodes = {node.name: node for node in enrolled(db)}
        self._true_ids = defaultdict[tuple[int, int], dict[int, int]](dict)  # by pile and log: ids, and when last
        self._pictures, self._at_s = 0, 0.0

    def note(self, shots: list[Shot]) -> None:
        """Which true log each of the aggregator's logs lies on."""
        self._pictures, self._at_s = self._pictures + len(shots), shots[0].at_s
        at_ms = self._play.time_ms(self._at_s)
        with self._play.database.reading() as db:
            for shot in shots:
                node, true_ids = self._nodes[shot.camera], list(shot.boxes)
                _, pile = state_of_pile(db, node.place_id)
                seen = [log for log in pile.seen_by(node.id) if log.sights[node.id].seen_ms == at_ms]
                truth = discs_of(shot.boxes.values(), pile.cameras[node.id].sway)
                ours = discs_in([log.sights[node.id] for log in seen])
                for own, theirs in zip(*pair(ours, truth, reach=0.5, ratio=2), strict=True):
                    self._true_ids[node.place_id, seen[own].number][true_ids[theirs]] = at_ms

    def score(self) -> Score:
        season = self._season
        with self._play.database.reading() as db:
            piles = [with_logs(db, pile) for pile in watched_piles(db, self._play.time_ms(self._at_s))]
            removals = db.execute(select(movements).where(movements.c.change < 0)).all()
            alerts = list_alerts(db, 10_000).items[::-1]
        names, stock = (
            {pile.id: pile.name for pile in piles},
            {pile.id: season.stock(pile.name, self._at_s) for pile in piles},
        )
        logs_true = sum(map(len, stock.values()))
        volumes = [
            (
                pile.volume.cylinder_m3,
                sum(cylinder_m3(UNDER_BARK * log.diameter_mm, pile.log_length_m) for log in stock[pile.id].values()),
            )
            for pile in piles
            if pile.volume and pile.log_length_m
        ]
        states = Counter(
            log.state is state_of(true.condition)
            for pile in piles
            for log in pile.logs
            if (true := stock[pile.id].get(self._true_id(pile.id, log.id)))
        )
        found = Counter[bool]()
        for row in removals:
            there = season.stock(names[row.pile_id], self._seconds(row.at_ms))
            true_ids = [self._true_id(row.pile_id, number) for number in row.logs]
            if row.cause == Cause.REMOVAL:
                found.update(true_id != 0 and true_id not in there for true_id in true_ids)
            else:
                found[False] += sum(true_id in there for true_id in true_ids)
        removed = {
            log for event in season.events if event.kind in (EventKind.REMOVAL, EventKind.THEFT) for log in event.logs
        }
        numbers = Counter(true_id for true_ids in self._true_ids.values() for true_id in true_ids)
        kept = sum(len(ids) == 1 and numbers[next(iter(ids))] == 1 for ids in self._true_ids.values())
        causes = [self._cause(alert) for alert in alerts]
        incidents = [event for event in season.events if event.kind in ALERTED_BY]
        fast = [pile.name for pile in season.piles if pile.fast]
        return Score(
            days=season.days,
            pictures=self._pictures,
            logs_true=logs_true,
            logs_counted=sum(pile.log_count or 0 for pile in piles),
            stock_error=round(sum(abs((pile.log_count or 0) - len(stock[pile.id])) for pile in piles) / logs_true, 4),
            volume_error=round(sum(abs(a - b) for a, b in volumes) / sum(b for _, b in volumes), 4)
            if volumes
            else None,
            states_right=round(states[True] / logs_true, 4),
            logs_removed=len(removed),
            removals_found=found[True],
            false_removals=found[False],
            logs_ever=logs_true + len(removed),
            identity_kept=round(kept / (logs_true + len(removed)), 4),
            fast_piles=len(fast),
            fast_piles_alerted=sum((AlertKind.DAMAGE_RISING, name) in causes for name in fast),
            incidents=len(incidents),
            incidents_alerted=sum(event in causes for event in incidents),
            alerts=len(alerts),
            false_alerts=sum(cause is None or cause in causes[:index] for index, cause in enumerate(causes)),
        )

    def _true_id(self, pile_id: int, number: int) -> int:
        """The latest; 0 if it never lay on a true log."""
        ids = self._true_ids.get((pile_id, number), {})
        return max(ids, key=ids.__getitem__, default=0)

    def _seconds(self, at_ms: int) -> float:
        return (at_ms - self._play.start_ms) / 1000

    def _cause(self, alert: Alert) -> object:
        """What in the season called for it; None if nothing did."""
        at_s, (pile,) = (
            self._seconds(to_ms(alert.opened_at)),
            [it for it in self._season.piles if it.name == alert.pile],
        )
        onset_day = self._season.onset_day(pile.name)
        if alert.kind is AlertKind.DAMAGE_RISING and onset_day is not None and at_s >= onset_day * DAY_S:
            return alert.kind, pile.name
        if alert.kind is AlertKind.PILE_TOO_OLD and at_s / DAY_S - pile.felled_day >= Assumptions().keeps(pile.species):
            return alert.kind, pile.name
        theirs = (
            event for event in self._season.events if event.pile == pile.name and event.camera in (None, alert.node)
        )
        # Logs that go as snow falls are taken to lie under it, so the time runs from the thaw.
        snow = [
            it for it in self._season.events if it.kind is EventKind.SNOW and it.since_s < at_s < it.until_s + IN_TIME_S
        ]
        earliest_s = min([at_s, *(spell.since_s for spell in snow)]) - IN_TIME_S
        timely = (event for event in theirs if earliest_s <= event.since_s <= at_s)
        return next((event for event in timely if ALERTED_BY.get(event.kind) is alert.kind), None)
