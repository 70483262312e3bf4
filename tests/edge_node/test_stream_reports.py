"""From a source's frames to the reports in the outbox."""

from itertools import islice
from threading import Event

import cv2
import numpy as np
import pytest

from edge_node.config import NodeConfig
from edge_node.node import Node
from edge_node.outbox import Outbox, Part
from edge_node.reporter import Reporter
from edge_node.sources.base import Frame, Run
from edge_node.sources.choose import source_for
from protocol import codec
from protocol import wire_pb2 as wire
from protocol.vocabulary import Board, Box, Look, Subject, Unusable
from simulator.conveyor import Conveyor, Laid
from tests.support.lines import clear, knotty, short
from tests.support.pictures import save
from tests.support.processes import eventually, free_ports


def configured(state, source, **more):
    settings = {"name": "cam", "watches": "board", "broker": "mqtt://127.0.0.1", "key": "ab" * 32}
    return NodeConfig.checked(settings | {"source": str(source), "state": state} | more, "test")


def reports_in(outbox):
    return [codec.parse_report(outbox.body(key)) for key in outbox.due(99) if key.part is Part.REPORT]


def run(config, pipeline, most=None):
    """Stopped without warning after `most` frames, or else to the end."""
    with Outbox(config.outbox_path, 10**7) as outbox:
        reporter = Reporter(config, pipeline, outbox)
        for frame in islice(
            source_for(config, config.state / "cam.toml").frames(Run(Event(), True, outbox.bookmark)), most
        ):
            reporter.put(frame)
        if most is None:
            reporter.finish()
        return reports_in(outbox)


def film(path, frames):
    frames = list(frames)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def strip_folder(folder, strips):
    for number, strip in enumerate(strips, 10):
        save(folder / f"cam1_{number:04}.jpg", strip)
    return folder


def summary(reports):
    return [(report.board.encoder, report.board.encoder_span, look.board.length_px) for report, look in reports]


@pytest.mark.parametrize("joined", ["strips", "frames"])
def test_a_restart_at_any_frame_gives_the_same_boards(inspect_board, tmp_path, joined):
    """Two boards end while a third goes on beside them, and a fourth begins in the strip in which that ends."""
    half = [cv2.resize(scene().pixels, None, fx=0.5, fy=0.5) for scene in (short, knotty)]
    laid = [Laid(half[0], 230, 20), Laid(half[0], 410, 20), Laid(half[1], 260, 320), Laid(half[0], 730, 320)]
    conveyor = Conveyor.carrying(laid, 260)
    if joined == "strips":
        source, frames = strip_folder(tmp_path / "strips", conveyor.strips([150])), 8
    else:
        source, frames = film(tmp_path / "line.avi", conveyor.frames(220, [100])), 10
    straight = run(configured(tmp_path / "straight", source, join=joined), inspect_board)
    assert [length for *_, length in summary(straight)] == pytest.approx([150, 150, 450, 150], abs=5)
    for first_stop in range(2, frames):
        config = configured(tmp_path / str(first_stop), source, join=joined)
        for most in (first_stop, 3, None, None):
            reports = run(config, inspect_board, most)
        assert np.array(summary(reports)) == pytest.approx(np.array(summary(straight)), abs=3)


def test_boards_from_strips_carry_their_place_in_the_recording(inspect_board, tmp_path):
    strips = Conveyor.in_file([knotty().pixels, short().pixels], gap=100, lead_in=100).strips([200])
    config = configured(tmp_path, strip_folder(tmp_path / "strips", islice(strips, 6)), join="strips", face="bottom")
    (first, _), (unfinished, look) = run(config, inspect_board)
    assert (first.board.encoder, first.board.encoder_span) == pytest.approx((10_500, 4500), abs=15)
    assert (first.picture, first.board.face) == ("cam1_0010.jpg to cam1_0014.jpg", wire.BOTTOM)
    assert first.board.from_file and not first.board.HasField("trigger")
    assert unfinished.board.encoder == pytest.approx(15_500, abs=15)
    assert look.unusable or not look.board.ends_in_view(look.width, look.height)


def test_a_video_of_separate_boards_is_refused_and_can_then_be_read_without_joining(inspect_board, tmp_path):
    pictures = [Conveyor.in_file([scene().pixels[:300]], lead_in=0).pixels for scene in (short, knotty, clear)]
    source = film(tmp_path / "boards.avi", pictures)
    ((refusal, look),) = run(configured(tmp_path, source), inspect_board)
    assert refusal.board.between and look.unusable
    reports = run(configured(tmp_path, source, join="off"), inspect_board)[1:]
    assert summary(reports) == [(0, 100, 300), (100, 100, 300), (200, 100, 300)]


@pytest.mark.parametrize(("mirrored", "positions"), [(False, [0, 1, 2]), (True, [2, 1, 0])])
def test_each_board_of_a_picture_gets_a_report_with_the_pictures_number(tmp_path, mirrored, positions):
    class ThreeAbreast:
        def looks(self, *_):
            boards = (Board(Box(left, 0, 100, 300), upright=True) for left in (10, 200, 400))
            return [Look(Subject.BOARD, 538, 300, None, (), board, short().truth.looked_for) for board in boards]

    config = configured(tmp_path, strip_folder(tmp_path / "pictures", [short().pixels]), mirrored=mirrored)
    run(config, ThreeAbreast())
    boards = [report.board for report, _ in run(config, ThreeAbreast())]
    assert [(board.trigger, board.abreast, board.position) for board in boards] == [(10, 2, at) for at in positions]


def test_a_camera_stamps_its_boards_and_says_at_intervals_why_none_passes(inspect_board, tmp_path):
    strips = list(Conveyor.in_file([short().pixels], lead_in=200).strips([100]))
    scenes = [*strips, *[strips[0]] * 28, *[strips[0] // 20] * 20, *[strips[0]] * 55]
    config = configured(tmp_path, "0", join="strips")
    with Outbox(config.outbox_path, 10**7) as outbox:
        reporter = Reporter(config, inspect_board, outbox)
        for second, pixels in enumerate(scenes):
            reporter.put(Frame(pixels, frozen=second > 70, captured=wire.Clock(monotonic_ms=1000 * second)))
        reports = reports_in(outbox)
    assert [(report.captured.monotonic_ms / 1000, look.unusable, report.board.between) for report, look in reports] == [
        (2, Unusable.NO_BOARD, True),
        (4, None, False),
        (25, Unusable.NO_BOARD, True),
        (45, Unusable.TOO_DARK, True),
        (65, Unusable.NO_BOARD, True),
        (85, Unusable.NO_BOARD, True),
        (105, Unusable.FROZEN, True),
    ]
    assert reports[1][0].board.passing_ms == 2000 and not reports[1][0].board.from_file


def test_a_node_says_what_it_missed_and_reports_a_board_that_a_stop_cuts_short(tmp_path, caplog):
    class Overloaded:
        def frames(self, run):
            for number, strip in enumerate(Conveyor.in_file([clear().pixels]).strips([100])):
                if number not in (3, 5, 8, 9):
                    yield Frame(strip, missed=int(number in (4, 6)))
            stop.set()

    stop = Event()
    config = configured(tmp_path, "0", join="strips", broker=f"mqtt://127.0.0.1:{free_ports(1)[0]}")
    assert Node(config, lambda _: Overloaded()).run(stop).reported == 1
    with Outbox(config.outbox_path, 10**7) as outbox:
        (look,) = (look for report, look in reports_in(outbox) if not report.board.between)
    assert (look.board.length_px, look.board.unseen_px) == (740, 200)
    assert caplog.text.count("cannot keep up") == caplog.text.count("1 of 5 frames were not seen") == 1


@pytest.mark.of_a_node
def test_the_aggregator_hears_how_many_frames_were_missed(site):
    class Overloaded:
        def frames(self, run):
            belt = Conveyor.carrying([], 100).pixels
            yield from (Frame(belt, missed=missed) for missed in (0, 1, 0))

    site.serve()
    Node(NodeConfig.read(site.enrol("cam", "0", "--join", "strips")), lambda _: Overloaded()).run(Event(), once=True)
    eventually(lambda: site.get("nodes")["items"][0]["missed_share"] == 0.25)
