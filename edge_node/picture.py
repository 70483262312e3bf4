"""The one picture loader, for inspection, nodes and training alike."""

import io
import re
import struct
import warnings
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from protocol.errors import InputError

Pixels = NDArray[np.uint8]  # rows, columns and, unless it is grey, RGB

MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 500_000_000
LONGEST_JPEG_SIDE = 65_500
SENSOR_BITS = 8, 10, 12, 14, 16
UNREAD_DEPTHS = {"1": "1 bit", "F": "32 bits"}  # by Pillow's mode
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
JPEGS = "JPEG", "MPO"  # Pillow's name for one with a preview or depth map after it
MOST_STRAY_BYTES = 32  # that a camera leaves before a JPEG's marker to align it
# By EXIF orientation: whether rows and columns swap, and OpenCV's code for the flip after that.
TURNS = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}

# Pillow only reads the header here: the limit is ours, and so are the messages.
Image.MAX_IMAGE_PIXELS = None
warnings.filterwarnings("ignore", module=r"PIL\.")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def read_file(path: Path) -> bytes:
    try:
        status = path.stat()
        if not S_ISREG(status.st_mode):
            raise InputError("not a regular file")
        if (size := status.st_size) > MAX_FILE_BYTES:
            raise InputError(f"the file has {size // 10**6} MB; the limit is {MAX_FILE_BYTES // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"too large: {width} x {height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels")


def decode(content: bytes) -> Pixels:
    """RGB, turned as a viewer shows it, and black where it is transparent."""
    if not content:
        raise InputError("the file is empty")
    try:
        header = Image.open(io.BytesIO(content), formats=FORMATS)
        if header.mode in UNREAD_DEPTHS:
            raise InputError(f"has {UNREAD_DEPTHS[header.mode]} a pixel; save it with 8 or 16")
        check_size(*header.size)
        return _jpeg(content, header) if header.format in JPEGS else _on_black(_in_8_bits(_decoded(content)), header)
    except UnidentifiedImageError as error:
        raise InputError("not a picture (JPEG, PNG, TIFF, BMP or WebP)") from error
    except (OSError, ValueError, SyntaxError, cv2.error) as error:
        raise InputError("the picture is truncated or damaged") from error


def _decoded(content: bytes) -> NDArray[Any]:
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError
    return pixels


def _jpeg(content: bytes, header: Image.Image) -> Pixels:
    """OpenCV goes on past damage without a word. simplejpeg stops at the decoder's first remark, harmless or not."""
    try:
        pixels = simplejpeg.decode_jpeg(content, strict=True)
    except ValueError as error:
        if not _is_a_habit(str(error), content) or _ends_in_grey(lenient := _decoded(content)):
            raise
        return lenient
    swapped, flip = TURNS.get(orientation_of(header), (False, None))
    pixels = cv2.transpose(pixels) if swapped else pixels
    return np.asarray(pixels if flip is None else cv2.flip(pixels, flip), np.uint8)


def _is_a_habit(remark: str, content: bytes) -> bool:
    """Of some cameras: an odd header, or padding. Other bytes are left over because damage threw the decoder off."""
    try:
        simplejpeg.decode_jpeg_header(content, strict=True)
    except ValueError:
        return True
    if stray := re.search(r"(\d+) extraneous bytes before marker 0x(..)", remark):
        return int(stray[1]) <= MOST_STRAY_BYTES or bytes(int(stray[1])) + bytes.fromhex(f"ff{stray[2]}") in content
    return "SOS parameters" in remark or "subsampling level" in remark


def orientation_of(header: Image.Image) -> int:
    """As viewers have it: not by XMP, and upright if the EXIF data is broken."""
    with suppress(ValueError, SyntaxError, TypeError, IndexError, struct.error):
        (exif := Image.Exif()).load(header.info.get("exif", b""))
        return int(exif.get(ExifTags.Base.Orientation, 1))
    return 1


def _ends_in_grey(pixels: NDArray[Any]) -> bool:
    """Where a JPEG's data ends early but its end marker is there, the decoder fills the rest with grey."""
    grey = b"\x80" * pixels[0].size
    return bool(pixels[-1].tobytes() == grey != pixels[0].tobytes())


def _in_8_bits(pixels: NDArray[Any]) -> Pixels:
    """Cameras store their 10 or 12 bits in files of 16, often without filling the range."""
    if pixels.itemsize == 1:
        return pixels.view(np.uint8)
    brightest, widened = float(pixels.max()), not (pixels[::16] % 257).any()
    white = 2**16 - 1 if widened else next((2**bits - 1 for bits in SENSOR_BITS if brightest < 2**bits), brightest)
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / white), np.uint8)


def _on_black(pixels: Pixels, header: Image.Image) -> Pixels:
    """What a viewer does not show must not be inspected. A picture that is transparent all over has no real alpha."""
    if not header.has_transparency_data:
        return pixels
    ImageOps.exif_transpose(header, in_place=True)
    alpha = np.asarray((header if "A" in header.getbands() else header.convert("RGBA")).getchannel("A"))
    if alpha.shape != pixels.shape[:2] or alpha.min() == 255 or not alpha.any():
        return pixels
    return np.asarray(cv2.multiply(pixels, cv2.merge([alpha] * 3), scale=1 / 255), np.uint8)


def load(path: Path) -> Pixels:
    return decode(read_file(path))


def resize(pixels: Pixels, width: int, height: int, sharply: bool = False) -> Pixels:
    """Without aliasing. Halving first is several times faster than averaging by a fractional factor."""
    while pixels.shape[1] >= 1.5 * width and pixels.shape[0] >= 1.5 * height and min(pixels.shape[:2]) > 1:
        pixels = _bilinear(pixels, max(width, pixels.shape[1] // 2), max(height, pixels.shape[0] // 2))
    while pixels.shape[1] > 2 * width or pixels.shape[0] > 2 * height:  # squeezed along one axis
        rows, columns = pixels.shape[:2]
        pixels = _bilinear(
            pixels, columns // 2 if columns > 2 * width else columns, rows // 2 if rows > 2 * height else rows
        )
    if sharply:
        return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_CUBIC), np.uint8)
    return pixels if pixels.shape[:2] == (height, width) else _bilinear(pixels, width, height)


def sample(pixels: Pixels, width: int, height: int) -> Pixels:
    """Like `resize`, but reads 16 pixels at most for each that it makes: time and memory follow the result's size."""
    if pixels.shape[1] > 2.2 * width and pixels.shape[0] > 2.2 * height:
        pixels = _bilinear(pixels, 2 * width, 2 * height)
    return resize(pixels, width, height)


def some_rows(pixels: Pixels, count: int) -> Pixels:
    """A copy of so many, evenly spread from the first."""
    return np.ascontiguousarray(pixels[[row * len(pixels) // count for row in range(count)]])


def _bilinear(pixels: Pixels, width: int, height: int) -> Pixels:
    return np.asarray(cv2.resize(pixels, (width, height)), np.uint8)


def to_grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def to_jpeg(pixels: Pixels, quality: int) -> bytes:
    """Shrunk if it is longer than the format allows."""
    height, width = pixels.shape[:2]
    if (scale := LONGEST_JPEG_SIDE / max(width, height)) < 1:
        pixels = resize(pixels, max(1, int(width * scale)), max(1, int(height * scale)))
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[
        1
    ].tobytes()
