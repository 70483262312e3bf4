"""How well outlines cover the labelled shapes, counted in the pixels of the labels' frame."""

from collections.abc import Iterable, Sequence
from math import hypot
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from model_training.evaluation.result import Outlines
from model_training.labelled import Label, Labelled
from protocol.vocabulary import Box, Finding, Kind, Look

BOUNDARY_TOLERANCE = 0.0075  # of the frame's diagonal, as is usual for boundary F
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))

Mask = NDArray[np.bool_]


class Cover(NamedTuple):
    """Counts of pixels, which add up over pictures."""

    labelled: int = 0
    drawn: int = 0
    both: int = 0
    labelled_edge: int = 0
    labelled_edge_met: int = 0
    drawn_edge: int = 0
    drawn_edge_met: int = 0

    @classmethod
    def total(cls, covers: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*covers, strict=True)))

    def figures(self) -> Outlines:
        if not self.labelled:
            return Outlines()
        precision = self.drawn_edge_met / max(1, self.drawn_edge)
        recall = self.labelled_edge_met / max(1, self.labelled_edge)
        return Outlines(
            jaccard=self.both / (self.labelled + self.drawn - self.both),
            dice=2 * self.both / (self.labelled + self.drawn),
            boundary_f=2 * precision * recall / (precision + recall) if precision else 0.0,
        )


def has_shapes(truth: Labelled) -> bool:
    return any(label.shape is not None for label in truth.labels)


def covers(truth: Labelled, look: Look) -> dict[Kind | None, Cover]:
    """For each kind in the picture, and under None for any kind. Where only a box was labelled, nothing counts."""
    if truth.labels and not has_shapes(truth):
        return {}
    drawn = [shape for finding in look.findings if (shape := _as_label(finding, look, truth))]
    shaped = [label for label in truth.labels if label.shape is not None]
    boxes = [label.box for label in truth.labels if label.shape is None]
    tolerance = max(1, BOUNDARY_TOLERANCE * hypot(truth.width, truth.height))
    by_kind: dict[Kind | None, Cover] = {
        kind: _cover(_of(kind, shaped), _of(kind, drawn), boxes, tolerance)
        for kind in {label.kind for label in (*shaped, *drawn)}
    }
    if by_kind:
        by_kind[None] = _cover(shaped, drawn, boxes, tolerance) if len(by_kind) > 1 else Cover.total(by_kind.values())
    return by_kind


def _of(kind: Kind, labels: Sequence[Label]) -> list[Label]:
    return [label for label in labels if label.kind is kind]


def _as_label(finding: Finding, look: Look, truth: Labelled) -> Label | None:
    """In the labels' frame. A log end has no outline: it is drawn and measured as the ellipse in its box."""
    scale = np.array([truth.width / look.width, truth.height / look.height])
    if finding.kind is Kind.LOG_END:
        low, size = np.reshape(finding.box, (2, 2)) * scale
        box = Box(*np.floor(low).astype(int).tolist(), *(np.ceil(size).astype(int) + 1).tolist())
        across, down = (
            (np.arange(box[axis], box[axis] + box[axis + 2]) + 0.5 - low[axis]) / size[axis] - 0.5 for axis in (0, 1)
        )
        return Label(finding.kind, box, np.hypot(across, down[:, None]) <= 0.5)
    if not finding.outline:
        return None
    points = np.rint((np.array(finding.outline) + 0.5) * scale - 0.5).astype(np.int32)
    box = Box(*cv2.boundingRect(points))
    shape = np.zeros((box.height, box.width), np.uint8)
    cv2.fillPoly(shape, [points], 1, offset=(-box.left, -box.top))
    return Label(finding.kind, box, shape.view(np.bool_))


def _cover(shaped: Sequence[Label], drawn: Sequence[Label], boxes: Sequence[Box], tolerance: float) -> Cover:
    corners = [corner for label in (*shaped, *drawn) for corner in (label.box[:2], (label.box.right, label.box.bottom))]
    span = Box(*cv2.boundingRect(np.array(corners, np.int32)))
    counted = np.ones((span.height, span.width), np.bool_)
    for box in boxes:
        rows, columns = _moved(box, span).slices
        counted[max(0, rows.start) : max(0, rows.stop), max(0, columns.start) : max(0, columns.stop)] = False
    (labelled, labelled_edge), (found, found_edge) = _painted(shaped, span), _painted(drawn, span)
    found &= counted | labelled
    found_edge &= counted | labelled
    masks = (
        *(labelled, found, labelled & found),
        *(labelled_edge, labelled_edge & _near(found_edge, tolerance)),
        *(found_edge, found_edge & _near(labelled_edge, tolerance)),
    )
    return Cover(*(int(np.count_nonzero(mask)) for mask in masks))


def _moved(box: Box, span: Box) -> Box:
    return Box(box.left - span.left, box.top - span.top, box.width, box.height)


def _painted(labels: Sequence[Label], span: Box) -> tuple[Mask, Mask]:
    """Areas and edges. Each shape keeps its own edge, also where it touches another."""
    area, edge = np.zeros((2, span.height, span.width), np.bool_)
    for label in labels:
        place, shape = _moved(label.box, span).slices, np.asarray(label.shape, np.uint8)
        area[place] |= shape > 0
        edge[place] |= shape > cv2.erode(shape, CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return area, edge


def _near(edge: Mask, tolerance: float) -> Mask:
    if not edge.any():
        return edge
    return np.asarray(cv2.distanceTransform((~edge).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= tolerance)
