"""What boards come to: their number, volume and value, grade by grade."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from pydantic import BaseModel, Field

from aggregator.grading.rule_set import RuleSet
from aggregator.line.settings import StockState
from aggregator.line.tally import Count


class Amount(BaseModel):
    boards: int
    volume_m3: float | None = Field(description="Null without a thickness, or if a graded board has no scale.")
    value: float | None = Field(description="Null also without prices.")


class OfAGrade(Amount):
    grade: str | None = Field(description="Null for the boards that could not be judged.")
    rules: str
    share: float = Field(description="Of all the boards.")
    price_per_m3: float | None
    state: StockState = StockState.LOOSE
    moved_at: datetime | None = None
    moved_by: str | None = None


class Outturn(Amount):
    """The volume and value are those of the boards that the cameras could judge."""

    not_judged: int
    for_review: int
    face_missing: int = Field(description="If these are many, faces are not being paired, and boards count twice.")
    sound_share: float | None = Field(description="Of the graded boards, those that are no rejects.")
    yield_share: float | None = Field(
        description="The volume of the boards that are no rejects, over that of the logs."
    )
    by_grade: list[OfAGrade] = Field(description="Best first.")


def volume_and_value(
    area_mm2: int | None, thickness_mm: float | None, price_per_m3: float | None
) -> tuple[float | None, float | None]:
    if area_mm2 is None or not thickness_mm:
        return None, None
    volume = area_mm2 * thickness_mm / 1e9
    return round(volume, 6), None if price_per_m3 is None else round(volume * price_per_m3, 2)


def total(values: Iterable[float | None]) -> float | None:
    """A part must not pass for the whole."""
    listed = list(values)
    return None if None in listed else round(sum(filter(None, listed)), 6)


def outturn(
    counts: Sequence[Count],
    rules: Mapping[str, RuleSet],
    thickness_mm: Mapping[int, float | None],
    logs_m3: float | None,
) -> Outturn:
    """The thickness is by lot."""
    boards, alike = sum(count.boards for count in counts), defaultdict[tuple[str, int], list[Count]](list)
    for count in counts:
        alike[count.rules, (*rules[count.rules].ranking, "").index(count.grade)].append(count)
    by_grade = [_of_a_grade(own, rules[version], thickness_mm, boards) for (version, _), own in sorted(alike.items())]
    graded = [each for each in by_grade if each.grade]
    sound, judged = [each for each in graded if each.grade != rules[each.rules].reject], sum(g.boards for g in graded)
    sound_m3 = total(each.volume_m3 for each in sound)
    return Outturn(
        boards=boards,
        volume_m3=total(each.volume_m3 for each in graded) if graded else None,
        value=total(each.value for each in graded) if graded else None,
        not_judged=boards - judged,
        face_missing=sum(count.face_missing for count in counts),
        for_review=sum(count.review for count in counts),
        sound_share=round(sum(each.boards for each in sound) / judged, 4) if graded else None,
        yield_share=round(sound_m3 / logs_m3, 4) if graded and sound_m3 is not None and logs_m3 else None,
        by_grade=by_grade,
    )


def _of_a_grade(counts: list[Count], rules: RuleSet, thickness_mm: Mapping[int, float | None], of: int) -> OfAGrade:
    grade, boards = counts[0].grade, sum(count.boards for count in counts)
    price = rules.prices.get(grade)
    volumes, values = zip(
        *(volume_and_value(None if c.unmeasured else c.area_mm2, thickness_mm[c.lot_id], price) for c in counts),
        strict=True,
    )
    return OfAGrade(
        boards=boards,
        volume_m3=total(volumes),
        value=total(values),
        grade=grade or None,
        rules=counts[0].rules,
        share=round(boards / of, 4),
        price_per_m3=price,
    )
