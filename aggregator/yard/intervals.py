"""Arithmetic on stretches of time."""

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


def gaps(spans: Iterable[Span], period: Span) -> list[Span]:
    edges = [period[0], *(edge for span in merged(spans, period) for edge in span), period[1]]
    return [(since, until) for since, until in zip(edges[::2], edges[1::2], strict=True) if since < until]


def covered(spans: Iterable[Span], period: Span) -> int:
    return sum(until - since for since, until in merged(spans, period))


def within(spans: Iterable[Span], others: Iterable[Span], period: Span) -> list[Span]:
    """The time that is in both."""
    return gaps([*gaps(spans, period), *gaps(others, period)], period)


def without(spans: Iterable[Span], others: Iterable[Span], period: Span) -> list[Span]:
    return gaps([*gaps(spans, period), *others], period)
