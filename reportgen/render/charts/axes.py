"""Scales, ticks and keys, shared by all charts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.render.charts.drawing import GREY, GRID, INK, MUTED, TEXT_SIZE, Dots, Drawing, Label, Lines, Point
from reportgen.render.language import Language, decimals_for
from reportgen.render.themes.typeface import BOLD, shortened, text_width

ROW = 16  # the height of a line of labels
NARROWEST = 340  # a chart's width on a phone, or as one of two on paper
_LONG_GAP = 8  # times the usual step between rows
_MOST_POINTS = 600  # in one line; no more can be told apart


@dataclass(frozen=True)
class Scale:
    """Maps values from `low` to `high` onto positions from `start` to `end`."""

    low: float
    high: float
    start: float = 0
    end: float = 1
    is_log: bool = False

    def all(self, values: Floats | Ints | Sequence[float]) -> Floats:
        clipped = np.clip(np.asarray(values, float), self.low, self.high)
        if self.is_log:
            share = np.log(clipped / self.low) / math.log(self.high / self.low)
        else:
            share = (clipped - self.low) / (self.high - self.low)
        positions: Floats = self.start + share * (self.end - self.start)
        return positions

    def __call__(self, value: float) -> float:
        if self.is_log:
            return float(self.all([value])[0])
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return float(self.start + share * (self.end - self.start))

    def ticks(self, most: int, smallest_step: float = 0) -> list[float]:
        """At most about `most` round values."""
        if self.is_log:
            decades = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            multiples = (1, 3) if len(decades) <= most else (1,)
            values = [multiple * 10.0**decade for decade in decades for multiple in multiples]
            inside = [value for value in values if self.low <= value <= self.high]
            return inside[:: math.ceil(len(inside) / (most + 2)) or 1]
        wanted = max((self.high - self.low) / most, smallest_step)
        decade = 10.0 ** math.floor(math.log10(wanted))
        step = next(multiple * decade for multiple in (1, 2, 5, 10) if multiple * decade >= wanted * 0.999)
        return [count * step for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def tick_labels(self, language: Language, most: int, signed: bool = False) -> dict[float, str]:
        ticks = self.ticks(most)
        if self.is_log or len(ticks) < 2:
            return {tick: language.significant(tick, 1, signed) for tick in ticks}
        decimals = decimals_for(ticks[1] - ticks[0], 1)
        return {tick: language.number(tick, decimals if tick else 0, signed) for tick in ticks}


def spanning(values: Floats | Sequence[float], start: float = 0, end: float = 1, padding: float = 0.04) -> Scale:
    """A linear scale that holds the values with a little room."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    room = (high - low) * padding or abs(high) * padding or 1
    return Scale(low - room, high + room, start, end)


def cycle_scale(cycles: Ints) -> Scale:
    room = max(0.01 * float(cycles[-1] - cycles[0]), 0.5)
    return Scale(float(cycles[0]) - room, float(cycles[-1]) + room)


def margin_for(texts: Sequence[str]) -> float:
    return math.ceil(max((text_width(text, TEXT_SIZE) for text in texts), default=0)) + 8


def row_labels(symbols: Sequence[str], width: float = 84) -> list[str]:
    return [shortened(symbol, width, TEXT_SIZE) for symbol in symbols]


def add_title(drawing: Drawing, title: str, width: float = NARROWEST - 14) -> None:
    text = shortened(title, width, TEXT_SIZE, BOLD)
    drawing.labels.append(Label(text, 0, 8, shift=-drawing.left, colour=INK, bold=True))


def add_value_axis(drawing: Drawing, scale: Scale, ticks: dict[float, str]) -> None:
    drawing.shapes.append(Lines([[(0, scale(tick)), (1, scale(tick))] for tick in ticks], GRID, 0.7))
    drawing.labels.extend(Label(text, 0, scale(tick), "end", -6) for tick, text in ticks.items())


def add_bottom_axis(drawing: Drawing, y: float, ticks: dict[float, str], title: str = "") -> None:
    """`ticks` are keyed by position."""
    drawing.shapes.append(Lines([[(0, y), (1, y)], *([(x, y), (x, y + 3)] for x in ticks)], GREY, 0.8))
    drawing.labels.extend(Label(text, x, y + 11, "middle") for x, text in ticks.items())
    if title:
        drawing.labels.append(Label(title, 0.5, y + 11 + ROW - 1, "middle"))


def key_labels(entries: Sequence[tuple[str, str, str]], y: float, left: float, room: float = NARROWEST) -> list[Label]:
    """A key of (glyph, colour, text) from the chart's left edge, wrapped so that it fits the room: a phone's."""
    labels, used = [], 0.0
    for sign, colour, text in entries:
        indent = text_width(sign, TEXT_SIZE, BOLD) + 3
        width = indent + text_width(text, TEXT_SIZE)
        if used and used + width > room:
            used, y = 0, y + ROW
        labels.append(Label(sign, 0, y, shift=used - left, colour=colour, bold=True))
        labels.append(Label(text, 0, y, shift=used + indent - left, colour=MUTED))
        used += width + 11
    return labels


def points(x: Floats, y: Floats) -> list[Point]:
    return list(zip(x.tolist(), y.tolist(), strict=True))


def series(
    cycles: Ints,
    values: Floats,
    across: Scale,
    up: Scale,
    colour: str,
    width: float,
    most: int = _MOST_POINTS,
    dash: tuple[float, float] | None = None,
) -> list[Lines | Dots]:
    """A line that breaks at a long gap, so that none is drawn as data."""
    known = np.flatnonzero(np.isfinite(values))
    if not len(known):
        return []
    stretches = np.split(known, long_gaps(cycles[known]) + 1)
    x, y = across.all(cycles), up.all(values)
    kept = [_extremes(rows, y, math.ceil(len(known) / most)) for rows in stretches]
    paths = [np.column_stack((x[rows], y[rows])) for rows in kept]
    return [
        Lines([path for path in paths if len(path) > 1], colour, width, dash),
        Dots([(path[0, 0], path[0, 1]) for path in paths if len(path) == 1], colour, 2.2 * width),
    ]


def long_gaps(cycles: Ints) -> Ints:
    """The rows that are followed by more missing flights than an export routinely lacks."""
    steps = np.diff(cycles)
    if not len(steps):
        return steps
    return np.flatnonzero(steps > _LONG_GAP * np.partition(steps, len(steps) // 4)[len(steps) // 4])


def dots(x: Floats, y: Floats, colour: str, diameter: float, width: float = 1000) -> Dots:
    """Without the dots that others would hide in a plot about `width` pixels wide."""
    cells = (x * width / diameter).astype(int) * 10_000 + (y / min(diameter, 2.5)).astype(int)
    shown = np.unique(cells, return_index=True)[1]
    return Dots(np.column_stack((x[shown], y[shown])), colour, diameter)


def _extremes(rows: Ints, y: Floats, thinning: int) -> Ints:
    """The ends, and the highest and lowest of every few rows: thinning must not hide a spike."""
    if thinning <= 1:
        return rows
    size = 2 * thinning
    groups = np.pad(rows, (0, -len(rows) % size), mode="edge").reshape(-1, size)
    each = np.arange(len(groups))
    chosen = [rows[[0, -1]], groups[each, y[groups].argmin(axis=1)], groups[each, y[groups].argmax(axis=1)]]
    return np.unique(np.concatenate(chosen))
