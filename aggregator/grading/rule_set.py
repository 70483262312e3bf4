"""A rule file, as a grader writes it."""

import hashlib
import math
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PlainValidator, StringConstraints, model_validator

from protocol.errors import SetupError
from protocol.typed_file import TypedFile
from protocol.vocabulary import Keyword, Kind

SHIPPED = Path(__file__).parent / "rules"
NO_LIMIT = "-"


class Measure(Keyword):
    PERCENT_OF_WIDTH = "percent_of_width"
    PERCENT_OF_LENGTH = "percent_of_length"
    PERCENT_OF_FACE = "percent_of_face"
    COUNT_IN_WORST_METRE = "count_in_worst_metre"


def _bound(value: object) -> float:
    if value == NO_LIMIT:
        return math.inf
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1e6:
        raise ValueError(
            f'must be a number from 0 to a million, without quotes or a unit, or "{NO_LIMIT}" for no limit'
        )
    return float(value)


Name = Annotated[str, StringConstraints(min_length=1, max_length=60)]


class Limit(TypedFile):
    name: Name
    kinds: tuple[Kind, ...] = Field(min_length=1)
    measure: Measure
    most: tuple[Annotated[float, PlainValidator(_bound)], ...]
    ignore_under_mm: float = Field(0, ge=0)
    join_under_mm: float = Field(0, ge=0)


class RuleSet(TypedFile):
    model_config = {"coerce_numbers_to_str": True}  # grades = [1, 2, 3]  # noqa: RUF012

    name: Name
    source: str = ""
    grades: tuple[Name, ...] = Field(min_length=1, max_length=30)
    reject: Name = "Reject"
    not_seen: tuple[Name, ...] = ()
    limit: tuple[Limit, ...] = Field(min_length=1, max_length=100)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.ranking)) < len(self.ranking):
            raise ValueError("grades: every grade, and reject, needs a name of its own")
        for number, limit in enumerate(self.limit, 1):
            where = f"limit no. {number}"
            if len(limit.most) != len(self.grades):
                raise ValueError(f"{where} most: has {len(limit.most)} entries for {len(self.grades)} grades")
            if list(limit.most) != sorted(limit.most):
                raise ValueError(
                    f"{where} most: a lower grade cannot allow less than a better one; list the best first"
                )
            if limit.join_under_mm and limit.measure is not Measure.PERCENT_OF_LENGTH:
                raise ValueError(f"{where} join_under_mm: only goes with {Measure.PERCENT_OF_LENGTH}")
        return self

    @classmethod
    def named(cls, name_or_file: str) -> Self:
        shipped = {path.stem: path for path in SHIPPED.glob("*.toml")}
        path = shipped.get(name_or_file.lower(), Path(name_or_file))
        if not path.exists():
            raise SetupError(
                f"{name_or_file}: neither a rule file nor a shipped rule set ({', '.join(sorted(shipped))})"
            )
        return cls.read(path)

    @property
    def ranking(self) -> tuple[str, ...]:
        return (*self.grades, self.reject)

    @cached_property
    def version(self) -> str:
        """Changes with any limit, and not with comments or layout."""
        return f"{self.name}@{hashlib.sha256(self.model_dump_json(exclude={'source'}).encode()).hexdigest()[:8]}"
