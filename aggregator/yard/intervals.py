"""Arithmetic on a few stretches of time. For those of a whole fleet, see lanes.py."""

from collections.abc import Iterable

Span = tuple[int, int]


def merged(spans: Iterable[Span], period: Span) -> list[Span]:
    """The parts within `period`, in order, with no two touching."""
    joined: list[Span] = []
    for since, until in sorted(spans):
        since, until = max(since, period[0]), min(until, period[1])
        if since >= until:
            continue
        if joined and since <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(until, joined[-1][1]))
        else:
            joined.append((since, until))
    return joined


def covered(spans: Iterable[Span], period: Span) -> int:
    return sum(until - since for since, until in merged(spans, period))
