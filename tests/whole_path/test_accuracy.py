"""On real photographs that the networks never trained on, by a scorer that shares no code with the product."""

import json

import pytest

from benchmarks.accuracy import scored
from benchmarks.node import report_sizes
from tests.support.processes import run


def test_boards(material):
    assert scored(material, "board", "boards/val", "--min-confidence", "0.01")["map50"] >= 0.69
    assert scored(material, "board", "boards/val")["f1"] >= 0.745


def test_full_size_boards(material):
    assert scored(material, "board", "boards/val-full-size")["f1_any_kind"] >= 0.8


def test_log_ends(material):
    assert scored(material, "pile", "logs/val")["f1"] >= 0.98


def test_the_median_board_report_fits_250_bytes_on_the_wire(material):
    sizes = sorted(report_sizes(sorted((material / "data/boards/val/images").iterdir())[::4]))
    assert sizes[len(sizes) // 2] <= 250


def test_the_simulated_yard_matches_its_truth():
    score = json.loads(run("simulate", "yard", "--json", "--boards", 60).stdout)
    assert score["boards_stored"] == score["boards_captured"] == 60
    assert score["boards_graded_as_truth"] >= 48
    assert score["logs_counted"] == pytest.approx(score["logs_true"], rel=0.02) and score["logs_true"] > 300
