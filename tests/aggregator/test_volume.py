"""Expected values are the published ones."""

import pytest

from aggregator.stock.volume import (
    Diameter,
    cylinder_m3,
    diameter_class_cm,
    doyle_board_feet,
    gb4814_m3,
    jas_m3,
    volumes,
)

GB_4814_AT_2_M = "4 8 13 19 27 36 47 59 72 86 102 120 138 158 180 202 226 252 278"  # litres, for 4, 6 ... 40 cm


def test_cylinder():
    assert cylinder_m3(300, 4) == pytest.approx(0.28274, abs=5e-6)


def test_gb_4814_gives_the_published_table():
    assert [round(1000 * gb4814_m3(mm, 2)) for mm in range(40, 401, 20)] == list(map(int, GB_4814_AT_2_M.split()))


def test_diameters_go_in_classes_of_two_centimetres():
    assert [diameter_class_cm(mm) for mm in (129, 130, 149.9, 150)] == [12, 14, 14, 16]
    assert gb4814_m3(190, 2) == gb4814_m3(209, 2)


@pytest.mark.parametrize(
    ("shortest_mm", "length_m", "m3"),
    [(139, 4, 0.0676), (159, 4, 0.0784), (300, 4, 0.36), (319, 5.9, 0.531), (300, 6, 0.5766), (300, 8.5, 0.8704)],
)
def test_jas_rounds_down_and_allows_for_the_taper_of_long_logs(shortest_mm, length_m, m3):
    assert jas_m3(shortest_mm, length_m) == pytest.approx(m3)


@pytest.mark.parametrize(("inches", "board_feet"), [(3, 0), (10, 36), (12, 64), (16, 144), (20, 256)])
def test_doyle_at_sixteen_feet(inches, board_feet):
    assert doyle_board_feet(25.4 * inches, 4.88) == board_feet


def test_bark_comes_off_both_sides_and_jas_takes_the_shortest_diameter():
    both = volumes([Diameter(320, 300)] * 2, 4, bark_mm=10)
    assert (both.cylinder_m3, both.jas_m3) == (0.5655, 0.6272)


def test_one_unmeasured_log_or_no_length_leaves_the_volume_unknown():
    assert volumes([Diameter(300, 300), None], 4) is volumes([Diameter(300, 300)], None) is None
