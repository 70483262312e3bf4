"""What the cells of a table mean: text, lengths, prices, dates, yes or no. A ValueError is worded for the user."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

from aggregator.importing.rows import Cell, Number, Uncalculated

_LONGEST = 200  # No number or date is longer, and the patterns below stay quick.
_BLANK = re.compile(r"[-\u2013\u2014/?]*|n/?a|null|nan|unknown|tb[cd]|未知|不详|待定")
_ERROR = re.compile(r"#(n/a|(ref|value|div/0|num|null|spill|calc|error)!|name\?|#+)|err:\d+")
SUMS = r"\b((grand |sub-? ?)?totals?|sum|average)\b|[合总小共] ?计"
_TOTAL = re.compile(rf"({SUMS})( ?[:(].*| ?\d+ ?(piles?|ends?|[堆垛]))?")
_YES = {"yes", "y", "true", "t", "1", "x", "✓", "✔", "√", "是", "是的", "对"}
_NO = {"no", "n", "false", "f", "0", "否", "不", "不是"}

METRE = "|m|met(re|er)s?|米"
_METRES = {
    METRE: 1,
    "cm|centimet(re|er)s?|厘米|公分": 0.01,
    "mm|millimet(re|er)s?|毫米": 0.001,
    "ft|feet|foot|'|英尺": 0.3048,
}
_CURRENCIES = (
    *("€|eur(os?)?", r"(us|c|ca|a|au|nz|r)?\$|usd|cad|aud|nzd|brl", "£|gbp", "¥|元|cny|rmb|yuan|人民币|jpy"),
    *("kr|sek|nok|dkk", "chf", "zł|pln", "kč|czk", "₽|rub", "₹|inr", "zar"),
)
MONEY = f"(in)?({'|'.join(_CURRENCIES)}){{0,2}}"
_PER_M3 = re.compile(rf"{MONEY}((/|per|每)?(m\^?3|cbm|cubicmet(re|er)s?|立方米?|方))?{MONEY}")

# The point of "kr.85" and the 3 of "m3" belong to the unit.
_DIGITS = r"[-+]?(?:(?<![^\W\d])[.,])?\d(?:[\d.,' ]*\d)?(?:e[-+]?\d+)?"
_QUANTITY = re.compile(rf"(\D*?)({_DIGITS})(?:[.,]-+)?((?:\D|(?<=[m^])[23])*)")
_NUMBER = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}(([{group}' ]\d\d)*[{group}' ]\d{{3}})+)([{mark}]\d+)?(e[-+]?\d+)?")
    for mark, group in (".,", ",.")
}

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* ?| ?\(?(星期|周).\)?")
_TIME = re.compile(r"(,? (at )?|t|(?<=日))([上下]午 ?)?\d\d?[:时]\d\d[\d:.分秒]* ?([ap]m)? ?(z|utc|gmt)?([-+][\d:]+)?$")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?[日号.]?|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{4})\.?")
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)(st|nd|rd|th)?", r"(?P<m>[a-z]{3,9})", r"(?P<y>\d{4}|\d\d)"
_IN_WORDS = [
    re.compile(rf"{_DAY}[-/. ]*(of )?{_MONTH}[-/., ]*{_YEAR}"),
    re.compile(rf"{_MONTH}[-/. ]*{_DAY}[-/., ]+{_YEAR}"),
]


def plain(cell: Cell) -> str:
    """Lower case, with full-width forms, ³ and curly apostrophes as a keyboard has them."""
    return unicodedata.normalize("NFKC", str(cell)[:_LONGEST]).casefold().replace("\u2019", "'").strip()


def is_blank(cell: Cell) -> bool:
    return bool(_BLANK.fullmatch(plain(cell)))


def is_total(cell: Cell) -> bool:
    """The label of a row that sums up the others."""
    return bool(_TOTAL.fullmatch(plain(cell)))


def check_calculated(cell: Cell) -> None:
    if isinstance(cell, Uncalculated):
        raise ValueError("starts a formula with no saved result: open the file in a spreadsheet and save it again")
    if _ERROR.fullmatch(plain(cell)):
        raise ValueError("is a spreadsheet's error, not a value")


def read_text(cell: Cell) -> str:
    if isinstance(cell, date):
        raise ValueError("is a date, perhaps the spreadsheet's own doing: format the column as text and type it again")
    return str(cell)


def read_yes_no(cell: Cell) -> bool:
    if plain(cell) not in _YES | _NO:
        raise ValueError("is neither yes nor no")
    return plain(cell) in _YES


def readings_of(cell: Cell) -> tuple[dict[str, float], str]:
    """The value under each decimal mark that could be meant, and the text around it."""
    match = _QUANTITY.fullmatch(plain(cell))
    if not match:
        return {}, ""
    before, digits, after = match.groups()
    marks = [mark for mark in ("." if isinstance(cell, Number) else ".,") if _NUMBER[mark].fullmatch(digits)]
    values = {mark: float(re.sub(rf"[^-+\de{mark}]", "", digits).replace(",", ".")) for mark in marks}
    return values, re.sub("[ .]", "", before + after)


def _quantity(cell: Cell) -> tuple[dict[str, float], str]:
    values, unit = readings_of(cell)
    if not values:
        raise ValueError("is not a number")
    return values, unit


def unit_of(cell: Cell) -> str:
    return readings_of(cell)[1]


def decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """The marks that these cells prove to be in use."""
    readings = (readings_of(cell)[0] for cell in cells if not isinstance(cell, Number))
    return {mark for values in readings if len(values) == 1 for mark in values}


def is_unit(text: str) -> bool:
    """Of length or of price."""
    return bool(_PER_M3.fullmatch(text)) or any(re.fullmatch(pattern, text) for pattern in _METRES)


def metres_in(unit: str) -> float:
    for pattern, metres in _METRES.items():
        if re.fullmatch(pattern, unit):
            return metres
    raise ValueError("is not a length in m, cm, mm or ft")


def read_length_m(cell: Cell, column_unit: str, longest_m: float) -> float:
    values, unit = _quantity(cell)
    lengths = [round(value * metres_in(unit or column_unit), 6) for value in values.values()]
    # 4,500 is 4.5 in metres and 4500 in millimetres: the larger reading, where that is possible at all.
    return max(lengths, key=lambda length: (length <= longest_m, length))


def check_per_m3(unit: str) -> None:
    if not _PER_M3.fullmatch(unit):
        raise ValueError("is not a plain price per cubic metre: convert it, or take it out")


def currencies(unit: str) -> set[str]:
    return {currency for currency in _CURRENCIES if re.search(currency, unit)}


def read_price_per_m3(cell: Cell, marks: set[str]) -> float:
    values, unit = _quantity(cell)
    check_per_m3(unit)
    return chosen(values, marks)


def chosen(values: dict[str, float], marks: set[str]) -> float:
    """Of a cell's readings, the one under the decimal mark that the file proves to be in use."""
    low, high = min(values.values()), max(values.values())
    if low == high:
        return low
    if len(marks) != 1:
        raise ValueError(f"could mean {low:g} or {high:g}: write it without a thousands mark, or with two decimals")
    return values[next(iter(marks))]


def _without_time(cell: Cell) -> str:
    return _TIME.sub("", _WEEKDAY.sub("", plain(cell))).strip()


def date_orders(cells: Iterable[Cell]) -> set[str]:
    """Which of "day" and "month" these cells prove to come first."""
    matches = filter(None, (_YEAR_LAST.fullmatch(_without_time(cell)) for cell in cells))
    pairs = [(int(match[1]), int(match[3])) for match in matches]
    return {"day" if first > 12 else "month" for first, second in pairs if (first > 12) != (second > 12)}


def read_date(cell: Cell, orders: set[str]) -> date:
    text = _without_time(cell)
    readings: dict[str, tuple[int, ...]] = {}
    if match := _YEAR_FIRST.fullmatch(text):
        readings["year"] = tuple(int(part) for part in match.groups() if part)
    elif match := _YEAR_LAST.fullmatch(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        readings["day"] = (year, second, first)
        if match[2] != "." or "month" in orders:  # Dots put the day first, unless the file shows otherwise.
            readings["month"] = (year, first, second)
    elif match := _IN_WORDS[0].fullmatch(text) or _IN_WORDS[1].fullmatch(text):
        year = int(match["y"]) + (2000 if len(match["y"]) == 2 else 0)
        months = [number for number, name in enumerate(_MONTHS.split(), 1) if name.startswith(match["m"])]
        readings["words"] = (year, months[0] if months else 0, int(match["d"]))
    days = {}
    for order, parts in readings.items():
        with suppress(ValueError):
            days[order] = date(*parts)
    if not days and re.fullmatch(r"\d{5}", text):
        raise ValueError("is a number, not a date: format the column as dates")
    if not days:
        raise ValueError("is not a full date: write year, month and day, as in 2026-04-03")
    if len(set(days.values())) == 1:
        return days.popitem()[1]
    if len(orders) != 1:
        raise ValueError(f"could be either of two days: write {days['day']} or {days['month']}")
    return days[next(iter(orders))]
