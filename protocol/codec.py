"""Messages from the wire, and a look as a report and back."""

from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TypeVar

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
_UNUSABLE = {int(wire.Unusable.Value(reason.name)): reason for reason in Unusable}


Envelope = TypeVar("Envelope", wire.Uplink, wire.Downlink)


def open_signed(envelope: type[Envelope], key: bytes, topic: str, payload: bytes) -> Envelope | None:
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
        report.findings.extend(map(_to_finding, look.findings))
        report.board.CopyFrom(_to_board(look.board) if look.board else wire.Board())
    return report


def _to_board(board: Board) -> wire.Board:
    return wire.Board(box=board.box, upright=board.upright, lean=board.lean, tilt=board.tilt, unseen=board.unseen_px)


def _to_finding(finding: Finding) -> wire.Finding:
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
    subject = report.WhichOneof("subject")
    if subject is None:
        raise UnreadableReport("neither a board nor a pile")
    if not (0 < report.width <= MAX_SIDE_PX and 0 < report.height <= MAX_SIDE_PX):
        raise UnreadableReport(f"a picture of {report.width} x {report.height} pixels")
    if not 0 <= report.captured.monotonic_ms < MAX_CLOCK_MS:
        raise UnreadableReport("monotonic_ms is out of range")
    if len(report.picture) > MAX_PICTURE_NAME:
        raise UnreadableReport(f"a picture name of over {MAX_PICTURE_NAME} characters")
    if len(report.findings) + len(report.pile.ends.confidences) > (most := MAX_FINDINGS[Subject(subject)]):
        raise UnreadableReport(f"over {most} findings")
    return report, _look(report, Subject(subject))


def _look(report: wire.Report, subject: Subject) -> Look:
    width, height = report.width, report.height
    if report.unusable:
        reason = _UNUSABLE.get(report.unusable, Unusable.OTHER)
        return Look(subject, width, height, reason, model_version=report.model_version)
    looked_for = _kinds_in(report.looked_for)
    if not looked_for or (Kind.LOG_END in looked_for) != (subject is Subject.PILE):
        raise UnreadableReport(f"looked_for does not fit a {subject}")
    if subject is Subject.PILE:
        ends, framing = pile_codec.read_pile(report)
        return Look(subject, width, height, None, ends, None, looked_for, report.model_version, framing)
    board = _board(report.board, width, height)
    findings = tuple(_finding(finding, width, height) for finding in report.findings)
    return Look(subject, width, height, None, findings, board, looked_for, report.model_version)


@lru_cache
def _kinds_in(mask: int) -> frozenset[Kind]:
    return frozenset(kind for number, kind in _KINDS.items() if mask >> number & 1)


def _board(message: wire.Board, width: int, height: int) -> Board:
    box = _box(message, width, height)
    board = Board(box, message.upright, message.lean, message.tilt, message.unseen)
    if abs(board.lean * board.tilt) > box.width * box.height / 2 or max(abs(board.lean), abs(board.tilt)) > MAX_SIDE_PX:
        raise UnreadableReport("a board that lies too far askew")
    if board.unseen_px > board.length_px:
        raise UnreadableReport("a board with more unseen than its length")
    return board


def _box(message: wire.Board | wire.Finding, width: int, height: int) -> Box:
    values = message.box[:]
    if len(values) != 4:
        raise UnreadableReport("a box without exactly four numbers")
    box = Box(*values)
    if not box.within(width, height):
        raise UnreadableReport("a box that is empty or outside the picture")
    return box


def _finding(finding: wire.Finding, width: int, height: int) -> Finding:
    box, steps, others = _box(finding, width, height), finding.outline[:], finding.alternatives[:]
    if len(steps) % 2 or len(steps) > 2 * MAX_OUTLINE_POINTS:
        raise UnreadableReport(f"an outline that is not up to {MAX_OUTLINE_POINTS} pairs of numbers")
    if len(others) % 2 or max([finding.confidence, *others[1::2]]) > 1000:
        raise UnreadableReport("a confidence that is missing or above 1000")
    points = zip(accumulate(steps[::2], initial=box.left), accumulate(steps[1::2], initial=box.top), strict=True)
    alternatives = {
        _KINDS.get(number, Kind.UNKNOWN): chance / 1000
        for number, chance in zip(others[::2], others[1::2], strict=True)
    }
    kind = _KINDS.get(finding.kind, Kind.UNKNOWN)
    return Finding(kind, finding.confidence / 1000, box, tuple(points)[1:], alternatives)
