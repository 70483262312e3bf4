"""Saw lines, each with its settings, its sorters and the lot that it is running."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, exists, func, select

from aggregator.line.settings import LineSettings
from aggregator.store import rule_sets
from aggregator.store.names import NotFound, plain
from aggregator.store.sorters import Sorter, sorters_where
from aggregator.store.tables import lines, lots, nodes, places, sorters
from protocol.errors import SetupError
from protocol.vocabulary import Subject

_FACES = (
    select(func.count(nodes.c.face.distinct()))
    .where(nodes.c.place_id == lines.c.id, nodes.c.revoked_ms.is_(None))
    .scalar_subquery()
)
_LOT = select(lots.c.id, lots.c.since_ms, lots.c.rules)
_LINES = (
    _LOT.add_columns(
        lines.c.id, places.c.name, lines.c.settings, _FACES, exists().where(sorters.c.place_id == lines.c.id)
    )
    .select_from(lines.join(places).join(lots, lots.c.place_id == lines.c.id))
    .where(lots.c.until_ms.is_(None), lines.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(lines.c.id)
)
_LOT_AT = (
    _LOT.where(lots.c.place_id == bindparam("line"), lots.c.since_ms <= bindparam("at_ms"))
    .order_by(lots.c.since_ms.desc(), lots.c.id.desc())
    .limit(1)
)
_settings = lru_cache(256)(LineSettings.model_validate_json)


class LotRun(NamedTuple):
    id: int
    since_ms: int
    rules: str | None  # None for the usual ones


class Line(NamedTuple):
    id: int
    name: str
    settings: LineSettings
    two_faced: bool  # it has a camera for each face
    sorters: list[Sorter]
    running: LotRun


def lines_of(db: Connection, ids: Collection[int]) -> dict[int, Line]:
    found = {}
    for *lot, line_id, name, settings, faces, sorted_ in db.execute(_LINES, {"ids": list(ids)}).all():
        its_sorters = sorters_where(db, sorters.c.place_id == line_id) if sorted_ else []
        found[line_id] = Line(line_id, name, _settings(settings), faces > 1, its_sorters, LotRun(*lot))
    return found


def lot_at(db: Connection, line: Line, at_ms: int) -> LotRun:
    """A line's lots follow each other without a gap, from the beginning of time."""
    if at_ms >= line.running.since_ms:
        return line.running
    return LotRun(*db.execute(_LOT_AT, {"line": line.id, "at_ms": at_ms}).one())


def ids_by_name(db: Connection) -> dict[str, int]:
    """Case does not tell lines apart."""
    return {name.casefold(): line_id for name, line_id in db.execute(select(places.c.name, places.c.id).join(lines))}


def every_line(db: Connection) -> list[Line]:
    return list(lines_of(db, ids_by_name(db).values()).values())


def id_of(db: Connection, name: str | None) -> int:
    """Where there is only one line, it needs no name."""
    every = db.execute(select(places.c.id, places.c.name).join(lines).order_by(places.c.id)).all()
    wanted = name and plain(name)
    if len(found := [line_id for line_id, its in every if wanted in (None, its.casefold())]) == 1:
        return int(found[0])
    there_are = f"there are: {', '.join(its for _, its in every)}" if every else "enrolling its camera makes one"
    raise NotFound(f"there is no line named {name}; {there_are}" if name else f"line: needs to be given; {there_are}")


def named(db: Connection, name: str | None) -> Line:
    return lines_of(db, [line_id := id_of(db, name)])[line_id]


def create(db: Connection, name: str, at_ms: int) -> int:
    """Under a name that is checked and free."""
    place = places.insert().values(subject=Subject.BOARD, name=name, created_ms=at_ms).returning(places.c.id)
    line_id: int = db.execute(place).scalar_one()
    db.execute(lines.insert().values(id=line_id))
    db.execute(lots.insert().values(place_id=line_id, since_ms=0))
    return line_id


def is_in_use(db: Connection, place_id: int) -> bool:
    """It has been given settings, a sorter or a lot."""
    line = lines_of(db, [place_id]).get(place_id)
    return bool(line and (line.settings.model_fields_set or line.sorters or line.running.since_ms))


def without_a_lane(db: Connection, line: Line) -> list[str]:
    """The running lot's grades that go to the default lane."""
    rules = rule_sets.stored(db, line.running.rules) if line.running.rules else rule_sets.usual(db)
    return [grade for grade in rules.grades if grade not in line.settings.lanes_of(rules)]


def configure(db: Connection, line: Line, changes: LineSettings) -> Line:
    """Only the fields that were given change."""
    known = {grade.casefold() for rules in rule_sets.every(db) for grade in rules.ranking}
    if unknown := [grade for grade in changes.lanes if grade.casefold() not in known]:
        raise SetupError(f"lanes: {unknown[0]} is not a grade of any rules that are shipped, or were loaded here")
    changed = LineSettings(**line.settings.model_dump(exclude_unset=True) | changes.model_dump(exclude_unset=True))
    db.execute(lines.update().where(lines.c.id == line.id).values(settings=changed.model_dump_json(exclude_unset=True)))
    return line._replace(settings=changed)
