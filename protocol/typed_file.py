"""Reads the TOML files that people edit. Every mistake is named by its file and key."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from protocol.errors import SetupError

MAX_FILE_BYTES = 100_000
MAX_KEY_PARTS = 32  # as in a.b.c; tomllib's time grows with their square
TOO_DEEP = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|'[^']*+'|"(?:[^"\\]|\\.)*+")[ \t]*+)""" + f"{{{MAX_KEY_PARTS}}}")
IN_PLAIN_WORDS = {
    "missing": "is missing",
    "too_short": "is empty",
    "tuple_type": "must be a list in [brackets] or, for tables, have a heading in [[double brackets]]",
}


class TypedFile(BaseModel):
    """A file, or a table in one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, values: Any) -> Any:
        for key, value in values.items() if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                near = get_close_matches(key.lower(), cls.model_fields, 1)
                hint = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"{key}: not a known key; {hint}")
            kind = cls.model_fields[key].annotation
            if isinstance(value, bool) and bool not in (kind, *get_args(kind)):  # or `false` would pass for 0
                raise ValueError(f"{key}: cannot be true or false")
        return values

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                return cls.parsed(file.read(MAX_FILE_BYTES + 1), str(path))
        except OSError as error:
            raise SetupError(f"{path}: {error.strerror}") from error

    @classmethod
    def parsed(cls, content: bytes, origin: str) -> Self:
        if len(content) > MAX_FILE_BYTES:
            raise SetupError(f"{origin}: larger than the limit of {MAX_FILE_BYTES // 1000} kB")
        try:
            if TOO_DEEP.search(text := content.decode("utf-8-sig")):
                raise RecursionError
            return cls.checked(tomllib.loads(text), origin)
        except UnicodeDecodeError as error:
            raise SetupError(f"{origin}: not UTF-8 text; save it again with the encoding UTF-8") from error
        except ValueError as error:
            raise SetupError(f"{origin}: not valid TOML: {error}") from error
        except RecursionError as error:
            raise SetupError(f"{origin}: nested too deeply") from error

    @classmethod
    def checked(cls, values: dict[str, Any], origin: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # Not chained, and without the values: one of them may be a key.
            faults = error.errors()[:10]
            causes = [fault for fault in faults if fault["type"] != "too_short"] or faults  # a list may only seem empty
            raise SetupError("\n".join(f"{origin}: {_explain(fault)}" for fault in causes)) from None


def _explain(detail: ErrorDetails) -> str:
    key = " ".join(f"no. {part + 1}" if isinstance(part, int) else part for part in detail["loc"])
    message = IN_PLAIN_WORDS.get(detail["type"], detail["msg"].removeprefix("Value error, "))
    return f"{key}: {message}" if key else message
