"""The properties of timber that a heading can name, in English or Chinese."""

import re
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from aggregator.importing.cells import plain
from aggregator.importing.units import unit_named

LONGEST_NAME = 100


class Property(StrEnum):
    BENDING_STRENGTH = "bending_strength"
    STIFFNESS = "stiffness"
    COMPRESSIVE_STRENGTH = "compressive_strength"
    IMPACT_TOUGHNESS = "impact_toughness"
    WORK_TO_MAXIMUM_LOAD = "work_to_maximum_load"
    DURABILITY = "durability"
    DENSITY = "density"
    HARDNESS = "hardness"
    LARGEST_KNOT = "largest_knot"
    QUALITY = "quality"


class Known(NamedTuple):
    spelling: str  # without case, spaces and punctuation
    dimensions: tuple[str, ...]
    usual: dict[str, tuple[float, float]] = {}  # noqa: RUF012  # what wood has, in each unit that its size gives away


_ALONG = "(parallel(to(the)?grain)?|along(the)?grain)?"
KNOWN = {
    Property.BENDING_STRENGTH: Known(
        "(static)?(bending|flexural|flex)strength|modulusofrupture|mor|fm|(抗弯|静曲|弯曲|抗折)(极限)?强度",
        ("stress",),
        {"MPa": (5, 300)},
    ),
    Property.STIFFNESS: Known(
        "(static|dynamic)?(bending)?(stiffness|moe|modulusofelasticity)(inbending)?|moe(dyn|dynamic|stat|static)"
        "|(elastic(ity)?|flexural|bending|youngs?|e)modulus|(抗弯|弯曲|静曲|动态)?弹性?模量?",
        ("stress",),
        {"GPa": (2, 50), "MPa": (2000, 50_000)},
    ),
    Property.COMPRESSIVE_STRENGTH: Known(
        f"(max(imum)?)?(compress(ive|ion)?|comp|crushing)(strength)?{_ALONG}|(顺纹)?(抗压|压缩)(极限)?强度|顺纹抗压",
        ("stress",),
        {"MPa": (5, 150)},
    ),
    Property.IMPACT_TOUGHNESS: Known(
        "(impact)?toughness|impact(bending)?(strength)?|抗?冲击(韧[性度]|强度)|韧性", ("energy per area", "energy")
    ),
    Property.WORK_TO_MAXIMUM_LOAD: Known("worktomax(imum)?load|wml|最大[载荷]{2}功", ("energy per volume",)),
    Property.DURABILITY: Known(
        "(natural)?durability(rating|(class)?en350)?|(decay|rot)resistance|(天然|自然)?耐[久腐]性?能?",
        ("class", "score", "time", "share"),
    ),
    Property.DENSITY: Known(
        "(airdry|airdried|ovendry|dry|basic|wood)?density|(average)?driedweight|(气干|基本|[全绝]干|木材)?密度",
        ("density",),
        {"kg/m³": (80, 1500), "g/cm³": (0.08, 1.5)},
    ),
    Property.HARDNESS: Known("(janka|brinell|side)?hardness|janka|(端面)?硬度", ("force", "stress")),
    Property.LARGEST_KNOT: Known(
        "(max(imum)?|largest|biggest)knot(size|diameter)?|knot(size|diameter|max)|最大节[子疤]?(直径|尺寸|径)?"
        "|节[子疤](直径|尺寸)",
        ("length", "share"),
    ),
    Property.QUALITY: Known(
        "(wood|timber|overall)?quality(value|index|rating|grade)?|target|(木材)?(综合)?(质量|品质|材质)(评价|评估)?(值|指数)?"
        "|综合(评分|得分|评价值?)",
        ("class", "score", "share"),
    ),
}
_AROUND = "(?:mean|average|avg|平均)?(?:{})(?:mo[er]|e|mean|avg|值)?(?:(?:at)?1[25]%?(?:mc)?)?"
_ONLY_WITH_A_UNIT = {"e": Property.STIFFNESS, "knot": Property.LARGEST_KNOT, "节子": Property.LARGEST_KNOT}
_MORE_IS_BETTER = re.compile(r"5\W*(is|为)?\W*(best|highest|最[好高])|(higher|more)\W*(is)?\W*better|越[大高]越好")
# Across the grain, a ratio of two moduli, or the scatter of a property: none is the property itself.
_ANOTHER = re.compile(r"cross|perp|横纹|⊥|(tang|radial).*/|\b(sd|cv|cov|std|stdev)\b|标准差|变异")
_BRACKETED = re.compile(r"[(\[【]([^()\[\]【】]*)[)\]】]")
_WORD_START = re.compile(r"(?<![a-z0-9])(?=[a-z0-9%])|(?=[%\u4e00-\u9fff])")
_CHINESE = "[\u4e00-\u9fff]"


class Heading(NamedTuple):
    name: str  # as it is written
    key: str  # without its unit, case, spaces and punctuation
    property: Property | None
    unit: str  # empty if it names none


def shown(text: object) -> str:
    return "".join(each if each.isprintable() else " " for each in str(text)[:LONGEST_NAME]).strip()


def squashed(text: str) -> str:
    return re.sub(r"[^\w%]|_", "", plain(text))


def _property(name: str) -> Property | None:
    """A heading may be in both languages."""
    key = squashed(name)
    for part in key, re.sub(_CHINESE, "", key), "".join(re.findall(_CHINESE, key)):
        for each, known in KNOWN.items():
            if re.fullmatch(_AROUND.format(known.spelling), part):
                return each
    return None


def _split(heading: str) -> tuple[str, str]:
    """Into a name and a unit: MOR (MPa), MOR in MPa, mor_mpa, 抗弯强度/MPa."""
    for match in _BRACKETED.finditer(heading):
        for part in match[1], *re.split("[,;]", match[1]):
            if unit := unit_named(part):
                return heading.replace(part, "", 1) if part != match[1] else heading.replace(match[0], ""), unit.name
    if strange := next((match for match in _BRACKETED.finditer(heading) if "/" in match[1]), None):
        return heading.replace(strange[0], ""), shown(strange[1])  # It agrees only with the same spelling.
    for start in (match.start() for match in _WORD_START.finditer(heading) if match.start()):
        name = re.sub(r"[ _]in[ _]$", "", heading[:start])
        # Neither f_m nor 成分 ends in a unit.
        is_apart = not re.fullmatch(f"{_CHINESE}{{2}}", heading[start - 1 : start + 1]) or _property(name)
        if is_apart and len(squashed(name)) > 1 and (unit := unit_named(heading[start:])):
            return name, unit.name
    return heading, ""


@lru_cache(4096)
def heading_of(text: str, below: Sequence[str] = ()) -> Heading:
    """`below` are its cells in the further rows of a header, which may hold its unit or qualify it."""
    name, unit = _split(plain(text))
    unit = unit or next((each.name for each in map(unit_named, below) if each), "")
    if another := [each for each in below if _ANOTHER.search(plain(each))]:
        return Heading(shown(" ".join([text, *another])), squashed(" ".join([name, *another])), None, unit)
    found = None if _ANOTHER.search(name) else _property(_BRACKETED.sub("", name))
    if unit and not found:
        found = _ONLY_WITH_A_UNIT.get(squashed(name))
    if found is Property.DURABILITY and any(_MORE_IS_BETTER.search(plain(each)) for each in (text, *below)):
        unit = "score"
    if found and (known := unit_named(unit)) and known.dimension not in KNOWN[found].dimensions:
        found = None  # 质量 in grams is a mass
    return Heading(shown(text), squashed(name), found, unit)
