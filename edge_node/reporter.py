"""Turns frames into reports in the outbox, with a small picture now and then."""

from dataclasses import replace

from edge_node.board_reports import Stamp, board_report, readable
from edge_node.config import NodeConfig
from edge_node.crops import Cropping
from edge_node.outbox import Key, Outbox, Part
from edge_node.previews import Previews
from edge_node.sources.base import Frame
from edge_node.stream_reports import StreamReports
from edge_node.vision.known import Known
from edge_node.vision.marker import find_marker
from edge_node.vision.pipeline import Pipeline
from edge_node.watch.sameness import Sameness
from edge_node.watch.watch import Watch
from protocol import codec
from protocol import wire_pb2 as wire
from protocol.tuning import DAY_S, Join
from protocol.vocabulary import Framing, Look, Subject, Unusable

FULL_REPORT_S = 6 * 3600  # whether or not a pile has changed
LEAST_LOOKS_TO_FULL, MOST_LOOKS_TO_FULL = 12, 100
LONGEST_HIDDEN_S = 30 * DAY_S
PILE_MEMORY = "view", "base"
MARKER_LOOKS = 3  # after a start, which is how an installer asks for it; also after a move, and now and then


class Reporter:
    def __init__(self, config: NodeConfig, pipeline: Pipeline, outbox: Outbox) -> None:
        self._config, self._outbox, self._previews = config, outbox, Previews(config)
        self._cropping = Cropping(config, pipeline, outbox)
        self._pile = _PileReports(config, outbox) if config.watches is Subject.PILE else None
        self._stream = None if config.joining is Join.OFF else StreamReports(config, self._cropping, outbox)
        self._known = Known() if config.is_camera or config.is_video else None  # a folder's pictures may be anyone's
        self.changed = True  # the latest frame showed something new

    @property
    def fault(self) -> str:
        """What is wrong with the frames as a whole; empty if nothing is."""
        return self._stream.fault if self._stream else ""

    def put(self, frame: Frame) -> int:
        """How many boards, or looks at a pile, it has reported."""
        if self._stream:
            return self._stream.put(frame)
        looks = [
            look.refused(Unusable.FROZEN) if frame.frozen and not look.unusable else look
            for look in self._cropping.looks(frame.pixels, self._known)
        ]
        reports, news = (
            self._of_pile(self._pile, frame, looks[0]) if self._pile else (self._of_boards(frame, looks), True)
        )
        self.changed = news
        for place, report in enumerate(reports):
            report.origin = Stamp.of(frame).origin(place)
        entries = [
            (report.SerializeToString(), self._previews.of(frame.pixels, news), self._cropping.packed(look))
            for report, look in zip(reports, looks, strict=True)
        ]
        self._outbox.put_all(entries, [frame.bookmark] if frame.bookmark else [], can_wait=frame.bookmark is not None)
        return len(reports)

    def finish(self) -> int:
        """No frame will follow on from the last: reports the boards that were still passing, and says how many."""
        return self._stream.finish() if self._stream else 0

    def _of_boards(self, frame: Frame, looks: list[Look]) -> list[wire.Report]:
        stamp, abreast = Stamp.of(frame), len(looks) - 1
        reports = [board_report(self._config, look, stamp, stamp, abreast, place) for place, look in enumerate(looks)]
        if frame.number is not None:
            for report in reports:
                report.board.trigger = frame.number
        return reports

    def _of_pile(self, pile: _PileReports, frame: Frame, look: Look) -> tuple[list[wire.Report], bool]:
        report, news = pile.report(frame, look)
        report.captured.CopyFrom(frame.captured)
        if not report.pile.unchanged_since:
            report.picture = readable(frame.name, codec.MAX_PICTURE_NAME)
        return [report], news


class _PileReports:
    """Full or unchanged. What it needs across a restart is kept in the outbox."""

    def __init__(self, config: NodeConfig, outbox: Outbox) -> None:
        interval_s, (view, number) = config.expected_look_interval_s, map(outbox.recall, PILE_MEMORY)
        base = int(number or 0)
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
