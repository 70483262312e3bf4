"""A model's plots, as SVG. They use no style sheet, so they look alike in a page and in a file."""

import math
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from aggregator.quality.model import LEAST_SPREAD, CrossValidation, Errors, Method, Model

WIDTH, HEIGHT = 420, 320
LEFT, RIGHT, TOP, BOTTOM = 62, 405, 48, 274
INK, QUIET, GRID, MARK = "#1d2621", "#56625b", "#dfe2db", "#1f6448"
WORDS = {
    "network": "BP network",
    "linear": "Linear fit",
    "weighted_average": "Weighted average",
    "measured": "Measured",
    "predicted": "Predicted",
    "relative_error": "Mean relative error",
    "rms_error": "RMS error",
    "search": "Search for the hidden size",
    "hidden_size": "Hidden size",
    "pieces": "Share of pieces (%)",
}


class _Axis:
    """Widened to round numbers."""

    def __init__(self, label: str, values: Sequence[float], start: int, end: int) -> None:
        low, high = min(values), max(values)
        span = max(high - low, abs(high) / 1000, LEAST_SPREAD)
        power = 10 ** math.floor(math.log10(span / 6))
        step = next(power * each for each in (1, 2, 5, 10, 20) if power * each >= span / 6)
        first = math.floor(low / step)
        self.ticks: list[float] = [step * each for each in range(first, max(math.ceil(high / step), first + 1) + 1)]
        self.label, self._start, self._end = label, start, end

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self._start + share * (self._end - self._start), 1)


def panels(model: Model, words: Mapping[str, str] = WORDS) -> list[str]:
    """Predicted against measured for each method, and the search; or, without a target, how the values lie."""
    if not (model.learnt and model.cross_validation and model.target):
        return [_histogram(model.averages or [], words)]
    measured, predicted = model.learnt.measured, model.learnt.predicted
    every = [*measured, *(value for each in predicted.values() for value in each)]
    across = _Axis(f"{words['measured']}: {model.target.name[:40]}", every, LEFT, RIGHT)
    up = _Axis(words["predicted"], every, BOTTOM, TOP)
    ideal = f'<path d="M{LEFT} {BOTTOM}L{RIGHT} {TOP}" stroke="{INK}" stroke-dasharray="5 4"/>'
    look = f'stroke="{MARK}" stroke-width="{3 if len(measured) > 200 else 5}" stroke-linecap="round" opacity=".7"'
    drawn = []
    for method, errors in model.cross_validation.errors().items():
        dots = "".join(f"M{across(x)} {up(y)}h.1" for x, y in zip(measured, predicted[method], strict=True))
        drawn.append(_panel(words[method], _caption(errors, words), across, up, f'<path d="{dots}" {look}/>{ideal}'))
    return [*drawn, _search(model.cross_validation, words)]


def plot(model: Model) -> str:
    """The panels in one picture."""
    drawn = panels(model)
    width, height = WIDTH * min(len(drawn), 2), HEIGHT * math.ceil(len(drawn) / 2)
    places = (f'<svg x="{at % 2 * WIDTH}" y="{at // 2 * HEIGHT}" width="{WIDTH}" height="{HEIGHT}">' for at in range(4))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="sans-serif"><rect width="100%" height="100%" fill="#fff"/>'
        f"{''.join(f'{place}{each}</svg>' for place, each in zip(places, drawn, strict=False))}</svg>\n"
    )


def _caption(errors: Errors, words: Mapping[str, str]) -> str:
    if errors.mean_relative_error is None:
        return f"{words['rms_error']} {errors.rms_error:.4g} · R {errors.r:.3f}"
    return f"{words['relative_error']} {errors.mean_relative_error:.1%} · R {errors.r:.3f}"


def _search(validation: CrossValidation, words: Mapping[str, str]) -> str:
    errors = {each.hidden_size: each.rms_error for each in validation.search}
    across = _Axis(words["hidden_size"], list(errors), LEFT, RIGHT)
    up = _Axis(words["rms_error"], [0, *errors.values()], BOTTOM, TOP)
    points = " ".join(f"{across(size)},{up(error)}" for size, error in errors.items())
    marks = f'<polyline points="{points}" fill="none" stroke="{MARK}" stroke-width="2"/>'
    for size, error in errors.items():
        radius = 7 if size == validation.hidden_size else 3
        marks += f'<circle cx="{across(size)}" cy="{up(error)}" r="{radius}" fill="{MARK}"/>'
    return _panel(words["search"], f"{words['hidden_size']} {validation.hidden_size}", across, up, marks)


def _histogram(values: list[float], words: Mapping[str, str]) -> str:
    counts, edges = (each.tolist() for each in np.histogram(values, 20, (0, 1)))
    shares = [100 * count / len(values) for count in counts]
    across = _Axis(words[Method.WEIGHTED_AVERAGE], [0, 1], LEFT, RIGHT)
    up = _Axis(words["pieces"], [0, *shares], BOTTOM, TOP)
    bars = (
        f"M{across(edges[at])} {BOTTOM}V{up(share)}H{across(edges[at + 1])}V{BOTTOM}z"
        for at, share in enumerate(shares)
    )
    return _panel(across.label, "", across, up, f'<path d="{"".join(bars)}" fill="{MARK}" stroke="#fff"/>')


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" {more}>{escape(text)}</text>'


def _panel(title: str, caption: str, across: _Axis, up: _Axis, marks: str) -> str:
    grid = [f"M{across(tick)} {TOP}V{BOTTOM}" for tick in across.ticks]
    grid += [f"M{LEFT} {up(tick)}H{RIGHT}" for tick in up.ticks]
    texts = [
        _text(LEFT, 19, title, "start", f'fill="{INK}" font-size="15" font-weight="600"'),
        _text(LEFT, 37, caption, "start"),
        _text((LEFT + RIGHT) / 2, HEIGHT - 10, across.label),
        _text(-(TOP + BOTTOM) / 2, 14, up.label, more='transform="rotate(-90)"'),
        *(_text(across(tick), BOTTOM + 16, f"{tick:g}") for tick in across.ticks),
        *(_text(LEFT - 5, up(tick) + 4, f"{tick:g}", "end") for tick in up.ticks),
    ]
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(f"{title}. {caption}")}" font-size="12" '
        f'fill="{QUIET}"><path d="{"".join(grid)}" stroke="{GRID}"/>{marks}{"".join(texts)}</svg>'
    )
