"""On real photographs that the networks never trained on, by a scorer that shares no code with the product."""

import json

import pytest

from benchmarks.accuracy import scored
from benchmarks.sizes import board_report_sizes, pile_report_sizes
from benchmarks.unknown import mark_figures, pixel_auroc
from benchmarks.wormholes import wormhole_figures
from edge_node.vision.model import Model
from model_training.folders.read import read_folder
from protocol.vocabulary import Subject
from tests.support.processes import run


def test_boards(material):
    assert scored(material, "board", "boards/val", "--min-confidence", "0.01")["map50"] >= 0.715
    figures = scored(material, "board", "boards/val")
    assert figures["f1"] >= 0.75 and figures["outline_dice"] >= 0.785 and figures["picture_accuracy"] >= 0.97
    assert figures["pictures_with_wormhole"] <= 0.01 and figures["pictures_with_unknown"] <= 0.03


def test_painted_wormholes(material):
    frames = read_folder(material / "data/boards/val", Subject.BOARD)[::5]
    figures = wormhole_figures(frames, Model.load(Subject.BOARD))
    assert figures["f1"] >= 0.95 and figures["taken_for_wormholes"] <= 0.02 * figures["small_dead_knots"]


def test_the_autoencoder(material):
    frames, model = read_folder(material / "data/boards/val", Subject.BOARD)[::8], Model.load(Subject.BOARD)
    assert pixel_auroc(frames, model)["autoencoder"] >= 0.95 and mark_figures(frames, model)["all"]["flagged"] >= 0.9


def test_full_size_boards(material):
    assert scored(material, "board", "boards/val-full-size")["f1_any_kind"] >= 0.8


def test_log_ends(material):
    figures = scored(material, "pile", "logs/val")
    assert figures["f1"] >= 0.98 and figures["count_error"] <= 0.02 and figures["crack_yard"] >= 0.9
    assert min(figures[name] for name in ("surface_yard", "surface_forest", "stain_forest")) >= 0.85


def test_the_median_board_report_fits_250_bytes_on_the_wire(material):
    sizes = sorted(board_report_sizes(sorted((material / "data/boards/val/images").iterdir())[::4]))
    assert sizes[len(sizes) // 2] <= 250


def test_pile_reports_fit_their_budgets_on_the_wire():
    full, unchanged = pile_report_sizes()
    assert full <= 3000 and unchanged <= 200


def test_a_simulated_season_matches_its_truth():
    score = json.loads(run("simulate", "season", "--json", "--days", 30).stdout)
    assert score["stock_error"] <= 0.02 and score["identity_kept"] >= 0.98 and score["states_right"] >= 0.9
    assert (score["false_removals"], score["fast_piles_alerted"], score["incidents_alerted"]) == (0, 2, 4)
    assert score["volume_error"] <= 0.06
    assert score["false_alerts"] <= 1 and score["removals_found"] >= 0.98 * score["logs_removed"] > 50


def test_the_simulated_yard_matches_its_truth():
    score = json.loads(run("simulate", "yard", "--json", "--boards", 60).stdout)
    assert score["boards_stored"] == score["boards_captured"] == 60
    assert score["boards_graded_as_truth"] >= 48
    assert score["logs_counted"] == pytest.approx(score["logs_true"], rel=0.02) and score["logs_true"] > 300
