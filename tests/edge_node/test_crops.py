"""Which findings get a crop, what it shows, and what it may cost."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_node import crops, picture
from edge_node.crops import HOUR_MS, Budget
from edge_node.node import pipeline_for
from edge_node.outbox import Key, Outbox, Part
from edge_node.vision.defects import DefectFinder
from edge_node.vision.model import Model
from protocol import codec, crop_codec
from protocol import wire_pb2 as wire
from protocol.vocabulary import Kind, Subject
from simulator import marks
from simulator.conveyor import Conveyor
from tests.edge_node.test_stream_reports import configured, run, strip_folder
from tests.support.lines import knotty
from tests.support.pictures import knotty_board, marked, save


def crops_in(config):
    """Each with the finding that it is of."""
    with Outbox(config.outbox_path, 10**7) as outbox:
        return [
            (codec.parse_report(outbox.body(Key(Part.REPORT, key.sequence)))[1].findings[number], crop)
            for key in outbox.due(99)
            if key.part is Part.CROPS
            for number, crop in crop_codec.unpacked(outbox.body(key)).items()
        ]


@pytest.fixture
def all_doubtful(monkeypatch):
    monkeypatch.setattr(crops, "SURE", 1.1)


@pytest.mark.parametrize("camera", ["line scan", "square pixels, turned", "strips"])
def test_the_model_finds_in_a_crop_what_the_node_found_on_the_board(tmp_path, inspect_board, all_doubtful, camera):
    pixels, folder = knotty_board().pixels, tmp_path / "in"
    if camera == "strips":
        strip_folder(folder, Conveyor.in_file([knotty().pixels]).strips([224]))
    else:
        save(folder / "1.jpg", pixels if camera == "line scan" else cv2.transpose(cv2.resize(pixels, (918, 840))))
    run(config := configured(tmp_path, folder, join="strips" if camera == "strips" else "off"), inspect_board)
    find, sent = DefectFinder(Model.load(Subject.BOARD), 0.2), crops_in(config)
    assert len(sent) >= 2
    for found, crop in sent:
        box, spots = crop.finding.box, find(picture.decode(crop.jpeg))
        corners = np.array([(box.left, box.top), (box.right, box.bottom)])
        assert (crop.finding.kind, crop.finding.confidence) == (found.kind, found.confidence)
        assert min(abs(spot.corners - corners).max() for spot in spots) < 8


def test_a_sure_finding_has_no_crop_and_nor_has_any_without_a_budget(tmp_path, inspect_board, monkeypatch):
    folder = save(tmp_path / "in/1.jpg", knotty_board().pixels).parent
    surest = max(found.confidence for found in inspect_board(picture.load(folder / "1.jpg")).findings)
    monkeypatch.setattr(crops, "SURE", surest)
    run(usual := configured(tmp_path / "usual", folder), inspect_board)
    run(none := configured(tmp_path / "none", folder, crop_kb_per_hour=0), inspect_board)
    assert max(found.confidence for found, _ in crops_in(usual)) < surest and crops_in(none) == []


def test_a_mark_comes_with_its_evidence_unless_the_node_is_told_not_to_look(tmp_path):
    folder = save(tmp_path / "in/1.jpg", marked(marks.mould)[0]).parent
    sent = []
    for config in configured(tmp_path / "on", folder), configured(tmp_path / "off", folder, unknowns=False):
        run(config, pipeline_for(config))
        sent.append([crop for found, crop in crops_in(config) if found.kind is Kind.UNKNOWN])
    (crop,), none = sent
    pixels = picture.decode(crop.jpeg)
    assert none == [] and pixels[crop.finding.box.slices].mean() < pixels.mean() - 10


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, HOUR_MS // 5), st.integers(1, 600), st.booleans()), max_size=30))
def test_the_budget_holds_across_restarts_and_keeps_a_part_for_the_unknown(tmp_path_factory, asked):
    now, spent = wire.Clock(boot_id=1), 0
    with Outbox(tmp_path_factory.mktemp("node") / "outbox", 10**6) as outbox:
        for wait_ms, size, unknown in asked:
            now.monotonic_ms += wait_ms
            spent += size * Budget(1000, outbox, lambda: now).take(Kind.UNKNOWN if unknown else Kind.CRACK, size)
            assert spent <= 1000 * (1 + now.monotonic_ms / HOUR_MS) + 1e-6
        now.monotonic_ms += HOUR_MS
        budget = Budget(1000, outbox, lambda: now)
        taken = [budget.take(*each) for each in ((Kind.CRACK, 700), (Kind.CRACK, 200), (Kind.UNKNOWN, 200))]
    assert taken == [True, False, True]


def test_crops_leave_last_and_are_dropped_first(tmp_path):
    with Outbox(tmp_path / "outbox", 650) as outbox:
        outbox.put_all([(bytes(100),) * 3] * 2, [], can_wait=False)
        assert [key.part for key in outbox.due(9)] == [*[Part.REPORT] * 2, *[Part.PREVIEW] * 2, *[Part.CROPS] * 2]
        outbox.put(bytes(200))
        assert [key.part for key in outbox.due(9)] == [*[Part.REPORT] * 3, *[Part.PREVIEW] * 2]
