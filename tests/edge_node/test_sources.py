import os
from itertools import islice
from threading import Event, Timer
from unittest.mock import patch

import cv2
import numpy as np
import pytest

from edge_node.sources.base import Failure, Frame, Run
from edge_node.sources.folder import Folder
from edge_node.sources.numbering import number_in
from edge_node.sources.video import Video
from tests.support.pictures import save


def grey(level):
    return np.full((64, 64, 3), level, np.uint8)


def take(source, bookmarks, most=None):
    items = list(islice(source.frames(Run(Event(), True, bookmarks.get)), most))
    bookmarks.update(item.bookmark for item in items if isinstance(item, Frame) and item.bookmark)
    return items


def names(items):
    return [item.name for item in items]


def film(path, levels):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (64, 64))
    for level in levels:
        writer.write(grey(level))
    writer.release()
    return path


def test_a_folder_is_read_in_counting_order_with_its_subfolders_and_without_clutter(tmp_path):
    for name in (
        "10.jpg",
        "9.JPG",
        "day 2/板.jpg",
        ".hidden.jpg",
        "Thumbs.db",
        "11.jpg.part",
        "9.annotated.jpg",
        "node.toml",
    ):
        save(tmp_path / name, grey(50))
    (tmp_path / "loop").symlink_to(tmp_path)
    assert names(take(Folder(tmp_path, [tmp_path / "node.toml"]), {})) == ["9.JPG", "10.jpg", "day 2/板.jpg"]


def test_a_picture_comes_again_only_if_its_content_changes(tmp_path):
    touched, replaced, bookmarks = save(tmp_path / "a.jpg", grey(50)), save(tmp_path / "b.jpg", grey(50)), {}
    assert names(take(Folder(tmp_path), bookmarks)) == ["a.jpg", "b.jpg"]
    os.utime(touched, (1, 1))
    os.utime(save(replaced, grey(90)), (2, 2))
    assert names(take(Folder(tmp_path), bookmarks)) == ["b.jpg"]
    assert take(Folder(tmp_path), bookmarks) == []


def test_a_half_written_picture_fails_once_and_is_taken_when_it_is_whole(tmp_path):
    path, folder = save(tmp_path / "a.jpg", grey(50)), Folder(tmp_path)
    whole = path.read_bytes()
    path.write_bytes(whole[:-20])
    assert take(folder, {}) == [Failure(str(path), "the picture is truncated or damaged")]
    assert take(folder, {}) == []
    path.write_bytes(whole)
    assert names(take(folder, {})) == ["a.jpg"]


def test_a_picture_that_could_not_be_read_is_tried_again(tmp_path):
    path, folder = save(tmp_path / "a.jpg", grey(50)), Folder(tmp_path)
    with patch("pathlib.Path.read_bytes", side_effect=PermissionError(13, "Permission denied")):
        assert take(folder, {}) + take(folder, {}) == [Failure(str(path), "cannot be read: Permission denied")]
    assert names(take(folder, {})) == ["a.jpg"]


def test_a_watched_folder_gives_a_picture_that_arrives_later(tmp_path):
    Timer(0.2, save, (tmp_path / "late.jpg", grey(50))).start()
    assert next(Folder(tmp_path).frames(Run(Event(), False, {}.get))).name == "late.jpg"


def test_a_video_goes_on_where_it_was_left(tmp_path):
    path, bookmarks = film(tmp_path / "line.avi", range(10, 110, 10)), {}
    frames = take(Video(path, None), bookmarks, most=4) + take(Video(path, None), bookmarks)
    assert [frame.pixels.mean() for frame in frames] == pytest.approx(range(10, 110, 10), abs=3)
    assert take(Video(path, None), bookmarks) == []


def test_a_video_can_be_sampled_by_its_own_time(tmp_path):
    path = film(tmp_path / "pile.avi", [50] * 12)
    assert names(take(Video(path, 0.5), {})) == ["pile.avi frame 1", "pile.avi frame 6", "pile.avi frame 11"]


def test_a_truncated_video_gives_what_it_has_and_then_says_so(tmp_path):
    path = film(tmp_path / "cut.avi", range(200))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    *frames, last = take(Video(path, None), {})
    assert 50 < len(frames) < 120
    assert "truncated" in last.cause


def test_a_file_that_is_no_video_is_named(tmp_path):
    (tmp_path / "line.mp4").write_text("not a film")
    assert take(Video(tmp_path / "line.mp4", None), {}) == [Failure(str(tmp_path / "line.mp4"), "not a video")]


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("0005.jpg", 5),
        ("day 2/cam1_0005.jpg", 5),
        ("board17.png", 17),
        ("IMG_0000000123.jpg", 123),
        ("top.jpg", None),
        ("2026-03-01_120000.jpg", None),
        ("IMG_20260301_120000.jpg", None),
        ("1772366400.jpg", None),
        ("12_0005.jpg", None),
    ],
)
def test_a_name_gives_its_number_only_if_it_has_one_clear_one(name, number):
    assert number_in(name) == number


def test_strips_that_are_missing_or_damaged_are_counted_but_counting_in_tens_is_not(tmp_path):
    for folder, numbers in (("ones", (1, 2, 5, 6, 7)), ("tens", (10, 20, 30, 40))):
        for number in numbers:
            save(tmp_path / folder / f"{number}.jpg", grey(50))
    (tmp_path / "ones/6.jpg").write_text("damaged")
    (tmp_path / "tens/30.jpg").write_text("damaged")
    for folder, expected in (("ones", [0, 0, 2, 1]), ("tens", [0, 0, 1])):
        items = take(Folder(tmp_path / folder, in_sequence=True), {})
        assert [item.missed for item in items if isinstance(item, Frame)] == expected


def test_a_strip_comes_once_though_its_bookmark_waits_and_is_not_overtaken_while_it_is_written(tmp_path):
    paths = [save(tmp_path / f"{number}.jpg", grey(50)) for number in range(3)]
    for path in paths[::2]:
        os.utime(path, (1, 1))
    strips = Folder(tmp_path, in_sequence=True).frames(Run(Event(), False, {}.get))
    assert names(islice(strips, 3)) == ["0.jpg", "1.jpg", "2.jpg"]
