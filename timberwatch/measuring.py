"""The options that calibrate a pile's picture or limit it to a polygon, for `inspect` and `nodes calibrate` alike."""

import re
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from aggregator.stock.calibration import ByCorners, ByDistance, ByMarker, ByScale, Calibration, Polygon
from protocol.errors import SetupError
from protocol.vocabulary import Point
from timberwatch.options import scale_from


@dataclass(frozen=True)
class Measuring:
    """As they were typed."""

    mm_per_pixel: str | None
    distance: str | None
    corners: str | None
    marker_mm: float | None
    polygon: str | None

    def calibration(self, **origin: float) -> Calibration | None:
        given = [name for name, value in vars(self).items() if value is not None and name != "polygon"]
        option = " and ".join(f"--{name.replace('_', '-')}" for name in given)
        if len(given) > 1:
            raise SetupError(f"{option}: give only one of them")
        try:
            if self.distance is not None:
                points, (length,) = _points(option, self.distance, "X,Y X,Y MM", 2, 1)
                return ByDistance.model_validate({"points": points, "distance_mm": length, **origin})
            if self.corners is not None:
                points, (width, height) = _points(option, self.corners, "X,Y X,Y X,Y X,Y WIDTH_MM HEIGHT_MM", 4, 2)
                return ByCorners.model_validate({"corners": points, "width_mm": width, "height_mm": height, **origin})
            if self.marker_mm is not None:
                return ByMarker.model_validate({"marker_mm": self.marker_mm, **origin})
            scale = scale_from(self.mm_per_pixel)
            return scale and ByScale.model_validate({"mm_per_pixel": scale, **origin})
        except ValidationError as error:
            raise _explained(option, error) from error

    def outline(self) -> list[Point] | None:
        if self.polygon is None or self.polygon.strip().casefold() == "none":
            return None
        try:
            return TypeAdapter(Polygon).validate_python(
                _points("--polygon", self.polygon, "X,Y X,Y X,Y ...", None, 0)[0]
            )
        except ValidationError as error:
            raise _explained("--polygon", error) from error


def _points(option: str, text: str, form: str, count: int | None, more: int) -> tuple[list[Point], list[float]]:
    """`count` points, and `more` numbers after them."""
    try:
        numbers = [float(part) for part in re.split(r"[\s,;()x]+", text) if part]
    except ValueError:
        numbers = []
    count = count or max(3, len(numbers) // 2)
    if len(numbers) != 2 * count + more:
        raise SetupError(f'{option} {text}: give it as "{form}", in quotes and without units')
    return [(numbers[2 * index], numbers[2 * index + 1]) for index in range(count)], numbers[2 * count :]


def _explained(option: str, error: ValidationError) -> SetupError:
    first = error.errors()[0]
    key = " ".join(part for part in first["loc"] if isinstance(part, str))
    return SetupError(f"{option}: {key}: {first['msg'].removeprefix('Value error, ')}")
