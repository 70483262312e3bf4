"""Live cameras, against servers on loopback and a program that stands in for the Pi's."""

import socket
import sys
import time
from contextlib import closing
from functools import partial
from itertools import islice, pairwise
from threading import Event, Timer

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_node import clock
from edge_node.config import NodeConfig
from edge_node.sources import capture
from edge_node.sources.base import Failure, Frame, Run
from edge_node.sources.camera import Camera
from edge_node.sources.choose import source_for
from edge_node.sources.mjpeg import Splitter
from edge_node.sources.pi import pi
from edge_node.sources.reader import MOST_WAITING
from edge_node.sources.web import web
from tests.support.cameras import GREYS, IN_A_URL, Http, Rtsp, Server, number_of, numbered
from tests.support.processes import eventually

KINDS = {"mjpeg": (Http, "http", web), "rtsp": (Rtsp, "rtsp", capture.rtsp)}


def frames_of(source, stop=None, once=False):
    return closing(source.frames(Run(stop or Event(), once, {}.get)))


def configured(source, tmp_path, **more):
    settings = {"name": "cam", "watches": "board", "source": source, "broker": "mqtt://127.0.0.1", "key": "ab" * 32}
    return source_for(NodeConfig.checked(settings | more, "test"), tmp_path / "cam.toml")


def one_look(source, tmp_path):
    with frames_of(configured(source, tmp_path), once=True) as items:
        (item,) = items
    return item


def first(kind, items):
    return next(item for item in items if isinstance(item, kind))


@pytest.fixture
def http():
    with Server(Http, "http") as server:
        yield server


@pytest.fixture(params=KINDS)
def streaming(request):
    handler, scheme, feed = KINDS[request.param]
    with Server(handler, scheme) as server:
        yield server, partial(feed, f"{server.site}/stream")


def test_a_slow_reader_gets_recent_frames_and_is_told_how_many_it_missed(streaming):
    server, feed = streaming
    with frames_of(Camera("cam", feed, None)) as items:
        frames = [next(items)]
        before = server.now
        eventually(lambda: server.now > before + 4 * MOST_WAITING)
        asked_ms = clock.monotonic_ms()
        frames += islice(items, 5)
    assert asked_ms - frames[1].captured.monotonic_ms <= 1000
    assert sum(frame.missed for frame in frames[1:]) >= MOST_WAITING
    for one, following in pairwise(frames):
        assert (number_of(following.pixels) - number_of(one.pixels)) % GREYS == 1 + following.missed


def test_a_link_that_goes_silently_dead_is_noticed_and_opened_anew(streaming):
    server, feed = streaming
    with frames_of(Camera("cam", feed, None, silence_s=0.7)) as items:
        first(Frame, items)
        (link := server.streams[-1]).set()
        assert first(Failure, items).name == "cam"
        first(Frame, items)
    assert server.streams[-1] is not link


def test_between_looks_at_a_pile_the_camera_is_closed(streaming):
    server, feed = streaming
    with frames_of(Camera("cam", feed, 600)) as items:
        assert isinstance(next(items), Frame)
        eventually(lambda: not server.streaming)


@pytest.mark.parametrize("path", ["stream", "snapshot", "digest/stream", "digest/snapshot?channel=1"])
def test_a_look_shows_what_is_there_when_it_is_due(http, tmp_path, path):
    with frames_of(configured(f"{http.site}/{path}", tmp_path, join="off", look_interval_s=0.05)) as items:
        before = number_of(next(items).pixels)
        eventually(lambda: http.now > before + 10)
        due = http.now
        assert (number_of(next(items).pixels) - due + 5) % GREYS < GREYS - 10


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_camera_that_never_answers_does_not_hold_up_a_stop(tmp_path, scheme):
    stop = Event()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        Timer(0.1, stop.set).start()
        with frames_of(configured(f"{scheme}://127.0.0.1:{mute.getsockname()[1]}/", tmp_path), stop) as items:
            started = time.monotonic()
            assert list(items) == []
            assert time.monotonic() - started < 4.5  # the first of its timeouts takes 5 s


def test_a_failure_names_its_cause_and_never_the_password(http, tmp_path, capfd):
    with Server(Rtsp, "rtsp") as rtsp, socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        nobody = f"{IN_A_URL}@127.0.0.1:{unheard.getsockname()[1]}/cret"
        for url, cause in {
            f"{http.site}/stream".replace("me:", "you:"): "refuses the user or password",
            f"{http.site}/digest/stream".replace("me:", "you:"): "refuses the user or password",
            f"{http.site}/nothing?password=cret": "knows no such path",
            f"{http.site}/": "gives text/html, not pictures",
            f"{http.site}/stream".replace("http", "https"): "cannot be reached",
            f"{rtsp.site}/stream".replace("me:", "you:"): "check the user, password and path",
            f"http://{nobody}": "cannot be reached: Connection refused",
            f"rtsp://{nobody}": "cannot be reached: Connection refused",
        }.items():
            failure = one_look(url, tmp_path)
            assert cause in failure.cause and "127.0.0.1" in failure.name
            assert "cret" not in f"{failure}{capfd.readouterr()}"


def test_a_repeated_picture_is_frozen_and_a_damaged_one_is_missed(http):
    def pictures(number):
        return numbered(7) if number % 2 else numbered(7)[:30] + bytes(700) + b"\xff\xd9"

    http.picture = pictures
    with frames_of(Camera("cam", partial(web, f"{http.site}/stream"), None)) as items:
        one, other = islice(items, 2)
    assert (one.frozen, other.frozen, other.missed % 2) == (False, True, 1)


def test_a_line_is_watched_once_until_its_time_is_up_its_picture_stands_or_its_stream_ends(http, tmp_path):
    def watched(look_interval_s, then=lambda: None):
        with frames_of(
            configured(f"{http.site}/stream", tmp_path, look_interval_s=look_interval_s), once=True
        ) as items:
            return [type(item) for item in items if not then()]

    timed = watched(1)
    http.picture = lambda _: numbered(7)
    standing = watched(600)
    http.picture = numbered
    assert len(timed) > 1 and len(standing) > 1
    assert {*timed, *standing, *watched(600, http.closed.set)} == {Frame}


def test_a_local_camera_is_read_until_it_is_unplugged(http):
    with frames_of(Camera("camera 0", partial(capture.local, f"{http.site}/stream"), None)) as items:  # a stand-in
        assert isinstance(next(items), Frame)
        http.closed.set()
        assert "is it plugged in" in first(Failure, items).cause


def test_frames_of_a_stream_that_was_held_up_are_known_to_be_late():
    lateness = capture.Lateness()
    queued = [lateness.of(5000 + number, 40 * number) for number in range(10)]
    prompt = [lateness.of(5009 + 40 * number, 360 + 40 * number) for number in range(1, 4)]
    held_up = [lateness.of(7169, 520 + 40 * number) for number in (0, 25, 50)]
    assert (queued, prompt) == ([None] * 10, [0] * 3)
    assert held_up == pytest.approx([2000, 1000, 0], abs=5)


@settings(max_examples=30)
@given(st.lists(st.integers(1, 900), min_size=1, max_size=5))
def test_pictures_come_out_whole_however_the_stream_is_cut(sizes):
    thumbnail = numbered(9)
    with_thumbnail = b"\xff\xd8\xff\xe1" + (len(thumbnail) + 2).to_bytes(2) + thumbnail + numbered(2)[2:]
    pictures = [numbered(1), with_thumbnail, numbered(3)]
    stream, splitter, found = numbered(0)[100:] + b"\r\n--b\r\n\r\n".join(pictures), Splitter(), []
    while stream:
        for size in sizes:
            found, stream = found + splitter.feed(stream[:size]), stream[size:]
    assert found == pictures


@pytest.fixture
def rpicam(tmp_path, monkeypatch):
    """Installs a program, as both commands, that notes its process and command line and then runs this code."""
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "frame.jpg").write_bytes(numbered(7))

    def install(code):
        for name in ("rpicam-vid", "rpicam-still"):
            (tmp_path / name).write_text(
                f"#!{sys.executable} -S\nimport os, sys, time\nos.chdir({str(tmp_path)!r})\n"
                "print(os.getpid(), *sys.argv, file=open('called', 'w'), flush=True)\n"
                f"frame = open('frame.jpg', 'rb').read()\n{code}\n"
            )
            (tmp_path / name).chmod(0o700)
        return tmp_path / "called"

    return install


def test_the_pi_camera_takes_a_still_of_a_pile_and_films_a_line(rpicam, tmp_path):
    called = rpicam("while os.write(1, frame) and 'vid' in sys.argv[0]: time.sleep(0.02)")
    for watches, looks, command in (("pile", 1, "rpicam-still"), ("board", 3, "rpicam-vid --timeout 0 --codec mjpeg")):
        with frames_of(configured("pi", tmp_path, watches=watches)) as items:
            assert [number_of(frame.pixels) for frame in islice(items, looks)] == [7] * looks
        assert command in called.read_text()


def test_a_pi_camera_that_hangs_is_ended_and_started_again(rpicam):
    called = rpicam("os.write(1, frame); time.sleep(100)")
    with frames_of(Camera("pi", pi, None, silence_s=0.7)) as items:
        first(Frame, items)
        hung = called.read_text().split()[0]
        assert "no picture" in next(items).cause
        first(Frame, items)
    eventually(lambda: not psutil.pid_exists(int(hung)))


def test_a_pi_without_a_camera_or_its_commands_says_so(rpicam, tmp_path):
    assert "install rpicam-apps" in one_look("pi", tmp_path).cause
    rpicam("sys.exit('ERROR: *** no cameras available ***')")
    assert "no cameras available" in one_look("pi", tmp_path).cause
