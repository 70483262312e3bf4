"""The units that laboratories give the properties of timber in."""

import re
from functools import lru_cache
from typing import NamedTuple

from aggregator.importing.cells import plain

CLASS = "class"  # of durability, where 1 is best


class Unit(NamedTuple):
    name: str
    dimension: str
    size: float


# By their spellings, without case, spaces and punctuation: g/cm³ and g·cm⁻³ are both gcm3.
_UNITS = {
    "mpa|nmm2|mnm2|兆帕": Unit("MPa", "stress", 1),
    "gpa|knmm2|吉帕": Unit("GPa", "stress", 1000),
    "kncm2": Unit("kN/cm²", "stress", 10),
    "kpa|knm2|千帕": Unit("kPa", "stress", 1e-3),
    "pa|nm2|帕": Unit("Pa", "stress", 1e-6),
    "psi|lbf?in2": Unit("psi", "stress", 0.006894757),
    "ksi": Unit("ksi", "stress", 6.894757),
    "mp?si|millionpsi": Unit("Mpsi", "stress", 6894.757),
    "(kgf?|kp)cm2|(公斤|千克)力?(平方厘米|厘米2)": Unit("kgf/cm²", "stress", 0.0980665),
    "kgm3|(公斤|千克)每?立方米": Unit("kg/m³", "density", 1),
    "gcm3|gcc|tm3|kgdm3|克每?(立方厘米|厘米3)": Unit("g/cm³", "density", 1000),
    "lbs?ft3|pcf": Unit("lb/ft³", "density", 16.018463),
    "kjm2|千焦每?平方米": Unit("kJ/m²", "energy per area", 1),
    "jcm2": Unit("J/cm²", "energy per area", 10),
    "jm2": Unit("J/m²", "energy per area", 1e-3),
    "kgf?mcm2": Unit("kgf·m/cm²", "energy per area", 98.0665),
    "kjm3": Unit("kJ/m³", "energy per volume", 1),
    "inlbf?in3": Unit("in·lbf/in³", "energy per volume", 6.894757),
    "j|焦耳?": Unit("J", "energy", 1),
    "n|牛顿?": Unit("N", "force", 1),
    "kn|千牛": Unit("kN", "force", 1000),
    "lbf": Unit("lbf", "force", 4.448222),
    "mm|毫米": Unit("mm", "length", 1),
    "cm|厘米": Unit("cm", "length", 10),
    "m|米": Unit("m", "length", 1000),
    "in|inch(es)?|英寸": Unit("in", "length", 25.4),
    "g|克": Unit("g", "mass", 1),
    "kg|千克|公斤": Unit("kg", "mass", 1000),
    "%|percent": Unit("%", "share", 1),
    "years?|yrs?|年": Unit("years", "time", 1),
    "class|等?级|级别": Unit(CLASS, "class", 1),
    "score|points|[评得]?分": Unit("score", "score", 1),
}


@lru_cache(1024)
def unit_named(text: str) -> Unit | None:
    """It may have a power of ten before it, as in 10³ MPa or 100 MPa."""
    if re.search("10\\^?[-\u2212]", text := plain(text)):
        return None
    text = re.sub("^\\W*万", "10^4", text)
    power, zeros, key = re.findall(r"^(?:x?(?:10([2-9])|1(0{1,6})))?(.*)", re.sub(r"[^\w%]|_", "", text))[0]
    unit = next((unit for spelling, unit in _UNITS.items() if re.fullmatch(spelling, key)), None)
    if unit and (tens := int(power or len(zeros))):
        return Unit(f"10^{tens} {unit.name}", unit.dimension, unit.size * 10**tens)
    return unit


def factor(given: str, wanted: str) -> float | None:
    """What turns a value in one unit into the other, if anything does."""
    if given == wanted:
        return 1
    one, other = unit_named(given), unit_named(wanted)
    return one.size / other.size if one and other and one.dimension == other.dimension else None
