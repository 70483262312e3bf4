import json
import subprocess
import sys

import pytest

from edge_node import picture
from protocol.errors import SetupError
from protocol.vocabulary import Subject
from tests.support.labelled import blank, scenes_folder, write, write_all
from tests.support.pictures import knotty_board, pile_of
from timberwatch import evaluating

WITHOUT_THE_TRAIN_EXTRA = (
    "import sys; sys.modules.update(dict.fromkeys(['torch', 'sklearn', 'safetensors', 'scipy']));"
    "from timberwatch.cli import main; main()"
)


def test_refused_and_unreadable_pictures_lose_their_labels_and_the_rest_is_scored(tmp_path):
    scene, report = knotty_board(), tmp_path / "report"
    folder = scenes_folder(tmp_path / "<b>set", [scene] * 3)
    write_all(folder, {"images/1.bmp": blank(612, 224), "images/2.bmp": "damaged"})
    stale, kept = write(report / "worst-09.annotated.jpg", "old"), write(report / "mine.txt", "kept")
    call = [sys.executable, "-c", WITHOUT_THE_TRAIN_EXTRA, "evaluate", "board", folder, "--json", "--report", report]
    done = subprocess.run(call, capture_output=True, text=True)

    assert done.returncode == 1 and "2.bmp: error: not a picture" in done.stderr
    result, knots = json.loads(done.stdout), len(scene.truth.findings)
    assert (result["any_kind"]["labelled"], result["any_kind"]["right"]) == (3 * knots, knots)
    assert [entry["image"][-5:] for entry in result["refused"] + result["unreadable"]] == ["1.bmp", "2.bmp"]
    assert (result["worst"][0]["image"][-5:], result["worst"][0]["missed"]) == ("1.bmp", knots)
    assert (result["overall"]["dice"], result["cuts"], result["best_cut"]) == (None, {}, None)

    page = (report / "evaluation.html").read_text()
    assert "&lt;b&gt;set" in page and "<b>set" not in page
    assert json.loads((report / "evaluation.json").read_text()) == result
    assert (report / "confusion.csv").read_text().splitlines()[-1].startswith("false,")
    assert kept.exists() and not stale.exists()
    red, green, blue = picture.load(report / "worst-01.annotated.jpg")[30:380].transpose(2, 0, 1)
    assert ((red > 200) & (green > 170) & (blue < 80)).sum() > 200  # the missed knots, in yellow on a black picture


def test_a_pile_is_scored_with_its_count(tmp_path, capsys):
    folder = scenes_folder(tmp_path, [pile_of(20)])
    labels = folder / "labels/0.txt"
    write(labels, "\n".join(labels.read_text().splitlines()[:16]))
    assert evaluating.run(Subject.PILE, folder, None, None, False, None, 1)
    printed = capsys.readouterr().out
    assert "Count error: 25.0%" in printed and "0.bmp: 4 false" in printed


def test_a_report_folder_that_is_a_file_is_refused(tmp_path):
    folder = scenes_folder(tmp_path, [knotty_board()])
    with pytest.raises(SetupError, match="cannot be a folder"):
        evaluating.run(Subject.BOARD, folder, None, None, False, folder / "classes.txt", 1)
