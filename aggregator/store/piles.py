"""Piles as people record them."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from aggregator.stock.details import Details
from aggregator.store import statements
from aggregator.store.names import Conflict, checked_name, plain
from aggregator.store.tables import alerts, checkpoints, corrections, lots, nodes, piles, places
from aggregator.yard.paging import to_time
from protocol.errors import InputError, SetupError
from protocol.vocabulary import Subject

AFTER_EVERYTHING_MS = 2**62

_FROM = bindparam("from_ms", type_=piles.c.due_ms.type)
_MARK = (
    piles.update()
    .where(piles.c.id == bindparam("pile_id"), piles.c.due_ms.is_(None) | (piles.c.due_ms > _FROM))
    .values(due_ms=_FROM)
)
_NEW_PLACE, _NEW_PILE = places.insert().returning(places.c.id), piles.insert()
_DESCRIBED = select(
    *piles.c["id", "details", "dated_ms", "sawn_until_ms"], places.c.name, (piles.c.digest != "{}").label("folded")
).join_from(piles, places)
_FIELDS = set(Details.model_fields)


def mark_due(db: Connection, pile_id: int, from_ms: int) -> None:
    """Its state has to be folded again from this time."""
    db.execute(_MARK, {"pile_id": pile_id, "from_ms": from_ms})


def ids_by_name(db: Connection) -> dict[str, int]:
    """Case does not tell piles apart."""
    return {name.casefold(): pile_id for name, pile_id in db.execute(select(places.c.name, places.c.id).join(piles))}


def id_of(db: Connection, name: str, error: type[SetupError] = SetupError) -> int:
    if pile_id := ids_by_name(db).get(plain(name)):
        return pile_id
    raise error(f"there is no pile named {name}")


def create(db: Connection, name: str, at_ms: int) -> int:
    """Under a name that is checked and free."""
    pile_id: int = db.execute(_NEW_PLACE, {"subject": Subject.PILE, "name": name, "created_ms": at_ms}).scalar_one()
    db.execute(_NEW_PILE, {"id": pile_id})
    return pile_id


def free_name(db: Connection, name: str, pile_id: int | None = None) -> str:
    name = checked_name(name, "pile")
    if ids_by_name(db).get(name.casefold(), pile_id) != pile_id:
        raise Conflict(f"a pile named {name} exists already")
    return name


def rename(db: Connection, pile_id: int, name: str) -> None:
    name, its = free_name(db, name, pile_id), places.c.id == pile_id
    its_alerts = alerts.c.pile == select(places.c.name).where(its).scalar_subquery()
    db.execute(alerts.update().where(its_alerts).values(pile=name))
    db.execute(places.update().where(its).values(name=name))


def describe(db: Connection, pile_id: int, changes: Details, at_ms: int) -> None:
    """Only the fields that were given change."""
    _describe(db, {pile_id: changes}, at_ms)


def describe_all(db: Connection, listed: dict[str, Details], at_ms: int) -> int:
    """By name; the number of piles that are new."""
    known = ids_by_name(db)
    _describe(db, {known.get(name.casefold()) or create(db, name, at_ms): its for name, its in listed.items()}, at_ms)
    return sum(name.casefold() not in known for name in listed)


def _describe(db: Connection, by_pile: dict[int, Details], at_ms: int) -> None:
    rows, changed = {row.id: row for row in db.execute(_DESCRIBED.where(statements.among(db, piles.c.id, by_pile)))}, []
    for pile_id, changes in by_pile.items():
        old = Details(**(row := rows[pile_id]).details)
        new = old.model_copy(update={name: getattr(changes, name) for name in changes.model_fields_set & _FIELDS})
        if changes.felled_on and changes.felled_on > to_time(at_ms).date() + timedelta(1):
            raise InputError(f"{row.name}: the felling date {changes.felled_on} is in the future")
        values = {
            "details": new.model_dump(mode="json", exclude_defaults=True),
            "dated_ms": row.dated_ms | {name: at_ms for name, value in new if value != getattr(old, name)},
            "sawn_until_ms": at_ms if old.being_sawn else row.sawn_until_ms,
        }
        changed.append(values | {"id": pile_id})
        if row.folded and (old.log_length_m, old.bark_mm) != (new.log_length_m, new.bark_mm):
            mark_due(db, pile_id, AFTER_EVERYTHING_MS)
    statements.change(db, piles, changed)


def is_described(db: Connection, place_id: int) -> bool:
    sawn = db.scalar(select(lots.c.id).where(lots.c.pile_id == place_id).limit(1))
    counted = db.scalar(select(corrections.c.id).where(corrections.c.pile_id == place_id).limit(1))
    return bool(sawn or counted or db.scalar(select(piles.c.details).where(piles.c.id == place_id)))


def ask_recount(db: Connection, pile_id: int, at_ms: int, by: str) -> None:
    add_correction(db, pile_id, {}, by, at_ms)


def add_correction(db: Connection, pile_id: int, change: dict[str, Any], by: str, at_ms: int) -> None:
    """After every look that has been folded, also one whose clock ran ahead."""
    at_ms = max(
        at_ms, db.scalar(select(func.max(checkpoints.c.at_ms) + 1).where(checkpoints.c.pile_id == pile_id)) or 0
    )
    db.execute(corrections.insert().values(pile_id=pile_id, at_ms=at_ms, created_by=by, change=change))
    mark_due(db, pile_id, at_ms)


def delete(db: Connection, pile_id: int) -> None:
    if camera := db.scalar(select(nodes.c.name).where(nodes.c.place_id == pile_id).limit(1)):
        raise Conflict(f"the node {camera} is enrolled on this pile, so it cannot be deleted")
    if lot_id := db.scalar(select(lots.c.id).where(lots.c.pile_id == pile_id).limit(1)):
        raise Conflict(f"lot {lot_id} was sawn from this pile, so it cannot be deleted")
    db.execute(places.delete().where(places.c.id == pile_id))
