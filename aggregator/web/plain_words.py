"""Why a request is not valid, as `shifts.2.starts: is missing`, with the items of a list counted from 1."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

MOST_FAULTS = 10

_NUMBER, _WHOLE, _YES_NO = "must be a number", "must be a whole number", "must be true or false"
_TIME, _DATE = "must be a time with its zone, as 2027-01-31T06:00:00Z", "must be a date, as 2027-01-31"
_OBJECT, _LIST = "must be a JSON object", "must be a list"

# By pydantic's type of error, or the first word of that.
WORDS = {
    "missing": "is missing",
    "extra_forbidden": "is not a known field",
    "json_invalid": "is not valid JSON",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "multiple_of": "must be a multiple of {multiple_of}",
    "too_short": "has too few items: the least is {min_length}",
    "too_long": "has too many items: the most is {max_length}",
    "string_too_short": "has too few characters: the least is {min_length}",
    "string_too_long": "has too many characters: the most is {max_length}",
    "string_pattern_mismatch": "does not have the right form",
    "enum": "must be {expected}",
    "literal_error": "must be {expected}",
    "union_tag_invalid": "{discriminator} must be one of {expected_tags}",
    "union_tag_not_found": "{discriminator} is missing",
    "value_error": "{error}",
    "string": "must be text",
    "finite_number": _NUMBER,
    "float": _NUMBER,
    "int": _WHOLE,
    "bool": _YES_NO,
    "datetime": _TIME,
    "timezone": _TIME,
    "date": _DATE,
    "dict": _OBJECT,
    "model": _OBJECT,
    "list": _LIST,
    "tuple": _LIST,
}


def in_plain_words(faults: Sequence[Mapping[str, Any]], body: Any) -> str:
    sentences = list(dict.fromkeys(_sentence(fault, body) for fault in faults))
    return "; ".join(sentences[:MOST_FAULTS]) + "; …" * (len(sentences) > MOST_FAULTS)


def _sentence(fault: Mapping[str, Any], body: Any) -> str:
    kind, (place, *path) = fault["type"], fault["loc"]
    words = WORDS.get(kind) or WORDS.get(kind.partition("_")[0])
    context = {key: re.sub(r"^(-?\d+)\.0$", r"\1", str(value)) for key, value in fault.get("ctx", {}).items()}
    cause = words.format_map(context) if words else fault["msg"]
    if place == "body":
        path = [] if kind == "json_invalid" else _as_sent(path, body, kind == "missing")
    name = ".".join(str(part + 1) if isinstance(part, int) else part[:100] for part in path)
    if name or kind != "value_error":
        return f"{name or place}: {cause}"
    return cause


def _as_sent(path: list[Any], body: Any, ends_outside: bool) -> list[Any]:
    """Without the names that pydantic gives to the members of a union."""
    kept = []
    for number, part in enumerate(path, 1):
        if (isinstance(body, dict) and part in body) or (isinstance(body, list) and part in range(len(body))):
            kept.append(part)
            body = body[part]
        elif ends_outside and number == len(path):
            kept.append(part)
    return kept
