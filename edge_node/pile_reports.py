"""A pile's report: full, or only that it is unchanged."""

from dataclasses import replace

from edge_node.board_reports import readable
from edge_node.config import NodeConfig
from edge_node.outbox import Key, Outbox, Part
from edge_node.sources.base import Frame
from edge_node.vision.marker import find_marker
from edge_node.watch.sameness import Sameness
from edge_node.watch.watch import Watch
from protocol import codec
from protocol import wire_pb2 as wire
from protocol.tuning import DAY_S
from protocol.vocabulary import Framing, Look, Unusable

FULL_REPORT_S = 6 * 3600  # whether or not a pile has changed
LEAST_LOOKS_TO_FULL, MOST_LOOKS_TO_FULL = 12, 100
LONGEST_HIDDEN_S = 30 * DAY_S
PILE_MEMORY = "view", "base"
MARKER_LOOKS = 3  # after a start, which is how an installer asks for it; also after a move, and now and then


class PileReports:
    """What it needs across a restart is kept in the outbox."""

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
        report, news = self._full_or_unchanged(frame, look)
        report.captured.CopyFrom(frame.captured)
        if not report.pile.unchanged_since:
            report.picture = readable(frame.name, codec.MAX_PICTURE_NAME)
        return report, news

    def _full_or_unchanged(self, frame: Frame, look: Look) -> tuple[wire.Report, bool]:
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
