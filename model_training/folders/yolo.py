"""YOLO: for each picture a text file, with a box or a polygon a line, in shares of the picture's size."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from model_training.folders.classes import Classes
from model_training.folders.files import Frames, Reading, Size, blaming, read_text, some_of
from model_training.folders.layout import Layout
from model_training.folders.shapes import boxed, outlined, within_limits
from model_training.labelled import Label, Labelled
from protocol.errors import InputError
from protocol.vocabulary import Subject

MAX_LINES = 100_000  # in one file, with empty and repeated ones
OVERHANG = 0.5  # of the picture: tools let a shape reach over its edge

log = logging.getLogger(__name__)


def readings(layout: Layout, subject: Subject, frames: Frames) -> tuple[list[Reading], Classes]:
    texts = layout.paired(layout.texts)
    classes = Classes.near(layout.texts[0], layout.root, subject, first=0)
    if bare := [path for path in layout.pictures if path not in texts]:
        log.warning("no label file, which in YOLO means that there is nothing to find: %s", some_of(bare))
    return [partial(_read, path, texts.get(path), classes, frames) for path in layout.pictures], classes


def _read(path: Path, text: Path | None, classes: Classes, frames: Frames) -> Labelled:
    frame = frames.of(path)
    if text is None:
        return Labelled(path, *frame, ())
    with blaming(text):
        return Labelled(path, *frame, within_limits(_labels(text, classes, frame)))


def _labels(text: Path, classes: Classes, frame: Size) -> Iterator[Label]:
    seen = set()  # a repeated line could never be found twice
    if len(lines := read_text(text).splitlines()) > MAX_LINES:
        raise InputError(f"more than the limit of {MAX_LINES:,} lines")
    for number, line in enumerate(lines, 1):
        with blaming(f"{text}, line {number}"):
            values = _numbers(line.partition("#")[0])
            if values and values not in seen and (label := _label(values, classes, frame)):
                seen.add(values)
                yield label


def _numbers(line: str) -> tuple[float, ...]:
    try:
        return tuple(float(word.replace(",", ".")) for word in line.split())
    except ValueError:
        raise InputError(f"must be numbers with spaces between them, not {line[:60]!r}") from None


def _label(values: tuple[float, ...], classes: Classes, frame: Size) -> Label | None:
    number, shares = values[0], np.array(values[1:])
    if not number.is_integer():
        raise InputError(f"must begin with the number of a class, not {number:g}")
    if len(shares) < 4 or len(shares) % 2:
        raise InputError(
            f"has {len(shares)} numbers after the class; a box has 4 (centre x, centre y, width, height), "
            "and a polygon 2 for each corner"
        )
    if len(wild := shares[~(np.abs(shares - 0.5) <= 0.5 + OVERHANG)]):
        raise InputError(f"{wild[0]:g} is not from 0 to 1: YOLO takes shares of the picture's size, not pixels")
    if not (kind := classes.use(int(number))):
        return None
    points = shares.reshape(-1, 2) * frame
    if len(points) > 2:
        return outlined(kind, [points], frame)
    centre, size = points
    if (size < 0).any():
        raise InputError("the box has a negative width or height")
    return boxed(kind, np.array([centre - size / 2, centre + size / 2]), frame)
