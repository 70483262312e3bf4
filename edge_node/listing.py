"""Which files in a folder may be pictures, and in what order."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

ANNOTATED = ".annotated.jpg"  # a drawing of findings: it never overwrites a picture, and is never taken for one
UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp")  # copies that will be renamed when whole
CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def files_in(path: Path, ignore: Collection[Path] = ()) -> Iterator[Path]:
    """The files under a folder, with 9.jpg before 10.jpg; anything that cannot be listed stands for itself."""
    return _walk(path, {os.path.realpath(ignored) for ignored in ignore})


def _walk(path: Path, skip: set[str]) -> Iterator[Path]:
    try:
        with os.scandir(path) as listing:
            entries = sorted(listing, key=lambda entry: _natural(entry.name))
    except OSError:
        yield path  # reading it gives the reason
        return
    real = os.path.realpath(path)
    if real in skip:
        return
    skip.add(real)  # a link may lead back to here
    for entry in entries:
        name = entry.name.lower()
        clutter = name.startswith(".") or name.endswith((ANNOTATED, *UNFINISHED)) or name in CLUTTER
        if not clutter and f"{real}{os.sep}{entry.name}" not in skip:
            yield from _walk(path / entry.name, skip)


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
