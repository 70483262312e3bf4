"""CSV has no types, and a spreadsheet runs any cell that looks like a formula. An apostrophe keeps it text."""

import re

# Where lists are parted by semicolons, Excel also starts a cell after one, or after a line break, whatever the quotes.
# If the text ends there, its closing quote would open that cell, which would swallow the next row.
_START = r"(?:^|(?<=[;\r\n]))"
_RISKY = r"(?=['\"]*(?:[\t\r]|[=+\-@\uff1d\uff0b\uff0d\uff20]))"
_BREAK, _END = r"(?<=[;\r\n])", r"(?=['\"]*\Z)"
_BARE = re.compile(f"{_START}{_RISKY}|{_BREAK}{_END}")
_GUARDED = re.compile(f"{_START}'{_RISKY}|{_BREAK}'{_END}")


def guarded(text: str) -> str:
    return _BARE.sub("'", text)


def unguarded(text: str) -> str:
    return _GUARDED.sub("", text)
