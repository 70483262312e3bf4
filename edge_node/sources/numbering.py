"""The number in a picture's name."""

import re
from pathlib import PurePosixPath

MOST_DIGITS = 7  # more are a date, or a time in seconds
MOST_SKIPPED = 1000  # a longer leap is a new count


def number_in(name: str) -> int | None:
    """If it has one clear number: 0005.jpg and cam1_0005.jpg do, and 2026-03-01_120000.jpg does not."""
    groups = re.findall(r"([A-Za-z]?)([0-9]+)", PurePosixPath(name).stem)
    if len(groups) > 1:
        groups = [(letter, digits) for letter, digits in groups if not (letter and len(digits) <= 2)]
    return int(groups[0][1]) if len(groups) == 1 and len(groups[0][1].lstrip("0")) <= MOST_DIGITS else None


class Count:
    """Notices the pictures that are missing from a sequence, once it has been seen to count in ones."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._in_ones = False

    def skipped_before(self, number: int | None) -> int:
        step = 0 if number is None or self._last is None else number - self._last
        self._last, self._in_ones = number, self._in_ones or step == 1
        return step - 1 if self._in_ones and 1 < step <= MOST_SKIPPED else 0
