"""Writes labelled folders as the labelling tools do."""

import json

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 64, 48


def write(path, content):
    """Text, a picture from an array, or JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def write_all(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return folder


def blank(width=WIDTH, height=HEIGHT):
    return np.zeros((height, width), np.uint8)


def mask_of(*regions, width=WIDTH, height=HEIGHT):
    """From pairs of a class number and a box."""
    mask = blank(width, height)
    for number, (left, top, across, down) in regions:
        mask[top : top + down, left : left + across] = number
    return mask


def yolo_line(number, box, width=WIDTH, height=HEIGHT):
    left, top, across, down = box
    shares = (left + across / 2) / width, (top + down / 2) / height, across / width, down / height
    return f"{number} " + " ".join(f"{share:.6f}" for share in shares) + "\n"


def coco_of(*annotations, names=("crack",), file_name="a.jpg", **size):
    return {
        "images": [{"id": 7, "file_name": file_name, "width": WIDTH, "height": HEIGHT} | size],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, 1)],
        "annotations": [{"image_id": 7, "category_id": 1} | annotation for annotation in annotations],
    }


def scenes_folder(folder, scenes):
    """Rendered scenes, with their truth as YOLO boxes."""
    names = sorted({finding.kind for scene in scenes for finding in scene.truth.findings})
    write(folder / "classes.txt", "\n".join(names))
    for number, scene in enumerate(scenes):
        truth = scene.truth
        lines = (yolo_line(names.index(found.kind), found.box, truth.width, truth.height) for found in truth.findings)
        write_all(folder, {f"images/{number}.bmp": scene.pixels, f"labels/{number}.txt": "".join(lines)})
    return folder
