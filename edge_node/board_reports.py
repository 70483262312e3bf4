"""A board's report, with what tells the aggregator which board it is."""

from typing import NamedTuple, Self

from edge_node.config import NodeConfig
from edge_node.sources.base import Frame
from protocol import codec
from protocol import wire_pb2 as wire
from protocol.signing import id_of
from protocol.vocabulary import Face, Look

MAX_UINT32 = 2**32 - 1


class Stamp(NamedTuple):
    """What is kept of a frame."""

    name: str
    captured: wire.Clock
    file: str  # what tells this frame from any other; empty for a camera's
    place: float | None  # in its recording
    span: float

    @classmethod
    def of(cls, frame: Frame) -> Self:
        file = frame.bookmark.identity if frame.bookmark else ""
        return cls(frame.name, frame.captured, file, frame.at_ms, frame.lasts_ms)

    def origin(self, *which: float) -> int:
        """Of one of the reports that end in it."""
        return id_of(f"{self.file} {which}".encode()) if self.file else 0


def board_report(config: NodeConfig, look: Look, first: Stamp, last: Stamp, abreast: int, position: int) -> wire.Report:
    """Of a board that began in one frame and ended in the same or another."""
    report = codec.to_report(look)
    report.captured.CopyFrom(last.captured)
    name = last.name if first.name == last.name else f"{first.name} to {last.name}"
    report.picture = readable(name, codec.MAX_PICTURE_NAME)
    board = report.board
    board.face = wire.BOTTOM if config.face is Face.BOTTOM else wire.TOP
    board.from_file = bool(last.file)
    board.passing_ms = min(max(0, last.captured.monotonic_ms - first.captured.monotonic_ms), MAX_UINT32)
    board.abreast, board.position = abreast, abreast - position if config.mirrored else position
    if first.place is not None and last.place is not None:
        board.encoder = round(first.place)
        board.encoder_span = min(max(1, round(last.place + last.span) - board.encoder), MAX_UINT32)
    return report


def readable(text: str, length: int) -> str:
    """A file's name need not be valid Unicode; a report's text must be."""
    return text.encode(errors="replace").decode()[-length:]
