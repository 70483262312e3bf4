"""Turns a frame into a report in the outbox, with a small picture now and then."""

import time
from dataclasses import replace
from math import sqrt

from edge_node import picture
from edge_node.config import DAY_S, NodeConfig
from edge_node.outbox import Key, Outbox, Part
from edge_node.sources.base import Frame
from edge_node.vision.marker import find_marker
from edge_node.vision.pipeline import Pipeline
from edge_node.watch.sameness import Sameness
from edge_node.watch.watch import Watch
from protocol import codec
from protocol import wire_pb2 as wire
from protocol.vocabulary import Face, Framing, Look, Subject, Unusable

PREVIEW_PIXELS = {Subject.BOARD: 100_000, Subject.PILE: 300_000}
PREVIEW_QUALITY = 60
FULL_REPORT_S = 6 * 3600  # whether or not a pile has changed
LEAST_LOOKS_TO_FULL, MOST_LOOKS_TO_FULL = 12, 100
LONGEST_HIDDEN_S = 30 * DAY_S
MARKER_LOOKS = 3  # after a start, which is how an installer asks for it; also after a move, and now and then


class Reporter:
    def __init__(self, config: NodeConfig, pipeline: Pipeline, outbox: Outbox) -> None:
        self._config, self._pipeline, self._outbox = config, pipeline, outbox
        self._pile = _PileReports(config, outbox) if config.watches is Subject.PILE else None
        self._next_preview, self._news = 0.0, False

    def put(self, frame: Frame) -> None:
        look = self._pipeline(frame.pixels)
        if frame.frozen and not look.unusable:
            look = look.refused(Unusable.FROZEN)
        report, news = self._pile.report(frame, look) if self._pile else (codec.to_report(look), True)
        report.captured.CopyFrom(frame.captured)
        if not report.pile.unchanged_since:
            report.picture = readable(frame.name, codec.MAX_PICTURE_NAME)
        if look.subject is Subject.BOARD:
            report.board.face = wire.BOTTOM if self._config.face is Face.BOTTOM else wire.TOP
        self._news |= news
        self._outbox.put(report.SerializeToString(), self._preview(frame), frame.bookmark)

    def _preview(self, frame: Frame) -> bytes | None:
        if not self._news or time.monotonic() < self._next_preview:
            return None
        self._next_preview, self._news = time.monotonic() + self._config.preview_interval_s, False
        height, width = frame.pixels.shape[:2]
        scale = min(1, sqrt(PREVIEW_PIXELS[self._config.watches] / (width * height)), 2000 / max(width, height))
        small = picture.sample(frame.pixels, max(1, round(width * scale)), max(1, round(height * scale)))
        return picture.to_jpeg(small, PREVIEW_QUALITY)


class _PileReports:
    """Full or unchanged. What it needs across a restart is kept in the outbox."""

    def __init__(self, config: NodeConfig, outbox: Outbox) -> None:
        interval_s, view, base = config.expected_look_interval_s, outbox.recall("view"), int(outbox.recall("base") or 0)
        self._outbox = outbox
        self._looks_to_full = min(max(FULL_REPORT_S / interval_s, LEAST_LOOKS_TO_FULL), MOST_LOOKS_TO_FULL)
        self._watch = Watch(view, round(LONGEST_HIDDEN_S / interval_s))
        body = outbox.body(Key(Part.REPORT, base))
        self._same = Sameness(base, codec.parse_report(body)[1]) if body else None
        self._unusable: Unusable | None = None
        self._marker_looks = MARKER_LOOKS

    def report(self, frame: Frame, look: Look) -> tuple[wire.Report, bool]:
        """And whether its picture shows anything new."""
        look = look if look.unusable else self._watch.frame(frame.pixels, look)
        before, self._unusable = self._unusable, look.unusable
        if look.unusable:
            return codec.to_report(look), look.unusable != before

        sequence, same = self._outbox.last_sequence + 1, self._same
        if same and (sequence - same.sequence >= self._looks_to_full or same.view_id != look.framing.view_id):
            same = None
        if not same or self._marker_looks:
            look = replace(look, framing=replace(look.framing, marker=find_marker(frame.pixels)))
            self._marker_looks = 0 if look.framing.marker else max(0, self._marker_looks - 1)
        if same and not look.framing.marker and same.holds(look):
            if not self._outbox.has_receipt(same.sequence):
                return codec.to_report(look), False
            report = codec.to_report(replace(look, findings=(), framing=Framing(look.framing.view_id)))
            report.pile.unchanged_since = same.sequence
            return report, False
        self._same = Sameness(sequence, look)
        self._outbox.remember(view=self._watch.memory(), base=b"%d" % sequence)
        return codec.to_report(look), True


def readable(text: str, length: int) -> str:
    """A file's name need not be valid Unicode; a report's text must be."""
    return text.encode(errors="replace").decode()[-length:]
