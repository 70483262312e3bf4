"""A labelled folder in any of the formats."""

import logging
from pathlib import Path

from model_training.folders import coco, masks, yolo
from model_training.folders.classes import Classes
from model_training.folders.files import Frames, Reading, some_of
from model_training.folders.layout import Layout
from model_training.labelled import Labelled
from protocol.errors import SetupError
from protocol.vocabulary import Subject

MAX_FAULTS = 10
MAX_SHAPE_PIXELS = 4_000_000_000  # in the whole folder; each takes a byte

log = logging.getLogger(__name__)


def read_folder(path: Path, subject: Subject) -> list[Labelled]:
    """At least one picture, in name order. Pictures are not decoded, so one may yet turn out to be damaged.

    Broken or ambiguous labels raise SetupError. Whatever had to be assumed is logged as a warning.
    """
    frames = Frames()
    readings, classes = _readings(Layout.of(path), subject, frames)
    pictures, faults, shape_pixels = [], [], 0
    for read in readings:
        try:
            pictures.append(read())
        except SetupError as error:
            faults.append(str(error))
            if len(faults) == MAX_FAULTS:
                faults.append("The rest was not read.")
                break
            continue
        shape_pixels += sum(label.shape_pixels for label in pictures[-1].labels)
        if shape_pixels > MAX_SHAPE_PIXELS:
            raise SetupError(f"{path}: the shapes span more than the limit of {MAX_SHAPE_PIXELS // 10**9} gigapixels")
    if faults:
        raise SetupError("\n".join(faults))
    classes.tell()
    frames.tell()
    return pictures


def _readings(layout: Layout, subject: Subject, frames: Frames) -> tuple[list[Reading], Classes]:
    """In the format that says most about shapes, if there are several."""
    jsons = coco.files_among(layout)
    present = [name for name, files in (("masks", layout.masks), ("COCO", jsons), ("YOLO", layout.texts)) if files]
    if not present:
        raise SetupError(
            f"{layout.root}: no labels found; there must be masks in masks/, YOLO text files, or a COCO JSON file"
        )
    if len(present) > 1:
        log.warning("%s: holds %s; reading %s only", layout.root, " and ".join(present), present[0])
    if layout.masks:
        return masks.readings(layout, subject, frames)
    if len(jsons) > 1:
        raise SetupError(f"{layout.root}: several COCO files; keep one of {some_of(jsons)}")
    return coco.readings(jsons[0], layout, subject, frames) if jsons else yolo.readings(layout, subject, frames)
