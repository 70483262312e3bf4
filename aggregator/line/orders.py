"""What a manager asks for when a lot begins or is regraded, from the API and the command line alike."""

from pydantic import AwareDatetime, BaseModel, Field
from sqlalchemy import Connection

from aggregator.grading.rule_set import Name, Price, RuleSet
from aggregator.line.regrade import Regrading, regrade
from aggregator.line.settings import LotDetails, strict
from aggregator.store import lines, lots, policies, rule_sets
from aggregator.store.database import Database, now_ms
from aggregator.yard.lots import Lot, get_lot
from aggregator.yard.paging import to_ms


class Terms(BaseModel):
    rules: str | None = Field(default=None, description="A name or a version, as `GET rules` lists them.")
    prices_per_m3: dict[Name, Price] = Field(default={}, description="By grade.")

    def applied_to(self, db: Connection, present: RuleSet, from_file: RuleSet | None) -> RuleSet | None:
        """None if nothing was asked. Other rules with the same grades keep the prices, unless they have their own."""
        if not (from_file or self.rules or self.prices_per_m3):
            return None
        rules = from_file or (rule_sets.named(db, self.rules) if self.rules else present)
        if present.prices and not rules.prices and rules.ranking == present.ranking:
            rules = rules.priced(present.prices)
        return rules.priced(self.prices_per_m3) if self.prices_per_m3 else rules


class NewGrades(Terms):
    model_config = strict({"rules": "en", "dry_run": True})

    remeasure: bool = Field(default=False, description="By each camera's present scale, after that was mended.")
    dry_run: bool = False

    def of_lot(self, db: Connection, lot_id: int, from_file: RuleSet | None = None) -> Regrading:
        asked = self.applied_to(db, present := lots.rules_of(db, lot_id), from_file)
        return Regrading(asked or present, bool(asked), self.remeasure, self.dry_run, not (from_file or self.rules))


class NewLot(Terms, LotDetails):
    model_config = strict(
        {"name": "Order 4711", "thickness_mm": 25, "prices_per_m3": {"Special": 400, "1": 320, "2": 250, "3": 160}}
    )

    line: str | None = Field(default=None, description="Needed where there are several.")
    since: AwareDatetime | None = Field(default=None, description="By default now; earlier for one that was forgotten.")


def start_lot(database: Database, new: NewLot, from_file: RuleSet | None = None) -> Lot:
    with database.writing() as db:
        now, line, usual = now_ms(), lines.named(db, new.line), rule_sets.usual(db)
        rules = new.applied_to(db, usual, from_file)
        lot = get_lot(db, lots.change_over(db, line, new, rules, to_ms(new.since) if new.since else now, now))
        in_force = policies.in_force(db, rules or usual, now)
    if any(each.rules != in_force.version for each in lot.by_grade):
        regrade(database, lot.id, Regrading(in_force, chosen=False))
        with database.reading() as db:
            return get_lot(db, lot.id)
    return lot
