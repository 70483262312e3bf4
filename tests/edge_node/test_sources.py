import os
from itertools import islice
from threading import Event, Timer
from unittest.mock import patch

import cv2
import numpy as np
import pytest

from edge_node.sources.base import Failure, Frame, Run
from edge_node.sources.camera import Camera
from edge_node.sources.folder import Folder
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


def test_a_camera_skips_queued_frames_and_notices_a_frozen_or_lost_picture(tmp_path):
    device = film(tmp_path / "device.avi", [10] * 5 + [100] * 7)  # a file stands in for the hardware
    first, second, lost = islice(Camera(str(device), 0.001).frames(Run(Event(), False, {}.get)), 3)
    assert first.pixels.mean() == pytest.approx(100, abs=3)
    assert (first.frozen, second.frozen) == (False, True)
    assert "gives no picture" in lost.cause
