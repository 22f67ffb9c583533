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


def trace_of(scored: ScoredEngine, feature: Feature, change: float, is_limited: bool) -> Trace:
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
    return Trace(feature.name, values, _smoothed(values, is_sane), level, noise, as_read, tuple(limits), change)


def _median(values: Floats, otherwise: float) -> float:
    known = values[np.isfinite(values)]
    return float(np.partition(known, len(known) // 2)[len(known) // 2]) if len(known) else otherwise


def _smoothed(values: Floats, usable: Bools) -> Floats:
    smooth, half = np.full_like(values, np.nan), SMOOTHED // 2
    if (count := int(usable.sum())) > half + 1:
        mirrored = np.abs(count - 1 - np.abs(count - 1 - np.arange(-half - 1, count + half + 1)))
        medians = np.sort(sliding_window_view(values[usable][mirrored], SMOOTHED))[:, half]
        smooth[usable] = (medians[:-2] + medians[1:-1] + medians[2:]) / 3
    return smooth


def trend_chart(page: Page, trace: Trace, timeline: Timeline, marks: Marks, size: Size, note: str = "") -> Drawing:
    """`note` stands at the top right."""
    _, names, feature = page.language.gettext, page.names, trace.feature
    height, width, most_ticks = SIZES[size]
    values, smooth, level = (each[timeline.rows] for each in (trace.values, trace.smooth, trace.level))
    top = 22
    up = axes.spanning(_extent(trace, values, smooth, level), top + height, top)
    ticks = up.tick_labels(page.language, height // 15, signed=not trace.as_read)
    description = _("The trend of %(sensor)s.", sensor=names.in_prose(feature))
    left = max(axes.margin_for(list(ticks.values())), 36)
    drawing = Drawing(f"{description} {note}".strip(), top + height + 23, left, 14)
    if size != "beside":
        name = names.sensor(feature) if size == "large" else names.symbol(feature)
        unit = ", ".join(filter(None, (names.unit(feature), trace.as_read and _("as read"))))
        room = min(width + 20, axes.NARROWEST - 20) - text_width(f"{unit} {note}", d.TEXT_SIZE)
        name = shortened(
            name if text_width(name, d.TEXT_SIZE, BOLD) < room else names.symbol(feature), room, d.TEXT_SIZE, BOLD
        )
        axes.add_title(drawing, name)
        drawing.labels.append(Label(unit, 0, 8, shift=text_width(name, d.TEXT_SIZE, BOLD) + 5 - left))
    drawing.labels.append(
        Label(note, 1, 8, "end", colour=d.MUTED if size == "beside" else d.INK, bold=size != "beside")
    )
    timeline.frame(drawing, up, marks, feature, most_ticks)
    if len(rows := np.flatnonzero(np.isfinite(level))):
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), width // 4)).astype(int)]
        x, band = timeline.x[rows], BAND_IN_NOISE * trace.noise
        outline = np.column_stack((np.r_[x, x[::-1]], up.all(np.r_[level[rows] + band, level[rows][::-1] - band])))
        drawing.shapes.append(Areas([outline], d.PALE_BLUE))
    axes.add_value_axis(drawing, up, ticks)

    y, beyond = up.all(values), (values < up.low) | (values > up.high)
    inside = np.isfinite(values) & ~beyond
    diameter = 2.8 if len(values) * 3 < width else 2 if len(values) < 2 * width else 1.5
    sampled = np.flatnonzero(inside)[:: -(len(values) // (3 * width) + 1)]
    drawing.shapes.append(Dots(np.column_stack((timeline.x[sampled], y[sampled])), d.LIGHT_BLUE, diameter))
    drawing.shapes.append(axes.dots(timeline.x[beyond], y[beyond], d.AMBER, 3.2, width))
    drawing.shapes.extend(
        axes.series(timeline.cycles, smooth, timeline.across, up, d.BLUE, 1.4 if diameter > 1.5 else 1, width // 2)
    )
    for limit in trace.limits:
        drawing.shapes.append(Lines([[(0, up(limit)), (1, up(limit))]], d.RED, 1, (5, 3)))
        text = _("Limit %(value)s", value=page.language.reading(limit))
        drawing.labels.append(Label(text, 0, up(limit) + (8 if up(limit) < top + 14 else -7), shift=4, colour=d.RED))
    return drawing


def _extent(trace: Trace, values: Floats, smooth: Floats, level: Floats) -> list[float]:
    """What the scale must hold: the smoothed line with the usual scatter about it, the band and the limits."""
    known, levels = np.isfinite(smooth), level[np.isfinite(level)]
    extent = list(trace.limits)
    if known.any():
        reach = 4.5 * max(_median(np.abs(values - smooth), 0), trace.noise * 0.67)
        usual = np.r_[smooth[known], values[np.abs(values - smooth) <= reach]]
        extent += [usual.min(), usual.max()]
    else:
        middle = _median(values, 0)
        extent += [middle, *values[np.abs(values - middle) <= _WILD * trace.noise]]
    if len(levels):
        band = BAND_IN_NOISE * trace.noise
        extent += [levels.min() - band, levels.max() + band, levels[-1] + 1.1 * trace.change]
    return extent
