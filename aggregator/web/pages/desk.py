"""What a page behind the sign-in works with: its filters as the API takes them, and the names that it offers."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection, Table, select

from aggregator.language.labels import rule_names
from aggregator.roles import Role
from aggregator.store import rule_sets
from aggregator.store.assumptions import assumed
from aggregator.store.settings import Settings
from aggregator.store.tables import places
from aggregator.web.access import Reading, at_least
from aggregator.web.pages.visit import Visit, Visitor
from aggregator.yard.outturn import OfAGrade

ROWS = 50  # of a table
FIRST_DAY, LAST_DAY = date(1971, 1, 1), date(2200, 1, 1)
USUAL_SHIFTS = {shift.name for shift in Settings.model_fields["shifts"].default}

Ranking = tuple[str, ...]


def pages_by_role() -> list[APIRouter]:
    """From viewer to admin."""
    return [APIRouter(dependencies=[Depends(at_least(role))]) for role in Role]


class Dates(BaseModel):
    first: date | None = Field(default=None, alias="from", ge=FIRST_DAY, le=LAST_DAY)
    last: date | None = Field(default=None, alias="to", ge=FIRST_DAY, le=LAST_DAY)
    days: int | None = Field(default=None, ge=1, le=3660)


def filters_of(query: BaseModel) -> dict[str, Any]:
    """For the address of an export."""
    return query.model_dump(mode="json", exclude={"limit", "cursor"}, exclude_defaults=True)


class Desk:
    def __init__(self, visitor: Visitor, db: Connection) -> None:
        self.visitor, self.db = visitor, db
        self.rankings = dict[str, Ranking]()  # by version

    def query[Query: BaseModel](self, kind: type[Query], *names: str, **given: object) -> Query:
        """Of the page's own parameters that are named, and what is given."""
        typed = {name: value for name in names if (value := self.visitor.asked.get(name, "").strip())}
        try:
            return kind.model_validate({name: value for name, value in given.items() if value is not None} | typed)
        except ValidationError as error:
            raise RequestValidationError([it | {"loc": ("query", *it["loc"])} for it in error.errors()]) from error

    def dates(self) -> dict[str, datetime]:
        """`since` and `until`, where they were asked for: whole days on the yard's clock."""
        asked, zone = self.query(Dates, "from", "to"), self.visitor.settings.zone
        ends = {"since": asked.first, "until": asked.last and asked.last + timedelta(days=1)}
        return {end: datetime.combine(day, time(), zone) for end, day in ends.items() if day}

    def period(self, usual_days: int) -> dict[str, datetime]:
        """Both ends."""
        asked, days = self.dates(), self.query(Dates, "days").days or usual_days
        until = asked.get("until", self.visitor.words.now)
        return {"since": asked.get("since", until - timedelta(days=days)), "until": until}

    def names(self, of: Table) -> list[str]:
        """Of the piles or the lines."""
        return sorted(self.db.scalars(select(places.c.name).join(of)), key=str.casefold)

    def rules_on_offer(self) -> dict[str, object]:
        known = [(rules.version, rules) for rules in rule_sets.every(self.db)]
        names = [rules.name for _, rules in known]
        choices = [(version, rules.name if names.count(rules.name) == 1 else version) for version, rules in known]
        return {"known_rules": known, "rule_choices": choices, "usual_rules": rule_sets.usual(self.db)}

    def ranking_of(self, version: str) -> Ranking:
        if version not in self.rankings:
            self.rankings[version] = rule_sets.stored(self.db, version).ranking
        return self.rankings[version]

    def mixed(self, by_grade: Iterable[OfAGrade]) -> list[tuple[Ranking, str | None, float]]:
        """Versions of rules that differ only in limits or prices share their grades. Best first."""
        shares = defaultdict[tuple[Ranking, str | None], float](float)
        for each in by_grade:
            shares[self.ranking_of(each.rules), each.grade] += each.share
        order = [(ranking, name) for ranking, _ in shares for name in (*ranking, None)]
        return [(*key, shares[key]) for key in dict.fromkeys([*order, *shares]) if key in shares]

    def render(self, template: str, /, **values: object) -> Response:
        words = self.visitor.words
        return self.visitor.render(
            template,
            assumed=assumed(self.db),
            named=lambda names: [(name, words.word(name)) for name in names],
            mixed=self.mixed,
            ranking_of=self.ranking_of,
            # Names that came with the product are translated. Users' own stay as they are.
            rule_word=lambda name: words.label(name) if name in rule_names() else name,
            shift_name=lambda name: words.label(name) if name in USUAL_SHIFTS else name,
            **values,
        )


async def _desk(visitor: Visit, db: Reading) -> Desk:
    return Desk(visitor, db)


AtDesk = Annotated[Desk, Depends(_desk)]
