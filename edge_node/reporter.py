"""Turns frames into reports in the outbox, with a small picture now and then."""

from edge_node.board_reports import Stamp, board_report
from edge_node.config import NodeConfig
from edge_node.crops import Cropping
from edge_node.outbox import Outbox
from edge_node.pile_reports import PileReports
from edge_node.previews import Previews
from edge_node.sources.base import Frame
from edge_node.stream_reports import StreamReports
from edge_node.vision.known import Known
from edge_node.vision.pipeline import Pipeline
from protocol import wire_pb2 as wire
from protocol.tuning import Join
from protocol.vocabulary import Look, Subject, Unusable


class Reporter:
    def __init__(self, config: NodeConfig, pipeline: Pipeline, outbox: Outbox) -> None:
        self._config, self._outbox, self._previews = config, outbox, Previews(config)
        self._cropping = Cropping(config, pipeline, outbox)
        self._pile = PileReports(config, outbox) if config.watches is Subject.PILE else None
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
        if self._pile:
            report, self.changed = self._pile.report(frame, looks[0])
            reports = [report]
        else:
            reports = self._of_boards(frame, looks)
        for place, report in enumerate(reports):
            report.origin = Stamp.of(frame).origin(place)
        entries = [
            (report.SerializeToString(), self._previews.of(frame.pixels, self.changed), self._cropping.packed(look))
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
