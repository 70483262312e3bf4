"""The routes for the yard's settings, its plan and its retention."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel
from sqlalchemy import select

from aggregator.store.settings import Settings, settings_of, settle
from aggregator.store.tables import piles, places
from aggregator.upkeep.retention import Retention, retain, retention_of
from aggregator.web.access import Reading, Store
from aggregator.web.routing import Id, Paged, routers_by_role
from aggregator.yard import plan
from aggregator.yard.paging import Page, sliced

viewer, manager, admin = routers = routers_by_role()


class Placed(BaseModel):
    pile_id: int
    name: str
    across: int
    down: int


@viewer.get("/settings")
def get_settings(db: Reading) -> Settings:
    """The yard's name, time zone, language and shifts."""
    return settings_of(db)


@manager.patch("/settings")
def change_settings(database: Store, changes: Settings) -> Settings:
    """A field that is left out stays as it is. The time zone and the shifts hold for the past too."""
    with database.writing() as db:
        return settle(db, changes)


@viewer.get("/plan")
def list_plan(db: Reading, query: Annotated[Paged, Query()]) -> Page[Placed]:
    """The cell of each pile on the plan of the yard."""
    names = dict(db.execute(select(places.c.id, places.c.name).join(piles)).all())
    placed = [Placed(pile_id=each, name=names[each], across=x, down=y) for each, (x, y) in plan.cells_of(db).items()]
    return sliced(placed, query.limit, query.cursor)


@manager.put("/plan/{pile_id}", status_code=204)
def move_pile(database: Store, pile_id: Id, to: plan.Cell) -> None:
    """A pile that lies there changes places with it."""
    with database.writing() as db:
        plan.move(db, pile_id, to)


@viewer.get("/retention")
def get_retention(db: Reading) -> Retention:
    """How long single reports and their pictures are kept."""
    return retention_of(db)


@admin.patch("/retention")
def change_retention(database: Store, changes: Retention) -> Retention:
    """What is older is deleted for good, beginning within a minute."""
    with database.writing() as db:
        return retain(db, changes)
