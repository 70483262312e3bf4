import json
import os
import re
from types import SimpleNamespace

import numpy as np
import pytest

from edge_node import picture
from simulator.photograph import Circumstances, Marker
from simulator.pile_face import UNDER_BARK
from simulator.piles import render_pile
from tests.support.pictures import board_folder, knotty_board, pile_of, save
from tests.support.piles import stacked
from tests.support.processes import call, run
from timberwatch.options import threads_from


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_scale_with_its_numbers_swapped_is_queried_and_costs_no_finding(tmp_path):
    path = save(tmp_path / "a.jpg", knotty_board().pixels)
    right, swapped = (
        run("inspect", "board", path, "--json", "--mm-per-pixel", xy) for xy in ("0.27,0.69", "0.69,0.27")
    )
    boxes = [[finding["box"] for finding in lines(done)[0]["findings"]] for done in (right, swapped)]
    assert boxes[0] and boxes[0] == boxes[1]
    assert right.stderr == "" and "swapped" in swapped.stderr


def test_a_board_comes_with_its_grade_and_findings(tmp_path):
    save(tmp_path / "a.jpg", knotty_board().pixels)
    done = run("inspect", "board", "a.jpg", "--json", "--mm-per-pixel", "0.25,0.5", cwd=tmp_path)
    (line,) = lines(done)
    assert (done.returncode, line["image"], line["width"], line["height"], line["usable"]) == (
        0,
        "a.jpg",
        612,
        224,
        True,
    )
    assert line["grade"]["name"] == "Special" and "rot" in line["grade"]["unchecked"]
    assert len(line["findings"]) == len(knotty_board().truth.findings)
    knot = line["findings"][0]
    assert (knot["across_mm"], knot["along_mm"]) == pytest.approx((knot["box"][2] / 4, knot["box"][3] / 2), abs=0.06)


def test_each_bad_file_gets_its_own_line_and_the_rest_go_on(tmp_path):
    whole = save(tmp_path / "in" / "e.jpg", knotty_board().pixels).read_bytes()
    for name, content in {"a.jpg": whole[:3000], "b.jpg": b"", "c.txt": b"notes"}.items():
        (tmp_path / "in" / name).write_bytes(content)
    save(tmp_path / "in" / "d.jpg", np.zeros((200, 600, 3), np.uint8))
    (tmp_path / "in" / os.fsdecode(b"f\xff\x1b.jpg")).write_bytes(whole)
    os.mkfifo(tmp_path / "in" / "g.jpg")
    (tmp_path / "empty").mkdir()
    done = run("inspect", "board", "in", "empty", "gone.jpg", "--json", cwd=tmp_path)
    assert done.returncode == 1
    assert [line.get("error") or line["reason"] or line["grade"]["name"] for line in lines(done)] == [
        "the picture is truncated or damaged",
        "the file is empty",
        "not a picture (JPEG, PNG, TIFF, BMP or WebP)",
        "too dark",
        "Special",
        "Special",
        "not a regular file",
        "no pictures in this folder",
        "cannot be read: No such file or directory",
    ]
    in_words = run("inspect", "board", "in", cwd=tmp_path)
    assert "in/d.jpg: not judged: too dark" in in_words.stdout and "\x1b" not in in_words.stdout
    assert "7 files: 4 failed, 2 grade Special, 1 not judged" in in_words.stderr


def test_threads_change_neither_the_results_nor_their_order(tmp_path):
    folder = board_folder(tmp_path, 12)
    one, three = (run("inspect", "board", folder, "--json", "--threads", threads) for threads in (1, 3))
    assert one.stdout == three.stdout and len(lines(one)) == 12


def test_a_lower_confidence_finds_more(tmp_path):
    path = save(tmp_path / "a.jpg", knotty_board().pixels)
    counts = [
        len(lines(call("inspect", "board", path, "--json", "--min-confidence", c))[0]["findings"]) for c in (0, 0.3, 1)
    ]
    assert counts[0] > counts[1] > counts[2] == 0


def test_drawings_show_the_findings_and_overwrite_nothing(tmp_path):
    scene = pile_of(51)
    original = save(tmp_path / "pile.jpg", scene.pixels).read_bytes()
    (tmp_path / "pile.jpeg").write_bytes(original)
    for _ in range(2):
        done = run("inspect", "pile", ".", "--annotate", ".", cwd=tmp_path)
    assert re.fullmatch(r"(pile.jpe?g: 51 logs in \d layers: 51 fresh.\n){2}", done.stdout)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "pile (2).annotated.jpg",
        "pile.annotated.jpg",
        "pile.jpeg",
        "pile.jpg",
    ]
    assert (tmp_path / "pile.jpg").read_bytes() == original
    drawn = picture.load(tmp_path / "pile.annotated.jpg").astype(int)
    green = drawn[..., 1] - drawn[..., 0] > 30
    assert all(
        green[box.top : box.bottom, box.left : box.right].sum() > 20 for box in (f.box for f in scene.truth.findings)
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--mm-per-pixel", "0,27"], "decimal points"),
        (["--min-confidence", "35"], "from 0 to 1"),
        (["--rules", "oak"], "oak: neither a rule file nor a shipped rule set (en, gost, hardwood, softwood)"),
        (["--model", "gone.tflite"], "gone.tflite: No such file"),
        (["--annotate", __file__], "File exists"),
    ],
)
def test_a_wrong_call_ends_with_status_2_and_its_cause(options, cause):
    done = run("inspect", "board", "a.jpg", *options)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


@pytest.mark.parametrize(
    "scale",
    [
        ["--mm-per-pixel", "5"],
        ["--distance", "100,100 500,100 2000"],
        ["--corners", "(100, 100) (500, 100) (500, 400) (100, 400) 2000x1500"],
        ["--marker-mm", "280"],
    ],
)
def test_each_calibration_measures_the_logs_in_a_polygon(tmp_path, scale):
    logs = stacked()
    scene = render_pile(logs, np.random.default_rng(0), 0, Circumstances(marker=Marker(640, 250)))
    left = [log for log in logs if log.x < 400]
    options = ["--json", "--log-length-m", 4, "--polygon", "0,0 400,0 400,544 0,544", *scale]
    (seen,) = lines(call("inspect", "pile", save(tmp_path / "pile.jpg", scene.pixels), *options))
    assert seen["log_count"] == sum(seen["diameter_classes_cm"].values()) == pytest.approx(len(left), abs=1)
    under_bark_m3 = sum(np.pi * (0.005 * UNDER_BARK * log.radius) ** 2 * 4 for log in left)
    assert seen["volume"]["cylinder_m3"] == pytest.approx(under_bark_m3, rel=0.08)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--distance", "100,100 500,100 2 m"], 2, 'give it as "X,Y X,Y MM"'),
        (["--distance", "100,100 500,100 2.5"], 2, "distance_mm"),
        (["--distance", "1,1 99,1 900", "--marker-mm", "150"], 2, "give only one"),
        (["--polygon", "1,1 99,1"], 2, "X,Y X,Y X,Y"),
        (["--log-length-m", "400"], 2, "metres"),
        (["--marker-mm", "150"], 1, "no marker was found"),
    ],
)
def test_a_wrong_measurement_is_named(tmp_path, options, status, cause):
    done = call("inspect", "pile", save(tmp_path / "pile.jpg", pile_of(51).pixels), *options)
    assert done.returncode == status and cause in done.stdout + done.stderr


def test_processes_give_the_lines_that_threads_give(tmp_path, monkeypatch, capfd):
    (board_folder(tmp_path, 4) / "broken.jpg").write_text("no picture")
    by_threads = call("inspect", "board", tmp_path, "--json", "--threads", 2)
    monkeypatch.setattr("timberwatch.spreading.MOST_THREADS", 1)
    monkeypatch.setattr("timberwatch.spreading.LEAST_FOR_PROCESSES", 5)
    by_processes = call("inspect", "board", tmp_path, "--json", "--threads", 2)
    assert (by_processes.returncode, by_processes.stdout) == (1, by_threads.stdout)
    assert by_threads.stdout.count('"grade"') == 4 and "XNNPACK" not in capfd.readouterr().err


@pytest.mark.parametrize(("cores", "free_gb", "workers"), [(2, 0, 2), (32, 64, 32), (32, 4, 10), (32, 0, 4)])
def test_every_core_is_used_as_far_as_the_memory_goes(monkeypatch, cores, free_gb, workers):
    monkeypatch.setattr("os.process_cpu_count", lambda: cores)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=free_gb * 10**9))
    assert threads_from(None) == workers
