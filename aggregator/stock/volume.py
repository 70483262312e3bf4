"""A log's volume by four formulas, each with its own way of rounding the diameter."""

from math import floor, pi
from operator import attrgetter
from typing import NamedTuple

from pydantic import BaseModel

INCH_MM, FOOT_M = 25.4, 0.3048
SLACK = 1e-6  # so that 30 cm is not rounded down to 28 for a last binary digit


class Diameter(NamedTuple):
    mean_mm: float
    shortest_mm: float

    def under_bark(self, bark_mm: float) -> Diameter:
        return Diameter(under_bark_mm(self.mean_mm, bark_mm), under_bark_mm(self.shortest_mm, bark_mm))


def under_bark_mm(diameter_mm: float, bark_mm: float) -> float:
    return max(0, diameter_mm - 2 * bark_mm)


class Volumes(BaseModel, frozen=True):
    """From the ends in view, as if each were its log's small end."""

    cylinder_m3: float
    gb4814_m3: float
    jas_m3: float
    doyle_board_feet: float

    def times(self, factor: float) -> Volumes:
        return Volumes(**{name: round(value * factor, 4) for name, value in self})


def diameter_class_cm(diameter_mm: float) -> int:
    """GB 4814's classes of 2 cm: 13.0 to 14.9 cm is class 14."""
    return 2 * floor(diameter_mm / 20 + 0.5 + SLACK)


def cylinder_m3(diameter_mm: float, length_m: float) -> float:
    return pi / 4 * (diameter_mm / 1000) ** 2 * length_m


def gb4814_m3(diameter_mm: float, length_m: float) -> float:
    small_end, length = diameter_class_cm(diameter_mm), length_m
    if small_end <= 12:
        taper = 0.45 * length + 0.2
    else:
        taper = 0.5 * length + 0.005 * length**2 + 0.000125 * length * (14 - length) ** 2 * (small_end - 10)
    return 0.7854 * length * (small_end + taper) ** 2 / 1e4


def jas_m3(shortest_mm: float, length_m: float) -> float:
    whole_cm = floor(shortest_mm / 10 + SLACK)
    side = whole_cm if whole_cm < 14 else whole_cm - whole_cm % 2
    return (side if length_m < 6 else side + (floor(length_m) - 4) / 2) ** 2 * length_m / 1e4


def doyle_board_feet(diameter_mm: float, length_m: float) -> float:
    """To the nearest inch, and in whole feet."""
    inches, feet = floor(diameter_mm / INCH_MM + 0.5), floor(length_m / FOOT_M + 0.05)
    return (max(0, inches - 4) / 4) ** 2 * feet


def volumes(diameters: list[Diameter | None], length_m: float | None, bark_mm: float = 0) -> Volumes | None:
    """Unknown if any log is unmeasured: a part of the volume must not pass for the whole."""
    wood = [diameter.under_bark(bark_mm) for diameter in diameters if diameter]
    if length_m is None or len(wood) < len(diameters):
        return None
    return Volumes(
        cylinder_m3=round(sum(cylinder_m3(mean, length_m) for mean, _ in wood), 4),
        gb4814_m3=round(sum(gb4814_m3(mean, length_m) for mean, _ in wood), 4),
        jas_m3=round(sum(jas_m3(shortest, length_m) for _, shortest in wood), 4),
        doyle_board_feet=round(sum(doyle_board_feet(mean, length_m) for mean, _ in wood), 1),
    )


def total_of(parts: list[Volumes]) -> Volumes:
    return Volumes(**{name: round(sum(map(attrgetter(name), parts)), 4) for name in Volumes.model_fields})
