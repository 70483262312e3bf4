"""Crops of doubtful and unknown findings for the pool, within a budget of bytes."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from edge_node import clock, picture
from edge_node.config import NodeConfig
from edge_node.outbox import Outbox
from edge_node.picture import Pixels
from edge_node.vision.known import Known
from edge_node.vision.pipeline import Pipeline
from edge_node.vision.presenting import Presented
from protocol import crop_codec
from protocol import wire_pb2 as wire
from protocol.crop_codec import LONGEST_SIDE, MAX_JPEG_BYTES, MOST_CROPS, MOST_OTHERS, SIDE_STEP
from protocol.vocabulary import Box, Crop, Finding, Kind, Look

SURE = 0.6  # a finding with less confidence is doubtful
LEAST_SIZE, MARGIN = (256, 128), (48, 24)  # network pixels across the grain and along it
QUALITIES = 85, 50  # the second if the first is too large
MOST_A_LOOK = 3
HOUR_MS = 3_600_000
KEPT_FOR_UNKNOWN = 0.25  # of the budget
USUAL_BYTES = 8000
MEMORY, _BALANCE = "crops", struct.Struct("<dqq")


class Budget:
    """Fills at an even rate, and holds an hour's worth. It is kept in the outbox, so a restart does not fill it."""

    def __init__(self, bytes_an_hour: float, outbox: Outbox, now: Callable[[], wire.Clock] = clock.now) -> None:
        self._full, self._outbox, self._now = bytes_an_hour, outbox, now
        kept = outbox.recall(MEMORY)
        self._spent, self._boot_id, self._at_ms = _BALANCE.unpack(kept) if kept else (0.0, 0, 0)

    def allows(self, kind: Kind, size: int) -> bool:
        now = self._now()
        passed_ms = now.monotonic_ms - (self._at_ms if now.boot_id == self._boot_id else 0)
        self._spent = max(0, min(self._spent, self._full) - self._full * max(0, passed_ms) / HOUR_MS)
        self._boot_id, self._at_ms = now.boot_id, now.monotonic_ms
        return bool(self._spent + size <= self._full * (1 if kind is Kind.UNKNOWN else 1 - KEPT_FOR_UNKNOWN))

    def take(self, kind: Kind, size: int) -> bool:
        if not self.allows(kind, size):
            return False
        self._spent += size
        self._outbox.remember(**{MEMORY: _BALANCE.pack(self._spent, self._boot_id, self._at_ms)})
        return True


class Cropping:
    """A pipeline whose doubtful findings carry a crop, which stays with them while a board is joined."""

    def __init__(self, config: NodeConfig, pipeline: Pipeline, outbox: Outbox) -> None:
        self._pipeline = pipeline
        self._budget = Budget(1000 * config.crop_kb_per_hour, outbox)

    def looks(self, pixels: Pixels, known: Known | None = None) -> tuple[Look, ...]:
        return self._pipeline.looks(pixels, known, self._with_crops)

    def packed(self, look: Look) -> bytes | None:
        """The crops of a finished look that the budget has room for."""
        chosen: dict[int, Crop] = {}
        for number in _most_wanted_first(look.findings):
            found = look.findings[number]
            if found.crop and len(chosen) < MOST_CROPS:
                # Joining may have made it one with another part, which then gave the kind.
                crop = replace(found.crop, finding=replace(found.crop.finding, kind=found.kind))
                if self._budget.take(found.kind, len(crop_codec.packed({number: crop}))):
                    chosen[number] = crop
        return crop_codec.packed(chosen) if chosen else None

    def _with_crops(self, look: Look, shown: Presented) -> Look:
        findings = list(look.findings)
        for number in _most_wanted_first(findings)[:MOST_A_LOOK]:
            if self._budget.allows(findings[number].kind, USUAL_BYTES):
                findings[number] = replace(findings[number], crop=cut(shown, look.findings, number))
        return replace(look, findings=tuple(findings))


def _most_wanted_first(findings: Sequence[Finding]) -> list[int]:
    """One unknown finding is evidence enough for review. On new timber, more would crowd out what teaches the model."""
    rising = sorted(range(len(findings)), key=lambda at: findings[at].confidence)
    unknown = [at for at in reversed(rising) if findings[at].kind is Kind.UNKNOWN]
    doubtful = [at for at in rising if findings[at].kind is not Kind.UNKNOWN and findings[at].confidence < SURE]
    return unknown[:1] + doubtful + unknown[1:]


def cut(shown: Presented, findings: Sequence[Finding], number: int) -> Crop | None:
    """Of one of a board's findings. Of a very long one, it shows the middle."""
    found, (height, width) = findings[number], shown.pixels.shape[:2]
    if not (box := _placed(shown, found.box, Box(0, 0, width, height))):
        return None
    left, across = _span(box.left, box.width, width, 0)
    top, down = _span(box.top, box.height, height, 1)
    frame = Box(left, top, across, down)
    boxes = [_placed(shown, each.box, frame) for each in findings]
    jpegs = (picture.to_jpeg(shown.pixels[frame.slices], quality) for quality in QUALITIES)
    if not (own := boxes.pop(number)) or not (jpeg := next((it for it in jpegs if len(it) <= MAX_JPEG_BYTES), None)):
        return None
    points = shown.window.to_network(np.reshape(found.outline, (-1, 2)) + 0.5) - (left, top)
    outline = points.clip(own[:2], (own.right - 1, own.bottom - 1)).astype(int).tolist()
    finding = replace(found, box=own, outline=tuple(map(tuple, outline)))
    return Crop(jpeg, across, down, finding, tuple(filter(None, boxes))[:MOST_OTHERS])


def _placed(shown: Presented, box: Box, frame: Box) -> Box | None:
    """A box of the picture, in the pixels of a `frame` on what the network saw. None if it lies outside."""
    middles = np.array([(0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)]) * box[2:] + box[:2]  # corners would widen it
    points = shown.window.to_network(middles) - frame[:2]
    low = points.min(0).round()
    high = np.maximum(points.max(0).round(), low + 1)
    (left, top), (right, bottom) = np.clip([low, high], 0, frame[2:]).astype(int).tolist()
    return Box(left, top, right - left, bottom - top) if left < right and top < bottom else None


def _span(start: int, length: int, limit: int, axis: int) -> tuple[int, int]:
    wanted = SIDE_STEP * ceil(max(LEAST_SIZE[axis], length + 2 * MARGIN[axis]) / SIDE_STEP)
    side = min(wanted, limit, LONGEST_SIDE)
    return min(max(0, start + (length - side) // 2), limit - side), side
