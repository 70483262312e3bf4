"""Reads an ordinary JPEG's size. Pillow's reading of the whole header takes half as long as decoding a frame."""

from struct import unpack_from

START = b"\xff\xd8"
FRAMES = 0xC0, 0xC1, 0xC2  # baseline, extended and progressive
BEFORE_THE_FRAME = frozenset((0xC4, 0xDB, 0xDD, 0xFE, *range(0xE0, 0xF0)))  # tables, comments and metadata
MOST_SEGMENTS = 64
FRAME_BYTES = 9  # from its marker to its width


def size_of(content: bytes) -> tuple[int, int] | None:
    """Width and height. None for other files, and for a JPEG with anything unusual before its size."""
    if not content.startswith(START):
        return None
    at = len(START)
    for _ in range(MOST_SEGMENTS):
        if at + FRAME_BYTES > len(content) or content[at] != 0xFF:
            break
        marker, length, bits, height, width = unpack_from(">xBHBHH", content, at)
        if marker in FRAMES and bits == 8:
            return width, height
        if marker not in BEFORE_THE_FRAME:
            break
        at += 2 + length
    return None
