import re
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from edge_node import picture
from model_training.folders.read import read_folder
from protocol.errors import SetupError
from protocol.vocabulary import Kind, Subject
from tests.support.labelled import HEIGHT, WIDTH, blank, coco_of, mask_of, write, write_all, yolo_line

BOX = (8, 6, 16, 12)
LINE, MASK, COCO = yolo_line(0, BOX), mask_of((1, BOX)), coco_of({"bbox": BOX, "segmentation": []})
YOLO = {"images/a.jpg": blank(), "labels/a.txt": LINE, "classes.txt": "crack"}
MASKS = {"images/a.jpg": blank(), "masks/a.png": MASK, "classes.txt": "clear\ncrack"}


def labels_in(folder, subject=Subject.BOARD):
    (labelled,) = read_folder(folder, subject)
    return labelled.labels


def boxes_in(folder, subject=Subject.BOARD):
    return [(label.kind, label.box) for label in labels_in(folder, subject)]


def painted(labels):
    return sorted((label.kind, label.box, label.shape.tolist()) for label in labels)


@st.composite
def notched_boxes(draw):
    """L shapes that do not touch: a class, a box, and the corner that is cut out of it."""
    shapes = []
    for left in draw(st.sets(st.sampled_from(range(0, WIDTH, 16)), min_size=1)):
        width, height = draw(st.integers(5, 15)), draw(st.integers(5, 30))
        notch = draw(st.integers(1, width - 1)), draw(st.integers(1, height - 1))
        shapes.append((draw(st.integers(1, 2)), (left, draw(st.integers(0, HEIGHT - height)), width, height), notch))
    return shapes


@settings(max_examples=15)
@given(notched_boxes())
def test_the_same_labels_read_the_same_in_every_format(tmp_path_factory, shapes):
    names, mask, lines, polygons, runs, expected = ["crack", "resin"], blank(), [], [], [], []
    for number, box, (across, down) in shapes:
        left, top, width, height = box
        own = mask_of((1, box), (0, (left, top, across, down)))
        mask += own * number
        corners = [(across, 0), (width, 0), (width, height), (0, height), (0, down), (across, down)]
        points = np.add(corners, (left, top))
        lines.append(f"{number - 1} " + " ".join(f"{share:.6f}" for share in (points / (WIDTH, HEIGHT)).ravel()))
        polygons.append({"category_id": number, "segmentation": [points.ravel().tolist()]})
        counts = [len(list(run)) for _, run in groupby(own.T.ravel())]
        runs.append({"category_id": number, "segmentation": {"size": [HEIGHT, WIDTH], "counts": counts}})
        expected.append((names[number - 1], box, (own[top : top + height, left : left + width] > 0).tolist()))
    for files in (
        {"masks/a.png": mask, "classes.txt": "clear\ncrack\nresin"},
        {"labels/a.txt": "\n".join(lines), "classes.txt": "crack\nresin"},
        {"a.json": coco_of(*polygons, names=names)},
        {"a.json": coco_of(*runs, names=names)},
    ):
        folder = write_all(tmp_path_factory.mktemp("set"), files | {"images/a.jpg": blank()})
        assert painted(labels_in(folder)) == sorted(expected)


LAYOUTS = {
    "names in the parent": ("val", {"val/images/a.jpg": blank(), "val/masks/a.png": MASK, "classes.txt": "bg\ncrack"}),
    "the images folder itself": ("images", MASKS),
    "mask with an ending": ("", {"images/A.JPG": blank(), "masks/a_mask.png": MASK, "classes.txt": "clear\ncrack"}),
    "black and white mask": ("", MASKS | {"masks/a.png": MASK * 255}),
    "grey mask saved as RGB": ("", MASKS | {"masks/a.png": np.dstack([MASK] * 3)}),
    "16-bit mask": ("", MASKS | {"masks/a.png": MASK.astype(np.uint16)}),
    "numbered names": ("", MASKS | {"classes.txt": "1: crack\n0: clear"}),
    "from Windows": ("", YOLO | {"classes.txt": "\ufeffCrack \r\n\r\n", "labels/a.txt": f"\ufeff{LINE}\r\n"}),
    "decimal commas": ("", YOLO | {"labels/a.txt": LINE.replace(".", ",")}),
    "a line twice": ("", YOLO | {"labels/a.txt": LINE * 2}),
    "labelImg": ("", {"a.jpg": blank(), "a.txt": LINE, "classes.txt": "crack"}),
    "Label Studio YOLO": ("", YOLO | {"notes.json": {"categories": [{"id": 0, "name": "crack"}]}}),
    "Roboflow YOLO": (
        "valid",
        {"valid/images/a.rf.1.jpg": blank(), "valid/labels/a.rf.1.txt": LINE, "data.yaml": "nc: 1\nnames: ['crack']"},
    ),
    "Ultralytics": (
        "images/val",
        {"images/val/a.jpg": blank(), "labels/val/a.txt": LINE, "images/train/b.jpg": blank()}
        | {"labels/train/b.txt": LINE, "data.yaml": "names:\n  0: crack\n  1: no"},
    ),
    "CVAT YOLO": (
        "",
        {"obj_train_data/a.jpg": blank(), "obj_train_data/a.txt": LINE, "obj.names": "crack", "train.txt": "a.jpg"},
    ),
    "Roboflow COCO": ("", {"a.jpg": blank(), "_annotations.coco.json": COCO, "README.roboflow.txt": "Exported"}),
    "CVAT COCO": ("", {"images/default/a.jpg": blank(), "annotations/instances_default.json": COCO}),
    "CVAT COCO with subsets": (
        "images/Test",
        {"images/Test/a.jpg": blank(), "annotations/instances_Test.json": COCO}
        | {"images/Train/a.jpg": blank(), "annotations/instances_Train.json": coco_of()},
    ),
    "CVAT turned box": (
        "",
        {"a.jpg": blank(), "a.json": coco_of({"bbox": (10, 4, 12, 16), "attributes": {"rotation": 90}})},
    ),
    "Label Studio COCO": (
        "",
        {"images/a.jpg": blank(), "result.json": coco_of({"bbox": BOX}, file_name="..\\upload\\4\\a.jpg", width=None)},
    ),
}


@pytest.mark.parametrize(("given_as", "files"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_folder_is_read_as_its_tool_wrote_it(tmp_path, caplog, given_as, files):
    assert boxes_in(write_all(tmp_path, files) / given_as) == [(Kind.CRACK, BOX)]
    assert not caplog.text


def coco_with(**annotation):
    return {"a.jpg": blank(), "a.json": coco_of(annotation)}


REFUSALS = [
    (MASKS | {"images/b.jpg": blank()}, "b.jpg: no mask"),
    (MASKS | {"images/a.png": blank()}, "would share their labels"),
    (MASKS | {"masks/a.png": MASK * 5}, "a.png: class 5 has no name in"),
    (MASKS | {"masks/a.png": np.dstack([MASK, MASK, blank()])}, "a.png: a colour mask"),
    (MASKS | {"masks/a.png": np.dstack([blank(), MASK])}, "a.png: the mask is partly transparent"),
    (MASKS | {"masks/a.png": MASK.astype(np.uint16) * 257}, "a.png: a mask's class numbers"),
    (MASKS | {"masks/a.png": "text"}, "a.png: not a picture"),
    (MASKS | {"masks/a.png": MASK.T}, "a.png: the labels are for 48 x 64 pixels"),
    (MASKS | {"classes.txt": "resin\ncrack"}, "classes.txt: 0 in a mask"),
    (MASKS | {"classes.txt": "clear\n\ncrack"}, "classes.txt: line 2 is empty"),
    ({"images/a.jpg": blank(), "masks/a.jpg": MASK, "classes.txt": "clear\ncrack"}, "a.jpg: JPEG changes"),
    (YOLO | {"labels/b.txt": LINE}, "b.txt: no picture has this name"),
    (YOLO | {"labels/a.txt": LINE + yolo_line(1, BOX)}, "a.txt, line 2: class 1 has no name"),
    (YOLO | {"labels/a.txt": "0 16 12 16 12"}, "a.txt, line 1: 16 is not from 0 to 1"),
    (YOLO | {"labels/a.txt": "0 nan .5 .1 .1"}, "line 1: nan is not from 0 to 1"),
    (YOLO | {"labels/a.txt": "0 .5 .5 .1 .1 .9"}, "line 1: has 5 numbers"),
    (YOLO | {"labels/a.txt": "0 .5 .5 -.1 .1"}, "line 1: the box has a negative"),
    (YOLO | {"labels/a.txt": "crack .5 .5 .1 .1"}, "line 1: must be numbers"),
    ({"a.jpg": blank(), "a.txt": LINE}, "the classes have no names"),
    ({"a.jpg": blank(), "a.txt": LINE, "data.yaml": "names: [crack"}, "data.yaml: not valid YAML at line 1"),
    ({"a.jpg": blank(), "a.txt": LINE, "data.yaml": "nc: 1"}, "data.yaml: needs `names:`"),
    ({f"{split}/{name}": content for split in ("train", "val") for name, content in YOLO.items()}, "give one of them"),
    ({"a.jpg": blank()}, "no labels found"),
    ({"a.txt": LINE}, "no pictures"),
    ({"b.jpg": blank(), "a.json": COCO}, "a.json: the picture 'a.jpg' is not in the folder"),
    ({"x/a.jpg": blank(), "y/a.jpg": blank(), "a.json": COCO}, "'a.jpg' could be any of"),
    ({"a.jpg": blank(), "a.json": COCO, "b.json": COCO}, "several COCO files"),
    ({"a.jpg": blank(), "a.json": '{"images": [{"file_name":'}, "a.json: not a COCO file"),
    (coco_with(bbox=BOX, category_id=9), "a.json: annotation no. 1 has an image_id or a category_id"),
    (coco_with(bbox=(0.1, 0.1, 0.2, 0.2)), "annotation no. 1: the bbox is within one pixel"),
    (coco_with(bbox=(100, 6, 16, 12)), "annotation no. 1: the label lies outside"),
    (coco_with(segmentation={"size": [HEIGHT, WIDTH], "counts": [5, 10**15]}), "do not add up"),
    (coco_with(), "annotation no. 1: needs a polygon"),
]


@pytest.mark.parametrize(("files", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_broken_or_ambiguous_labels_are_refused_by_file_and_cause(tmp_path, files, message):
    with pytest.raises(SetupError, match=re.escape(message)):
        read_folder(write_all(tmp_path / "set", files), Subject.BOARD)


@pytest.mark.parametrize(
    ("subject", "names", "kind", "told"),
    [
        ("board", "Dead knot", "dead_knot", False),
        ("board", "Live_Knot", "live_knot", False),
        ("board", "Knot_missing", "missing_knot", False),
        ("board", "knot_with_crack", "cracked_knot", False),
        ("board", "Marrow", "pith", False),
        ("board", "Blue_stain", "stain", False),
        ("board", "worm-holes", "wormhole", False),
        ("board", "overgrown", "unknown", True),
        ("board", "节子", "unknown", True),
        ("board", "log", "unknown", True),
        ("pile", "Logs\ntruck", "log_end", False),
        ("pile", "Stamm", "log_end", True),
        ("pile", "truck\nlog", "unknown", True),
        ("pile", "crack", "unknown", True),
    ],
)
def test_a_name_is_a_kind_or_else_the_user_is_told_what_became_of_it(tmp_path, caplog, subject, names, kind, told):
    assert boxes_in(write_all(tmp_path, YOLO | {"classes.txt": names}), Subject(subject)) == [(kind, BOX)]
    assert (f"{names.splitlines()[0]!r}" in caplog.text) == told


def test_a_pile_needs_no_names(tmp_path):
    assert boxes_in(write_all(tmp_path / "set", {"a.jpg": blank(), "a.txt": LINE}), Subject.PILE) == [("log_end", BOX)]


def test_a_defect_is_eight_or_more_pixels_of_one_class_that_touch_if_only_at_corners(tmp_path):
    mask = mask_of((1, (0, 0, 2, 2)), (1, (2, 2, 2, 2)), (2, (4, 0, 2, 4)), (1, (20, 20, 7, 1)), width=32, height=32)
    write_all(tmp_path, MASKS | {"masks/a.png": mask, "classes.txt": "clear\ncrack\nresin"})
    (labelled,) = read_folder(tmp_path, Subject.BOARD)
    assert (labelled.width, labelled.height) == (32, 32)
    assert [(label.kind, label.box, label.shape.sum()) for label in labelled.labels] == [
        ("crack", (0, 0, 4, 4), 8),
        ("resin", (4, 0, 2, 4), 8),
    ]


@pytest.mark.parametrize(
    ("indices", "palette"), [(MASK, [0, 0, 0, 128, 0, 0]), (MASK, [0] * 6), (1 - MASK, [1, 1, 1, 0, 0, 0])]
)
def test_a_palette_mask_holds_its_classes_as_indices_or_as_grey_levels(tmp_path, indices, palette):
    mask = Image.fromarray(indices)
    mask.putpalette(palette)
    mask.save(write_all(tmp_path, MASKS) / "masks/a.png")
    assert boxes_in(tmp_path) == [(Kind.CRACK, BOX)]


def test_packed_run_lengths_are_read(tmp_path):
    # COCO's packing of runs of 50, 3, 45, 2 and 2972.
    write_all(tmp_path, coco_with(segmentation={"size": [HEIGHT, WIDTH], "counts": "b13]1O_k2"}, iscrowd=1))
    assert painted(labels_in(tmp_path)) == [("crack", (1, 2, 2, 3), [[True, True], [True, True], [True, False]])]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_labels_are_for_a_turned_picture_as_it_is_shown(tmp_path, caplog, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    write_all(tmp_path, {"a.txt": LINE, "classes.txt": "crack"})
    Image.fromarray(blank(HEIGHT, WIDTH)).convert("RGB").save(tmp_path / f"a.{suffix}", exif=exif)
    (labelled,) = read_folder(tmp_path, Subject.BOARD)
    assert (labelled.height, labelled.width) == picture.load(labelled.picture).shape[:2] == (HEIGHT, WIDTH)
    assert labelled.labels[0].box == BOX
    assert f"a.{suffix}" in caplog.text


def test_pictures_come_in_name_order_and_one_without_labels_is_pointed_out(tmp_path, caplog):
    files = {"10.jpg": blank(), "9.jpg": "damaged", "9.txt": LINE, "classes.txt": "crack"}
    read = read_folder(write_all(tmp_path, files), Subject.BOARD)
    assert [(labelled.picture.name, len(labelled.labels)) for labelled in read] == [("9.jpg", 1), ("10.jpg", 0)]
    assert "10.jpg" in caplog.text


def test_a_picture_that_coco_does_not_list_is_not_taken_for_clear_wood(tmp_path, caplog):
    assert boxes_in(write_all(tmp_path, {"a.jpg": blank(), "b.jpg": blank(), "a.json": COCO})) == [(Kind.CRACK, BOX)]
    assert "b.jpg" in caplog.text


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["0", "1", "0.5", "-0.4", "1e-300", "1e999", "x", "\n"]) | st.just("0.25"), max_size=9))
def test_any_yolo_text_gives_labels_inside_the_picture_or_a_message(tmp_path_factory, words):
    folder = write_all(tmp_path_factory.mktemp("set"), YOLO)
    write(folder / "labels/a.txt", " ".join(["0", *words]))
    try:
        labels = labels_in(folder)
    except SetupError as error:
        assert "a.txt, line " in str(error)
    else:
        assert labels and all(label.box.within(WIDTH, HEIGHT) for label in labels)


def test_a_file_of_names_is_found_and_read_in_any_case_or_width(tmp_path):
    files = {"images/a.jpg": blank(), "labels/a.txt": LINE, "Data.YAML": "names: [\uff23\uff52ack]"}
    assert boxes_in(write_all(tmp_path / "set", files)) == [(Kind.CRACK, BOX)]


ZIGZAG = [place for corner in range(4) for place in (corner, corner % 2 * 10**6)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (YOLO | {"data.yaml": "names: [resin]"}, "name the classes differently"),
        (YOLO | {"labels/a.txt": "\n" * 100_001}, "limit of 100,000 lines"),
        (YOLO | {"classes.txt": "a" * 100_001}, "limit of 0.1 MB"),
        ({"a.jpg": blank(), "coco.json": coco_of({"segmentation": [ZIGZAG]})}, "limit of 2,000,000 pixels"),
    ],
)
def test_labels_past_a_limit_or_with_two_sets_of_names_are_refused(tmp_path, files, message):
    with pytest.raises(SetupError, match=re.escape(message)):
        read_folder(write_all(tmp_path / "set", files), Subject.BOARD)
