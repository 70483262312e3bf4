"""The labelled crops as a folder of pictures with COCO labels: `train`, and in `val` those that are set aside."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from sqlalchemy import Connection, Row

from aggregator.pool.labels import Label
from aggregator.pool.listing import WITH_BODIES, crop_in
from aggregator.store.tables import crops
from protocol.vocabulary import Crop

TRAIN, VAL = "train", "val"
CATEGORIES = {label.value: number for number, label in enumerate(Label, 1) if label is not Label.CLEAR}
ABOUT = (
    "Crops from Timberwatch's pool of defects. Kinds are the graders'; boxes and outlines are model-labelled. In each "
    "picture only the box `timberwatch.judged` was judged: without an annotation it is clear wood, and the rest of "
    "the picture may hold defects that have no label."
)


def files_of(db: Connection) -> Iterator[tuple[str, bytes]]:
    """Each one's path within the folder, and its content."""
    for split in (TRAIN, VAL):
        chosen = WITH_BODIES.where(crops.c.label.is_not(None), crops.c.set_aside == (split == VAL))
        images, annotations = [], []
        for row in db.execute(chosen.order_by(crops.c.id), execution_options={"yield_per": 100}):
            crop, name = crop_in(row), f"images/board-{row.board_id:09}-crop-{row.id}.jpg"
            pooled = {"judged": crop.finding.box, "others": crop.others, "board": row.board_id}
            size = {"width": crop.width, "height": crop.height}
            images.append({"id": row.id, "file_name": name, **size, "timberwatch": pooled})
            if row.label != Label.CLEAR:
                annotations.append(_annotation(row, crop))
            yield f"{split}/{name}", crop.jpeg
        if images:
            categories = [{"id": number, "name": name} for name, number in CATEGORIES.items()]
            coco = {"info": {"description": ABOUT}, "images": images, "annotations": annotations}
            yield f"{split}/annotations.json", json.dumps(coco | {"categories": categories}).encode()


def _annotation(row: Row[Any], crop: Crop) -> dict[str, object]:
    box, polygon = crop.finding.box, [value + 0.5 for point in crop.finding.outline for value in point]
    return {
        "id": row.id,
        "image_id": row.id,
        "category_id": CATEGORIES[row.label],
        "bbox": box,
        "segmentation": [polygon] if polygon else [],
        "area": box.width * box.height,
        "iscrowd": 0,
    }


def write_folder(db: Connection, folder: Path) -> None:
    for name, content in files_of(db):
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def write_zip(db: Connection, file: IO[bytes]) -> None:
    with ZipFile(file, "w") as archive:
        for name, content in files_of(db):
            archive.writestr(f"pool/{name}", content)
