"""Log ends as columns of numbers, and the joining of what looks at several scales found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Indices = NDArray[np.intp]

INSIDE = 0.9  # of an end's radius: no other end's centre can lie nearer to its own
BUNDLE = 0.2  # of its area: what holds this much of other ends is a round bundle of logs, not one log
NEAR = 1.0  # diameters of gap between neighbours in a pile


@dataclass(frozen=True)
class Ends:
    corners: Values = field(default_factory=lambda: np.empty((0, 2, 2)))  # x and y of both, in the picture
    confidences: Values = field(default_factory=lambda: np.empty(0))
    scales: Values = field(default_factory=lambda: np.empty(0))  # network pixels a pixel, in the look that found each

    def __len__(self) -> int:
        return len(self.confidences)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        return type(self)(self.corners[chosen], self.confidences[chosen], self.scales[chosen])

    @classmethod
    def of(cls, *parts: Ends) -> Self:
        columns = ((part.corners, part.confidences, part.scales) for part in (Ends(), *parts))
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    @cached_property
    def centres(self) -> Values:
        return (self.corners[:, 0] + self.corners[:, 1]) / 2

    @cached_property
    def sizes(self) -> Values:
        return self.corners[:, 1] - self.corners[:, 0]

    @cached_property
    def diameters(self) -> Values:
        return np.sqrt(self.sizes[:, 0] * self.sizes[:, 1])

    def at_least(self, confidence: float) -> Self:
        return self[self.confidences >= confidence]

    def whole(self, width: int, height: int) -> Self:
        """Those that the edge of a picture of this size does not cut."""
        clearance = np.minimum(self.corners[:, 0], (width, height) - self.corners[:, 1]).min(1)
        return self[clearance * self.scales > 2]


def median(values: Values) -> float:
    """0 of none. For a few hundred values this is ten times quicker than NumPy's."""
    return float(np.sort(values)[len(values) // 2]) if len(values) else 0


def distinct(ends: Ends, sure: float) -> Ends:
    """One end for each log: of two that lie one inside the other, the more confident."""
    outer, inner = _pairs(ends, INSIDE / 2)
    if not len(outer):
        return ends
    held = (ends.confidences[inner] >= sure) & (ends.diameters[inner] < ends.diameters[outer] / 2)
    held_area = np.bincount(outer[held], ends.diameters[inner[held]] ** 2, len(ends))
    beaten = (np.bincount(outer[held], minlength=len(ends)) >= 3) & (held_area > BUNDLE * ends.diameters**2)

    stronger = ends.confidences[outer] >= ends.confidences[inner]
    winners, losers = np.where(stronger, outer, inner), np.where(stronger, inner, outer)
    order = np.argsort(-ends.confidences[winners], kind="stable")
    for winner, loser in zip(winners[order].tolist(), losers[order].tolist(), strict=True):
        beaten[loser] |= not beaten[winner]
    return ends[~beaten]


def neighbours(ends: Ends, sure: float) -> Indices:
    """How many sure ends lie beside each."""
    one, other = _pairs(ends, 1 + NEAR)
    return np.bincount(one[ends.confidences[other] >= sure], minlength=len(ends))


def _pairs(ends: Ends, reach: float) -> tuple[Indices, Indices]:
    """Each end with every other whose centre is within `reach` of its diameters, by a sweep along the pile."""
    if not len(ends):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    centres, reaches = ends.centres.T.copy(), reach * ends.sizes.T.copy()
    axis = int(np.ptp(centres, axis=1).argmax())
    order = centres[axis].argsort()
    first, last = (centres[axis, order].searchsorted(centres[axis] + side * reaches[axis]) for side in (-1, 1))
    ones, others = [], []
    for batch in np.array_split(np.arange(len(ends)), 1 + (last - first).sum() // 100_000):
        counts = (last - first)[batch]
        one = batch.repeat(counts)
        other = order[np.arange(len(one)) + (last[batch] - counts.cumsum()).repeat(counts)]
        apart = sum(
            ((place[other] - place[one]) / span[one]) ** 2 for place, span in zip(centres, reaches, strict=True)
        )
        near = (apart < 1) & (one != other)
        ones.append(one[near])
        others.append(other[near])
    return np.concatenate(ones), np.concatenate(others)
