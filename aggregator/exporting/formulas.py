"""CSV has no types, and a spreadsheet runs any cell that looks like a formula. An apostrophe keeps it text."""

import re
from functools import lru_cache

# Where lists are parted by semicolons, Excel also starts a cell after one, or after a line break, whatever the quotes.
_START = r"(?:^|(?<=[;\r\n]))"
_RISKY = r"(?=['\"]*(?:[\t\r]|[=+\-@\uff1d\uff0b\uff0d\uff20]))"
_BARE, _GUARDED = re.compile(_START + _RISKY), re.compile(f"{_START}'{_RISKY}")


@lru_cache(1024)
def guarded(text: str) -> str:
    return _BARE.sub("'", text)


def unguarded(text: str) -> str:
    return _GUARDED.sub("", text)
