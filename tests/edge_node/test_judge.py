from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.condition import lit, painted_breaks, photos, scaled
from edge_node.vision.judge import AT_ONCE, Judge
from edge_node.vision.model import SHIPPED, Model
from model_training.end_labels import by_picture, read_labels
from model_training.judge_scores import tally
from protocol.errors import SetupError
from protocol.vocabulary import Box, Condition, Crack, Subject, Surface
from simulator.damage import Wear, painted_ends
from simulator.photograph import Circumstances
from simulator.piles import render_pile, stack
from simulator.weather import DUSK, EVENING, OVERCAST, Shadow

LOGS = stack(np.random.default_rng(11), 60)
BOXES = [log.box for log in LOGS]
SOUND = Wear()
LIGHTS = {
    "evening": Circumstances(light=EVENING),
    "overcast": Circumstances(light=OVERCAST),
    "dusk": Circumstances(light=DUSK),
    "shade": Circumstances(shadow=Shadow(500)),
    "dim": Circumstances(exposure=0.5),
    "haze": Circumstances(fog=0.08),
}


@pytest.fixture(scope="module")
def judge():
    return Judge.load()


@pytest.fixture(scope="module")
def set_aside(material, inspect_pile):
    return list(photos(material / "data/logs/val", inspect_pile))


@cache
def pile(wear=SOUND, circumstances=None):
    return render_pile([replace(log, wear=wear) for log in LOGS], np.random.default_rng(0), 0, circumstances).pixels


def states(condition):
    return condition and (condition.crack, condition.surface, condition.broken)


def share_like(conditions, truth):
    return np.mean([states(condition) == states(truth) for condition in conditions])


def tones(conditions):
    return np.array([condition.tone for condition in conditions])


@pytest.mark.parametrize(
    "wear",
    [SOUND, Wear(crack=0.35), Wear(crack=0.8), Wear(weathering=0.8), Wear(stain=0.5), Wear(broken=True)],
    ids=["sound", "fine", "open", "weathered", "stained", "broken"],
)
def test_rendered_ends_are_read_as_painted(judge, wear):
    least = 0.7 if wear.condition.crack is Crack.FINE else 0.85  # a fine crack is a third of a pixel wide here
    assert share_like(judge(pile(wear), BOXES), wear.condition) >= least


def test_paint_chalk_tags_and_plates_are_not_damage(judge):
    assert share_like(judge(pile(Wear(marked=True)), BOXES), SOUND.condition) >= 0.9


@pytest.mark.parametrize("light", LIGHTS)
def test_a_change_of_light_is_not_damage_and_leaves_the_tone(judge, light):
    conditions = judge(pile(SOUND, LIGHTS[light]), BOXES)
    assert share_like(conditions, SOUND.condition) >= 0.85
    assert abs(np.median(tones(conditions) - tones(judge(pile(), BOXES)))) <= 3


@pytest.mark.parametrize("kind", ["weathering", "stain"])
def test_the_tone_falls_as_a_whole_pile_ages(judge, kind):
    fresh, older, old = (np.median(tones(judge(pile(Wear(**{kind: amount})), BOXES))) for amount in (0, 0.6, 1))
    assert fresh - 5 > older > old + 5


@pytest.mark.parametrize("amount", [0.45, 0.7, 1])
def test_a_crack_is_measured_as_it_was_painted(judge, amount):
    wear = Wear(crack=amount)
    conditions = judge(pile(wear), BOXES)
    assert np.median([abs(end.crack_length - wear.crack_length) for end in conditions]) <= 0.06
    assert np.median([abs(end.crack_width / wear.crack_width - 1) for end in conditions]) <= 0.2


def test_the_stained_share_is_measured_as_it_was_painted(judge):
    wear = Wear(stain=0.7)
    shares = [end.oxidised_share for end in judge(pile(wear), BOXES)]
    assert np.median(shares) == pytest.approx(wear.stained_share, abs=0.07)


def test_the_map_shows_where_the_stain_is(judge):
    """Over the upper right quarter: the first inner zone and the first three outer ones."""
    pixels = pile().copy()
    rng = np.random.default_rng(0)
    for box in BOXES:
        quarter = pixels[box.top : box.top + box.height // 2, box.left + box.width // 2 : box.right]
        quarter[:] = quarter * np.array([0.5, 0.54, 0.62]) * rng.uniform(0.7, 1.3, (*quarter.shape[:2], 1))
    zones = [end.oxidised_zones for end in judge(pixels, BOXES) if end.surface is Surface.STAINED]
    assert zones.count(0b111_0001) >= 0.7 * len(BOXES)


@pytest.mark.parametrize(("across", "down"), [(3, 3), (2, 1.3), (22, 22)])
def test_the_size_and_shape_of_the_picture_do_not_matter(judge, across, down):
    wear = Wear(weathering=0.8, crack=0.8)
    conditions = []
    for box in BOXES[:12]:
        around = pile(wear)[box.widened(5, 5, 10_000, 10_000).slices]
        larger = cv2.resize(around, None, fx=across, fy=down, interpolation=cv2.INTER_CUBIC)
        conditions += judge(larger, [Box(*map(round, np.multiply((5, 5, *box[2:]), (across, down) * 2)))])
    assert share_like(conditions, wear.condition) >= 0.9


def test_an_answer_does_not_depend_on_the_other_ends(judge):
    pixels = pile(Wear(stain=0.4, crack=0.6))
    alone = [judge(pixels, [box])[0] for box in BOXES]
    assert len(BOXES) * 4 > 2 * AT_ONCE
    assert judge(pixels, [Box(0, 0, 5, 5), *BOXES * 4]) == [None, *alone * 4]


@pytest.mark.parametrize("box", [Box(90, 90, 20, 60), Box(-40, 90, 70, 70), Box(0, 90, 30, 80), Box(9000, 0, 50, 50)])
def test_an_end_too_small_or_mostly_out_of_the_frame_is_unknown(judge, box):
    assert judge(pile(), [box]) == [None]


@pytest.mark.parametrize("gain", [0.06, 4])
def test_an_end_too_dark_or_blown_out_is_unknown(judge, gain):
    assert set(judge(lit(pile(), (gain, gain, gain)), BOXES)) == {None}


sides = st.integers(1, 300)
any_box = st.builds(Box, st.integers(-60, 200), st.integers(-60, 200), st.integers(-2, 400), st.integers(-2, 400))
likely_box = st.builds(Box, st.integers(0, 30), st.integers(0, 30), st.integers(28, 90), st.integers(28, 90))


@settings(max_examples=200)
@given(sides, sides, st.integers(1, 40), st.integers(0, 255), st.lists(any_box | likely_box, max_size=6))
@pytest.mark.filterwarnings("error")
def test_any_box_in_any_picture_gives_a_valid_answer(judge, width, height, cells, contrast, boxes):
    blocks = np.random.default_rng(width).integers(0, contrast + 1, (cells, cells, 3), np.uint8)
    conditions = judge(cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST), boxes)
    assert len(conditions) == len(boxes)
    for end in filter(None, conditions):
        cracked, oxidised = end.crack is not Crack.NONE, end.surface is not Surface.FRESH
        assert (0 < end.crack_length <= 1, 0 < end.crack_width <= 0.255) == (cracked, cracked)
        assert (0 < end.oxidised_share <= 1) == oxidised
        assert 0 <= end.oxidised_zones < (2**16 if oxidised else 1)
        assert 1 <= end.tone <= 255
        rounded = round(end.crack_length, 2), round(end.crack_width, 3), round(end.oxidised_share, 2)
        assert end == Condition(*states(end), *rounded, end.oxidised_zones, end.tone)


def test_a_very_wide_picture_is_judged(judge):
    strip = np.tile(pile()[BOXES[0].slices], (1, 900, 1))
    assert strip.shape[1] > 2**15
    assert None not in judge(strip, [BOXES[0]._replace(left=left, top=0) for left in (0, 899 * BOXES[0].width)])


def test_a_wrong_or_damaged_file_is_refused(tmp_path):
    content = (SHIPPED / "judge.tflite").read_bytes()
    files = {
        "damaged": content[: len(content) // 2],
        "no description that this version": content.replace(b'"format":1', b'"format":9'),
        "another task": (SHIPPED / "pile.tflite").read_bytes(),
    }
    for message, wrong in files.items():
        (tmp_path / "wrong.tflite").write_bytes(wrong)
        with pytest.raises(SetupError, match=message):
            Judge.load(tmp_path / "wrong.tflite")
    with pytest.raises(SetupError, match="No such file"):
        Judge.load(tmp_path / "absent.tflite")
    with pytest.raises(SetupError, match="another task"):
        Model.load(Subject.PILE, SHIPPED / "judge.tflite")


def test_real_damage_is_found(judge, material, inspect_pile):
    """In the finder's boxes, as the product reads it."""
    folder = material / "data/logs/val"
    answers = []
    for pixels, ends in by_picture(folder / "images", read_labels(folder / "condition.csv")):
        found = [end.box for end in inspect_pile(pixels).findings]
        boxes = [found[np.abs(np.subtract(found, end.box)).sum(1).argmin()] for end in ends]
        answers += zip(ends, judge(pixels, boxes), strict=True)
    for question, site in (("open crack", "yard"), ("oxidised", "yard"), ("oxidised", "forest"), ("stained", "forest")):
        at_site = [(label, answer) for label, answer in answers if label.image.startswith(site)]
        assert tally(at_site, question).balanced_accuracy >= 0.85, (question, site)
    weathered = [answer.surface for label, answer in answers if label.surface is Surface.WEATHERED]
    assert weathered.count(Surface.WEATHERED) > 1.5 * weathered.count(Surface.STAINED)


def test_breaks_painted_on_real_ends_are_found_and_whole_ends_pass(set_aside, inspect_pile):
    assert tally(painted_breaks(set_aside, inspect_pile), "broken").f1 >= 0.9
    assert np.mean([end.broken for photo in set_aside for end in photo.conditions]) < 0.005


@pytest.mark.parametrize(
    "change",
    [
        lambda photo: (lit(photo.pixels, (0.8, 0.68, 0.53)), photo.boxes),
        lambda photo: scaled(photo.pixels, photo.boxes, 3),
        lambda photo: (painted_ends(photo.pixels, photo.boxes, Wear(marked=True)), photo.boxes),
    ],
    ids=["evening", "three times the size", "marked"],
)
def test_real_ends_keep_their_states_in_another_look(judge, set_aside, change):
    pairs = [pair for photo in set_aside[::2] for pair in zip(photo.conditions, judge(*change(photo)), strict=True)]
    for state, least in (("crack", 0.9), ("surface", 0.85), ("broken", 0.99)):
        assert np.mean([getattr(old, state) == getattr(new, state, None) for old, new in pairs]) >= least, state
