"""A rule file, as a grader writes it."""

import hashlib
import math
import re
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Self

import tomli_w
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    model_validator,
)

from aggregator.grading.policy import Policy, Setting, unlearnt
from aggregator.store.names import plain, tidied
from protocol.errors import SetupError
from protocol.typed_file import TypedFile
from protocol.vocabulary import Keyword, Kind

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "rules").glob("*.toml"))}
USUAL = "softwood"
NONE, ANY = -1.0, math.inf
WORDS = {"none": NONE, "-": ANY, "any": ANY}
STEP_DOWN = 0.8  # without prices, a grade is taken to be worth this share of the one above it
SHARE = re.compile(r"([0-9]{1,3}) */ *([1-9][0-9]{0,2})")


class Measure(Keyword):
    PERCENT_OF_WIDTH = "percent_of_width"
    MILLIMETRES = "millimetres"
    PERCENT_OF_LENGTH = "percent_of_length"
    PERCENT_OF_FACE = "percent_of_face"
    COUNT_IN_WORST_METRE = "count_in_worst_metre"


def _bound(value: object) -> float:
    if isinstance(value, str) and (word := value.strip().lower()) in WORDS:
        return WORDS[word]
    if isinstance(value, str) and (share := SHARE.fullmatch(value.strip())):
        return 100 * int(share[1]) / int(share[2])
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1e6:
        raise ValueError(
            'must be a number from 0 to a million, without quotes or a unit; a share, as "1/6"; '
            '"none" where none is allowed; or "-" for no limit'
        )
    return float(value)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Name = Annotated[str, StringConstraints(min_length=1, max_length=60), AfterValidator(tidied)]
Bound = Annotated[
    float,
    PlainValidator(_bound, json_schema_input_type=float | str),
    PlainSerializer(lambda most: {NONE: "none", ANY: "-"}.get(most, most), float | str),
]
Price = Annotated[float, Field(ge=0, le=1e9)]
ONLY_WITH = {
    "join_under_mm": Measure.PERCENT_OF_LENGTH,
    "plus_percent_of_width": Measure.MILLIMETRES,
    "ignore_under_percent_of_width": Measure.COUNT_IN_WORST_METRE,
}


class Limit(TypedFile):
    name: Name = Field(description="As reasons will give it.")
    kinds: Annotated[tuple[Kind, ...], BeforeValidator(_listed)] = Field(
        min_length=1, description="The kinds of defect that it measures."
    )
    measure: Measure = Field(description="How it measures them.")
    most: tuple[Bound, ...] = Field(
        description='One for each grade: a number, `"none"`, `"-"` for no limit or, in percent, a share as `"1/6"`.'
    )
    plus_percent_of_width: float = Field(
        0, ge=0, le=100, description="With `millimetres`: so much of the board's width is allowed on top."
    )
    ignore_under_mm: float = Field(0, ge=0, description="A defect narrower than this, across the board, is left out.")
    ignore_under_percent_of_width: tuple[Bound, ...] = Field(
        (), description="With `count_in_worst_metre`: the same, with one entry for each grade."
    )
    join_under_mm: float = Field(
        0, ge=0, description="With `percent_of_length`: closer defects are one; without a scale, only those that touch."
    )

    @model_validator(mode="before")
    @classmethod
    def _common_slips(cls, values: object) -> object:
        given = values if isinstance(values, dict) else {}
        if misplaced := [key for key in given if key in RuleSet.model_fields and key not in cls.model_fields]:
            raise ValueError(f"{misplaced[0]}: belongs above the first [[limit]]")
        if "/" in str(given.get("most")) and "percent" not in str(given.get("measure")).lower():
            raise ValueError('most: a share, as "1/6", only goes with a measure in percent')
        return values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if Kind.LOG_END in self.kinds:
            raise ValueError("kinds: log_end is no defect of a board")
        for key, measure in ONLY_WITH.items():
            if getattr(self, key) and self.measure is not measure:
                raise ValueError(f"{key}: only goes with {measure}")
        for key in ("most", "ignore_under_percent_of_width"):
            if list(getattr(self, key)) != sorted(getattr(self, key)):
                raise ValueError(f"{key}: a lower grade cannot allow less than a better one; list the best first")
        return self

    @cached_property
    def counts(self) -> bool:
        return self.measure is Measure.COUNT_IN_WORST_METRE

    @cached_property
    def needs_scale(self) -> bool:
        return self.measure in (Measure.MILLIMETRES, Measure.COUNT_IN_WORST_METRE)


class RuleSet(TypedFile):
    model_config = {"coerce_numbers_to_str": True}  # grades = [1, 2, 3]  # noqa: RUF012

    name: Name = Field(description="Stored with every grade, with a hash of the limits and prices.")
    source: str = Field("", description="Where the numbers came from.")
    grades: tuple[Name, ...] = Field(min_length=1, max_length=30, description="Best first.")
    reject: Name = Field("Reject", description="The grade of a board that meets none of them.")
    not_seen: tuple[Name, ...] = Field((), max_length=30, description="What the rules also limit, and is not checked.")
    prices_per_m3: tuple[Price, ...] = Field((), description="One for each grade.")
    reject_price_per_m3: Price = Field(0, description="If rejects are worth something.")
    review_within_percent: float = Field(
        5, ge=0, le=50, description="Review a board whose grade would change with defects this much larger or smaller."
    )
    doubtful_under: float = Field(0.5, ge=0, le=1, description="Or without the defects under this confidence.")
    shortest_piece_mm: float = Field(1000, ge=100, description="Of a crosscut; a shorter one is worth nothing.")
    least_gain_percent: float = Field(
        3, ge=0.1, le=100, description="That a crosscut must gain, of the board's value in the dearest grade."
    )
    limit: tuple[Limit, ...] = Field(min_length=1, max_length=100, description="A grade must meet them all.")
    policy: Policy | None = Field(None, description="Written by Timberwatch, where the rules hold a learnt policy.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        grades = len(self.grades)
        if len({name.casefold() for name in self.ranking}) <= grades:
            raise ValueError("grades: every grade, and reject, needs a name of its own")
        if len(self.prices_per_m3) not in (0, grades):
            raise ValueError(
                f"prices_per_m3: needs one entry for each of {grades} grades, and has {len(self.prices_per_m3)}"
            )
        if self.policy and len(self.policy.worth) != grades + 1:
            raise ValueError("policy: it was learnt for other grades")
        for number, limit in enumerate(self.limit, 1):
            lists = {"most": limit.most, "ignore_under_percent_of_width": limit.ignore_under_percent_of_width}
            for key, entries in lists.items():
                if (entries or key == "most") and len(entries) != grades:
                    wrong = f"needs one entry for each of {grades} grades, and has {len(entries)}"
                    raise ValueError(f"limit no. {number}: {key}: {wrong}")
        return self

    @classmethod
    def named(cls, name_or_file: str) -> Self:
        path = SHIPPED.get(name_or_file.lower(), Path(name_or_file))
        if not path.exists():
            raise SetupError(f"{name_or_file}: neither a rule file nor a shipped rule set ({', '.join(SHIPPED)})")
        return cls.read(path)

    @cached_property
    def ranking(self) -> tuple[str, ...]:
        return (*self.grades, self.reject)

    @cached_property
    def limits_on(self) -> dict[Kind, tuple[int, ...]]:
        """As places in `limit`."""
        return {kind: tuple(at for at, limit in enumerate(self.limit) if kind in limit.kinds) for kind in Kind}

    @cached_property
    def prices(self) -> dict[str, float]:
        """By grade; empty without prices."""
        return (
            dict(zip(self.ranking, (*self.prices_per_m3, self.reject_price_per_m3), strict=True))
            if self.prices_per_m3
            else {}
        )

    @cached_property
    def worth(self) -> tuple[float, ...]:
        """By rank: the prices, or what is assumed without them."""
        return tuple(self.prices.values()) or (*(STEP_DOWN**rank for rank in range(len(self.grades))), 0)

    @property
    def as_written(self) -> Setting:
        """What holds without a policy."""
        return unlearnt(self.review_within_percent, self.doubtful_under)

    @cached_property
    def unpriced(self) -> Self:
        return self._changed(prices_per_m3=(), reject_price_per_m3=0)

    @cached_property
    def limits_version(self) -> str:
        """The version without prices or policy. Rules that share it share what graders said, and what was learnt."""
        return self.unpriced.with_policy(None).version

    def with_policy(self, policy: Policy | None) -> Self:
        return self if policy == self.policy else self._changed(policy=policy)

    def _changed(self, **changes: object) -> Self:
        return self.model_validate(self.model_dump(exclude_defaults=True, exclude=set(changes)) | changes)

    @cached_property
    def version(self) -> str:
        """Changes with any limit, price or policy, and not with comments or layout."""
        content = self.model_dump_json(exclude={"source"}, exclude_defaults=True)
        return f"{self.name}@{hashlib.sha256(content.encode()).hexdigest()[:8]}"

    @cached_property
    def as_json(self) -> str:
        return self.model_dump_json()

    def as_file(self) -> bytes:
        """That gives the same version. Shipped rules come with their comments."""
        if self.name in SHIPPED and shipped(self.name).version == self.version:
            return SHIPPED[self.name].read_bytes()
        values = self.model_dump(mode="json", exclude_defaults=True)
        limits = [f"[[limit]]\n{tomli_w.dumps(limit)}" for limit in values.pop("limit")]  # or short ones go inline
        policy = [tomli_w.dumps({"policy": values.pop("policy")}, indent=0)] if self.policy else []
        return "\n".join([tomli_w.dumps(values), *limits, *policy]).encode()

    def spelt(self, grade: str) -> str:
        """The grade that a person means, whatever the case."""
        for name in self.ranking:
            if name.casefold() == plain(grade):
                return name
        raise SetupError(f"{grade}: not a grade of the rules {self.name}; theirs are {', '.join(self.ranking)}")

    def priced(self, given: Mapping[str, float]) -> Self:
        """The same rules. A grade that is left out keeps its price."""
        prices = {self.reject: 0} | self.prices | {self.spelt(grade): price for grade, price in given.items()}
        if lacking := [grade for grade in self.grades if grade not in prices]:
            raise SetupError(f"every grade needs a price; there is none for {', '.join(lacking)}")
        changes = {"prices_per_m3": [prices[name] for name in self.grades], "reject_price_per_m3": prices[self.reject]}
        return self.checked(self.model_dump(exclude_defaults=True) | changes, "prices")


@cache
def shipped(name: str) -> RuleSet:
    return RuleSet.read(SHIPPED[name])
