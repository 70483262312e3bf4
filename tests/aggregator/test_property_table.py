"""Tables of measured properties, as laboratories keep them."""

# ruff: noqa: RUF001

import io
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from aggregator.importing.properties import heading_of
from aggregator.importing.property_table import read_property_table
from aggregator.importing.units import factor
from protocol.errors import InputError


def read(text):
    table = read_property_table(text.encode() if isinstance(text, str) else text)
    columns = table.measured(index for index, heading in table.headings.items() if heading.property)
    return table.names, {
        each.heading.property: (each.unit, [None if math.isnan(it) else it for it in each.values]) for each in columns
    }


@pytest.mark.parametrize(
    ("heading", "kind", "unit"),
    [
        ("Modulus of rupture (MOR) [N/mm²]", "bending_strength", "MPa"),
        ("mor_mpa", "bending_strength", "MPa"),
        ("MOR in psi", "bending_strength", "psi"),
        ("f_m", "bending_strength", ""),
        ("抗弯强度 MOR（MPa）", "bending_strength", "MPa"),
        ("抗弯弹性模量/×10³MPa", "stiffness", "10^3 MPa"),
        ("弹性模量GPa", "stiffness", "GPa"),
        ("MOE (dynamic, GPa)", "stiffness", "GPa"),
        ("顺纹抗压强度（兆帕）", "compressive_strength", "MPa"),
        ("Compression parallel to grain, kgf/cm2", "compressive_strength", "kgf/cm²"),
        ("冲击韧性/(kJ·m⁻²)", "impact_toughness", "kJ/m²"),
        ("Toughness (ft-lb/in)", "impact_toughness", "ft-lb/in"),
        ("天然耐久性等级", "durability", "class"),
        ("弹性模量(万MPa)", "stiffness", "10^4 MPa"),
        ("E (GPa)", "stiffness", "GPa"),
        ("E", None, ""),
        ("Durability (5 = best)", "durability", "score"),
        ("Durability class", "durability", "class"),
        ("Density at 12% (g/cm³)", "density", "g/cm³"),
        ("质量评分", "quality", "score"),
        ("质量（g）", None, "g"),
        ("横纹抗压强度", None, ""),
        ("Compressive strength (perpendicular)", None, ""),
        ("MOR (SD)", None, ""),
        ("knot_decisive", None, ""),
        ("Quality_Factor", None, ""),
    ],
)
def test_a_heading_gives_its_property_and_unit(heading, kind, unit):
    assert heading_of(heading)[2:] == (kind, unit)


def test_units_convert_within_their_dimension_only():
    assert factor("psi", "kPa") == pytest.approx(6.894757)
    assert (factor("10^3 MPa", "GPa"), factor("g/cm³", "kg/m³"), factor("J/cm²", "kJ/m²")) == (1, 1000, 10)
    assert factor("kJ/m³", "kJ/m²") is factor("class", "years") is factor("", "MPa") is None


CLEAN = ["A", "B", "C"], {"bending_strength": ("MPa", [80.5, None, 61]), "stiffness": ("MPa", [9500, 12250, 8000])}


@pytest.mark.parametrize(
    "text",
    [
        "Sample,MOR (MPa),MOE (MPa)\nA,80.5,9500\nB,,12250\nC,61,8000",
        "Tests of May\n\nSample;MOR (MPa);MOE (MPa)\r\nA;80,5;9.500\r\n\r\nB;n/a;12.250\r\nC;61;8.000\r\nTested dry",
        'Sample,MOR,MOE\nUnit,MPa,MPa\nA,80.5,"9,500"\nB,-,"12,250"\nC,61,"8,000"\nMean,70.75,9917\nStd. dev.,9,9',
        "Sample\tMOR\tMOE (MPa)\nA\t80.5 MPa\t9.5 GPa\nB\tNA\t12250\nC\t61 N/mm2\t8 000",
        "序号,试件编号,抗弯强度,弹性模量\n,,（MPa）,（MPa）\n1,A,８０.５,9500\n2,B,—,12250\n3,C,61,8000\n,平均值,70,9917",
    ],
)
def test_a_table_reads_the_same_however_it_is_kept(text):
    assert read(text) == CLEAN


def test_a_workbook_may_have_several_header_rows_and_formulas_at_its_foot():
    (book := Workbook()).active.append(["Species", "MOR", "MOE", "MOE"])
    for row in (["Notes", "12% MC", "Long", "Tang/Long"], ["Units", "MPa", "MPa"], ["A", 80.5, 9500, 0.05]):
        book.active.append(row)
    for row in (["B", None, 12250], ["C", 61, 8000], [], ["Upper SD", "=AVERAGE(B4:B6)"]):
        book.active.append(row)
    book.save(saved := io.BytesIO())
    assert read(saved.getvalue()) == CLEAN


@pytest.mark.parametrize(
    ("cells", "unit", "values"),
    [
        (["1", "5", "2.5"], "class", [1, 5, 2.5]),
        (["Very durable", "non-durable", "DC 2-3", "class 4", "3"], "class", [1, 5, 2.5, 4, 3]),
        (["强耐腐", "稍耐腐", "Ⅱ级", "不耐腐", "中等耐久"], "class", [1, 3, 2, 4, 3]),
        (["25 years", "5"], "years", [25, 5]),
        (["80", "35"], "", [80, 35]),
    ],
)
def test_durability_is_a_class_in_figures_or_words_or_else_a_measure(cells, unit, values):
    assert read("\n".join(["Durability", *cells]))[1] == {"durability": (unit, values)}


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("broke", "is not a number"),
        ("<5", "is not a number"),
        ("<5 mm", "is not a number"),
        ("-999", "is less than zero"),
        ("1e400", "is too large"),
        ("3 kg", "cannot be turned into mm"),
        ("#DIV/0!", "spreadsheet's error"),
        ('"1,250"', "could mean 1.25 or 1250"),
        ("4,5", "more cells than the header"),
    ],
)
def test_a_cell_that_cannot_be_trusted_is_named(cell, cause):
    with pytest.raises(InputError, match=f"row 3, column [BC]: .*{cause}"):
        read(f"Sample,Largest knot (mm)\nA,12\nB,{cell}\nC,30")


@settings(max_examples=80)
@given(st.lists(st.lists(st.text('0123456789.,-e "%MPa级/', max_size=7), min_size=1, max_size=4), max_size=5))
def test_any_cells_give_finite_numbers_or_a_refusal(rows):
    try:
        _, columns = read("\n".join(["MOE;Durability;Quality", *map(";".join, rows)]))
    except InputError:
        return
    assert all(value is None or math.isfinite(value) for _, values in columns.values() for value in values)


def test_a_percentage_in_a_workbook_is_read_as_it_is_shown_and_a_row_of_dashes_is_no_piece():
    book = Workbook()
    for row in (["Sample", "MOR", "Largest knot"], ["-", "-", "-"], ["A", 80, 0.07]):
        book.active.append(row)
    book.active["C3"].number_format = "0.0%"
    book.save(saved := io.BytesIO())
    for content in (saved.getvalue(), b"Sample,MOR,Largest knot\nA,80,7.0%"):
        (knots,) = read_property_table(content).measured([2])
        assert (knots.values, knots.unit) == ([7], "%")


@pytest.mark.parametrize("day", ["2027-01-0{}", "{}/1/2027", "{}.01.27", "2027年1月{}日", "{}-Jan-2027 10:30"])
def test_dates_in_the_first_column_do_not_name_pieces_that_have_names(day):
    rows = "".join(f"{day.format(number)},S{number},4{number}\n" for number in (1, 2, 3))
    assert read(f"Tested,Sample,MOR\n{rows}")[0] == ["S1", "S2", "S3"]
