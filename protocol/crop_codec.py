"""A board's crops on the wire, and back."""

from collections.abc import Mapping

from google.protobuf.message import DecodeError

from protocol import wire_pb2 as wire
from protocol.codec import read_finding, to_finding
from protocol.errors import UnreadableReport
from protocol.vocabulary import MAX_FINDINGS, Crop, Kind, Subject

MOST_CROPS, MOST_OTHERS = 8, 32  # of a report, and in a crop
MAX_JPEG_BYTES = 48_000
SIDE_STEP, LONGEST_SIDE = 32, 640
SIDES = range(SIDE_STEP, LONGEST_SIDE + 1, SIDE_STEP)


def to_crop(crop: Crop, number: int) -> wire.Crop:
    return wire.Crop(
        number=number,
        width=crop.width,
        height=crop.height,
        jpeg=crop.jpeg,
        finding=to_finding(crop.finding),
        others=[wire.Finding(box=box) for box in crop.others],
    )


def packed(crops: Mapping[int, Crop]) -> bytes:
    """By the numbers of their findings."""
    return wire.Crops(crops=[to_crop(crop, number) for number, crop in crops.items()]).SerializeToString()


def unpacked(body: bytes) -> dict[int, Crop]:
    try:
        messages = wire.Crops.FromString(body).crops
    except DecodeError as error:
        raise UnreadableReport("not protobuf Crops") from error
    if len(messages) > MOST_CROPS:
        raise UnreadableReport(f"over {MOST_CROPS} crops")
    return {message.number: read_crop(message) for message in messages}


def read_crop(message: wire.Crop) -> Crop:
    """Its JPEG is not decoded."""
    width, height = message.width, message.height
    if width not in SIDES or height not in SIDES or len(message.jpeg) > MAX_JPEG_BYTES:
        raise UnreadableReport(f"a crop of {width} x {height} pixels in {len(message.jpeg)} bytes")
    if len(message.others) > MOST_OTHERS or message.number >= MAX_FINDINGS[Subject.BOARD]:
        raise UnreadableReport("a crop among too many findings")
    finding = read_finding(message.finding, width, height)
    if finding.kind is Kind.LOG_END or not all(0 <= x <= width and 0 <= y <= height for x, y in finding.outline):
        raise UnreadableReport("a crop of a log end, or with an outline that leaves it")
    others = tuple(read_finding(other, width, height).box for other in message.others)
    return Crop(message.jpeg, width, height, finding, others)
