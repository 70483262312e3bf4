"""The routes by which a manager corrects what the cameras have made of a pile."""

from typing import Literal

from pydantic import BaseModel, Field

from aggregator.fusion.corrections import Correction
from aggregator.line.settings import strict
from aggregator.store import piles as records
from aggregator.store import setups
from aggregator.store.database import Database, now_ms
from aggregator.web.access import Caller, Store
from aggregator.web.pile_api import ThePile, afterwards
from aggregator.web.routing import Id, found, routers_by_role
from aggregator.yard import correcting, logs, piles
from protocol.log_states import LogState

MOST_LOGS = 100_000

_, manager, _ = routers = routers_by_role()


class TrueState(BaseModel):
    model_config = strict({"state": "cracked"})

    state: Literal["fresh", "weathered", "cracked", "stained", "broken"]


class TrueCount(BaseModel):
    model_config = strict({"log_count": 64})

    log_count: int = Field(ge=0, le=MOST_LOGS, description="All that lie in the pile now, seen or not.")


def _correct(database: Database, pile_id: int, log_id: int, correction: Correction, by: str) -> logs.LogHistory:
    with database.writing() as db:
        correcting.correct_log(db, pile_id, log_id, correction, setups.Signature(by, now_ms()))
    pile = afterwards(database, pile_id)
    with database.reading() as db:
        return found(logs.get_log(db, pile, log_id), "log")


@manager.post("/piles/{pile_id}/recount")
def recount(database: Store, pile: ThePile, caller: Caller) -> piles.Pile:
    """Takes the hidden logs out of the stock, and those known only to a camera that has not counted for a day."""
    with database.writing() as db:
        records.ask_recount(db, pile.id, now_ms(), caller)
    return afterwards(database, pile.id)


@manager.put("/piles/{pile_id}/count")
def correct_count(database: Store, pile: ThePile, caller: Caller, given: TrueCount) -> piles.Pile:
    """Logs beyond those that the cameras know become `logs_unseen`. A lower count takes out the least certain."""
    with database.writing() as db:
        correcting.correct_count(db, pile.id, given.log_count, setups.Signature(caller, now_ms()))
    return afterwards(database, pile.id)


@manager.put("/piles/{pile_id}/logs/{log_id}/state")
def correct_state(database: Store, pile_id: Id, log_id: Id, caller: Caller, given: TrueState) -> logs.LogHistory:
    """It stands until a camera finds new damage that is worse."""
    return _correct(database, pile_id, log_id, Correction(kind="state", state=LogState(given.state)), caller)


@manager.delete("/piles/{pile_id}/logs/{log_id}/state")
def withdraw_state(database: Store, pile_id: Id, log_id: Id, caller: Caller) -> logs.LogHistory:
    """The camera's judgement counts again."""
    return _correct(database, pile_id, log_id, Correction(kind="state"), caller)


@manager.delete("/piles/{pile_id}/logs/{log_id}")
def strike_log(database: Store, pile_id: Id, log_id: Id, caller: Caller) -> logs.LogHistory:
    """It is no log, or it has gone. It leaves the stock, and its end is not counted again while it stays as it is."""
    return _correct(database, pile_id, log_id, Correction(kind="strike"), caller)


@manager.post("/piles/{pile_id}/logs/{log_id}/restore")
def restore_log(database: Store, pile_id: Id, log_id: Id, caller: Caller) -> logs.LogHistory:
    """Puts back one that was struck out, while it is `restorable`."""
    return _correct(database, pile_id, log_id, Correction(kind="restore"), caller)
