"""Why boards missed the best grade, and what that cost."""

from collections import Counter, defaultdict

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from aggregator.store import rule_sets
from aggregator.yard.lots import thicknesses
from aggregator.yard.outturn import total, volume_and_value
from aggregator.yard.paging import Page, sliced
from aggregator.yard.periods import Period, Stretch, sums_over


class Downgrade(BaseModel):
    limit: str | None = Field(description="That decided their grade. Null for the boards whose grade a grader changed.")
    boards: int
    share: float = Field(description="Of all the graded boards that were selected.")
    value_lost: float | None = Field(
        description="Against the price of the best grade. Null if any of them lacks a volume or a price."
    )


def list_downgrades(db: Connection, period: Period, limit: int, cursor: str | None = None) -> Page[Downgrade]:
    """Commonest first."""
    keys, sums = ("lot_id", "rules", "grade", "deciding"), ("boards", "unmeasured", "area_mm2")
    found = list(sums_over(db, Stretch.of(db, period), keys, sums, lambda table: [table.c.grade != ""]))
    rules, thickness = rule_sets.several(db, {row[1] for row in found}), thicknesses(db, {row[0] for row in found})
    number, lost, graded = Counter[str](), defaultdict[str, list[float | None]](list), 0
    for lot_id, version, grade, deciding, boards, unmeasured, area_mm2 in found:
        graded, its = graded + boards, rules[version]
        if boards and grade != its.grades[0]:
            number[deciding] += boards
            less = its.prices[its.grades[0]] - its.prices[grade] if its.prices else None
            lost[deciding].append(volume_and_value(None if unmeasured else area_mm2, thickness[lot_id], less)[1])
    causes = [
        Downgrade(limit=name or None, boards=boards, share=round(boards / graded, 4), value_lost=total(lost[name]))
        for name, boards in sorted(number.items(), key=lambda cause: (-cause[1], cause[0]))
    ]
    return sliced(causes, limit, cursor)
