"""Arithmetic on the time of many nodes at once. Each has a lane: the period, laid after the others' on one axis."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aggregator.yard.intervals import Span

Numbers = NDArray[np.int64]
_FIRST, _LAST = np.array([-(2**62)]), np.array([2**62])


@dataclass(frozen=True, slots=True)
class Stretches:
    """In order, and no two touch."""

    since: Numbers
    until: Numbers

    @staticmethod
    def joined(since: Numbers, until: Numbers) -> Stretches:
        """Of any that are not empty. It does not matter which end belongs to which start. It sorts them in place."""
        since.sort(kind="stable")
        until.sort(kind="stable")
        apart = np.ones(len(since) + 1, bool)
        apart[1:-1] = since[1:] > until[:-1]
        return Stretches(since, until) if apart.all() else Stretches(since[apart[:-1]], until[apart[1:]])

    @property
    def lengths(self) -> Numbers:
        return self.until - self.since

    def __getitem__(self, chosen: NDArray[np.bool] | slice) -> Stretches:
        return Stretches(self.since[chosen], self.until[chosen])

    def __or__(self, other: Stretches) -> Stretches:
        return self.joined(np.concatenate([self.since, other.since]), np.concatenate([self.until, other.until]))

    def __and__(self, other: Stretches) -> Stretches:
        return _overlaps(_sorted(self.since, other.since), _sorted(self.until, other.until))

    def __sub__(self, other: Stretches) -> Stretches:
        return _overlaps(_sorted(_FIRST, self.since, other.until), _sorted(self.until, other.since, _LAST))

    def touching(self, other: Stretches) -> Stretches:
        """Those that overlap any of the others, whole."""
        return self[other.until.searchsorted(self.since, "right") < other.since.searchsorted(self.until)]


NEVER = Stretches(np.empty(0, np.int64), np.empty(0, np.int64))


class Lanes:
    def __init__(self, period: Span) -> None:
        self.period, self.width = period, period[1] - period[0] + 1  # one more, so that neighbours never touch

    def of(self, spans: Iterable[tuple[int, int, int]]) -> Stretches:
        """Each is a lane, since and until."""
        given = np.array(list(spans), np.int64).reshape(-1, 3)
        return self.placed(given[:, 0], 1, given[:, 1:])

    def placed(self, lanes: Numbers, in_each: Sequence[int] | int, spans: Numbers) -> Stretches:
        """So many of the spans, which are rows of since and until, in each of these lanes in turn."""
        since, until = (edges.clip(*self.period) for edges in spans.T)
        shifts = (lanes * self.width - self.period[0]).repeat(in_each)
        since += shifts
        until += shifts
        left = since < until
        return Stretches.joined(since, until) if left.all() else Stretches.joined(since[left], until[left])

    def split(self, points: Numbers) -> tuple[Numbers, Numbers]:
        """Into their lanes and their times."""
        lanes = points // self.width
        return lanes, points - lanes * self.width + self.period[0]

    def one(self, stretches: Stretches, lane: int) -> Stretches:
        """That lane's, in plain time."""
        own = stretches[slice(*stretches.since.searchsorted([lane * self.width, (lane + 1) * self.width]))]
        shift = self.period[0] - lane * self.width
        return Stretches(own.since + shift, own.until + shift)

    def repeated(self, of_lane_0: Stretches, lanes: Sequence[int]) -> Stretches:
        starts = np.array(sorted(lanes), np.int64)[:, None] * self.width
        return Stretches((starts + of_lane_0.since).ravel(), (starts + of_lane_0.until).ravel())

    def moved(self, stretches: Stretches, to: Mapping[int, int]) -> Stretches:
        """From some lanes into others, where they join what is there."""
        if not to:
            return stretches
        steps = np.zeros(max(to) + 2, np.int64)
        steps[list(to)] = [(new - old) * self.width for old, new in to.items()]
        firsts = stretches.since.searchsorted(np.arange(len(steps)) * self.width)
        shifts = steps.repeat(np.diff(firsts, append=len(stretches.since)))
        return Stretches.joined(stretches.since + shifts, stretches.until + shifts)

    def sums(self, points: Numbers, weights: Numbers | None, lanes: Sequence[int]) -> Numbers:
        """For each of these lanes; without weights, how many points it has. The points are in order."""
        starts = np.array(lanes, np.int64) * self.width
        first, end = points.searchsorted(starts), points.searchsorted(starts + self.width)
        if weights is None:
            return end - first
        so_far = np.cumulative_sum(weights, include_initial=True)
        return so_far[end] - so_far[first]


def is_among(points: Numbers, in_order: Numbers) -> NDArray[np.bool]:
    return in_order.searchsorted(points) < in_order.searchsorted(points, "right")


def distinct(*parts: Numbers) -> Numbers:
    """In order. `np.unique` would not profit from parts that are in order already."""
    whole = _sorted(*parts)
    return whole[np.diff(whole, prepend=_FIRST) > 0]


def _overlaps(since: Numbers, until: Numbers) -> Stretches:
    """Of the sorted edges of two sets: both hold wherever one begins before the one before it has ended."""
    since, until = since[1:], until[:-1]
    both = np.flatnonzero(since < until)
    return Stretches(since.take(both), until.take(both))


def _sorted(*parts: Numbers) -> Numbers:
    (whole := np.concatenate(parts)).sort(kind="stable")  # this kind merges runs that are in order already
    return whole
