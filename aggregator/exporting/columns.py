"""The flat columns of a nested item, worked out from its JSON schema."""

from collections.abc import Iterator
from datetime import date
from enum import Enum
from typing import Any, NamedTuple

Schema = dict[str, Any]
Cell = str | float | date | None

NAMED_BY = "grade"  # a list by grade has columns for each grade, and any other for each position


class Column(NamedTuple):
    heading: str
    is_time: bool


class Shape:
    """A value has a column of its own, or parts, or in a union both."""

    def __init__(self, schema: Schema, definitions: Schema | None = None, is_named: bool = False) -> None:
        self._definitions = schema.get("$defs", {}) if definitions is None else definitions
        self._is_named = is_named  # its grade is in its headings already
        self._own = self._is_time = self._in_a_list = False
        self._parts: dict[Any, Shape] = {}
        self._any_part: Schema | None = None  # where only the values tell which parts there are
        for kind in self._kinds(schema):
            self._allow(kind)

    @property
    def is_open(self) -> bool:
        """Its columns are known only once it has learnt every item."""
        return self._any_part is not None or any(part.is_open for part in self._parts.values())

    def learn(self, value: Any) -> None:
        known = len(self._parts)
        for key, part in (self._parts_of(value) or {}).items():
            if key not in self._parts and self._any_part:
                self._parts[key] = Shape(self._any_part, self._definitions, self._in_a_list)
            if key in self._parts:
                self._parts[key].learn(part)
        if len(self._parts) > known and all(isinstance(key, int) for key in self._parts):
            self._parts = dict(sorted(self._parts.items()))

    def columns(self, path: tuple[str, ...] = ()) -> Iterator[Column]:
        if self._own:
            yield Column(".".join(path), self._is_time)
        for key, part in self._parts.items():
            yield from part.columns((*path, str(key)))

    def cells(self, value: Any) -> list[Cell]:
        """Of a value as pydantic dumps it."""
        parts = self._parts_of(value)
        cells = [_cell(value) if parts is None else None] if self._own else []
        for key, part in self._parts.items():
            cells += part.cells(parts.get(key) if parts else None)
        return cells

    def _kinds(self, schema: Schema) -> list[Schema]:
        if "$ref" in schema:
            return self._kinds(self._definitions[schema["$ref"].rpartition("/")[2]])
        if members := schema.get("anyOf") or schema.get("oneOf"):
            return [kind for member in members for kind in self._kinds(member)]
        return [] if schema.get("type") == "null" else [schema]

    def _allow(self, kind: Schema) -> None:
        parts, values = kind.get("properties", {}), kind.get("additionalProperties")
        if "prefixItems" in kind:
            parts, self._in_a_list = dict(enumerate(kind["prefixItems"], 1)), True
        elif any("properties" in each for each in self._kinds(kind.get("items", {}))):
            self._any_part, self._in_a_list = kind["items"], True
        elif not parts and isinstance(values, dict) and any(self._kinds(values)):
            keys = [key for each in self._kinds(kind.get("propertyNames", {})) for key in each.get("enum", ())]
            parts, self._any_part = dict.fromkeys(keys, values), None if keys else values
        elif not parts:
            self._own, self._is_time = True, kind.get("format") == "date-time"
        for key, schema in parts.items():
            if key != NAMED_BY or not self._is_named:
                self._parts.setdefault(key, Shape(schema, self._definitions))

    def _parts_of(self, value: Any) -> dict[Any, Any] | None:
        if isinstance(value, dict):
            return value if self._parts or self._any_part else None
        if not (self._in_a_list and isinstance(value, list | tuple)):
            return None
        parts: dict[Any, Any] = {}
        for number, each in enumerate(value, 1):
            name: str | int = number
            if isinstance(each, dict) and NAMED_BY in each:
                name = each[NAMED_BY] or "not judged"
            parts[f"{name} ({number})" if name in parts else name] = each
        return parts


def _cell(value: Any) -> Cell:
    if isinstance(value, dict | list | tuple | set | frozenset):
        return _in_words(value, "; ")
    cell: Cell = value.value if isinstance(value, Enum) else value
    return cell


def _in_words(value: Any, between: str) -> str:
    if isinstance(value, dict):
        words = between.join(f"{key}: {_in_words(each, ', ')}" for key, each in value.items())
    elif isinstance(value, list | tuple | set | frozenset):
        words = between.join(_in_words(each, ", ") for each in value)
    else:
        return "none" if value is None else str(_cell(value))
    return f"({words})" if between == ", " else words
