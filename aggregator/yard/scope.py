"""What availability is asked for: a node, a pile, a line, or else the yard."""

from typing import Literal, Self

from pydantic import BaseModel, model_validator
from sqlalchemy import Connection

from aggregator.store import enrolment, lines, piles
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.names import NotFound
from aggregator.store.tables import nodes
from protocol.vocabulary import Subject


class Scope(BaseModel, extra="forbid"):  # a mistyped filter must not pass for the yard
    node: str | None = None
    pile: str | None = None
    line: str | None = None

    @model_validator(mode="after")
    def _one_at_most(self) -> Self:
        if [self.node, self.pile, self.line].count(None) < 2:
            raise ValueError("give only one of node, pile and line")
        return self

    def place_id(self, db: Connection) -> int | None:
        if self.node is not None:
            return enrolment.named(db, self.node).place_id
        if self.pile is not None:
            return piles.id_of(db, self.pile, NotFound)
        return None if self.line is None else lines.id_of(db, self.line)

    def nodes(self, db: Connection) -> list[Enrolled]:
        if self.node is not None:
            return [enrolment.named(db, self.node)]
        return enrolled(db) if (place_id := self.place_id(db)) is None else enrolled(db, nodes.c.place_id == place_id)


def kind_of(node: Enrolled) -> Literal["line", "pile"]:
    return "line" if node.subject is Subject.BOARD else "pile"
