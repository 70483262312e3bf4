import re

import pytest

from model_training.end_labels import OWN_LABELS, by_picture, read_labels
from protocol.errors import SetupError
from protocol.vocabulary import Box, Crack, Surface
from tests.support.pictures import pile_of, save

HEADING = "image,x,y,w,h,crack,surface\n"


def read(folder, text, encoding="utf-8"):
    (folder / "condition.csv").write_bytes(text.encode(encoding))
    return read_labels(folder / "condition.csv")


def test_a_spreadsheets_habits_are_tolerated(tmp_path):
    text = (
        "Our ends\r\n\r\nImage; X;Y;W;H;Surface;Crack;Broken;Note\r\n"
        "images\\a.jpg;10,4;20;30;40; Stained ;OPEN;Yes;by the gate, left\r\n"
        ";;;;;;;;\r\n"
        "b.jpg;1;2;33;44;unsure\r\n"
    )
    assert [(end.image, end.box, end.crack, end.surface, end.broken) for end in read(tmp_path, text, "utf-8-sig")] == [
        ("a.jpg", Box(10, 20, 30, 40), Crack.OPEN, Surface.STAINED, True),
        ("b.jpg", Box(1, 2, 33, 44), None, None, False),
    ]


def test_an_end_may_be_known_only_to_be_unstained(tmp_path):
    ends = read(tmp_path, HEADING + "a.jpg,1,2,30,40,none,Unstained\na.jpg,1,2,30,40,none,unsure")
    assert [(end.surface, end.unstained) for end in ends] == [(None, True), (None, False)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("image,x,y,w,h,crack\n", "missing: surface"),
        (HEADING, "has no labelled ends"),
        (HEADING + "\na.jpg,1,2,30,40,huge,fresh", "row 3: crack must be none, fine, open or unsure, not 'huge'"),
        (HEADING + "a.jpg,1,nan,30,40,none,fresh", "row 2: y must be a number"),
        (HEADING + "a.jpg,1,2", "row 2: w must be a number"),
        (HEADING + "a.jpg,0.5,0.5,0.1,0.1,none,fresh", "row 2: w and h must be the end's size in pixels"),
        (HEADING + ",1,2,30,40,none,fresh", "row 2: image is empty"),
        (HEADING + "bj\xf6rk.jpg,1,2,30,40,none,fresh", "CSV UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_row(tmp_path, text, message):
    with pytest.raises(SetupError, match=re.escape(message)):
        read(tmp_path, text, "latin-1")


@pytest.mark.parametrize(("row", "message"), [("b.jpg,1,2", "b.jpg: cannot be read"), ("a.jpg,5000,2", "lies outside")])
def test_a_label_must_lie_in_a_picture(tmp_path, row, message):
    save(tmp_path / "a.jpg", pile_of(51).pixels)
    with pytest.raises(SetupError, match=f"row 2: .*{message}"):
        list(by_picture(tmp_path, read(tmp_path, f"{HEADING}{row},30,40,none,fresh")))


def test_the_projects_own_labels_are_of_training_photographs_only(material):
    training = {path.name for path in (material / "data/logs/train/images").iterdir()}
    assert {label.image for label in read_labels(OWN_LABELS)} <= training


def test_a_thousands_mark_is_not_taken_for_a_decimal_one(tmp_path):
    row = 'a.jpg,"1,234",20,{},40,none,fresh'
    assert read(tmp_path, HEADING + row.format(30.25))[0].box == Box(1234, 20, 30, 40)
    with pytest.raises(SetupError, match=r"row 2: x could mean 1\.234 or 1234"):
        read(tmp_path, HEADING + row.format(30))


@pytest.mark.parametrize("total", ["Total,1,2,30,40,,", "TOTAL:,,,,,1,", "Total 1 end", "合计,1,2,30,40", ",,,,,Sum,1"])
def test_a_row_of_totals_is_no_label(tmp_path, total):
    ends = read(tmp_path, f"{HEADING}total (1).jpg,1,2,30,40,none,fresh\n{total}")
    assert [end.image for end in ends] == ["total (1).jpg"]
