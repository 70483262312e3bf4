"""What all formats need of their files: text, a picture's size, and messages that name the file."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import isclose
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from edge_node import picture
from model_training.labelled import Labelled
from protocol.errors import InputError, SetupError

MAX_TEXT_BYTES = 10_000_000
UNSEEN_SIDE = 1000  # of the frame for the labels of a picture that cannot be read
NAMED = 3

Reading = Callable[[], Labelled]  # one picture's labels; raises SetupError

log = logging.getLogger(__name__)


class Size(NamedTuple):
    width: int
    height: int


@contextmanager
def blaming(source: Path | str) -> Iterator[None]:
    """Labels that cannot be read stop everything: a model or a score from the rest would mislead."""
    try:
        yield
    except InputError as error:
        raise SetupError(f"{source}: {error}") from error


def read_text(path: Path, most_bytes: int = MAX_TEXT_BYTES) -> str:
    if path.is_file() and path.stat().st_size > most_bytes:
        raise InputError(f"larger than the limit of {most_bytes / 10**6:g} MB")
    try:
        return picture.read_file(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError("not UTF-8 text; save it again with the encoding UTF-8") from error


def some_of(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - NAMED} more" if len(paths) > NAMED else ""
    return ", ".join(map(str, paths[:NAMED])) + more


class Frames:
    """Sizes of pictures, from their headers alone."""

    def __init__(self) -> None:
        self._turned: list[Path] = []

    def of(self, path: Path, stated: Size | None = None) -> Size:
        """The frame that a picture's labels are in: the size that they state, or else that a viewer shows."""
        shown = self._shown(path)
        if stated and shown and _same_shape(stated, Size(*reversed(shown))) and not _same_shape(stated, shown):
            raise InputError(
                f"the labels are for {stated.width} x {stated.height} pixels, but a viewer shows {path.name} as "
                f"{shown.width} x {shown.height}: one is turned; remove the picture's EXIF rotation, or label it again"
            )
        return stated or shown or Size(UNSEEN_SIDE, UNSEEN_SIDE)

    def tell(self) -> None:
        if self._turned:
            log.warning("EXIF rotation: labels are taken to be for the upright picture in %s", some_of(self._turned))

    def _shown(self, path: Path) -> Size | None:
        """None if it cannot be read: whoever loads the picture gives the reason."""
        if not path.is_file():
            return None
        try:
            with Image.open(path, formats=picture.FORMATS) as header:
                picture.check_size(*header.size)
                tiff = header.format == "TIFF"
                orientation = (
                    header.getexif().get(ExifTags.Base.Orientation) if tiff else picture.orientation_of(header)
                )
        except OSError, ValueError, SyntaxError, InputError:
            return None
        if orientation in range(2, 9):
            self._turned.append(path)
        sideways = orientation in range(5, 9) and not tiff  # Pillow turns a TIFF's size itself
        return Size(header.height, header.width) if sideways else Size(*header.size)


def _same_shape(one: Size, other: Size) -> bool:
    return isclose(one.width * other.height, one.height * other.width, rel_tol=0.02)
