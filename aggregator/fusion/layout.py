"""Where each log of a pile lay at the end of a day, and in what state: a checkpoint cut down to what is drawn."""

import zlib
from typing import NamedTuple

from pydantic import TypeAdapter

from aggregator.fusion.ledger import measure
from aggregator.fusion.state import Camera, Log, PileState
from aggregator.looks import Rectangle
from protocol.log_states import LogState
from protocol.vocabulary import Point


class Frame(NamedTuple):
    view_id: int
    width: int
    height: int
    polygon: list[Point]


class Lying(NamedTuple):
    number: int
    state: LogState
    diameter_mm: float | None  # over the bark
    boxes: dict[int, Rectangle]  # by node
    seen_by: list[int]  # none while it is hidden


class Layout(NamedTuple):
    at_ms: int
    frames: dict[int, Frame]  # by node
    logs: list[Lying]


def layout_of(pile: PileState, at_ms: int) -> Layout:
    logs = [
        Lying(
            log.number,
            log.state,
            size and round(size.mean_mm, 1),
            boxes_of(log, pile),
            [node for node, sight in log.sights.items() if not sight.missed_ms],
        )
        for log, size in zip(pile.logs, measure(pile, pile.logs), strict=True)
    ]
    return Layout(at_ms, frames_of(pile), logs)


def frames_of(pile: PileState) -> dict[int, Frame]:
    """Of the cameras that have had a usable look."""
    return {
        node: Frame(camera.view_id, *camera.size, _polygon(camera))
        for node, camera in pile.cameras.items()
        if camera.view_id is not None
    }


def boxes_of(log: Log, pile: PileState) -> dict[int, Rectangle]:
    """In each camera's latest picture."""
    boxes = {}
    for node, sight in log.sights.items():
        (x, y, width, height), (across, down) = sight.end, pile.cameras[node].sway
        boxes[node] = round(x + across - width / 2), round(y + down - height / 2), round(width), round(height)
    return boxes


def _polygon(camera: Camera) -> list[Point]:
    return [(round(x + camera.sway[0], 1), round(y + camera.sway[1], 1)) for x, y in camera.polygon or ()]


_JSON = TypeAdapter(Layout)


def packed(layout: Layout) -> bytes:
    return zlib.compress(_JSON.dump_json(layout))


def unpacked(content: bytes) -> Layout:
    return _JSON.validate_json(zlib.decompress(content))
