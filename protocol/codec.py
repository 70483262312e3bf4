"""Messages from the wire, and a look as a report and back."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

from google.protobuf.message import DecodeError

from protocol import pile_codec, signing
from protocol import wire_pb2 as wire
from protocol.errors import UnreadableReport
from protocol.vocabulary import MAX_FINDINGS, Board, Box, Face, Finding, Kind, Look, Subject, Unusable

MAX_SIDE_PX = 2**24
MAX_OUTLINE_POINTS = 256
MAX_PICTURE_NAME = 255
MAX_CLOCK_MS = 2**46  # two thousand years

_KIND_NUMBERS = {kind: int(wire.Kind.Value(kind.name)) for kind in Kind}
_KINDS = {number: kind for kind, number in _KIND_NUMBERS.items()}
_UNKNOWN, _LOG_END, _PILE = Kind.UNKNOWN, Kind.LOG_END, Subject.PILE  # looking a member up on its class is slow
_SUBJECTS = {subject.value: subject for subject in Subject}
_UNUSABLE = {int(wire.Unusable.Value(reason.name)): reason for reason in Unusable}


def open_signed[Envelope: (wire.Uplink, wire.Downlink)](
    envelope: type[Envelope], key: bytes, topic: str, payload: bytes
) -> Envelope | None:
    """None if it is forged or malformed. Nothing is parsed before its signature has been checked."""
    body = signing.verify(key, topic, payload)
    try:
        return None if body is None else envelope.FromString(body)
    except DecodeError:
        return None


def to_report(look: Look) -> wire.Report:
    """All but the clock, the picture's name and a board's identity, which the node adds."""
    report = wire.Report(
        width=look.width,
        height=look.height,
        model_version=look.model_version,
        looked_for=sum(1 << _KIND_NUMBERS[kind] for kind in look.looked_for),
        unusable=look.unusable.name if look.unusable else None,
        view_id=look.framing.view_id,
    )
    if look.subject is Subject.PILE:
        report.pile.CopyFrom(pile_codec.to_pile(look))
    else:
        report.findings.extend(map(to_finding, look.findings))
        report.board.CopyFrom(_to_board(look.board) if look.board else wire.Board())
    return report


def _to_board(board: Board) -> wire.Board:
    return wire.Board(box=board.box, upright=board.upright, lean=board.lean, tilt=board.tilt, unseen=board.unseen_px)


def to_finding(finding: Finding) -> wire.Finding:
    steps = pairwise([(finding.box.left, finding.box.top), *finding.outline])
    return wire.Finding(
        kind=finding.kind.name,
        confidence=round(1000 * finding.confidence),
        box=finding.box,
        outline=[step for (x, y), (next_x, next_y) in steps for step in (next_x - x, next_y - y)],
        alternatives=[
            value
            for kind, chance in finding.alternatives.items()
            for value in (_KIND_NUMBERS[kind], round(1000 * chance))
        ],
    )


def face_of(message: wire.Board | wire.Heartbeat) -> Face:
    return Face.BOTTOM if message.face == wire.BOTTOM else Face.TOP


def parse_report(body: bytes) -> tuple[wire.Report, Look]:
    """Kinds and reasons from a later version of the protocol read as unknown, never as sound."""
    try:
        report = wire.Report.FromString(body)
    except DecodeError as error:
        raise UnreadableReport("not a protobuf Report") from error
    subject, width, height = _SUBJECTS.get(report.WhichOneof("subject") or ""), report.width, report.height
    if subject is None:
        raise UnreadableReport("neither a board nor a pile")
    if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
        raise UnreadableReport(f"a picture of {width} x {height} pixels")
    if not 0 <= report.captured.monotonic_ms < MAX_CLOCK_MS:
        raise UnreadableReport("monotonic_ms is out of range")
    if len(report.picture) > MAX_PICTURE_NAME:
        raise UnreadableReport(f"a picture name of over {MAX_PICTURE_NAME} characters")
    ends = len(report.pile.ends.confidences) if subject is _PILE else 0
    if len(report.findings) + ends > (most := MAX_FINDINGS[subject]):
        raise UnreadableReport(f"over {most} findings")
    return report, _look(report, subject, width, height)


def _look(report: wire.Report, subject: Subject, width: int, height: int) -> Look:
    if report.unusable:
        reason = _UNUSABLE.get(report.unusable, Unusable.OTHER)
        return Look(subject, width, height, reason, model_version=report.model_version)
    looked_for = _kinds_in(report.looked_for)
    if not looked_for or (_LOG_END in looked_for) != (subject is _PILE):
        raise UnreadableReport(f"looked_for does not fit a {subject}")
    if subject is _PILE:
        ends, framing = pile_codec.read_pile(report)
        return Look(subject, width, height, None, ends, None, looked_for, report.model_version, framing)
    board = _board(report.board, width, height)
    findings = tuple([read_finding(finding, width, height) for finding in report.findings[:]])
    return Look(subject, width, height, None, findings, board, looked_for, report.model_version)


@lru_cache
def _kinds_in(mask: int) -> frozenset[Kind]:
    return frozenset(kind for number, kind in _KINDS.items() if mask >> number & 1)


def _board(message: wire.Board, width: int, height: int) -> Board:
    box, lean, tilt = _box(message, width, height), message.lean, message.tilt
    board = Board(box, message.upright, lean, tilt, message.unseen)
    if abs(lean * tilt) > box.width * box.height / 2 or abs(lean) > MAX_SIDE_PX or abs(tilt) > MAX_SIDE_PX:
        raise UnreadableReport("a board that lies too far askew")
    if board.unseen_px > board.length_px:
        raise UnreadableReport("a board with more unseen than its length")
    return board


def _box(message: wire.Board | wire.Finding, width: int, height: int) -> Box:
    values = message.box[:]
    if len(values) != 4:
        raise UnreadableReport("a box without exactly four numbers")
    box = tuple.__new__(Box, values)  # in a third of the time that Box(*values) takes
    if not box.within(width, height):
        raise UnreadableReport("a box that is empty or outside the picture")
    return box


def read_finding(finding: wire.Finding, width: int, height: int) -> Finding:
    box, steps, confidence = _box(finding, width, height), finding.outline, finding.confidence
    if (count := len(steps)) % 2 or count > 2 * MAX_OUTLINE_POINTS:
        raise UnreadableReport(f"an outline that is not up to {MAX_OUTLINE_POINTS} pairs of numbers")
    others = finding.alternatives[:]
    if confidence > 1000 or (others and (len(others) % 2 or max(others[1::2]) > 1000)):
        raise UnreadableReport("a confidence that is missing or above 1000")
    alternatives = _alternatives(others) if others else {}
    outline = _Outline(box, steps) if count else ()
    return Finding(_KINDS.get(finding.kind, _UNKNOWN), confidence / 1000, box, outline, alternatives)


def _alternatives(pairs: list[int]) -> dict[Kind, float]:
    return {_KINDS.get(pairs[at], _UNKNOWN): pairs[at + 1] / 1000 for at in range(0, len(pairs), 2)}


class _Outline(Sequence[tuple[int, int]]):
    """Stands for the tuple of its points. They are worked out when they are read, as most grades need only boxes."""

    __slots__ = "_box", "_steps"

    def __init__(self, box: Box, steps: Sequence[int]) -> None:
        self._box, self._steps = box, steps

    def __iter__(self) -> Iterator[tuple[int, int]]:
        steps = list(self._steps[:])  # a slice is read much quicker than one by one
        steps[0] += self._box.left
        steps[1] += self._box.top
        return zip(accumulate(steps[::2]), accumulate(steps[1::2]), strict=True)

    def __len__(self) -> int:
        return len(self._steps) // 2

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def __eq__(self, other: object) -> bool:
        return tuple(self) == other

    def __repr__(self) -> str:
        return repr(tuple(self))
