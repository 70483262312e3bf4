"""Which files of a folder are pictures and which are labels, and which belong together."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

from edge_node.listing import files_in
from model_training.folders.files import some_of
from protocol.errors import SetupError

MAX_FILES = 200_000
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif", ".gif"}
IMAGES, MASKS, LABELS, ANNOTATIONS = "images", "masks", "labels", "annotations"
SPLIT = re.compile(r"(obj_)?(train(ing)?|val(id(ation)?)?|test(ing)?)(\d*|_data)", re.IGNORECASE)
NOT_LABELS = re.compile(rf"classes|notes|licen[cs]e|readme.*|{SPLIT.pattern}", re.IGNORECASE)
MASK_ENDING = re.compile(r"[_-](mask|segm?|label)$")


@dataclass(frozen=True)
class Layout:
    root: Path
    pictures: list[Path]
    masks: list[Path]
    texts: list[Path]
    jsons: list[Path]

    @classmethod
    def of(cls, folder: Path) -> Self:
        if not folder.is_dir() or not os.access(folder, os.R_OK | os.X_OK):
            raise SetupError(f"{folder}: not a folder that can be read")
        root, listing = _listed(folder)
        files = list(islice(listing, MAX_FILES + 1))
        if len(files) > MAX_FILES:
            raise SetupError(f"{folder}: more than the limit of {MAX_FILES:,} files")
        layout, in_labels, loose = cls(root, [], [], [], []), list[Path](), list[Path]()
        for path in files:
            suffix, within = path.suffix.lower(), layout.parts(path)[:-1]
            if suffix in PICTURE_SUFFIXES:
                (layout.masks if MASKS in within or LABELS in within else layout.pictures).append(path)
            elif suffix == ".txt":
                (in_labels if LABELS in within else loose).append(path)
            elif suffix == ".json":
                layout.jsons.append(path)
        if in_images := [path for path in layout.pictures if IMAGES in layout.parts(path)]:
            layout.pictures[:] = in_images
        if not layout.pictures:
            raise SetupError(f"{folder}: no pictures in this folder (JPEG, PNG, TIFF, BMP or WebP)")
        layout._refuse_splits()
        names = set(map(layout._name, layout.pictures))
        layout.texts.extend(
            path for path in in_labels or loose if layout._name(path) in names or not NOT_LABELS.fullmatch(path.stem)
        )
        return layout

    def parts(self, path: Path) -> list[str]:
        """Below the root, as they are compared."""
        return [comparable(part) for part in path.parts[len(self.root.parts) :]]

    def paired(self, label_files: list[Path]) -> dict[Path, Path]:
        """Each picture's label file, if it has one."""
        pictures: dict[str, Path] = {}
        for path in self.pictures:
            if (other := pictures.setdefault(self._name(path), path)) != path:
                raise SetupError(f"{other} and {path} would share their labels: rename or remove one")
        pairs: dict[Path, Path] = {}
        orphans = []
        for path in label_files:
            name = self._name(path)
            spellings = name, MASK_ENDING.sub("", name), name.rpartition(".")[0]  # a.png, a_mask.png, a.jpg.png
            if not (found := next(filter(None, map(pictures.get, spellings)), None)):
                orphans.append(path)
            elif (other := pairs.setdefault(found, path)) != path:
                raise SetupError(f"{other} and {path} both label {found.name}: remove one")
        if orphans:
            raise SetupError(f"{some_of(orphans)}: no picture has this name; add the picture, or remove the labels")
        return pairs

    def _name(self, path: Path) -> str:
        *within, _ = self.parts(path)
        return "/".join([*(part for part in within if part not in (IMAGES, MASKS, LABELS)), comparable(path.stem)])

    def _refuse_splits(self) -> None:
        """Read as one, a model would be scored on what it learned from."""
        splits: dict[str, Path] = {}
        for folder in dict.fromkeys(path.parent for path in self.pictures):
            below = folder.relative_to(self.root).parts
            if depth := next((depth for depth, part in enumerate(below, 1) if SPLIT.fullmatch(part)), 0):
                splits.setdefault(below[depth - 1], self.root.joinpath(*below[:depth]))
        if len(splits) > 1:
            choices = ", ".join(map(str, splits.values()))
            raise SetupError(f"{self.root}: holds several sets of pictures; give one of them: {choices}")


def comparable(name: str) -> str:
    """Windows ignores case, and macOS writes accents apart from their letters."""
    return unicodedata.normalize("NFC", name).casefold()


def _listed(folder: Path) -> tuple[Path, Iterable[Path]]:
    """The labels of `images` or of `images/val` lie outside it, in `labels/val` and the like."""
    whole = Path(os.path.abspath(folder))  # noqa: PTH100 - `resolve` would follow a link away from the labels
    images = next((path for path in (whole, whole.parent) if path.name.lower() == IMAGES), None)
    if images is None:
        return folder, files_in(folder)
    split, root = whole.relative_to(images), images.parent
    beside = [root / name / split for name in (MASKS, LABELS) if (root / name / split).is_dir()]
    jsons = [
        path
        for path in sorted([*root.glob("*.json"), *root.glob(f"{ANNOTATIONS}/*.json")])
        if comparable(split.name) in comparable(path.stem)
    ]
    if not beside and not jsons:
        return folder, files_in(folder)
    return root, (path for place in (whole, *beside, *jsons) for path in files_in(place))
