import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from edge_node import picture
from protocol.errors import InputError
from tests.support.pictures import knotty_board

SUFFIXES = [".jpg", ".png", ".tif", ".bmp", ".webp"]


def encoded(suffix, pixels=None):
    return cv2.imencode(suffix, knotty_board().pixels[..., ::-1] if pixels is None else pixels)[1].tobytes()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_gives_the_same_rgb(suffix):
    assert np.abs(picture.decode(encoded(suffix)).astype(int) - knotty_board().pixels).mean() < 3


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("share", [0.01, 0.5, 0.98])
def test_a_truncated_picture_is_an_error_not_half_a_board(suffix, share):
    whole = encoded(suffix)
    # A TIFF's description comes last, so a truncated one cannot be told from any other file.
    with pytest.raises(InputError, match="not a picture" if suffix == ".tif" else "truncated"):
        picture.decode(whole[: int(share * len(whole))])


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"Dear grader,", "not a picture")])
def test_other_files_are_named_for_what_they_are(content, cause):
    with pytest.raises(InputError, match=cause):
        picture.decode(content)


def test_a_picture_past_the_limit_is_refused_from_its_header_alone():
    png = bytearray(encoded(".png", np.zeros((1, 1), np.uint8)))
    png[16:24] = struct.pack(">II", 12_000, 10_001)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(InputError, match="12000 x 10001 pixels; the limit is 120 megapixels"):
        picture.decode(bytes(png))


@pytest.mark.parametrize("stored", [np.full((4, 6), 100, np.uint8), np.full((4, 6, 3), 100 * 257, np.uint16)])
def test_grey_and_16_bit_pictures_become_8_bit_rgb(stored):
    assert np.array_equal(picture.decode(encoded(".png", stored)), np.full((4, 6, 3), 100))


def test_a_picture_is_turned_as_its_exif_says():
    stored, exif, file = np.zeros((16, 32, 3), np.uint8), Image.Exif(), io.BytesIO()
    stored[:, :8], exif[0x0112] = 255, 6  # a quarter turn clockwise brings the left side to the top
    Image.fromarray(stored).save(file, "JPEG", exif=exif)
    shown = picture.decode(file.getvalue())
    assert shown.shape == (32, 16, 3)
    assert shown[:6].min() > 200 > shown[10:].max()


def test_shrinking_averages_fine_stripes_instead_of_aliasing_them():
    stripes = np.tile(np.array([0, 255], np.uint8), (1000, 500))
    assert np.ptp(picture.resize(stripes, 173, 91)) <= 2


def test_a_picture_too_long_for_jpeg_is_shrunk_to_fit():
    assert picture.decode(picture.to_jpeg(np.zeros((131_000, 20, 3), np.uint8), 80)).shape == (65_500, 10, 3)


@pytest.mark.parametrize("habit", [b"", bytes(3)])
def test_a_jpeg_that_is_cut_short_but_ends_properly_is_an_error_too(habit):
    whole = encoded(".jpg").replace(b"\xff\xdb", habit + b"\xff\xdb", 1)
    with pytest.raises(InputError, match="truncated"):
        picture.decode(whole[: len(whole) // 2] + whole[-2:])


@pytest.mark.parametrize("instead", [b"", bytes(512), b"\xff\x29" * 256], ids=["lost", "zeroed", "overwritten"])
@pytest.mark.parametrize("restarts", [0, 4])
def test_a_jpeg_with_a_sector_spoilt_in_its_middle_is_an_error(instead, restarts):
    pixels = np.random.default_rng(0).integers(0, 256, (128, 256, 3), np.uint8)
    whole = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_RST_INTERVAL, restarts])[1].tobytes()
    middle = len(whole) // 2
    with pytest.raises(InputError, match="damaged"):
        picture.decode(whole[:middle] + instead + whole[middle + 512 :])


HABITS = {
    "padding before the end marker": lambda jpeg: jpeg[:-2] + bytes(3000) + jpeg[-2:],
    "a few stray bytes there": lambda jpeg: jpeg[:-2] + bytes(range(20)) + jpeg[-2:],
    "padding after it": lambda jpeg: jpeg + bytes(99),
    "padding in the header": lambda jpeg: jpeg.replace(b"\xff\xdb", b"junk" * 99 + b"\xff\xdb", 1),
    "no Huffman tables": lambda jpeg: jpeg[: jpeg.index(b"\xff\xc4")] + jpeg[jpeg.index(b"\xff\xda") :],
    "another JFIF version": lambda jpeg: jpeg.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
    "an empty scan header": lambda jpeg: jpeg.replace(b"\x03\x11\x00\x3f\x00", b"\x03\x11" + bytes(3), 1),
    "broken EXIF": lambda jpeg: jpeg[:2] + b"\xff\xe1\x00\x0cExif\0\0MM\0*" + jpeg[2:],
}


@pytest.mark.parametrize("habit", HABITS)
def test_the_harmless_habits_of_cameras_change_no_pixel(habit):
    whole = encoded(".jpg")
    assert HABITS[habit](whole) != whole
    assert np.array_equal(picture.decode(HABITS[habit](whole)), picture.decode(whole))


@pytest.mark.parametrize("orientation", range(10))
def test_a_jpeg_is_turned_and_mirrored_as_pillow_shows_it(orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(knotty_board().pixels).save(file, "JPEG", exif=exif)
    shown = np.asarray(ImageOps.exif_transpose(Image.open(file)), int)
    assert np.abs(picture.decode(file.getvalue()) - shown).max() <= 2


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_a_sensor_of_any_depth_fills_the_range(suffix, bits):
    stored = (knotty_board().pixels[..., ::-1] * ((2**bits - 1) / 255)).round().astype(np.uint16)
    assert np.abs(picture.decode(encoded(suffix, stored)).astype(int) - knotty_board().pixels).max() <= 1


def test_a_dark_16_bit_picture_stays_dark():
    assert picture.decode(encoded(".png", np.full((4, 6), 12 * 257, np.uint16))).max() == 12


@pytest.mark.parametrize(
    ("kind", "mode"), [("PNG", "RGBA"), ("PNG", "LA"), ("PNG", "P"), ("TIFF", "RGBA"), ("WEBP", "RGBA")]
)
@pytest.mark.parametrize("orientation", [1, 6])
def test_what_is_transparent_is_black(kind, mode, orientation):
    stored, exif, file = np.full((16, 32, 4), 200, np.uint8), Image.Exif(), io.BytesIO()
    stored[:, :8, 3], stored[:, 8:, 3], exif[0x0112] = 0, 255, orientation
    Image.fromarray(stored).convert(mode).save(file, kind, exif=exif, lossless=True, exact=True)
    shown = picture.decode(file.getvalue())
    shown = shown if orientation == 1 else np.rot90(shown)
    assert shown.shape == (16, 32, 3)
    assert shown[:, :8].max() == 0
    assert shown[:, 8:].min() > 190


def test_an_alpha_channel_that_was_left_empty_hides_nothing():
    stored = np.dstack([knotty_board().pixels[..., ::-1], np.zeros((224, 612), np.uint8)])
    assert np.array_equal(picture.decode(encoded(".png", stored)), knotty_board().pixels)


def test_squeezing_along_one_axis_averages_too():
    stripes = np.tile(np.array([[0], [255]], np.uint8), (500, 40))
    assert np.ptp(picture.resize(stripes, 40, 173)) <= 2


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("padding", [b"", b"\xff\xff"])
def test_a_jpeg_past_the_limit_is_refused_whatever_its_thumbnail_says(progressive, padding):
    file, thumbnail = io.BytesIO(), encoded(".jpg", np.zeros((8, 8), np.uint8))
    Image.new("RGB", (24, 16)).save(file, "JPEG", progressive=progressive)
    large = file.getvalue().replace(struct.pack(">BHH", 8, 16, 24), struct.pack(">BHH", 8, 10_001, 12_000))
    metadata = b"\xff\xe5" + struct.pack(">H", 2 + len(thumbnail)) + thumbnail
    with pytest.raises(InputError, match="12000 x 10001 pixels"):
        picture.decode(large[:2] + metadata + padding + large[2:])


@pytest.mark.parametrize(("mode", "depth"), [("1", "1 bit"), ("F", "32 bits")])
def test_a_depth_that_cannot_be_inspected_is_named(mode, depth):
    file = io.BytesIO()
    Image.fromarray(knotty_board().pixels).convert(mode).save(file, "TIFF")
    with pytest.raises(InputError, match=depth):
        picture.decode(file.getvalue())
