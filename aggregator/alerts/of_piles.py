"""What is wrong with a pile."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, select

from aggregator.alerts.concern import AlertKind, Review, Verdict, duration
from aggregator.fusion.state import DAY_MS, Cause
from aggregator.stock.risk import age_in_words, trend_in_words
from aggregator.store.tables import movements, piles, places
from aggregator.yard.movements import STANDING
from aggregator.yard.piles import Pile

REMOVAL_MS = 3 * DAY_MS  # for which an unexpected removal stays open
SUSPECT_RECOUNT = 0.25  # of the logs that are left


def recent_changes(db: Connection, now_ms: int) -> defaultdict[int, Counter[Cause]]:
    """By pile, what has become known lately of times at which it was not being sawn."""
    changes = defaultdict[int, Counter[Cause]](Counter)
    lately = movements.c.known_ms > now_ms - REMOVAL_MS, movements.c.since_ms > piles.c.sawn_until_ms
    query = select(piles.c.id, movements.c.cause, movements.c.change).join(movements).where(STANDING, *lately)
    for pile_id, cause, change in db.execute(query):
        changes[pile_id][Cause(cause)] += change
    return changes


def of_a_pile(pile: Pile, changes: Counter[Cause], review: Review) -> Iterator[Verdict]:
    if pile.catching_up:
        yield from ((kind, None) for kind in AlertKind)
        return
    limits, digest = review.limits, pile.digest
    # It closes at half the loss at which it opens, so that a pile near the limit does not come and go.
    rising = limits.rising_loss / (2 if review.opened_ms(AlertKind.DAMAGE_RISING, pile) else 1)
    if pile.trend and pile.trend.loss_share >= rising:
        yield AlertKind.DAMAGE_RISING, f"Damage is rising in {pile.name}: {trend_in_words(pile.trend)}."
    if pile.age and pile.age.days > pile.age.keeps_days:
        yield AlertKind.PILE_TOO_OLD, f"{pile.name} has lain too long: {age_in_words(pile.age)}."
    if not pile.being_sawn:
        removed, fewer = -changes[Cause.REMOVAL], -changes[Cause.RECOUNT]
        unmarked = f"{pile.name}, which is not marked as being sawn"
        if removed >= limits.least_removal:
            yield AlertKind.UNEXPECTED_REMOVAL, f"{removed} logs have left {unmarked}."
        elif fewer >= max(limits.least_removal, SUSPECT_RECOUNT * (pile.log_count or 0)):
            yield AlertKind.UNEXPECTED_REMOVAL, f"A recount found {fewer} logs fewer in {unmarked}."
    if digest.hidden_ms and (hidden_ms := (digest.counted_ms or 0) - digest.hidden_ms) >= limits.hidden_days * DAY_MS:
        hidden = f"{digest.hidden} logs of {pile.name} have been out of sight for {duration(hidden_ms)}"
        yield AlertKind.VIEW_UNUSABLE, f"{hidden}. Clear the view; if they have gone, ask for a recount."


def closing_words(db: Connection, alert: Row[Any]) -> str:
    """Whoever was told of a theft must also be told that there was none."""
    if alert.kind != AlertKind.UNEXPECTED_REMOVAL:
        return ""
    its = select(movements.c.withdrawn_ms).join(places, places.c.id == movements.c.pile_id)
    its = its.where(places.c.name == alert.pile, movements.c.cause == Cause.REMOVAL)
    since_then = db.scalars(its.where(movements.c.known_ms > alert.opened_ms - REMOVAL_MS)).all()
    return " They have turned up again, and were only hidden." if since_then and all(since_then) else ""
