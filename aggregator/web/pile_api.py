"""The routes for piles, their logs, their cameras' setup and the advice."""

from typing import Annotated

from fastapi import Body, Depends, Query
from pydantic import BaseModel, Field

from aggregator.fusion.replay import Fuser
from aggregator.importing.pile_list import read_pile_list
from aggregator.line.settings import strict
from aggregator.stock.assumptions import AssumptionChanges, Assumptions
from aggregator.stock.calibration import Calibration, Polygon
from aggregator.stock.details import Details
from aggregator.store import piles as records
from aggregator.store import setups
from aggregator.store.assumptions import assume, assumed
from aggregator.store.changes import mention
from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import Enrolled, named
from aggregator.web.access import Caller, Reading, Store
from aggregator.web.routing import A_FILE, Content, Id, Paged, Time, found, routers_by_role
from aggregator.yard import logs, movements, piles, scenes
from aggregator.yard.paging import Page, sliced, to_ms
from aggregator.yard.saw_first import Ranked, saw_first

REPLAY_S = 2  # that an answer waits for a change to take effect

viewer, manager, _ = routers = routers_by_role()


def _pile(db: Reading, pile_id: Id) -> piles.Pile:
    return found(piles.get_pile(db, now_ms(), pile_id), "pile")


def _node(db: Reading, name: str) -> Enrolled:
    return named(db, name)


def afterwards(database: Database, pile_id: int) -> piles.Pile:
    Fuser(database).catch_up(REPLAY_S, pile_id)
    with database.reading() as db:
        return _pile(db, pile_id)


ThePile = Annotated[piles.Pile, Depends(_pile)]
TheNode = Annotated[Enrolled, Depends(_node)]


class PileQuery(Paged, piles.PileSelection):
    pass


class LogQuery(Paged, logs.LogSelection):
    pass


class MovementQuery(Paged, movements.MovementSelection):
    pass


class NewPile(Details):
    model_config = strict({"name": "North", "species": "spruce", "log_length_m": 4.8, "felled_on": "2026-11-04"})

    name: str


class PileChanges(Details):
    """A field that is left out stays as it is; null clears it."""

    model_config = strict({"price_per_m3": 105, "being_sawn": True})

    name: str | None = None


class Imported(BaseModel):
    created: int
    updated: int
    ignored_columns: list[str]


class Outline(BaseModel):
    model_config = strict({"points": [[20, 80], [620, 80], [620, 460], [20, 460]]})

    points: Polygon = Field(description="In pixels of the camera's picture.")


@viewer.get("/piles")
def list_piles(db: Reading, query: Annotated[PileQuery, Query()]) -> Page[piles.Pile]:
    return piles.list_piles(db, now_ms(), query.limit, query.cursor, query)


@viewer.get("/piles/{pile_id}")
def get_pile(db: Reading, pile: ThePile) -> logs.PileDetail:
    """With every log, and each camera's picture."""
    return logs.with_logs(db, pile)


@viewer.get("/piles/{pile_id}/scene")
def get_scene(db: Reading, pile: ThePile, at: Time = None) -> scenes.Scene:
    """For drawing: now, or at the end of the day, in UTC, that `at` lies in."""
    return scenes.scene_at(db, pile, to_ms(at) if at else None)


@viewer.get("/piles/{pile_id}/logs")
def list_logs(db: Reading, pile: ThePile, query: Annotated[LogQuery, Query()]) -> Page[logs.Log]:
    """Those that are in it now. The ones that only a person has counted are not listed."""
    return logs.list_logs(db, pile, query, query.limit, query.cursor)


@viewer.get("/piles/{pile_id}/logs/{log_id}")
def get_log(db: Reading, pile: ThePile, log_id: Id) -> logs.LogHistory:
    return found(logs.get_log(db, pile, log_id), "log")


@viewer.get("/piles/{pile_id}/movements")
def list_movements(db: Reading, pile: ThePile, query: Annotated[MovementQuery, Query()]) -> Page[movements.Movement]:
    """Newest first."""
    return movements.list_movements(db, pile, query.limit, query.cursor, query)


@viewer.get("/piles/{pile_id}/history")
def list_days(db: Reading, pile: ThePile, query: Annotated[Paged, Query()]) -> Page[movements.Day]:
    """A day an item, newest first."""
    return movements.list_days(db, pile.id, query.limit, query.cursor)


@viewer.get("/saw-first")
def list_saw_first(db: Reading, query: Annotated[Paged, Query()]) -> Page[Ranked]:
    return sliced(saw_first(piles.watched_piles(db, now_ms())), query.limit, query.cursor)


@viewer.get("/assumptions")
def get_assumptions(db: Reading) -> Assumptions:
    return assumed(db)


@manager.patch("/assumptions")
def change_assumptions(database: Store, changes: AssumptionChanges) -> Assumptions:
    """A field that is left out stays as it is."""
    with database.writing() as db:
        return assume(db, changes)


@manager.post("/piles", status_code=201)
def add_pile(database: Store, new: NewPile) -> piles.Pile:
    with database.writing() as db:
        pile_id = records.create(db, records.free_name(db, new.name), now_ms())
        records.describe(db, pile_id, new, now_ms())
        return _pile(db, pile_id)


@manager.post("/piles/import", openapi_extra=A_FILE)
def import_piles(database: Store, content: Content) -> Imported:
    """The body is a CSV or xlsx file. On any fault in it, nothing changes."""
    listed = read_pile_list(content)
    mention(database, ", ".join(listed.piles))
    with database.writing() as db:
        created = records.describe_all(db, listed.piles, now_ms())
    Fuser(database).catch_up(REPLAY_S)
    return Imported(created=created, updated=len(listed.piles) - created, ignored_columns=listed.ignored_columns)


@manager.patch("/piles/{pile_id}")
def change_pile(database: Store, pile: ThePile, changes: PileChanges) -> piles.Pile:
    with database.writing() as db:
        if changes.name is not None:
            records.rename(db, pile.id, changes.name)
        records.describe(db, pile.id, changes, now_ms())
    return afterwards(database, pile.id)


@manager.delete("/piles/{pile_id}", status_code=204)
def delete_pile(database: Store, pile: ThePile) -> None:
    """Only one that has no camera."""
    with database.writing() as db:
        records.delete(db, pile.id)


@viewer.get("/nodes/{name}/setups")
def list_setups(db: Reading, node: TheNode, query: Annotated[Paged, Query()]) -> Page[setups.SetupRecord]:
    """Every calibration and polygon that it was given, newest first."""
    return sliced(setups.records_of(db, node.id), query.limit, query.cursor)


@manager.put("/nodes/{name}/calibration")
def calibrate(
    database: Store, node: TheNode, caller: Caller, calibration: Annotated[Calibration, Body(discriminator="method")]
) -> piles.Pile:
    """In pixels of the camera's latest picture. It holds from the camera's last move to its next."""
    with database.writing() as db:
        setups.calibrate(db, node, calibration, setups.Signature(caller, now_ms()))
    return afterwards(database, node.place_id)


@manager.put("/nodes/{name}/polygon")
def set_polygon(database: Store, node: TheNode, caller: Caller, polygon: Outline) -> piles.Pile:
    """Only ends whose centre lies in it are counted."""
    with database.writing() as db:
        setups.set_polygon(db, node, polygon.points, setups.Signature(caller, now_ms()))
    return afterwards(database, node.place_id)


@manager.delete("/nodes/{name}/{setup}")
def withdraw_setup(database: Store, node: TheNode, caller: Caller, setup: setups.Setup) -> piles.Pile:
    withdraw = setups.calibrate if setup is setups.Setup.CALIBRATION else setups.set_polygon
    with database.writing() as db:
        withdraw(db, node, None, setups.Signature(caller, now_ms()))
    return afterwards(database, node.place_id)
