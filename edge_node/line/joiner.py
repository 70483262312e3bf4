"""Frames in, whole boards out."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol

from edge_node.line.band import Band, Travel
from edge_node.line.belt import Belt
from edge_node.line.boards import Boards, Ended, Patch
from edge_node.line.draft import finished
from edge_node.line.emptiness import grey_on_pale, why_empty
from edge_node.line.overlaps import Overlaps
from edge_node.line.ribbon import Ribbon
from edge_node.line.strips import Strips
from edge_node.picture import Pixels
from edge_node.previews import shrunk
from edge_node.vision.known import Known
from protocol.vocabulary import Look, Subject, Unusable

WIDEST_STRIP_PX = 2400  # a wider one is halved: the network could not use the detail


class Inspector(Protocol):
    def looks(self, pixels: Pixels, known: Known | None = None) -> tuple[Look, ...]: ...


@dataclass(frozen=True)
class Passed:
    """A whole board. Its leading end is at the top of its picture, or on the left."""

    look: Look
    preview: Pixels
    # Where its ends were, in frames from the first that was fed: 2.5 is half way through what the third one added.
    start: float
    end: float
    abreast: int = 0
    position: int = 0


@dataclass(frozen=True)
class Resume:
    """All that a new joiner needs to go on, if it is fed again from the first frame that was not `settled`."""

    travel: Travel | None = None
    step: float = 0  # of overlapping frames, in rows
    width: int = 0  # of strips
    belt: tuple[float, float, float] | None = None
    lengthwise: bool | None = None
    rows_through_first: int | None = None  # of the stream, up to the end of what that frame added
    first_row: int = 0  # of the ribbon, that is still of interest
    reported: list[Patch] = field(default_factory=list)


class _Mark(NamedTuple):
    frame: int
    start: int  # the rows of the stream that it added
    end: int


class Joiner:
    """Inspects each board as it passes, and gives it as soon as its end has. Not for sharing between threads."""

    def __init__(self, pipeline: Inspector, frames: Literal["strips", "frames"], resume: Resume | None = None) -> None:
        """`frames` says whether they lie end to end, as "strips", or overlap."""
        self._pipeline, self._resume = pipeline, resume or Resume()
        self._belt, travel = Belt(self._resume.belt), self._resume.travel
        self._feeder = (
            Strips(travel, self._resume.width)
            if frames == "strips"
            else Overlaps(self._belt, travel, self._resume.step)
        )
        self._known: dict[bool | None, Known] = {}
        self._laid: tuple[Travel, Ribbon, Boards] | None = None
        self._marks: list[_Mark] = []
        self._reported = list(self._resume.reported)
        self._latest: Pixels | None = None
        self._fed, self._grey_on_pale = 0, False
        self.settled = 0  # how many frames, from the first, hold nothing of a board that is still to be given

    def feed(self, frame: Pixels, missed: int = 0) -> list[Passed]:
        """`missed` frames were lost before this one. The joiner keeps the array, so it must not be written to."""
        self._latest, self._fed = frame, self._fed + 1
        self._grey_on_pale = self._belt.colour is None and grey_on_pale(frame, self._grey_on_pale)
        return self._take(self._feeder.feed(self._fed - 1, frame, missed if self._fed > 1 else 0))

    def finish(self) -> list[Passed]:
        """The stream has ended or broken off: gives the boards that were still passing. It may be fed again."""
        passed = self._take(self._feeder.finish()) + self._close()
        if self._feeder.travel or not self.lost:  # frames that never fitted are left for another way of joining
            self.settled = self._fed
        self._resume = Resume()
        return passed

    @property
    def lost(self) -> bool:
        """The latest frames show wood and do not overlap."""
        return self._feeder.lost

    @property
    def belt_like_wood(self) -> bool:
        """Boards cannot be told from it: it is too pale a brown, or is not dark and the camera is grey."""
        return self._grey_on_pale or self._belt.like_wood

    @property
    def frames_in_use(self) -> set[int]:
        """Those that the `start` or `end` of a board to come may lie in. A standing belt adds none."""
        return {mark.frame for mark in self._marks} | self._feeder.held

    def why_no_board(self) -> Unusable:
        """NO_BOARD if the camera sees well, and the belt is empty, standing or carrying a board that has not ended."""
        if self.lost or self.belt_like_wood or self._latest is None:
            return Unusable.OTHER
        reason = why_empty(self._latest, self._belt)
        return (self._laid[2].refusal or reason) if self._laid and reason is Unusable.NO_BOARD else reason

    def resume(self) -> Resume:
        feeder = self._feeder
        step, width = (feeder.step, 0) if isinstance(feeder, Overlaps) else (0, feeder.width)
        learned = replace(self._resume, travel=feeder.travel, step=step, width=width, belt=self._belt.colour)
        if not self._laid:
            return learned
        _, ribbon, boards = self._laid
        first_row = max(0, boards.first_open_line - 1) * ribbon.cell_height
        learned = replace(learned, lengthwise=boards.lengthwise, reported=self._reported)
        return replace(learned, rows_through_first=self._marks[0].end, first_row=first_row)

    def _take(self, bands: list[Band]) -> list[Passed]:
        passed = []
        for band in bands:
            if band.still is not None:
                passed += self._still(band.frame, band.still)
            elif band.travel is None or band.rows is None:
                fed = self._laid[1].fed if self._laid else 0
                self._marks.append(_Mark(band.frame, fed, fed))
            else:
                if self._laid and (self._laid[0], self._laid[1].frame_width) != (band.travel, band.rows.shape[1]):
                    passed += self._close()
                passed += self._lay(band, band.travel, band.rows)
            self._settle()
        return passed

    def _still(self, number: int, frame: Pixels) -> list[Passed]:
        looks, preview = self._inspect(frame, None), shrunk(frame, Subject.BOARD)
        self._marks.append(_Mark(number + 1, 0, 0))
        return [Passed(look, preview, number, number, len(looks) - 1, index) for index, look in enumerate(looks)]

    def _lay(self, band: Band, travel: Travel, rows: Pixels) -> list[Passed]:
        _, ribbon, boards = self._laid = self._laid or self._begin(travel, rows)
        passed = self._finished(boards.miss(-(-band.missed // ribbon.shrink))) if band.missed else []
        self._marks.append(_Mark(band.frame, ribbon.fed, ribbon.fed + len(rows)))
        if band.doubtful:
            ribbon.doubts.append((ribbon.fed // ribbon.shrink, (ribbon.fed + len(rows)) // ribbon.shrink))
        passed += self._finished(boards.add(rows))
        boards.tidy()
        return passed

    def _begin(self, travel: Travel, rows: Pixels) -> tuple[Travel, Ribbon, Boards]:
        resume, self._resume, shrink = self._resume, Resume(), 1
        square = isinstance(self._feeder, Overlaps)
        while not square and rows.shape[1] > shrink * WIDEST_STRIP_PX:
            shrink *= 2
        fed = 0 if resume.rows_through_first is None else resume.rows_through_first
        fed -= len(rows) if resume.rows_through_first is not None and not self._marks else 0
        ribbon, self._reported = Ribbon(rows.shape[1], shrink, fed, resume.first_row), list(resume.reported)
        self._marks = [mark._replace(start=fed, end=fed) for mark in self._marks]
        boards = Boards(ribbon, self._belt, self._inspect, square, list(resume.reported))
        boards.lengthwise = resume.lengthwise
        return travel, ribbon, boards

    def _close(self) -> list[Passed]:
        passed = self._finished(self._laid[2].close()) if self._laid else []
        self._laid, self._marks, self._reported = None, [], []
        return passed

    def _finished(self, ended: list[Ended]) -> list[Passed]:
        assert self._laid
        travel, ribbon, _ = self._laid
        self._reported += [each.patch for each in ended]
        rows_a_line, passed = ribbon.cell_height * ribbon.shrink, []
        for draft, patch, abreast, position in ended:
            start, end = self._frame_at(patch.start * rows_a_line), self._frame_at(patch.end * rows_a_line - 1)
            passed.append(Passed(*finished(draft, ribbon, travel.upright), start, max(start, end), abreast, position))
        return passed

    def _frame_at(self, row: int) -> float:
        mark = self._marks[min(bisect_right(self._marks, row, key=lambda mark: mark.end), len(self._marks) - 1)]
        return mark.frame + min(max(0, row - mark.start) / max(1, mark.end - mark.start), 0.999)

    def _settle(self) -> None:
        """Keeps the last frame that added nothing of an open board, from which a new joiner can take its bearings."""
        kept = len(self._marks) - 1
        if self._laid:
            _, ribbon, boards = self._laid
            line = boards.first_open_line - 1
            self._reported = [patch for patch in self._reported if patch.end > line]
            if boards.passing:
                row = line * ribbon.cell_height * ribbon.shrink
                kept = max(0, bisect_right(self._marks, row, key=lambda mark: mark.end) - 1)
        while kept and self._marks[kept - 1].frame == self._marks[kept].frame:
            kept -= 1
        del self._marks[:kept]
        self.settled = max(self.settled, self._marks[0].frame)

    def _inspect(self, pixels: Pixels, upright: bool | None) -> tuple[Look, ...]:
        return self._pipeline.looks(pixels, self._known.setdefault(upright, Known(upright=upright)))
