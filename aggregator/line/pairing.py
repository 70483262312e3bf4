"""Tells which top face and which bottom face are one board. A wrong pair is worse than none."""

import re
from collections.abc import Callable, Sequence
from posixpath import dirname, splitext

from aggregator.line.settings import LineSettings
from aggregator.store.lines import LotRun
from protocol import wire_pb2 as wire
from protocol.codec import face_of
from protocol.vocabulary import Face, record

# Counters start again, and files' names come again. Files may be read long after each other, but boards pass at once.
NUMBERS_HOLD_MS, LIVE_NUMBERS_HOLD_MS = 3_600_000, 30_000
_WORDS = re.compile(r"\d+|[^\W\d_]+")


@record
class Passage:
    """A board's identity, as one camera knows it."""

    face: Face
    at_ms: int  # when it passed the top camera
    time_is_its_own: bool
    passing_ms: int
    mark: str | None  # its trigger number, or else its file's name
    encoder: int | None  # at the top camera
    encoder_span: int
    lot: LotRun
    among: tuple[int, int]  # its position, and how many lay beside it


def passage(
    report: wire.Report, captured_ms: int, time_uncertain: bool, line: LineSettings, lot_at: Callable[[int], LotRun]
) -> Passage:
    board, mark, encoder = report.board, None, None
    below, from_file = (face := face_of(board)) is Face.BOTTOM, board.from_file
    if board.HasField("encoder"):
        encoder = max(-(2**62), min(2**62, board.encoder)) - below * line.bottom_later_encoder
    if board.HasField("trigger"):
        mark = f"#{board.trigger} {_words(dirname(report.picture)) if from_file else ''}"
    elif from_file and encoder is None:
        mark = f"file {_words(splitext(report.picture)[0])}"
    at_ms = max(0, captured_ms - round(1000 * line.bottom_later_s)) if below else captured_ms
    return Passage(
        face,
        at_ms,
        not (time_uncertain or (from_file and line.pair_by != "time")),
        board.passing_ms,
        mark,
        encoder,
        board.encoder_span,
        lot_at(at_ms),
        (board.position, board.abreast),
    )


def _words(name: str) -> str:
    return " ".join(word for word in _WORDS.findall(name.casefold()) if word not in tuple(Face))


def within_ms(passing_ms: int, line: LineSettings) -> int:
    """The ends of two boards cannot pass sooner after each other than one of them takes."""
    return max(round(1000 * line.pair_within_s), passing_ms // 2)


def _match(top: Passage, bottom: Passage, line: LineSettings) -> bool:
    apart_ms, timed = abs(top.at_ms - bottom.at_ms), top.time_is_its_own and bottom.time_is_its_own
    near_ms = within_ms(min(top.passing_ms, bottom.passing_ms), line)
    hold_ms = LIVE_NUMBERS_HOLD_MS + near_ms if timed or top.lot.id != bottom.lot.id else NUMBERS_HOLD_MS
    if top.among != bottom.among or apart_ms > hold_ms:
        return False
    if line.pair_by == "number":
        if top.mark and bottom.mark:
            return top.mark == bottom.mark
        if top.encoder is not None and bottom.encoder is not None:
            span = min(top.encoder_span, bottom.encoder_span)
            if span or top.encoder == bottom.encoder:
                return abs(top.encoder - bottom.encoder) <= span / 2
    return timed and apart_ms <= near_ms


def pairs(new: Sequence[Passage], waiting: Sequence[Passage], line: LineSettings) -> dict[int, int]:
    """From the index of a new face to its partner's, which counts on through `waiting`. Each pair is given once."""
    every = [*new, *waiting]
    by_face = {face: [index for index, each in enumerate(every) if each.face is face] for face in Face}
    possible = [
        (abs(every[top].at_ms - every[bottom].at_ms), min(top, bottom), max(top, bottom))
        for top in by_face[Face.TOP]
        for bottom in by_face[Face.BOTTOM]
        if min(top, bottom) < len(new) and _match(every[top], every[bottom], line)
    ]
    paired, taken = {}, set[int]()
    for _, first, second in sorted(possible):
        if first not in taken and second not in taken:
            paired[first] = second
            taken |= {first, second}
    return paired
