"""Moves findings from one picture's pixels to another's."""

from collections.abc import Callable
from dataclasses import replace

from protocol.vocabulary import Box, Finding

Mapping = Callable[[int], int]  # never falling


def mapped(found: Finding, x: Mapping, y: Mapping) -> Finding:
    left, top = x(found.box.left), y(found.box.top)
    box = Box(left, top, x(found.box.right) - left, y(found.box.bottom) - top)
    return replace(found, box=box, outline=tuple((x(across), y(down)) for across, down in found.outline))


def moved(found: Finding, across: int, down: int) -> Finding:
    return mapped(found, lambda x: x + across, lambda y: y + down)


def within(findings: list[Finding], width: int, height: int) -> tuple[Finding, ...]:
    """Cut off at the borders of a picture of this size."""
    cut = (mapped(found, lambda x: min(max(x, 0), width), lambda y: min(max(y, 0), height)) for found in findings)
    return tuple(
        replace(found, outline=tuple((min(x, width - 1), min(y, height - 1)) for x, y in found.outline))
        for found in cut
        if found.box.width and found.box.height
    )


def turned(found: Finding) -> Finding:
    """With rows for columns."""
    return replace(found, box=found.box.transposed, outline=tuple((y, x) for x, y in found.outline))
