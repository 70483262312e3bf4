"""Reads the states of log ends from label files, as spreadsheets write them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PurePosixPath

from aggregator.importing import cells
from aggregator.importing.rows import Cell, Row
from aggregator.importing.table import read_table
from edge_node import picture
from edge_node.picture import Pixels
from protocol.errors import InputError, SetupError
from protocol.vocabulary import Box, Crack, Surface

OWN_LABELS = Path(__file__).parent / "labels" / "ends.csv"  # model-labelled ends of the shipped model's photographs
COLUMNS = ("image", "x", "y", "w", "h", "crack", "surface")
UNSURE = ("", "unsure")
UNSTAINED = "unstained"  # fresh or weathered: shade or a preservative often hides which
YES_OR_NO = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


@dataclass(frozen=True)
class Label:
    """A state of None is unsure."""

    image: str
    box: Box
    crack: Crack | None
    surface: Surface | None
    broken: bool | None = False
    origin: str = ""  # the file and row, for messages
    unstained: bool = False  # all that is known of an unsure surface


def read_labels(path: Path) -> list[Label]:
    try:
        table = read_table(picture.read_file(path), _recognise, f"the columns {', '.join(COLUMNS)}")
    except InputError as error:
        raise SetupError(f"{path}: {error}") from error
    names = [str(name).lower() for name in table.header.cells]
    if missing := [name for name in COLUMNS if name not in names]:
        raise SetupError(f"{path}: the header must name the columns; missing: {', '.join(missing)}")
    rows = [row for row in table.rows if not _is_total(row, names.index("image"))]
    marks = cells.decimal_marks(row.at(names.index(name)) for row in rows for name in "xywh")
    labels = []
    for row in rows:
        origin = f"{path}, row {row.number}"
        try:
            box = Box(*(_pixels(row.at(names.index(name)), name, marks) for name in "xywh"))
            labels.append(_label({name: str(row.at(index)) for index, name in enumerate(names)}, box, origin))
        except ValueError as error:
            raise SetupError(f"{origin}: {error}") from error
    if not labels:
        raise SetupError(f"{path}: has no labelled ends")
    return labels


def _recognise(headings: list[str]) -> int:
    return sum(heading.lower() in COLUMNS for heading in headings)


def _is_total(row: Row, images: int) -> bool:
    """A picture may be called `total (1).jpg`."""
    return "." not in str(image := row.at(images)) and any(map(cells.is_total, (image, row.filled[0])))


def _label(row: dict[str, str], box: Box, origin: str) -> Label:
    if not (image := PurePosixPath(row["image"].replace("\\", "/")).name):
        raise ValueError("image is empty")
    if min(box.width, box.height) < 2:
        raise ValueError("w and h must be the end's size in pixels, not shares of the picture")
    return Label(
        image,
        box,
        _state(row, "crack", {str(state): state for state in Crack}),
        _state(row, "surface", {**{str(state): state for state in Surface}, UNSTAINED: None}),
        _state(row, "broken", YES_OR_NO) if row.get("broken") else False,
        origin,
        row["surface"].lower() == UNSTAINED,
    )


def _pixels(cell: Cell, name: str, marks: set[str]) -> int:
    values, unit = cells.readings_of(cell)
    if not values or unit not in ("", "px") or max(map(abs, values.values())) > picture.MAX_PIXELS:
        raise ValueError(f"{name} must be a number of pixels, not {str(cell)!r}")
    try:
        return round(cells.chosen(values, marks))
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None


def _state[State](row: dict[str, str], name: str, states: dict[str, State]) -> State | None:
    word = row[name].lower()
    if word not in states and word not in UNSURE:
        raise ValueError(f"{name} must be {', '.join(states)} or unsure, not {row[name]!r}")
    return states.get(word)


def by_picture(images: Path, labels: Sequence[Label]) -> Iterator[tuple[Pixels, list[Label]]]:
    """Each picture with its labels, one in memory at a time."""
    for name, group in groupby(sorted(labels, key=lambda label: label.image), lambda label: label.image):
        ends = list(group)
        try:
            pixels = picture.load(images / name)
        except InputError as error:
            raise SetupError(f"{ends[0].origin}: {images / name}: {error}") from error
        height, width = pixels.shape[:2]
        for end in ends:
            if not end.box.meets(Box(0, 0, width, height)):
                raise SetupError(f"{end.origin}: the box lies outside {name}, which is {width} x {height} pixels")
        yield pixels, ends
