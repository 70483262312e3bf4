"""COCO: one JSON file for all pictures, with boxes, polygons or run-length masks, in pixels."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edge_node.picture import check_size
from model_training.excerpts import Excerpt
from model_training.folders import coco_file
from model_training.folders.classes import Classes
from model_training.folders.coco_file import Annotation, Attributes, RunLengths
from model_training.folders.files import Frames, Reading, Size, blaming, read_text, some_of
from model_training.folders.layout import Layout, comparable
from model_training.folders.shapes import boxed, outlined, painted, within_limits
from model_training.labelled import Label, Labelled
from protocol.errors import InputError
from protocol.vocabulary import Box, Kind, Subject

MAX_FILE_BYTES = 200_000_000

Numbered = list[tuple[int, Annotation]]

log = logging.getLogger(__name__)


def files_among(layout: Layout) -> list[Path]:
    """Exports hold other JSON files too."""
    found = []
    for path in layout.jsons:
        with blaming(path):
            text = read_text(path, MAX_FILE_BYTES)
        if '"images"' in text and ('"file_name"' in text or '"annotations"' in text):
            found.append(path)
    return found


def readings(source: Path, layout: Layout, subject: Subject, frames: Frames) -> tuple[list[Reading], Classes]:
    annotations = defaultdict[str, Numbered](list)
    with blaming(source):
        content = coco_file.parsed(read_text(source, MAX_FILE_BYTES))
        ids, names = {entry.id for entry in content.images}, {entry.id: entry.name for entry in content.categories}
        if len(ids) < len(content.images) or len(names) < len(content.categories):
            raise InputError("two images, or two categories, have the same id")
        for number, annotation in enumerate(content.annotations, 1):
            if annotation.image_id not in ids or annotation.category_id not in names:
                raise InputError(f"annotation no. {number} has an image_id or a category_id that is not listed")
            annotations[annotation.image_id].append((number, annotation))
        entries = _located(content.images, layout)
    if unlisted := [path for path in layout.pictures if path not in entries]:
        log.warning("left out, because %s does not list them: %s", source, some_of(unlisted))
    used = {annotation.category_id for annotation in content.annotations}  # Roboflow adds one for the whole set
    classes = Classes({number: names[number] for number in used}, subject, source)
    return [
        partial(_read, path, entries[path], annotations[entries[path].id], classes, frames)
        for path in layout.pictures
        if path in entries
    ], classes


def _located(entries: list[coco_file.Picture], layout: Layout) -> dict[Path, coco_file.Picture]:
    """By as much of the path's end as tells the pictures apart: tools write paths of their own machines."""
    by_ending = defaultdict[tuple[str, ...], list[Path]](list)
    for path in layout.pictures:
        parts = layout.parts(path)
        for start in range(len(parts)):
            by_ending[tuple(parts[start:])].append(path)
    located: dict[Path, coco_file.Picture] = {}
    for entry in entries:
        parts = comparable(entry.file_name).replace("\\", "/").split("/")
        paths = next(filter(None, (by_ending.get(tuple(parts[start:])) for start in range(len(parts)))), None)
        if not paths:
            raise InputError(f"the picture {entry.file_name[:200]!r} is not in the folder")
        nearest = [path for path in paths if len(path.parts) == min(len(other.parts) for other in paths)]
        if len(nearest) > 1:
            raise InputError(f"{entry.file_name!r} could be any of {some_of(nearest)}")
        if located.setdefault(nearest[0], entry) is not entry:
            raise InputError(f"two images stand for {nearest[0]}")
    if not located:
        raise InputError("lists no pictures")
    return located


def _read(path: Path, entry: coco_file.Picture, annotations: Numbered, classes: Classes, frames: Frames) -> Labelled:
    with blaming(f"{classes.source}, {path.name}"):
        frame = frames.of(path, Size(entry.width, entry.height) if entry.width and entry.height else None)
        check_size(*frame)
        labels = within_limits(_labels(annotations, classes, frame))
        if not (pooled := entry.timberwatch):
            return Labelled(path, *frame, labels)
        judged, *others = boxes = [Box(*box) for box in (pooled.judged, *pooled.others)]
        if not all(box.within(*frame) for box in boxes):
            raise InputError("a place in this crop from the pool lies outside it")
        return Excerpt(path, *frame, labels, judged, tuple(others), pooled.board)


def _labels(annotations: Numbered, classes: Classes, frame: Size) -> Iterator[Label]:
    for number, annotation in annotations:
        try:
            if kind := classes.use(annotation.category_id):
                yield _label(kind, annotation, frame)
        except InputError as error:
            raise InputError(f"annotation no. {number}: {error}") from error


def _label(kind: Kind, annotation: Annotation, frame: Size) -> Label:
    outline = annotation.segmentation or []
    if isinstance(outline, RunLengths):
        if outline.size != (frame.height, frame.width):
            raise InputError(f"its mask is not of the picture's size, {frame.width} x {frame.height}")
        return painted(kind, outline.pixels())
    parts = [np.array(part) for part in outline if isinstance(part, list)] or [np.array(outline)]
    if any(len(part) % 2 for part in parts):
        raise InputError("a polygon needs two numbers for each corner")
    if polygons := [part.reshape(-1, 2) for part in parts if len(part) >= 6]:
        return outlined(kind, polygons, frame)
    if not annotation.bbox or len(annotation.bbox) != 4 or min(annotation.bbox[2:]) < 0:
        raise InputError("needs a polygon, a mask, or a bbox of left, top, width and height")
    left, top, width, height = annotation.bbox
    if max(left + width, top + height) <= 1:
        raise InputError("the bbox is within one pixel: COCO takes pixels, not shares of the picture's size")
    turn = annotation.attributes.rotation if isinstance(annotation.attributes, Attributes) else 0
    corners = cv2.boxPoints(((left + width / 2, top + height / 2), (width, height), turn % 360))
    return boxed(kind, np.asarray(corners, np.float64), frame)
