"""Reports the boards that are joined from a stream and, while none passes, why."""

from collections import deque
from math import floor
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from edge_node.board_reports import Stamp, board_report
from edge_node.config import NodeConfig
from edge_node.crops import Cropping
from edge_node.line.joiner import Joiner, Passed, Resume
from edge_node.outbox import Bookmark, Outbox
from edge_node.previews import Previews
from edge_node.sources.base import Frame
from protocol.tuning import Join
from protocol.vocabulary import Look, Subject, Unusable

PLACES_A_PICTURE = 1000  # in a folder, which has no time of its own
FIRST_WORD_MS = 2000  # after a camera's first frame
SPARE_STAMPS = 1000
NOT_OVERLAPPING = (
    'its frames do not overlap. Set join = "strips" for a line-scan camera, or join = "off" if each frame shows its '
    "own board. If the node misses frames, lower their size; or else raise their rate or shorten the exposure"
)
LIKE_WOOD = (
    "boards cannot be told from the belt, which is pale brown, or is pale under a grey camera. Use a dark belt, and "
    "keep it in view beside the boards"
)

Entry = tuple[bytes, bytes | None, bytes | None]  # a report, its preview and its crops


class _Kept(NamedTuple):
    """In the outbox, with the bookmarks."""

    first: str  # the first frame without a bookmark, which is the one that `resume` is good for
    pictures: int  # how many have bookmarks
    resume: Resume


_KEPT = TypeAdapter(_Kept)


class StreamReports:
    def __init__(self, config: NodeConfig, cropping: Cropping, outbox: Outbox) -> None:
        self._config, self._cropping, self._outbox, self._previews = config, cropping, outbox, Previews(config)
        self._kind: Literal["strips", "frames"] = "strips" if config.joining is Join.STRIPS else "frames"
        self._interval_ms = round(1000 * config.expected_look_interval_s)
        self._joiner = Joiner(cropping, self._kind)
        self._fed = self._earlier = self._repeats = 0  # frames: in this run, in those before, and of a frozen picture
        self._stamps: dict[int, Stamp] = {}
        self._unsettled = deque[tuple[int, Bookmark]]()
        self._latest: Frame | None = None
        self._word_due_ms = self._changed_ms = 0
        self._spoken = self._like_wood = False

    @property
    def fault(self) -> str:
        return NOT_OVERLAPPING if self._joiner.lost else LIKE_WOOD if self._like_wood else ""

    def put(self, frame: Frame) -> int:
        """How many boards it ended."""
        now_ms = frame.captured.monotonic_ms
        if not self._fed:
            self._begin(frame)
        self._latest, passed = frame, []
        if frame.frozen and self._fed:
            self._repeats += 1 + frame.missed
        else:
            self._note(frame)
            # A repeated strip stands in for one that was not taken. A repeated frame may only show a standing belt.
            passed = self._joiner.feed(frame.pixels, frame.missed + self._repeats * (self._kind == "strips"))
            self._repeats, self._changed_ms = 0, now_ms
        self._store(passed, frame, say_why=now_ms >= self._word_due_ms)
        return len(passed)

    def finish(self) -> int:
        """The stream has ended or broken off. How many boards that ended."""
        if self._latest is None:
            return 0
        passed = self._joiner.finish()
        idle_file = self._latest.bookmark and self._joiner.why_no_board() is Unusable.NO_BOARD
        self._store(passed, self._latest, say_why=not (self._spoken or idle_file))
        self._latest = None
        return len(passed)

    def _begin(self, frame: Frame) -> None:
        self._word_due_ms = frame.captured.monotonic_ms + (
            self._interval_ms if frame.bookmark else min(FIRST_WORD_MS, self._interval_ms)
        )
        if frame.bookmark and (memory := self._outbox.recall(self._kind)):
            kept = _KEPT.validate_json(memory)
            self._earlier = kept.pictures
            if kept.first == frame.bookmark.identity:
                self._joiner = Joiner(self._cropping, self._kind, kept.resume)

    def _note(self, frame: Frame) -> None:
        if len(self._stamps) % SPARE_STAMPS == SPARE_STAMPS - 1:
            self._stamps = {number: self._stamps[number] for number in self._joiner.frames_in_use & self._stamps.keys()}
        stamp = Stamp.of(frame)
        if frame.bookmark:
            self._unsettled.append((self._fed, frame.bookmark))
            if stamp.place is None:
                number = self._earlier + self._fed if frame.number is None else frame.number
                stamp = stamp._replace(place=PLACES_A_PICTURE * number, span=PLACES_A_PICTURE)
        self._stamps[self._fed] = stamp
        self._fed += 1

    def _store(self, passed: list[Passed], frame: Frame, say_why: bool) -> None:
        entries = [self._entry(each) for each in passed] or ([self._why_no_board(frame)] if say_why else [])
        if entries:
            self._word_due_ms, self._spoken = frame.captured.monotonic_ms + self._interval_ms, True
            self._like_wood = self._joiner.belt_like_wood
        settled, bookmarks = self._joiner.settled, []
        while self._unsettled and self._unsettled[0][0] < settled:
            bookmarks.append(self._unsettled.popleft()[1])
        memory = {}
        if frame.bookmark and (bookmarks or passed):
            first = self._unsettled[0][1].identity if self._unsettled else ""
            memory[str(self._kind)] = _KEPT.dump_json(_Kept(first, self._earlier + settled, self._joiner.resume()))
        if entries or bookmarks:
            self._outbox.put_all(entries, bookmarks, frame.bookmark is not None, memory)

    def _entry(self, passed: Passed) -> Entry:
        first, last = self._stamp_at(passed.start), self._stamp_at(passed.end)
        report = board_report(self._config, passed.look, first, last, passed.abreast, passed.position)
        report.origin = last.origin(passed.position, round(passed.end % 1, 2))
        return report.SerializeToString(), self._previews.of(passed.preview), self._cropping.packed(passed.look)

    def _stamp_at(self, frames: float) -> Stamp:
        stamp = self._stamps[floor(frames)]
        return stamp if stamp.place is None else stamp._replace(place=stamp.place + frames % 1 * stamp.span, span=0)

    def _why_no_board(self, frame: Frame) -> Entry:
        # Compressed video of a standing belt repeats its picture for a while.
        frozen = frame.captured.monotonic_ms - self._changed_ms >= 0.9 * self._interval_ms
        reason = self._joiner.why_no_board()
        reason = Unusable.FROZEN if frozen and reason is Unusable.NO_BOARD else reason
        height, width = frame.pixels.shape[:2]
        look, stamp = Look(Subject.BOARD, width, height, reason), Stamp.of(frame)._replace(place=None)
        report = board_report(self._config, look, stamp, stamp, 0, 0)
        report.board.between = True
        return report.SerializeToString(), None, None
