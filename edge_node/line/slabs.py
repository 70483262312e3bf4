"""Inspects a board that is carried lengthwise, as it passes, in slabs that overlap."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil
from statistics import median

import numpy as np

from edge_node.line.course import Course, is_step
from edge_node.line.dark_lines import UNBROKEN, bridged, runs_through
from edge_node.line.draft import Draft
from edge_node.line.merging import across_seam, chained
from edge_node.line.overview import Overview
from edge_node.line.pieces import Piece
from edge_node.line.placing import moved, within
from edge_node.line.ribbon import Ribbon
from edge_node.picture import Pixels
from edge_node.vision.model import SIDE_STEP
from protocol.vocabulary import Board, Box, Finding, Kind, Look, Unusable

# Shares of the board's width. The network sees a slab's overlap twice, so a longer slab is cheaper, but slower to end.
SLAB, OVERLAP = 0.9, 0.18
SHORT_SLAB = 0.54  # for a board's end, where that is enough
KEPT = 2  # behind the last slab, to see whether two cracks are one
MARGIN = 0.08
STEADY = 0.04  # a slab keeps its size unless the board changes by more: each new size costs the network time
END_SLACK = 0.05  # the inspector may leave out this much at a slab's end, and more at a slanting end of the board
WHOLE_WIDTH = 0.75
SWOLLEN = 1.3  # a line that is this much wider shows something else over or against the board
WIDTH_STEP_PX = 16  # so that like boards give slabs of one size, by which the inspector knows the camera


class Slabs:
    """Findings are kept in the ribbon's rows, and in columns from the board's middle."""

    def __init__(
        self, piece: Piece, ribbon: Ribbon, inspect: Callable[[Pixels], tuple[Look, ...]], stretch: float
    ) -> None:
        """Slabs are `stretch` times as long, for cameras whose pixels are."""
        self._piece, self._ribbon, self._inspect, self._stretch = piece, ribbon, inspect, stretch
        self._course = Course(piece, ribbon)
        self.width = self._width_of(0)
        self._done, self._due = 0, self._lines(SLAB)  # lines of the piece
        self._findings: list[Finding] = []
        self._edges: list[tuple[int, int]] = []  # in each slab that was judged
        self._unjudged: list[tuple[int, int]] = []
        self._reasons = Counter[Unusable]()
        self._sample: Look | None = None
        self._overview = Overview(self.width)
        self.refusal: Unusable | None = None  # of the latest slab

    def keep_up(self, belt: tuple[float, ...], to_the_end: bool = False) -> None:
        """Inspects the slabs that have passed."""
        while (lines := len(self._piece.spans)) >= (self._done + 1 if to_the_end else self._due):
            self._advance(min(self._due, lines), belt)
            self._due = self._done + max(1, self._lines(SLAB) - self._lines(OVERLAP))

    @property
    def first_row_needed(self) -> int:
        return (self._piece.start + max(0, self._done - self._lines(KEPT))) * self._ribbon.cell_height

    def _lines(self, share: float) -> int:
        """In whole steps of the network, so that a board of the size that it learned is not resampled."""
        rows = max(1, round(share * self._stretch * self.width / SIDE_STEP)) * SIDE_STEP
        return round(rows / self._ribbon.cell_height)

    def _width_of(self, first: int) -> int:
        widths = [right - left for left, right in self._piece.spans[first:]]
        return round(median(widths) * self._ribbon.cell_width)

    def _advance(self, last: int, belt: tuple[float, ...]) -> None:
        """A board's last slab reaches further back than the others, so as to have one of two sizes."""
        piece, ribbon = self._piece, self._ribbon
        short = last - self._done + self._lines(OVERLAP) <= self._lines(SHORT_SLAB) and self._done
        first = max(
            0, last - self._lines(SHORT_SLAB if short else SLAB), ribbon.start // ribbon.cell_height - piece.start
        )
        if abs((width := self._width_of(first)) - self.width) > STEADY * self.width + ribbon.cell_width:
            self.width = width
        half = ceil((0.5 + MARGIN) * self.width / WIDTH_STEP_PX) * WIDTH_STEP_PX
        slab = self._course.straight(first, last, half, belt)
        top, seam = ((piece.start + line) * ribbon.cell_height for line in (first, self._done))
        refused_before = self.refusal
        found = [each for each in self._read(slab, top, seam - top) if not is_step(slab, each.box, self.width, belt)]
        found = [moved(each, -half, top) for each in (found if self.refusal else self._with_long_cracks(slab, found))]
        if refused_before or self.refusal or not self._done:
            self._findings += found
        else:
            self._findings = across_seam(self._findings, found, top, seam, self.width)
        if any(each.kind is Kind.CRACK for each in found):
            self._findings = bridged(self._findings, self.width, partial(self._rows, last, half, belt), half)
        for start, stop in self._overview.add(slab[seam - top :]):  # too little, perhaps, to have the slab refused
            self._not_judged(seam + start, seam + stop, Unusable.BLOWN_OUT)
        self._done = last

    def _with_long_cracks(self, slab: Pixels, found: list[Finding]) -> list[Finding]:
        """The network learned from short frames. It can miss a crack that runs through a slab."""
        cracks, half = [each for each in found if each.kind is Kind.CRACK], len(slab) // 2
        if sum(each.box.height for each in cracks) > UNBROKEN * len(slab) or not runs_through(slab, self.width):
            return found
        looks = [(top, look) for top in (0, len(slab) - half) for look in self._inspect(slab[top : top + half])]
        parts = [moved(each, 0, top) for top, look in looks for each in look.findings if each.kind is Kind.CRACK]
        return [each for each in found if each.kind is not Kind.CRACK] + chained(cracks + parts, self.width)

    def _rows(self, end: int, half: int, belt: tuple[float, ...], top: int, bottom: int) -> Pixels | None:
        """Of the ribbon, made straight, if they are still kept and come before the piece's line `end`."""
        height, start = self._ribbon.cell_height, self._piece.start
        first, last = top // height - start, ceil(bottom / height) - start
        if top < max(self.first_row_needed, self._ribbon.start) or last > end:
            return None
        return self._course.straight(first, last, half, belt)[top % height :][: bottom - top]

    def _read(self, rows: Pixels, top: int, new_from: int, again: bool = True) -> list[Finding]:
        """In the pixels of these rows. The inspector may take a change of light for an end: what it leaves out of
        the rows that are new is shown to it `again`, alone."""
        looks, half = self._inspect(rows), rows.shape[1] // 2
        # Of narrower ones, either two that touch were taken for one board, or a part of the face was left out.
        boards = [look.board for look in looks if look.board and look.board.box.width >= WHOLE_WIDTH * self.width]
        self.refusal = None if boards else looks[0].unusable or Unusable.OTHER
        self._sample = next((look for look in looks if not look.unusable), self._sample or looks[0])
        found = [each for look in looks for each in look.findings]
        if self.refusal:
            self._not_judged(top + new_from, top + len(rows), self.refusal)
            return found
        # The inspector's edges are finer than the cells, unless it has taken some belt for wood.
        widest = (1 + STEADY) * self.width + self._ribbon.cell_width
        self._edges += [(each.box.left - half, each.box.right - half) for each in boards if each.box.width <= widest]
        boxes = sorted((board.box for board in boards), key=lambda box: box.top)
        slack = END_SLACK * self.width + max(abs(board.tilt) for board in boards)
        starts, stops = [0, *(box.bottom for box in boxes)], [*(box.top for box in boxes), len(rows)]
        for start, stop in zip(starts, stops, strict=True):
            if self._full_rows(top + max(start, new_from), top + stop) <= slack:
                continue
            if again:
                rest = self._read(rows[start:stop], top + start, max(0, new_from - start), again=False)
                found += [moved(each, 0, start) for each in rest]
            else:
                self._not_judged(top + max(start, new_from), top + stop, Unusable.OTHER)
        return found

    def _not_judged(self, top: int, bottom: int, reason: Unusable) -> None:
        self._unjudged.append((top, bottom))
        self._reasons[reason] += bottom - top

    def _full_rows(self, top: int, bottom: int) -> int:
        height, start = self._ribbon.cell_height, self._piece.start
        spans = self._piece.spans[max(0, top // height - start) : max(0, bottom // height - start)]
        return height * sum((right - left) * self._ribbon.cell_width > 0.9 * self.width for left, right in spans)

    def draft(self, start_seen: bool, end_seen: bool, belt: tuple[float, ...]) -> Draft:
        self.keep_up(belt, to_the_end=True)
        assert self._sample
        piece, ribbon, height = self._piece, self._ribbon, self._ribbon.cell_height
        spans, usual = np.array(piece.spans), piece.width
        edges = self._edges or [(-self.width // 2, self.width // 2)]
        width = round(median(right - left for left, right in edges))
        left = round(median(left + right for left, right in edges) / 2 - width / 2)
        margin = max(1, round(MARGIN * width))
        # Beyond what was not seen, the picture has no margin.
        to_left, to_right = (
            margin * bool(np.mean(spans[:, side] == limit) < 0.2)
            for side, limit in enumerate((0, ribbon.width // ribbon.cell_width))
        )
        widths = spans[:, 1] - spans[:, 0]
        full = np.flatnonzero(widths >= usual / 2)  # a slanting end is measured at its middle
        start = (piece.start + int(full[0]) * start_seen) * height
        end = (piece.start + (int(full[-1]) + 1 if end_seen else len(spans))) * height
        top, bottom = piece.start * height - margin * start_seen, piece.end * height + margin * end_seen

        size = to_left + width + to_right, bottom - top
        on_it = [found for found in self._findings if 0 <= found.box.left + found.box.width / 2 - left <= width]
        findings = [moved(found, to_left - left, -top) for found in chained(on_it, width)]
        board = Board(Box(to_left, start - top, width, end - start), upright=True)
        look = replace(self._sample, width=size[0], height=size[1], findings=within(findings, *size), board=board)
        swollen = [
            (line * height, (line + 1) * height) for line in piece.start + np.flatnonzero(widths > SWOLLEN * usual)
        ]
        reason = max(self._reasons, key=lambda reason: self._reasons[reason], default=Unusable.OTHER)
        preview = self._overview.picture(to_left - left, piece.start * height - top, size, belt)
        return Draft(look, top, preview, (*self._unjudged, *((int(a), int(b)) for a, b in swollen)), reason)
