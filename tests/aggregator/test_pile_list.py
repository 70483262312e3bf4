import csv
import io
import zipfile
from contextlib import suppress
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from aggregator.importing.pile_list import read_pile_list
from aggregator.importing.table import MAX_FILE_BYTES
from aggregator.stock.details import Details
from protocol.errors import InputError

MARCH_4 = date(2026, 3, 4)
SHEET = "xl/worksheets/sheet1.xml"
ROWS = [["Pile", "Place", "Length"], ["A", "Quay", 4.5], [12, None, 5]]
PILES = {"A": {"place": "Quay", "log_length_m": 4.5}, "12": {"log_length_m": 5}}


def xlsx(*sheets, formats=None, merge=None, hidden=()):
    book = Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"Yard {number}")
        sheet.sheet_state = "hidden" if number in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    if merge:
        sheet.merge_cells(merge)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def zipped(parts):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return saved.getvalue()


def edited(content, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[SHEET]
    return zipped(parts | {SHEET: parts[SHEET].replace(old, new)})


def with_rows(xml):
    return edited(xlsx(ROWS), b"</sheetData>", xml + b"</sheetData>")


def read(content):
    piles = read_pile_list(content.encode() if isinstance(content, str) else content).piles
    return {name: details.model_dump(exclude_unset=True) for name, details in piles.items()}


def refusal(content):
    with pytest.raises(InputError) as caught:
        read(content)
    return str(caught.value)


SAME = {
    "clean": "Pile,Place,Length\nA,Quay,4.5\n12,,5\n",
    "semicolons": "\ufeffPile;Place;Length, m\r\nA;Quay;4,5\r\n12;;5\r\n",
    "tabs": "NAME\t location \tlog_length_m\rA\tQuay\t4.5\r12\tn/a\t5",
    "declared": "sep=|\nPile|Place|Length\nA|Quay|4.5\n12||5",
    "quoted": '"Pile no.", "Place", "Length"\n"A\u200b", " Quay", "4,5"\n"12", "", "5"',
    "title and gaps": "Piles\nYard 2, March, 2026\n\n;Pile;;Place;Length\n;A;;Quay;4,5\n;;;;\n;12;;;5;;",
    "totals": "Pile,Place,Length\nA,Quay,4.5\nSubtotal,,4.5\n12,,5\n-----\n\nTotal:,,9.5",
    "counted total": "Place,Pile,Length\nQuay,A,4.5\n,12,5\nTotal,2,9.5",
    "header on each page": "Pile,Place,Length\nA,Quay,4.5\nPile,Place,Length\n12,,5",
    "chinese": "垛号,存放位置,材长\uff08厘米\uff09\nA,Quay,450\n12,,500\n合计,,950",
    "xlsx": xlsx(ROWS),
    "other sheets": xlsx([["Notes"]], ROWS, [["Pile"], ["Old"]], hidden=[3]),
    "saved result": edited(xlsx([*ROWS[:2], [12, None, "=2+3"]]), b"<v />", b"<v>5</v>"),
    "empty result": edited(xlsx([*ROWS[:2], [12, '=""', 5]]), b'r="B3"', b'r="B3" t="str"'),
    "uncalculated total": xlsx([*ROWS, ["Total", None, "=SUM(C2:C3)"]]),
    "claims too little": edited(xlsx(ROWS), b"A1:C3", b"A1:A1"),
    "claims everything": edited(xlsx(ROWS), b"A1:C3", b"A1:XFD1048576"),
    "formatted last cell": with_rows(b'<row r="1048576"><c r="XFD1048576" s="0"/></row>'),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_reads_the_same_however_it_was_saved(form):
    assert read(SAME[form]) == PILES


@pytest.mark.parametrize(
    ("heading", "written", "field", "expected"),
    [
        *[("Length", text, "log_length_m", 4.5) for text in ("4,500", "4.5 m", "450cm", "4,500 mm", "4.5米")],
        ("Log length in mm", "4.500", "log_length_m", 4.5),
        ("Length [ft]", "16", "log_length_m", 4.8768),
        *[("Price", text, "price_per_m3", 1200.5) for text in ("$1,200.50", "1.200,50 €/m³", "CHF 1\u2019200.50")],
        ("Price (EUR/m³)", "1\u00a0200", "price_per_m3", 1200),
        ("单价(元/立方米)", "¥1200", "price_per_m3", 1200),
        ("Price per m3", "kr.85,-", "price_per_m3", 85),
        ("price_per_m3", "0", "price_per_m3", 0),
        *[
            ("Felling date", text, "felled_on", MARCH_4)
            for text in (
                *("2026-03-04", "2026/3/4", "20260304", "4.3.2026", "4 Mar 2026", "4-Mar-26", "March 4, 2026"),
                *("Wednesday, 4th of March 2026", "2026年3月4日", "2026年3月4日 下午2:30", "2026-03-04T23:30:00+02:00"),
                *("4.3.2026 14:30", "Mar 4, 2026 2:30 PM"),
            )
        ],
        ("Date of delivery", "25/03/2026", "arrived_on", date(2026, 3, 25)),
        ("到货日期", "3/3/2026", "arrived_on", date(2026, 3, 3)),
        *[("Being sawn?", text, "being_sawn", True) for text in ("Yes", "TRUE", "x", "是")],
        *[("是否正在锯切", text, "being_sawn", False) for text in ("no", "0", "否")],
        ("树种", "云杉", "species", "云杉"),
    ],
)
def test_a_value_is_read_as_people_write_it(heading, written, field, expected):
    assert read(f"Pile;{heading}\nA;{written}") == {"A": {field: expected}}


@pytest.mark.parametrize(
    ("content", "field", "expected"),
    [
        ("Pile;Price\nA;1,200\nB;85,5", "price_per_m3", 1.2),
        ("Pile;Price;Length\nA;1,200;4,5\nB;85.5", "price_per_m3", 1200),
        ("Pile;Price;Length\nA;1.200;4,5", "price_per_m3", 1200),
        ("Pile;Felled\nA;03/04/2026\nB;03/25/2026", "felled_on", MARCH_4),
        ("Pile;Felled;Arrived\nA;04/03/2026;25/03/2026", "felled_on", MARCH_4),
    ],
)
def test_other_cells_settle_an_ambiguous_one(content, field, expected):
    assert read(content)["A"][field] == expected


def test_a_workbook_is_read_as_it_is_shown():
    header = ["Pile", "Length", "Price", "Felled", "Being sawn", "Place"]
    rows = [header, [7, 450, 1.125, datetime(2026, 3, 4, 9), False, "Quay"], [8]]
    formats = {"A2": '"P"000', "B2": '0 "cm"', "C2": "#,##0.00\\ [$€-407]"}
    first = {"log_length_m": 4.5, "price_per_m3": 1.125, "felled_on": MARCH_4, "being_sawn": False, "place": "Quay"}
    assert read(xlsx(rows, formats=formats, merge="F2:F3")) == {"P007": first, "8": {"place": "Quay"}}


def test_columns_that_are_not_read_are_named():
    found = read_pile_list(b",Pile,Total price,Price per tonne,Price/m3,Notes\n1,A,9000,60,85,wet")
    assert found.piles == {"A": Details(price_per_m3=85)}
    assert found.ignored_columns == ["column A", "Total price", "Price per tonne", "Notes"]


REFUSED = {
    'row 2, column B: "1,200" under "Price" could mean 1.2 or 1200': "Pile;Price\nA;1,200",
    "write 2026-04-03 or 2026-03-04": "Pile,Felled\nA,03/04/2026",
    "could be either of two days": "Pile,Felled\nA,03/04/2026\nB,25/03/2026\nC,03/25/2026",
    '"31.2.2026" under "Felled" is not a full date': "Pile,Felled\nA,31.2.2026",
    '"25/03/26" under "Felled" is not a full date': "Pile,Felled\nA,25/03/26",
    "format the column as dates": "Pile,Felled\nA,46085",
    "is not a date from 1970": "Pile,Felled\nA,1926-03-04",
    "is not from 0.2 to 30 m": "Pile,Length\nA,450",
    '"4-5" under "Length" is not a number': "Pile,Length\nA,4-5",
    '"Length (in)" is not a length in m': "Pile,Length (in)\nA,20",
    "row 3, column B: the length has no unit": "Pile,Length\nA,16 ft\nB,12",
    'row 1, column B: "Price per tonne" is not a plain price': "Pile,Price per tonne\nA,60",
    '"60 €/t" under "Price" is not a plain price': "Pile,Price\nA,60 €/t",
    '"60/t" under "Price" is not a plain price': xlsx([["Pile", "Price"], ["A", 60]], formats={"B2": '0"/t"'}),
    "a column of units is not read": "Pile,Price,Unit\nA,60,t",
    "row 3, column B: a second currency": "Pile,Price (EUR)\nA,€60\nB,$60",
    "is not a price from 0": "Pile,Price\nA,-60",
    "is neither yes nor no": "Pile,Being sawn\nA,soon",
    '"a" under "Pile" is already in row 2': "Pile\nA\na",
    "a pile needs a name": "Pile,Place\n,Quay",
    "1 to 100 printable characters": "Pile\n" + "A" * 101,
    "format the column as text": xlsx([["Pile"], [MARCH_4]]),
    '"Location" means the same as "Place"': "Pile,Place,Location\nA,Quay,Shed",
    "row 2, column C: more cells than the header": "Pile,Length\nA,4,5",
    "row 2, column D: more cells than the header": "Pile,Length,Price\nA,4,5,\nB,5,80",
    "could be a note or a pile": "Pile,Place\nA,Quay\n\nPrinted on Monday",
    '"Printed on Monday" could be a note': "Pile,Place\nNorth 1,Quay\nPrinted on Monday",
    '"ok" could be a note': "Pile,Place\nNorth 1,Quay\nok,",
    '"Page 1" could be a note': "Pile,Place\nNorth 1,Quay\nPage 1",
    '"Checked: JS" could be a note': "Pile\nNorth\nSouth\nChecked: JS",
    '"制表:王" could be a note': "垛号,位置\n北一号,码头\n制表:王",
    '"Length (m)" has another unit in the row below': "Pile,Length (m)\n,cm\nA,20",
    "could be a total or a pile": "Pile,Length\nA,4\nSpruce total,4",
    "looks like a second header": "Pile,Place\nA,Quay\nPile,Species\nB,Pine",
    "stray quote": 'Pile,Place\nA,"Quay\nB,Shed',
    "Yard 1, Yard 2": xlsx(ROWS, ROWS),
    "formula with no saved result": xlsx([["Pile", "Price"], ["A", "=1+1"]]),
    "is a spreadsheet's error": xlsx([["Pile", "Place"], ["A", "#N/A"]]),
    'a column headed "Pile"': "A,Quay",
    "no piles below the header": "Pile,Place\n",
    "the file is empty": " \n",
    "neither UTF-8": "垛号\n甲".encode("gbk"),
    "old .xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    ".ods": zipped({"content.xml": ""}),
    "damaged": xlsx(ROWS)[:-100],
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_fault_is_refused_with_its_cause(message):
    assert message in refusal(REFUSED[message])


def test_ten_faults_are_listed_and_the_rest_counted():
    lines = refusal("Pile,Length\n" + "".join(f"P{number},long\n" for number in range(12))).splitlines()
    assert [line.split(",")[0] for line in lines] == [f"row {number}" for number in range(2, 12)]
    assert lines[-1].endswith("(and 2 more faults)")


@pytest.mark.timeout(120)
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"x" * (MAX_FILE_BYTES + 1), "larger than 5 MB"),
        (lambda: "Pile\n" + "\n".join(map(str, range(10_001))), "more than 10,000 piles"),
        (lambda: "Pile" + ",x" * 200, "more than 200 columns"),
        (lambda: zipped({SHEET: bytes(31_000_000)}), "unpacks to more than 30 MB"),
        (lambda: xlsx([["Pile", "Place"], ["A", "x" * 30_000], *[["B"]] * 400], merge="B2:B402"), "10,000,000 char"),
        (lambda: edited(xlsx(ROWS), b"<worksheet", b'<!DOCTYPE x [<!ENTITY a "a">]><worksheet'), "damaged"),
        (lambda: with_rows(b"<row/>" * 1_000_000), "too large"),
        (lambda: with_rows(b'<row><c r="XFD4"/></row>' * 10_000), "too large"),
    ],
)
def test_a_file_past_a_limit_is_refused(make, message):
    assert message in refusal(make())


NAMES = st.text('AB12 ,;"木é', max_size=8).map(lambda text: " ".join(f"P{text}".split()))
VALUES = st.fixed_dictionaries(
    {},
    optional={
        "place": NAMES,
        "log_length_m": st.integers(20, 3000).map(lambda cm: cm / 100),
        "felled_on": st.dates(date(1970, 1, 2), date(2200, 1, 1)),
        "price_per_m3": st.integers(0, 10**9).map(lambda cents: cents / 100),
        "being_sawn": st.booleans(),
    },
)


@settings(max_examples=60)
@given(st.dictionaries(NAMES, VALUES, min_size=1), st.permutations(["name", *Details.model_fields]), st.data())
def test_what_is_written_is_read_back(piles, header, data):
    filled = [{"name": name, "species": "-"} | values for name, values in piles.items()]  # or it could be a note
    rows = [header, *([row.get(key) for key in header] for row in filled)]
    csv.writer(text := io.StringIO(), delimiter=data.draw(st.sampled_from(",;\t"))).writerows(rows)
    assert read(text.getvalue()) == read(xlsx(rows)) == piles


BOOK = xlsx(ROWS)
CELL = st.text("0123456789.,-/:e' m€年\"\n\x00²٣") | st.text()


@settings(max_examples=300)
@given(
    st.binary()
    | st.tuples(st.sampled_from(list(Details.model_fields)), CELL, CELL).map(lambda c: "Pile;{}\n{};{}".format(*c))
    | st.tuples(st.integers(0, len(BOOK)), st.binary()).map(lambda c: BOOK[: c[0]] + c[1] + BOOK[c[0] + len(c[1]) :])
    | st.binary().map(lambda junk: edited(BOOK, b"4.5", junk))
)
def test_any_bytes_are_read_or_refused_with_a_message(content):
    with suppress(InputError):
        read(content)


def test_a_row_of_units_holds_for_its_columns():
    text = "Pile,Length,Price,Bark (mm),Place\n,(cm),€/m³,mm,-\nA,450,80,7,Quay"
    assert read(text) == {"A": {"log_length_m": 4.5, "price_per_m3": 80, "bark_mm": 7, "place": "Quay"}}


def test_a_pile_needs_only_a_name_and_an_accent_has_one_spelling():
    text = "Pile,Species\nNorth 1,Fo\u0308hre\nSouth 12\nBehind the old kiln,-"
    assert read(text) == {"North 1": {"species": "F\xf6hre"}, "South 12": {}, "Behind the old kiln": {}}


@pytest.mark.parametrize(
    ("first", "last"), [("North 1", "north 12"), ("Bay A", "Bay B"), ("7", "8"), ("1号垛", "2号垛")]
)
def test_a_lone_name_under_the_table_is_a_pile_if_it_goes_on_counting(first, last):
    assert read(f"Pile,Place\n{first},Quay\n{last},") == {first: {"place": "Quay"}, last: {}}
