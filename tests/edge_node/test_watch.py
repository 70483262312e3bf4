"""A pile's node from look to look, with the real networks."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_node import clock
from edge_node.config import NodeConfig
from edge_node.outbox import Key, Outbox, Part
from edge_node.reporter import Reporter
from edge_node.sources.base import Frame
from protocol import codec
from protocol.discs import discs_of, inside
from protocol.vocabulary import Framing, Unusable
from simulator.damage import Wear
from simulator.loader import Loader
from simulator.photograph import Circumstances, Marker
from simulator.piles import render_pile
from simulator.pose import Pose
from simulator.weather import EVENING, NIGHT, OVERCAST
from tests.support.piles import STILL, stacked

LOGS = stacked()


class Camera:
    def __init__(self, folder, pipeline):
        settings = {"name": "a", "watches": "pile", "source": "x", "broker": "mqtt://x", "key": 64 * "0"}
        self.config = NodeConfig(**settings, state=folder, preview_interval_s=0)
        self.pipeline, self.rng, self.outbox = pipeline, np.random.default_rng(0), None
        self.restart()

    def restart(self):
        if self.outbox:
            self.outbox.__exit__()
        self.outbox = Outbox(self.config.outbox_path, 10**7)
        self.reporter = Reporter(self.config, self.pipeline, self.outbox)

    def look(self, logs=LOGS, receipt=True, spoil=lambda pixels: None, **circumstances):
        pixels = render_pile(logs, self.rng, 0, Circumstances(**circumstances)).pixels
        spoil(pixels)
        self.reporter.put(Frame(pixels, "a.jpg", captured=clock.now()))
        self.report, look = codec.parse_report(self.outbox.body(Key(Part.REPORT, self.outbox.last_sequence)))
        self.previewed = self.outbox.body(Key(Part.PREVIEW, self.outbox.last_sequence)) is not None
        if receipt:
            self.outbox.receipt(self.outbox.due(99))
        return look

    def unchanged_since(self, *logs, **circumstances):
        self.look(*logs, **circumstances)
        return self.report.pile.unchanged_since


@pytest.fixture
def camera(tmp_path, inspect_pile):
    camera = Camera(tmp_path, inspect_pile)
    yield camera
    camera.outbox.__exit__()


def test_sway_light_fog_a_changed_pile_and_a_restart_are_one_view(camera):
    view_id = camera.look().framing.view_id
    swayed = camera.look(LOGS[:45], pose=STILL.moved(9, -6, 0.3), light=EVENING).framing
    assert (swayed.view_id, swayed.sway) == (view_id, pytest.approx((9, -6), abs=1.5))
    camera.restart()
    for logs, circumstances in [
        ([], {"light": OVERCAST}),
        (stacked(50, 1), {"fog": 0.3}),
        (stacked(50, 1), {"snow": 1}),
    ]:
        assert camera.look(logs, **circumstances).framing.view_id == view_id


@pytest.mark.parametrize(
    "pose", [STILL.moved(60, 10), STILL.moved(0, 0, 2), STILL.oblique(0.15), Pose((1.03, 0, -12, 0, 1.03, -8, 0, 0, 1))]
)
def test_a_moved_camera_has_a_new_view(camera, pose):
    before, after, again = (camera.look(pose=each).framing.view_id for each in (STILL, pose, pose))
    assert before != after == again
    camera.restart()
    assert camera.look().framing.view_id == before


@pytest.mark.parametrize("loader", [Loader(150), Loader(384, (130, 130, 135)), Loader(384, (60, 90, 60), size=1.3)])
def test_the_logs_behind_a_machine_are_hidden_for_as_long_as_it_stays(camera, loader):
    camera.look()
    behind = discs_of(log.box for log in LOGS if loader.layer(492).hides(log.x, log.y))
    for light in (OVERCAST, EVENING, OVERCAST):
        camera.restart()
        look = camera.look(LOGS, loader=loader, light=light, receipt=False)
        assert look.unusable or np.any([inside(behind, area) for area in look.framing.hidden], 0).mean() > 0.8
    assert camera.look().framing.hidden == ()


@pytest.mark.parametrize("paint", [lambda part: cv2.blur(part, (71, 71)), lambda _: (55, 75, 60), lambda _: 250])
def test_the_logs_behind_a_drop_a_sheet_or_a_flare_are_hidden(camera, paint):
    def spoil(pixels):
        pixels[170:350, 250:520] = paint(pixels[170:350, 250:520])

    camera.look()
    (area,) = camera.look(spoil=spoil).framing.hidden
    assert area.left < 330 and area.right > 450


def test_a_pile_that_goes_in_the_fog_is_seen_to_have_gone(camera):
    view_id = camera.look().framing.view_id
    for _ in range(4):
        assert camera.look(fog=0.5).framing.view_id == view_id
    assert camera.look([]).framing == Framing(view_id, pytest.approx((0, 0), abs=1))


def test_haze_lets_ends_be_counted_but_not_judged(camera):
    look = camera.look(spoil=lambda pixels: cv2.convertScaleAbs(pixels, pixels, 0.25, 150))
    assert look.log_count == pytest.approx(60, abs=1) and not any(end.condition for end in look.findings)


@pytest.mark.parametrize("left", [45, 10, 0])
def test_logs_that_were_taken_away_are_not_hidden(camera, left):
    camera.look()
    look = camera.look(LOGS[:left], light=OVERCAST)
    assert (look.unusable, look.framing.hidden) == (None, ())


def test_an_unchanged_pile_names_a_receipted_report_and_sends_no_picture(camera):
    assert [camera.unchanged_since(receipt=False), camera.unchanged_since()] == [0, 0]
    assert camera.look(light=NIGHT).unusable is Unusable.TOO_DARK
    camera.restart()
    assert camera.unchanged_since(pose=STILL.moved(4, 2), exposure=0.9) == 1
    assert not camera.previewed and not camera.report.pile.HasField("ends")
    assert camera.unchanged_since(LOGS[:-1]) == 0 and camera.previewed


def test_a_change_in_one_ends_state_is_reported_once_it_lasts(camera):
    camera.look()
    stained = [replace(LOGS[0], wear=Wear(stain=1)), *LOGS[1:]]
    assert [camera.unchanged_since(stained) for _ in range(7)] == [1, 1, 1, 1, 1, 0, 7]


def test_a_full_report_goes_every_six_hours_regardless(camera):
    camera.config = camera.config.model_copy(update={"look_interval_s": 1800})
    camera.restart()
    assert [number for number in range(14) if not camera.unchanged_since()] == [0, 12]


def test_a_marker_is_reported_after_a_restart(camera):
    camera.look()
    camera.restart()
    assert camera.look(marker=Marker(350, 380)).framing.marker[0] == pytest.approx((350, 380), abs=1)
