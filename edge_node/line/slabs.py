"""Inspects a board that is carried lengthwise, as it passes, in slabs that overlap."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from statistics import median

import cv2
import numpy as np

from edge_node.line.course import Course
from edge_node.line.draft import Draft
from edge_node.line.merging import across_seam, chained
from edge_node.line.pieces import Piece
from edge_node.line.placing import moved, within
from edge_node.line.ribbon import Ribbon
from edge_node.picture import Pixels, sample
from edge_node.vision.view import WHITE
from protocol.vocabulary import Board, Box, Finding, Look, Unusable

# Shares of the board's width. The network sees a slab's overlap twice, so a longer slab is cheaper, but slower to end.
SLAB, OVERLAP = 0.9, 0.18
MARGIN = 0.08
STEADY = 0.04  # a slab keeps its size unless the board changes by more: each new size costs the network time
END_SLACK = 0.05  # the inspector may leave out this much at a slab's end, and more at a slanting end of the board
SWOLLEN = 1.3  # a line that is this much wider shows something else over or against the board
PREVIEW_WIDTH_PX = 160
GLARE = 0.6  # of a row, pure white


class Slabs:
    """Findings are kept in the ribbon's rows, and in columns from the board's middle."""

    def __init__(
        self, piece: Piece, ribbon: Ribbon, inspect: Callable[[Pixels], tuple[Look, ...]], stretch: float
    ) -> None:
        """Slabs are `stretch` times as long, for cameras whose pixels are."""
        self._piece, self._ribbon, self._inspect, self._stretch = piece, ribbon, inspect, stretch
        self._course = Course(piece, ribbon)
        self.width = self._first_width = self._width_of(0)
        self._done, self._due = 0, self._lines(SLAB)  # lines of the piece
        self._findings: list[Finding] = []
        self._edges: list[tuple[int, int]] = []  # in each slab that was judged
        self._unjudged: list[tuple[int, int]] = []
        self._reasons = Counter[Unusable]()
        self._sample: Look | None = None
        self._previews: list[Pixels] = []
        self.refusal: Unusable | None = None  # of the latest slab

    def keep_up(self, belt: tuple[float, ...], to_the_end: bool = False) -> None:
        """Inspects the slabs that have passed."""
        while (lines := len(self._piece.spans)) >= (self._done + 1 if to_the_end else self._due):
            self._advance(min(self._due, lines), belt)
            self._due = self._done + max(1, self._lines(SLAB) - self._lines(OVERLAP))

    @property
    def first_row_needed(self) -> int:
        return (self._piece.start + max(0, self._done - self._lines(SLAB))) * self._ribbon.cell_height

    def _lines(self, share: float) -> int:
        return max(1, round(share * self._stretch * self.width / self._ribbon.cell_height))

    def _width_of(self, first: int) -> int:
        widths = [right - left for left, right in self._piece.spans[first:]]
        return round(median(widths) * self._ribbon.cell_width)

    def _advance(self, last: int, belt: tuple[float, ...]) -> None:
        """A board's last slab reaches further back than the others, so as to keep its size."""
        piece, ribbon = self._piece, self._ribbon
        first = max(0, last - self._lines(SLAB), ribbon.start // ribbon.cell_height - piece.start)
        if abs((width := self._width_of(first)) - self.width) > STEADY * self.width + ribbon.cell_width:
            self.width = width
        half = round((0.5 + MARGIN) * self.width)
        slab = self._course.straight(first, last, half, belt)
        top, seam, bottom = ((piece.start + line) * ribbon.cell_height for line in (first, self._done, last))
        looks = self._inspect(slab)
        found = [moved(finding, -half, top) for look in looks for finding in look.findings]
        if self.refusal or looks[0].unusable or not self._done:
            self._findings += found
        else:
            self._findings = across_seam(self._findings, found, top, seam, self.width)
        self._account(looks, half, top, seam, bottom)
        self._keep_preview(slab[seam - top :], seam, belt)
        self._done = last

    def _account(self, looks: tuple[Look, ...], half: int, top: int, seam: int, bottom: int) -> None:
        """For the rows from `seam` on, which are new."""
        look = looks[0]
        # Two boards that touch have been taken for one, and their knots cannot be set against its width.
        self.refusal = look.unusable or (Unusable.OTHER if len(looks) > 1 else None)
        if self._sample is None or not look.unusable:
            self._sample = look
        if self.refusal or look.board is None:
            self._reasons[self.refusal or Unusable.OTHER] += bottom - seam
            self._unjudged.append((seam, bottom))
            return
        box, slack = look.board.box, END_SLACK * self.width + abs(look.board.tilt)
        # The inspector's edges are finer than the cells, unless it has taken some belt for wood.
        if box.width <= (1 + STEADY) * self.width + self._ribbon.cell_width:
            self._edges.append((box.left - half, box.right - half))
        for start, stop in ((seam, top + box.top), (top + box.bottom, bottom)):
            if self._full_rows(start, stop) > slack:
                self._unjudged.append((start, stop))

    def _full_rows(self, top: int, bottom: int) -> int:
        height, start = self._ribbon.cell_height, self._piece.start
        spans = self._piece.spans[max(0, top // height - start) : max(0, bottom // height - start)]
        return height * sum((right - left) * self._ribbon.cell_width > 0.9 * self.width for left, right in spans)

    def _keep_preview(self, rows: Pixels, top: int, belt: tuple[float, ...]) -> None:
        """It also shows rows in glare, which are too few for the inspector to refuse a whole slab."""
        scale = min(1, PREVIEW_WIDTH_PX / self._first_width)
        height = max(1, round((top + len(rows)) * scale) - round(top * scale))
        small = sample(rows, max(1, round(rows.shape[1] * scale)), height)
        self._previews.append(small)
        white = cv2.inRange(small, (WHITE,) * 3, (255,) * 3).mean(1) > 255 * GLARE
        for start, stop in np.flatnonzero(np.diff(white, prepend=False, append=False)).reshape(-1, 2) / scale:
            self._unjudged.append((top + round(start), top + round(stop)))
            self._reasons[Unusable.BLOWN_OUT] += round(stop - start)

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
        preview = self._preview(left - to_left, top - piece.start * height, size, belt)
        return Draft(look, top, preview, (*self._unjudged, *((int(a), int(b)) for a, b in swollen)), reason)

    def _preview(self, left: int, top: int, size: tuple[int, int], belt: tuple[float, ...]) -> Pixels:
        scale = min(1, PREVIEW_WIDTH_PX / self._first_width)
        preview = np.empty((max(1, round(size[1] * scale)), max(1, round(size[0] * scale)), 3), np.uint8)
        preview[:] = np.full_like(preview[:1], belt)
        row = round(-top * scale)
        for part in self._previews:
            column = round(-left * scale - part.shape[1] / 2)
            room = preview[row : row + len(part), max(0, column) : max(0, column + part.shape[1])]
            room[:] = part[: len(room), max(0, -column) :][:, : room.shape[1]]
            row += len(part)
        return preview
