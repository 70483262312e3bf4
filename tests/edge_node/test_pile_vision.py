import io

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from benchmarks import pile_views as views
from benchmarks import spoiling
from edge_node import picture
from edge_node.vision import closer
from edge_node.vision.ends import Ends, distinct
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol.errors import InputError
from protocol.vocabulary import Condition, Crack, Subject, Surface, Unusable
from simulator.loader import Loader
from simulator.photograph import Circumstances
from simulator.piles import render_pile, stack
from simulator.weather import DUSK, NIGHT, OVERCAST
from tests.support.pictures import pile_of


@pytest.fixture(scope="module")
def photo(material):
    """111 ends of about 35 px, which the network never trained on."""
    return views.labelled(material / "data/logs/val/images/forest_0820.jpg")


def rendered(logs):
    scene = pile_of(logs)
    return views.View(scene.pixels, np.array([end.box for end in scene.truth.findings]))


def f1(look, truth):
    found = np.array([end.box for end in look.findings]).reshape(-1, 1, 4)
    low = np.maximum(found[..., :2], truth[:, :2])
    shared = (np.minimum(found[..., :2] + found[..., 2:], truth[:, :2] + truth[:, 2:]) - low).clip(0).prod(2)
    matches = shared / (found[..., 2:].prod(2) + truth[:, 2:].prod(1) - shared) >= 0.5
    return 2 * matches.any(0).sum() / (len(found) + len(truth))


def in_weather(logs, **circumstances):
    rng = np.random.default_rng(logs)
    return render_pile(stack(rng, logs), rng, 1, Circumstances(**circumstances)).pixels


GEOMETRIES = {
    "three times the size": lambda photo: views.scaled(photo, 3),
    "4:3": lambda photo: views.scaled(photo, 4 / 3, 1),
    "50 megapixels": lambda photo: views.scaled(photo, 12.75, 9.5),
    "panorama": lambda photo: views.mosaic([photo] * 10, 10),
    "tall": lambda photo: views.mosaic([photo] * 5, 1),
    "a thousand ends of 12 px": lambda photo: views.mosaic([views.with_ends_of(photo, 12)] * 12, 4),
    "in a corner": lambda photo: views.pasted(views.with_ends_of(photo, 14), views.landing(4000, 3000), -5, -5),
    "near and far": lambda photo: views.pasted(
        views.with_ends_of(photo, 18), views.pasted(views.scaled(photo, 4), views.landing(4000, 3000), 0, 0), -9, 1900
    ),
}


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_real_ends_are_found_at_any_size_and_in_any_shape(inspect_pile, photo, geometry):
    pixels, boxes = GEOMETRIES[geometry](photo)
    assert f1(inspect_pile(pixels), boxes) >= 0.93


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_large_photograph_is_decoded_as_a_viewer_shows_it_or_not_at_all(orientation):
    stored, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(views.scaled(rendered(51), 3).pixels).save(stored, "JPEG", exif=exif)
    shown = np.asarray(ImageOps.exif_transpose(Image.open(stored)))
    assert cv2.absdiff(picture.decode(stored.getvalue()), shown).mean() < 1
    with pytest.raises(InputError, match="truncated"):
        picture.decode(stored.getvalue()[:50_000])


def test_an_end_that_fills_the_frame_is_one_end(inspect_pile, photo):
    pixels, boxes = views.close_up(photo)
    assert f1(inspect_pile(pixels), boxes) == 1


@settings(max_examples=12)
@given(st.integers(13, 90), st.floats(1, 3), st.floats(1, 3), st.floats(0, 1), st.sampled_from([0, 120, 255]))
def test_a_pile_is_counted_wherever_it_stands_on_a_plain_ground(inspect_pile, diameter, wider, taller, place, grey):
    pile = views.with_ends_of(rendered(51), diameter)
    spare = (np.maximum(pile.pixels.shape[:2], 640) * (taller, wider) - pile.pixels.shape[:2]).astype(int)
    pixels = np.pad(pile.pixels, [*((int(place * n), n - int(place * n)) for n in spare), (0, 0)], constant_values=grey)
    assert inspect_pile(pixels).log_count == pytest.approx(51, abs=1)


@pytest.mark.parametrize(("logs", "seed"), [(1, 0), (2, 6), (2, 17), (3, 18)])
def test_a_closer_look_loses_none_of_a_few_logs(inspect_pile, logs, seed):
    rng = np.random.default_rng(seed)
    assert inspect_pile(render_pile(stack(rng, logs), rng, seed % 4).pixels).log_count == logs


def test_a_search_that_would_not_end_in_time_gives_no_count(inspect_pile, monkeypatch):
    monkeypatch.setattr(closer, "MAX_WORK", 600_000)
    assert inspect_pile(views.mosaic([views.with_ends_of(rendered(120), 12)] * 9, 3).pixels).unusable is Unusable.OTHER


def test_a_lower_threshold_only_adds_doubtful_ends(inspect_pile, photo):
    pixels = views.mosaic([views.with_ends_of(photo, 14)] * 4, 2).pixels
    usual = {end.box for end in inspect_pile(pixels).findings}
    more = Pipeline(Model.load(Subject.PILE), 0.01)(pixels).findings
    sure = inspect_pile.description.threshold
    assert {end.box for end in more if end.confidence > sure} <= usual < {end.box for end in more}


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ([(0, 0, 100, 0.8), (30, 30, 30, 0.5)], [0.8]),
        ([(0, 0, 100, 0.8), (85, 85, 30, 0.5)], [0.8, 0.5]),
        ([(0, 0, 100, 0.9), (15, 20, 32, 0.7), (50, 20, 32, 0.6), (32, 50, 32, 0.5)], [0.7, 0.6, 0.5]),
    ],
    ids=["heartwood inside an end", "a thin log in the corner of a thick one's box", "a round bundle"],
)
def test_of_nested_boxes_each_log_keeps_one(rows, kept):
    corners = np.array([[(left, top), (left + size, top + size)] for left, top, size, _ in rows], float)
    ends = Ends(corners, np.array([row[3] for row in rows]), np.ones(len(rows)))
    assert distinct(ends, 0.3).confidences.tolist() == kept


def test_the_judge_sees_the_full_picture_and_each_end_gets_its_own_answer():
    def judge(pixels, boxes):
        assert pixels is large
        return [Condition(Crack.NONE, Surface.FRESH, False, tone=box.left % 255) for box in boxes]

    large = views.scaled(rendered(51), 3).pixels
    ends = Pipeline(Model.load(Subject.PILE), judge=judge)(large).findings
    assert len(ends) == 51
    assert all(end.condition.tone == end.box.left % 255 for end in ends)


@pytest.mark.parametrize(
    ("spoil", "strength", "reason"),
    [
        (spoiling.defocused, 7, Unusable.BLURRED),
        (spoiling.defocused, 15, Unusable.BLURRED),
        (spoiling.shaken, 35, Unusable.BLURRED),
        (spoiling.enlarged, 12, Unusable.BLURRED),
        (lambda pixels, times: spoiling.enlarged(pixels, times, cv2.INTER_NEAREST), 16, Unusable.TOO_COARSE),
        (spoiling.shrunk, 5, Unusable.TOO_COARSE),
        (spoiling.fogged, 0.03, Unusable.FOGGY),
        (spoiling.darkened, 0.04, Unusable.TOO_DARK),
        (spoiling.amplified, 50, Unusable.TOO_DARK),
        (spoiling.overexposed, 6, Unusable.BLOWN_OUT),
    ],
)
def test_a_view_that_would_be_miscounted_is_refused(inspect_pile, photo, spoil, strength, reason):
    assert inspect_pile(spoil(photo.pixels, strength)).unusable is reason


@pytest.mark.parametrize(
    ("spoil", "strength"),
    [(spoiling.defocused, 1), (spoiling.compressed, 15), (spoiling.fogged, 0.3), (spoiling.darkened, 0.2)],
)
def test_a_view_that_is_only_dull_is_counted(inspect_pile, photo, spoil, strength):
    assert f1(inspect_pile(spoil(photo.pixels, strength)), photo.boxes) >= 0.95


def test_the_same_blur_is_harmless_to_thick_logs_and_hides_thin_ones(inspect_pile, photo):
    thick = views.scaled(photo, 3)
    thin = spoiling.defocused(views.mosaic([views.with_ends_of(photo, 14)] * 4, 2).pixels, 3)
    assert f1(inspect_pile(spoiling.defocused(thick.pixels, 3)), thick.boxes) >= 0.95
    assert inspect_pile(thin).unusable is Unusable.BLURRED


@pytest.mark.parametrize("logs", [0, 1, 60])
@pytest.mark.parametrize(
    ("weather", "reason"),
    [
        ({}, None),
        ({"light": DUSK}, None),
        ({"fog": 0.15}, None),
        ({"light": OVERCAST, "snow": 0.6, "snowfall": 0.5}, None),
        ({"light": NIGHT}, Unusable.TOO_DARK),
        ({"fog": 1}, Unusable.FOGGY),
        ({"covered": True}, Unusable.COVERED),
    ],
    ids=["noon", "dusk", "haze", "snow", "night", "fog", "a sack"],
)
def test_weather_gives_the_right_count_or_none(inspect_pile, logs, weather, reason):
    look = inspect_pile(in_weather(logs, **weather))
    assert (look.unusable, look.log_count) == (reason, None if reason else logs)


def test_a_lamp_in_the_night_is_no_empty_landing(inspect_pile):
    pixels = in_weather(60) // 60
    pixels[:90, :120] = 255
    assert inspect_pile(pixels).unusable is Unusable.TOO_DARK


def discs():
    pixels = np.full((640, 640, 3), 40, np.uint8)
    for x, y in np.ndindex(8, 8):
        cv2.circle(pixels, (40 + 80 * x, 40 + 80 * y), 34, (200, 160, 110), cv2.FILLED, cv2.LINE_AA)
    return pixels


WITHOUT_LOGS = {
    "a large landing": lambda: views.landing(3000, 2000).pixels,
    "noise": lambda: np.random.default_rng(0).integers(0, 256, (900, 1200, 3), np.uint8),
    "drawn discs": discs,
    "a loader": lambda: in_weather(0, loader=Loader(480)),
}


@pytest.mark.parametrize("scene", WITHOUT_LOGS)
def test_a_picture_without_logs_finds_none(inspect_pile, scene):
    assert inspect_pile(WITHOUT_LOGS[scene]()).log_count == 0


def test_real_boards_and_a_real_forest_have_no_log_ends(inspect_pile, material):
    boards = map(picture.load, sorted((material / "data/boards/train/images").iterdir())[::1000])
    forest = picture.load(material / "data/logs/val/images/forest_0663.jpg")[:150]
    assert {inspect_pile(pixels).log_count for pixels in (*boards, cv2.resize(forest, None, fx=2, fy=2))} == {0}
