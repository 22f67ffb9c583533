"""One parameter over an engine's flights."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportgen.arrays import Bools, Floats
from reportgen.detector.level.fillers import is_filler
from reportgen.detector.results import ScoredEngine
from reportgen.fleet.history import Feature
from reportgen.render.charts import axes
from reportgen.render.charts import drawing as d
from reportgen.render.charts.drawing import Areas, Dots, Drawing, Label, Lines
from reportgen.render.charts.timeline import Marks, Timeline
from reportgen.render.page import Page
from reportgen.render.themes.typeface import BOLD, shortened, text_width

BAND_IN_NOISE = 2  # half the healthy band's width
SMOOTHED = 9  # flights in the running median, which keeps a step sharp and ignores a glitch
_TOP = 22  # of the plot, beneath its heading
_WILD = 100  # standard deviations: no engine reads this, so however long it lasts it must not set the scale
_NEAR_LIMIT = 10  # standard deviations

Size = Literal["large", "beside", "third", "small"]
# The height of the plot, about its width on paper, and the ticks that fit beneath it on a phone.
SIZES: dict[Size, tuple[int, int, int]] = {
    "large": (80, 400, 5),
    "beside": (80, 200, 3),
    "third": (80, 190, 3),
    "small": (44, 130, 2),
}


@dataclass(frozen=True, eq=False)
class Trace:
    feature: str
    values: Floats  # the difference from the fleet's healthy value at each flight's condition, or else `as_read`
    smooth: Floats
    level: Floats  # the middle of the healthy band: what the detector compared with
    noise: float
    as_read: bool  # a limit holds for the reading itself, so a parameter that is near one is not corrected
    limits: tuple[float, ...]
    change: float  # its present move, which the scale must hold even if it is one flight old

    @property
    def has_values(self) -> bool:
        return bool(np.isfinite(self.values).any())


def trace_of(scored: ScoredEngine, feature: Feature, change: float, is_limited: bool, onset: int) -> Trace:
    """The line is not smoothed across the row `onset`, so that a step shows at its own flight."""
    column = scored.features.index(feature.name)
    readings, expected = scored.readings[:, column], scored.expected[:, column]
    noise, latest = _median(scored.noise[-200:, column], 1), _median(readings[-SMOOTHED:], np.nan)
    limits = sorted((each for each in (feature.low, feature.high) if each is not None), key=lambda at: abs(at - latest))
    limits = [each for each in limits if abs(each - latest) < _NEAR_LIMIT * noise] or limits[:is_limited]
    as_read = bool(limits) or bool(np.isnan(expected).all())
    values = readings if as_read else readings - expected
    usual = _median(values, 0)
    is_sane = np.abs(values - usual) <= max(_WILD * noise, 3 * abs(change))
    is_sane &= ~is_filler(readings, readings - values + usual, np.full_like(values, noise))
    level = np.full_like(values, np.nan) if as_read else scored.healthy[:, column] - expected
    smooth = np.concatenate([_smoothed(values[rows], is_sane[rows]) for rows in (slice(onset), slice(onset, None))])
    return Trace(feature.name, values, smooth, level, noise, as_read, tuple(limits), change)


def _median(values: Floats, otherwise: float) -> float:
    known = values[np.isfinite(values)]
    return float(np.partition(known, len(known) // 2)[len(known) // 2]) if len(known) else otherwise


def _smoothed(values: Floats, usable: Bools) -> Floats:
    smooth, half = np.full_like(values, np.nan), SMOOTHED // 2
    if (count := int(usable.sum())) > half + 1:
        mirrored = np.abs(count - 1 - np.abs(count - 1 - np.arange(-half - 1, count + half + 1)))
        medians = np.sort(sliding_window_view(values[usable][mirrored], SMOOTHED))[:, half]
        smooth[usable] = (medians[:-2] + medians[1:-1] + medians[2:]) / 3
    elif count:
        smooth[usable] = np.median(values[usable])
    return smooth


def trend_chart(page: Page, trace: Trace, timeline: Timeline, marks: Marks, size: Size, note: str = "") -> Drawing:
    """`note` stands at the top right."""
    height, width, most_ticks = SIZES[size]
    values, smooth, level = (each[timeline.rows] for each in (trace.values, trace.smooth, trace.level))
    up = axes.spanning(_extent(trace, values, smooth, level), _TOP + height, _TOP)
    choices = (up.tick_labels(page.language, height // room, signed=not trace.as_read) for room in (15, 10, 7))
    ticks = next((each for each in choices if len(each) > 1), {})
    description = page.language.gettext("The trend of %(sensor)s.", sensor=page.names.in_prose(trace.feature))
    left = max(axes.margin_for(list(ticks.values())), 36)
    drawing = Drawing(f"{description} {note}".strip(), up.start + 23, left, 14)
    _add_heading(drawing, page, trace, size, note)
    timeline.frame(drawing, up, marks, trace.feature, most_ticks)
    if len(band := _thinned(timeline.x, level, width // 8)):
        x, middle, half = band[:, 0], band[:, 1], BAND_IN_NOISE * trace.noise
        y = up.all(np.concatenate((middle + half, middle[::-1] - half)))
        drawing.shapes.append(Areas([np.column_stack((np.concatenate((x, x[::-1])), y))], d.PALE_BLUE))
    axes.add_value_axis(drawing, up, ticks)

    beyond = (values < up.low) | (values > up.high)
    diameter = 2.8 if len(values) * 3 < width else 2 if len(values) < 2 * width else 1.6
    rows = np.flatnonzero(np.isfinite(values) & ~beyond)[:: -(len(values) // (2 * width) + 1)]
    drawing.shapes.append(Dots(np.column_stack((timeline.x[rows], up.all(values[rows]))), d.LIGHT_BLUE, diameter))
    if beyond.any():
        drawing.shapes.append(axes.dots(timeline.x[beyond], up.all(values[beyond]), d.AMBER, 2.8, width))
    known = np.flatnonzero(np.isfinite(smooth))
    stretches = (rows for rows in np.split(known, axes.long_gaps(timeline.cycles[known]) + 1) if len(rows) > 1)
    lines = [_thinned(timeline.x[rows], smooth[rows], 70 * len(rows) // len(known) + 1) for rows in stretches]
    drawing.shapes.append(Lines([np.column_stack((each[:, 0], up.all(each[:, 1]))) for each in lines], d.BLUE, 1.4))
    drawing.shapes.append(Lines([[(0, up(limit)), (1, up(limit))] for limit in trace.limits], d.RED, 1, (5, 3)))
    return drawing


def _add_heading(drawing: Drawing, page: Page, trace: Trace, size: Size, note: str) -> None:
    names, is_beside = page.names, size == "beside"
    drawing.labels.append(Label(note, 1, 8, "end", colour=d.MUTED if is_beside else d.INK, bold=not is_beside))
    if is_beside:
        return
    unit = ", ".join(
        filter(None, (names.unit(trace.feature), page.language.gettext("as read") if trace.as_read else ""))
    )
    room = min(SIZES[size][1] + 30, axes.NARROWEST - 10) - text_width(f"{unit} {note}", d.TEXT_SIZE)
    name = names.sensor(trace.feature)
    if size == "small" or text_width(name, d.TEXT_SIZE, BOLD) > room:
        name = shortened(names.symbol(trace.feature), room, d.TEXT_SIZE, BOLD)
    axes.add_title(drawing, name)
    drawing.labels.append(Label(unit, 0, 8, shift=text_width(name, d.TEXT_SIZE, BOLD) + 5 - drawing.left))


def _thinned(x: Floats, y: Floats, most: int) -> Floats:
    """The known points or, of more than `most`, the ends and the means of equal groups: a long line stays smooth."""
    known = np.isfinite(y)
    points = np.column_stack((x[known], y[known]))
    if len(points) <= most:
        return points
    edges = np.linspace(0, len(points), most + 1).astype(int)
    means = np.add.reduceat(points, edges[:-1]) / np.diff(edges)[:, None]
    return np.concatenate(([[points[0, 0], means[0, 1]]], means, points[-1:]))


def _extent(trace: Trace, values: Floats, smooth: Floats, level: Floats) -> list[float]:
    """What the scale must hold: the smoothed line with the usual scatter about it, the band and the limits."""
    known, levels = np.isfinite(smooth), level[np.isfinite(level)]
    extent = list(trace.limits)
    if known.any():
        reach = 6 * max(_median(np.abs(values - smooth), 0), trace.noise * 0.67)
        usual = np.concatenate((smooth[known], values[np.abs(values - smooth) <= reach]))
        extent += [usual.min(), usual.max()]
    else:
        extent.append(_median(values, 0))
    if len(levels):
        band = BAND_IN_NOISE * trace.noise
        extent += [levels.min() - band, levels.max() + band, levels[-1] + 1.1 * trace.change]
    return extent
