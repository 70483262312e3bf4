"""The parts of a COCO file that are read."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, FailFast, Field, NonNegativeInt, PositiveInt, ValidationError

from protocol.errors import InputError

MAX_COORDINATE = 10**7
MAX_RUN_BITS = 35
MAX_VALUES = 20_000_000  # numbers, texts, lists and objects; each takes up to 100 bytes while the file is read

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
type Listed[Item] = Annotated[list[Item], FailFast()]  # or a fault would be kept for each of millions


class Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


Rectangle = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]


class Pooled(Part):
    """What an export of the pool says of a crop."""

    judged: Rectangle
    others: Listed[Rectangle] = []
    board: int


class Picture(Part):
    id: str
    file_name: str
    width: NonNegativeInt | None = None  # Label Studio knows no size for a picture without labels
    height: NonNegativeInt | None = None
    timberwatch: Pooled | None = None


class Category(Part):
    id: int
    name: str


class RunLengths(Part):
    """A mask, column by column, as the lengths of its unmarked and marked runs in turn."""

    size: tuple[PositiveInt, PositiveInt]  # height and width
    counts: Listed[int] | str

    def pixels(self) -> NDArray[np.bool_]:
        runs = _unpacked(self.counts) if isinstance(self.counts, str) else self.counts
        height, width = self.size
        if sum(runs) != height * width or min(runs) < 0:
            raise InputError(f"the run lengths do not add up to {width} x {height} pixels")
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


class Attributes(Part):
    rotation: float = 0  # CVAT's: degrees clockwise, about the centre of the box


class Annotation(Part):
    image_id: str
    category_id: int
    bbox: Listed[Coordinate] | None = None
    segmentation: Listed[Listed[Coordinate]] | Listed[Coordinate] | RunLengths | None = None
    attributes: Attributes | list[object] | None = None


class CocoFile(Part):
    images: Listed[Picture]
    annotations: Listed[Annotation]
    categories: Listed[Category]


def parsed(text: str) -> CocoFile:
    if sum(map(text.count, ",[{")) > MAX_VALUES:
        raise InputError(f"more than the limit of {MAX_VALUES // 10**6} million values")
    try:
        return CocoFile.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(f"no. {part + 1}" if isinstance(part, int) else part for part in fault["loc"][:3])
        raise InputError(f"not a COCO file: {place}{': ' * bool(place)}{fault['msg']}") from error


def _unpacked(text: str) -> list[int]:
    """Signed numbers, five bits a character; from the fourth on, each is a change from the last run of its sort."""
    runs: list[int] = []
    value = bits = 0
    for character in text:
        goes_on, digit = divmod(ord(character) - ord("0"), 32)
        if goes_on not in (0, 1) or bits >= MAX_RUN_BITS:
            raise InputError("the run lengths are damaged")
        value, bits = value | digit << bits, bits + 5
        if not goes_on:
            signed = value - (1 << bits) if digit >= 16 else value
            runs.append(signed + runs[-2] if len(runs) > 2 else signed)
            value = bits = 0
    return runs
