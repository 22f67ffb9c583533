"""The score and the forecast over an engine's flights."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.assess.runs import runs
from reportgen.detector.results import ScoredEngine
from reportgen.forecast.results import Track
from reportgen.render.charts import axes
from reportgen.render.charts import drawing as d
from reportgen.render.charts.axes import Scale
from reportgen.render.charts.drawing import Areas, Dots, Drawing, Label, Lines
from reportgen.render.charts.timeline import Band, Marks, Timeline
from reportgen.render.charts.trends import SIZES, Size
from reportgen.render.page import Page

SCORE = ""  # the name of its series, which no sensor has
_LOG_ABOVE = 12  # times the lower threshold, which a linear scale would then sink into the axis
_LOG_FLOOR = 1e-2  # times the lower threshold
_FEWEST_UNSCORED = 3  # in a row, to be shaded: single ones are routine


def score_scale(scores: Floats, page: Page, bottom: float, top: float) -> Scale:
    lower, upper = sorted(max(limit, 1e-12) for limit in (page.context.threshold, page.context.watch_threshold))
    shown = np.append(scores[np.isfinite(scores)], [lower, upper])
    if shown.max() <= _LOG_ABOVE * lower:
        return Scale(0, max(1.06 * shown.max(), 1.3 * upper), bottom, top)
    low = max(min(shown.min(), lower / 2), _LOG_FLOOR * lower) / 1.3
    return Scale(low, 1.3 * max(shown.max(), 2 * upper), bottom, top, is_log=True)


def with_unscored(page: Page, scored: ScoredEngine, marks: Marks) -> Marks:
    cycles, name = scored.history.cycles, page.language.gettext("Not scored")
    spans = [(cycles[row] + 1, cycles[row + 1] - 1) for row in axes.long_gaps(cycles)]
    unscored = runs(np.isnan(scored.scores))
    spans += [(cycles[start], cycles[stop - 1]) for start, stop in unscored if stop - start >= _FEWEST_UNSCORED]
    bands = [Band(int(first), int(last), d.PALE_GREY, "#c9d0d7", name) for first, last in spans]
    return replace(marks, bands=[*(each for each in marks.bands if not each.features), *bands])


def where_it_differs(judged: Floats | None, scores: Floats) -> Floats:
    """The score that the status follows, where it parts from the detector's own, and a row more to join the two."""
    if judged is None:
        return np.full_like(scores, np.nan)
    differs = np.isfinite(judged) & ~np.isclose(judged, scores, rtol=0.02, atol=0)
    return np.where(np.convolve(differs, np.ones(3))[1:-1] > 0, judged, np.nan)


def score_chart(
    page: Page, scored: ScoredEngine, judged: Floats, timeline: Timeline, marks: Marks, size: Size
) -> Drawing:
    language, context, cycles = page.language, page.context, timeline.cycles
    _, (_height, width, most_ticks) = language.gettext, SIZES[size]
    scores, judged, flagged = scored.scores[timeline.rows], judged[timeline.rows], scored.flagged[timeline.rows]
    up = score_scale(np.append(scores, judged), page, 112, 22)
    ticks = up.tick_labels(language, 5)
    description = _("The score by cycle, from cycle %(first)s to %(last)s.", first=cycles[0], last=cycles[-1])
    drawing = Drawing(description, up.start + 20, max(axes.margin_for(list(ticks.values())), 36), 14)
    timeline.frame(drawing, up, marks, SCORE, most_ticks)
    axes.add_value_axis(drawing, up, ticks)
    flag, watch, y = up(context.threshold), up(context.watch_threshold), up.all(scores)
    drawing.shapes.append(Lines([[(0, watch), (1, watch)]], d.AMBER, 1, (1.5, 2.5)))
    drawing.shapes.append(Lines([[(0, flag), (1, flag)]], d.RED, 1, (5, 3)))
    if size == "beside":
        drawing.labels.append(Label(_("Whole history"), 1, 8, "end"))
    else:
        axes.add_title(drawing, _("Score (logarithmic scale)") if up.is_log else _("Score"))
    drawing.shapes.extend(axes.series(cycles, judged, timeline.across, up, d.PURPLE, 1.6, width, (2, 1.6)))
    drawing.shapes.extend(
        axes.series(cycles, scores, timeline.across, up, d.BLUE, 1.3 if len(cycles) < width else 0.7, width)
    )
    drawing.shapes.append(axes.dots(timeline.x[flagged], y[flagged], d.RED, 4 if size == "large" else 3, 2 * width))
    return drawing


def forecast_chart(page: Page, track: Track, timeline: Timeline, marks: Marks) -> Drawing:
    """The forecast as it stood at each flight. An interval with no upper end runs to the top."""
    _, across = page.language.gettext, timeline.across
    rows = np.flatnonzero((track.cycles >= across.low) & np.isfinite(track.low))
    rows = rows[:: -(len(rows) // 200 + 1)][::-1]
    cycles, left, low, high = track.cycles[rows], track.left[rows], track.low[rows], track.high[rows]
    up = Scale(0, 1.08 * max(np.nanmax(np.r_[low, left, high]), 1), 86, 22)
    ticks = up.tick_labels(page.language, 4)
    drawing = Drawing(_("The forecast of cycles left, as it stood at each flight."), up.start + 20, 36, 14)
    axes.add_title(drawing, _("Cycles left"))
    timeline.frame(drawing, up, replace(marks, bands=[]), "", SIZES["large"][2])
    drawing.data.clear()  # the page's script has no forecasts
    x, edges = across.all(cycles), (up.all(low), up.all(np.nan_to_num(high, nan=up.high)))
    stretches = np.split(np.arange(len(x)), axes.long_gaps(cycles) + 1)
    outlines = [
        np.column_stack((np.r_[x[at], x[at][::-1]], np.r_[edges[0][at], edges[1][at][::-1]])) for at in stretches
    ]
    drawing.shapes.append(Areas(outlines, d.PALE_BLUE))
    axes.add_value_axis(drawing, up, ticks)
    drawing.shapes.extend(axes.series(cycles, left, across, up, d.BLUE, 1.4))
    drawing.shapes.append(Dots([(x[-1], up(left[-1]))] if np.isfinite(left[-1]) else [], d.BLUE, 5))
    return drawing
