"""Where each pile lies on the plan of the yard, which is a grid."""

from itertools import count
from math import ceil, sqrt

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, select

from aggregator.store.names import NotFound
from aggregator.store.statements import store
from aggregator.store.tables import pile_spots, piles

MOST_ACROSS, MOST_DOWN = 100, 200
LEAST_ACROSS = 3  # a phone's width

Cells = dict[int, tuple[int, int]]  # by pile


class Cell(BaseModel):
    """From 0, at the top left."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"across": 2, "down": 0}]})

    across: int = Field(ge=0, lt=MOST_ACROSS)
    down: int = Field(ge=0, lt=MOST_DOWN)


def cells_of(db: Connection) -> Cells:
    """A pile that nobody has placed takes the first free cell."""
    rows = db.execute(
        select(piles.c.id, *pile_spots.c["across", "down"]).outerjoin(pile_spots).order_by(piles.c.id)
    ).all()
    taken = {(across, down) for _, across, down in rows}
    width = min(MOST_ACROSS, max(LEAST_ACROSS, ceil(sqrt(len(rows)))))
    free = (cell for number in count() if (cell := (number % width, number // width)) not in taken)
    return {pile_id: next(free) if across is None else (across, down) for pile_id, across, down in rows}


def move(db: Connection, pile_id: int, to: Cell) -> None:
    """A pile that lies there changes places with it, and every other stays where it is from now on."""
    cells, wanted = cells_of(db), (to.across, to.down)
    if pile_id not in cells:
        raise NotFound("There is no such pile.")
    cells |= {other: cells[pile_id] for other, cell in cells.items() if cell == wanted} | {pile_id: wanted}
    store(db, pile_spots, [{"pile_id": each, "across": across, "down": down} for each, (across, down) in cells.items()])
