import codecs
import csv
import io
import tracemalloc
from datetime import UTC, date, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape
from pydantic import BaseModel, Field

from aggregator.exporting import xlsx_file
from aggregator.exporting.csv_file import write_csv
from aggregator.exporting.formulas import unguarded
from aggregator.exporting.sheet import Sheet, sheet_of
from aggregator.exporting.xlsx_file import write_xlsx
from protocol.errors import InputError
from protocol.vocabulary import Face

STOCKHOLM = ZoneInfo("Europe/Stockholm")
TEXTS = st.text(st.sampled_from(list("=+-@\t\r\n;,'\" a1<&_x0\x00\x1f\ufffe木\uff1d🪵")) | st.characters(codec="utf-8"))


def as_csv(sheet):
    content = b"".join(write_csv(sheet, "list"))
    assert content.startswith(codecs.BOM_UTF8)
    return content.decode("utf-8-sig")


def rows_in(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def as_workbook(sheet):
    return load_workbook(io.BytesIO(b"".join(write_xlsx(sheet, "list"))))


@given(TEXTS)
@example("=1+1")
@example("a;=1+1;")
@example("'=1+1")
@example("a,;")
def test_no_text_in_a_csv_is_a_formula_with_either_separator_and_each_can_be_had_back(text):
    content = as_csv(Sheet(["id", "name"], iter([[[1, text]]])))
    for delimiter in ",;":
        assert not any(cell.startswith(tuple("=+-@\t\r")) for row in rows_in(content, delimiter) for cell in row)
    assert unguarded(rows_in(content)[1][1]) == text


@given(TEXTS.filter(bool))
@example("=1+1")
@example("_x0041_x0041_")
def test_any_text_in_a_workbook_is_that_text(text):
    for cell in as_workbook(Sheet([text], iter([[[text]]]))).active["A"]:
        assert (cell.data_type, unescape(cell.value)) == ("s", text)


def test_numbers_dates_and_yes_or_no_keep_their_types():
    row = [-3, -0.25, 1e-7, True, None, date(2026, 11, 4), "007", Face.TOP, 2**60]
    assert rows_in(as_csv(Sheet(list("abcdefghi"), iter([[row]]))))[1] == [
        *("-3", "-0.25", "1e-07", "TRUE", "", "2026-11-04", "007", "top", str(2**60))
    ]
    read = [cell.value for cell in as_workbook(Sheet(list("abcdefghi"), iter([[row]]))).active[2]]
    assert read == [-3, -0.25, 1e-7, True, None, datetime(2026, 11, 4), "007", "top", str(2**60)]


def test_a_text_too_long_for_a_cell_shows_that_it_was_cut():
    text = as_workbook(Sheet(["a"], iter([[["🪵" * 20_000]]]))).active["A2"].value
    assert text == "🪵" * 16_383 + "…"


class Passed(NamedTuple):
    id: int
    at: datetime | None


def test_the_hour_that_comes_twice_is_told_apart_by_its_offset():
    times = [Passed(hour, datetime(2026, 10, 25, hour, 30, 0, 250_000, UTC)) for hour in (0, 1)] + [Passed(2, None)]
    assert rows_in(as_csv(sheet_of(Passed, [times], STOCKHOLM))) == [
        ["id", "at", "at.utc_offset_h"],
        ["0", "2026-10-25 02:30:00", "2.0"],
        ["1", "2026-10-25 02:30:00", "1.0"],
        ["2", "", ""],
    ]
    local = datetime(2026, 10, 25, 2, 30, 0, 250_000)
    assert list(as_workbook(sheet_of(Passed, [times], STOCKHOLM)).active.values)[1:3] == [(0, local, 2), (1, local, 1)]


class Share(BaseModel):
    grade: str | None
    boards: int


class Camera(BaseModel):
    seen_at: datetime


class Nested(BaseModel):
    scale: tuple[float, float] | None = None
    faces: dict[Face, int] = {}
    classes: dict[int, int] = {}
    by_grade: list[Share] = []
    cameras: list[Camera] = []
    reasons: list[str] = []
    anything: dict[str, Any] = {}
    hidden: int = Field(default=0, exclude=True)


def test_nested_fields_get_flat_columns_even_if_only_the_last_batch_has_them():
    first = Nested(classes={30: 1}, scale=(1, 2), anything={"a": [1, 2], "b": None})
    shares = [Share(grade="A", boards=2), Share(grade="A", boards=3), Share(grade=None, boards=4)]
    cameras = [Camera(seen_at=datetime(2027, 1, 1, tzinfo=UTC))]
    last = Nested(classes={8: 5}, faces={Face.BOTTOM: 7}, by_grade=shares, cameras=cameras, reasons=["old", "dark"])
    headings, *rows = rows_in(as_csv(sheet_of(Nested, [[first], [last]], STOCKHOLM)))
    assert headings[:6] == ["scale.1", "scale.2", "faces.top", "faces.bottom", "classes.8", "classes.30"]
    assert [{heading: cell for heading, cell in zip(headings, row, strict=True) if cell} for row in rows] == [
        {"scale.1": "1.0", "scale.2": "2.0", "classes.30": "1", "anything": "a: (1, 2); b: none"},
        {
            "faces.bottom": "7",
            "classes.8": "5",
            "by_grade.A.boards": "2",
            "by_grade.A (2).boards": "3",
            "by_grade.not judged.boards": "4",
            "cameras.1.seen_at": "2027-01-01 01:00:00",
            "cameras.1.seen_at.utc_offset_h": "1.0",
            "reasons": "old; dark",
        },
    ]


def test_more_columns_than_a_spreadsheet_has_are_refused():
    with pytest.raises(InputError, match="16384 columns"):
        sheet_of(Nested, [[Nested(classes=dict.fromkeys(range(16_385), 1))]], STOCKHOLM)


@given(st.lists(st.integers(0, 9), max_size=5))
@example([4, 4])
def test_rows_past_a_worksheets_last_go_on_in_the_next(sizes):
    numbers = iter(range(sum(sizes)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xlsx_file, "MAX_ROWS", 5)
        workbook = as_workbook(Sheet(["n"], ([[next(numbers)] for _ in range(size)] for size in sizes)))
    columns = [[cell.value for cell in sheet["A"]] for sheet in workbook]
    assert columns == [["n", *range(first, min(first + 4, sum(sizes)))] for first in range(0, sum(sizes) or 1, 4)]


@pytest.mark.parametrize("write", [write_csv, write_xlsx])
def test_ten_times_the_rows_take_no_more_memory(write):
    def peak(batches):
        now = datetime(2027, 1, 1, tzinfo=UTC)
        sheet = sheet_of(Passed, ([Passed(500 * n + i, now) for i in range(500)] for n in range(batches)), STOCKHOLM)
        tracemalloc.start()
        try:
            sum(map(len, write(sheet, "list")))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(30) < 1.2 * peak(3)
