"""Masks: beside each picture another, whose pixels are class numbers."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from edge_node import picture
from model_training.folders.classes import Classes
from model_training.folders.files import Frames, Reading, Size, blaming, some_of
from model_training.folders.layout import Layout
from model_training.folders.shapes import within_limits
from model_training.labelled import Label, Labelled
from protocol.errors import InputError, SetupError
from protocol.vocabulary import Box, Subject

LEAST_REGION_PX = 8  # anything smaller is a slip of the brush
WHITE = 255


def readings(layout: Layout, subject: Subject, frames: Frames) -> tuple[list[Reading], Classes]:
    masks = layout.paired(layout.masks)
    if bare := [path for path in layout.pictures if path not in masks]:
        raise SetupError(f"{some_of(bare)}: no mask has this name; a picture with nothing on it needs a mask of zeros")
    classes = Classes.near(layout.masks[0], layout.root, subject, first=1)
    if 0 in classes.names and not classes.is_clear(0):
        raise SetupError(
            f"{classes.source}: 0 in a mask is where nothing was marked, so the first class must be called "
            f"`clear` or `background`, not {classes.names[0][:60]!r}"
        )
    return [partial(_read, path, masks[path], classes, frames) for path in layout.pictures], classes


def _read(path: Path, mask: Path, classes: Classes, frames: Frames) -> Labelled:
    with blaming(mask):
        numbers = _class_numbers(mask, classes)
        frame = frames.of(path, Size(numbers.shape[1], numbers.shape[0]))
        return Labelled(path, *frame, within_limits(_regions(numbers, classes)))


def _class_numbers(path: Path, classes: Classes) -> NDArray[np.uint8]:
    try:
        mask = Image.open(io.BytesIO(picture.read_file(path)), formats=picture.FORMATS)
        picture.check_size(*mask.size)
        ImageOps.exif_transpose(mask, in_place=True)
        values = np.asarray(mask)
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError("not a picture, or a damaged one") from error
    if mask.format == "JPEG":
        raise InputError("JPEG changes the class numbers in a mask; export the masks as PNG")
    if values.ndim == 3:
        bands = dict(zip(mask.getbands(), values.transpose(2, 0, 1), strict=True))
        opacity, (values, *others) = bands.pop("A", None), bands.values()
        if any((other != values).any() for other in others):
            raise InputError(
                "a colour mask; export masks whose pixels are class numbers (grey or indexed PNG), or COCO"
            )
        if opacity is not None and np.ptp(opacity):
            raise InputError("the mask is partly transparent; export masks whose pixels are class numbers, or COCO")
    if values.dtype not in (np.uint8, np.bool_) and (values != values.astype(np.uint8)).any():
        raise InputError(f"a mask's class numbers must be whole numbers from 0 to {WHITE}")
    numbers = values.astype(np.uint8)
    return _through_palette(numbers, mask, classes) if mask.mode == "P" else numbers


def _through_palette(indices: NDArray[np.uint8], mask: Image.Image, classes: Classes) -> NDArray[np.uint8]:
    """The index is the class, except in a grey mask that a PNG optimiser has given a palette in its own order."""
    used = np.flatnonzero(mask.histogram())
    palette = np.resize(np.array(mask.getpalette() or [0], np.uint8), (256, 3))
    greys = palette[used, 0].tolist()
    if np.ptp(palette[used], axis=1).any() or len(set(greys)) < len(used) or not set(greys) <= {0, *classes.names}:
        return indices
    return np.asarray(palette[indices, 0])


def _regions(numbers: NDArray[np.uint8], classes: Classes) -> Iterator[Label]:
    present = np.flatnonzero(np.bincount(numbers[numbers > 0])).tolist()
    black_and_white = present == [WHITE] and set(classes.names) - {0} == {1}
    for value in present:
        number = 1 if black_and_white else value
        if classes.is_clear(number):
            continue
        pixels = (numbers == value).view(np.uint8)
        span = Box(*cv2.boundingRect(pixels))
        _, regions, stats, _ = cv2.connectedComponentsWithStats(pixels[span.slices], connectivity=8)
        for index, (left, top, width, height, area) in enumerate(stats[1:].tolist(), 1):
            if area >= LEAST_REGION_PX and (kind := classes.use(number)):
                shape = regions[Box(left, top, width, height).slices] == index
                yield Label(kind, Box(span.left + left, span.top + top, width, height), shape)
