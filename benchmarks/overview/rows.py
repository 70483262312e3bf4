"""What a row measures, what it should reach, and how it is printed."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from benchmarks.overview.inputs import Inputs

LINEAR = 12  # times as much for ten times the size, since no two timings agree
HEADINGS = "Row", "Time", "Memory", "Time at 10x", "Memory at 10x", "Baseline", "Speed against it", "Target", "Met"


class Absent(Exception):
    """Something that a row needs is not on this machine."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    baseline_s: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.baseline_s and self.baseline_s / self.seconds


class Target(NamedTuple):
    words: str
    is_met: Callable[[Sequence[Cost]], bool | None]  # None if there is no telling


def within(seconds: float) -> Target:
    return Target(_time(seconds), lambda costs: all(cost.seconds <= seconds for cost in costs))


def faster(ratio: float) -> Target:
    def is_met(costs: Sequence[Cost]) -> bool | None:
        ratios = [cost.ratio for cost in costs if cost.ratio]
        return min(ratios) >= ratio if ratios else None

    return Target(f"{ratio:g}x", is_met)


def _is_linear(costs: Sequence[Cost]) -> bool:
    return costs[1].seconds <= LINEAR * costs[0].seconds and costs[1].megabytes <= LINEAR * costs[0].megabytes


FLAT = Target("flat memory", lambda costs: costs[1].megabytes <= 1.05 * costs[0].megabytes)


class Row(NamedTuple):
    name: str  # with its usual size
    measure: Callable[[Inputs, int], Cost]  # at so many times that
    baseline: str = ""
    target: Target | None = None  # besides linear growth
    sizes: tuple[int, ...] = (1, 10)

    def has(self, word: str) -> bool:
        return word.casefold() in self.name.casefold()


def cells(row: Row, costs: Sequence[Cost] | str) -> list[str]:
    """`costs` may be the reason why there are none."""
    targets = [row.target] * bool(row.target) + [Target("linear", _is_linear)] * (len(row.sizes) > 1)
    wanted = ", ".join(target.words for target in targets)
    if isinstance(costs, str):
        return [row.name, "", "", "", "", row.baseline, "", wanted, costs]
    usual, grown = costs[0], ["", ""]
    for large in costs[1:]:
        grown[0] = f"{_time(large.seconds)} ({large.seconds / usual.seconds:.1f}x)"
        grown[1] = f"{large.megabytes:.0f} MB ({large.megabytes / usual.megabytes:.2f}x)"
    ratios = "; ".join(f"{cost.ratio:.{3 if cost.ratio >= 1 else 2}g}x" for cost in costs if cost.ratio)
    met = {target.words: target.is_met(costs) for target in targets}
    missed = ", ".join(words for words, is_met in met.items() if is_met is False)
    verdict = f"NO: {missed}" if missed else "unknown" if None in met.values() else "yes"
    against = ratios or "it is absent" * bool(row.baseline)
    return [row.name, _time(usual.seconds), f"{usual.megabytes:.0f} MB", *grown, row.baseline, against, wanted, verdict]


def table(lines: Sequence[Sequence[str]]) -> str:
    """In Markdown, with its columns in line."""
    widths = [max(map(len, column)) for column in zip(HEADINGS, *lines, strict=True)]
    every = HEADINGS, ["-" * width for width in widths], *lines
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in every)


def _time(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"
