"""A pile's log ends as the columns of a report, and back."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, product, repeat

from protocol import wire_pb2 as wire
from protocol.errors import UnreadableReport
from protocol.vocabulary import Box, Condition, Crack, Finding, Framing, Kind, Look, Surface

MAX_HIDDEN_AREAS = 16
MARKER_STEPS = 10  # to a pixel

_STATES = {
    number: (crack, surface, broken)
    for number, (broken, surface, crack) in enumerate(product((False, True), Surface, Crack), 1)
}
_STATE_NUMBERS = {state: number for number, state in _STATES.items()}


def to_pile(look: Look) -> wire.Pile:
    framing = look.framing
    return wire.Pile(
        ends=_to_ends(look.findings) if look.findings else None,
        sway=framing.sway if any(framing.sway) else (),
        hidden=[value for box in framing.hidden for value in box],
        marker=[round(MARKER_STEPS * value) for corner in framing.marker for value in corner],
    )


def _to_ends(findings: Sequence[Finding]) -> wire.LogEnds:
    ends = sorted(findings, key=lambda end: (end.layer or 0, end.box))
    conditions = [end.condition for end in ends]
    judged = [condition for condition in conditions if condition]
    return wire.LogEnds(
        boxes=[
            step
            for last, box in pairwise([Box(0, 0, 0, 0), *(end.box for end in ends)])
            for step in (box.left - last.left, box.top - last.top, box.width - last.width, box.height - box.width)
        ],
        confidences=bytes(round(100 * end.confidence) for end in ends),
        layers=[value for layer, run in groupby(end.layer or 0 for end in ends) for value in (layer, len(list(run)))],
        states=bytes(_STATE_NUMBERS[each.crack, each.surface, each.broken] if each else 0 for each in conditions),
        tones=bytes(each.tone for each in judged),
        cracks=bytes(
            min(255, round(value))
            for each in judged
            if each.crack is not Crack.NONE
            for value in (100 * each.crack_length, 1000 * each.crack_width)
        ),
        oxidation=b"".join(
            bytes([round(100 * each.oxidised_share)]) + each.oxidised_zones.to_bytes(2, "little")
            for each in judged
            if each.surface is not Surface.FRESH
        ),
    )


def read_pile(report: wire.Report) -> tuple[tuple[Finding, ...], Framing]:
    """A column that is left out, like a state from a later version, reads as not known."""
    ends, count = report.pile.ends, len(report.pile.ends.confidences)
    runs = ends.layers[:] or [0, count]
    if report.findings:
        raise UnreadableReport("a pile's log ends belong in pile.ends")
    if len(ends.boxes) != 4 * count or len(ends.states) not in (0, count) or len(runs) % 2 or sum(runs[1::2]) != count:
        raise UnreadableReport("the columns of pile.ends are not for the same number of ends")
    if max(ends.confidences, default=0) > 100:
        raise UnreadableReport("a confidence above 100")
    boxes = list(_boxes(ends.boxes[:]))
    if not all(box.within(report.width, report.height) for box in boxes):
        raise UnreadableReport("a box that is empty or outside the picture")
    layers = (layer or None for layer, run in zip(runs[::2], runs[1::2], strict=True) for _ in range(run))
    columns = zip(ends.confidences, boxes, layers, _conditions(ends) if ends.states else repeat(None), strict=False)
    findings = tuple(
        Finding(Kind.LOG_END, confidence / 100, box, layer=layer, condition=condition)
        for confidence, box, layer, condition in columns
    )
    return findings, _framing(report)


def _boxes(steps: list[int]) -> Iterator[Box]:
    left = top = width = 0
    for across, down, wider, taller in zip(*[iter(steps)] * 4, strict=True):
        left, top, width = left + across, top + down, width + wider
        yield Box(left, top, width, width + taller)


def _conditions(ends: wire.LogEnds) -> Iterator[Condition | None]:
    tones, cracks, oxidation = iter(ends.tones), iter(ends.cracks), iter(ends.oxidation)
    for number in ends.states:
        if number not in _STATES:
            yield None
            continue
        crack, surface, broken = _STATES[number]
        length, width = (0, 0) if crack is Crack.NONE else (next(cracks, 0), next(cracks, 0))
        share, low, high = (0, 0, 0) if surface is Surface.FRESH else (next(oxidation, 0) for _ in range(3))
        yield Condition(
            crack, surface, broken, length / 100, width / 1000, min(share, 100) / 100, low | high << 8, next(tones, 0)
        )


def _framing(report: wire.Report) -> Framing:
    sway, hidden, marker = report.pile.sway[:] or [0, 0], report.pile.hidden[:], report.pile.marker[:]
    if len(sway) != 2 or abs(sway[0]) > report.width or abs(sway[1]) > report.height:
        raise UnreadableReport("a sway that is not two numbers within the picture's size")
    if len(hidden) % 4 or len(hidden) > 4 * MAX_HIDDEN_AREAS:
        raise UnreadableReport(f"hidden areas that are not up to {MAX_HIDDEN_AREAS} boxes")
    if len(marker) not in (0, 8):
        raise UnreadableReport("a marker without exactly four corners")
    return Framing(
        report.view_id,
        (sway[0], sway[1]),
        tuple(Box(*hidden[start : start + 4]) for start in range(0, len(hidden), 4)),
        tuple((x / MARKER_STEPS, y / MARKER_STEPS) for x, y in zip(marker[::2], marker[1::2], strict=True)),
    )
