"""The fleet report's own charts: each engine's small trend, and the plan's timeline."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from reportgen.assess.results import Status
from reportgen.forecast.results import Forecast, Plan
from reportgen.render.charts import axes
from reportgen.render.charts import drawing as d
from reportgen.render.charts.drawing import Areas, Dots, Drawing, Label, Lines, box
from reportgen.render.inputs import EngineSummary
from reportgen.render.page import Page

TREND_FLIGHTS = 100
_TREND_HEIGHT = 16
_TREND_POINTS = 50
_PLAN_ROW = 17
_COLOURS = {
    Status.ALERT: (d.RED, d.PALE_RED),
    Status.CHECK_DATA: (d.PURPLE, "#ddd5ee"),
    Status.NOT_ASSESSED: (d.MUTED, d.GRID),
    Status.WATCH: (d.AMBER, "#f6e0ae"),
    Status.NORMAL: (d.BLUE, d.PALE_BLUE),
}


def trends(page: Page, engines: Sequence[EngineSummary]) -> list[Drawing]:
    """The latest scores of each engine. All share one logarithmic scale, so that rows compare."""
    threshold = max(page.context.threshold, 1e-12)
    scores = np.concatenate([[threshold], *(each.scores[-TREND_FLIGHTS:] for each in engines)])
    low, high = np.nanquantile(scores, [0.05, 1])
    # A wild sensor's score must not flatten every other line.
    low, high = np.clip(low, threshold / 100, threshold / 2), np.clip(high, 1.5 * threshold, 10 * threshold)
    up = axes.Scale(low, high, _TREND_HEIGHT - 2, 2, is_log=True)
    rule = Lines([[(0, up(threshold)), (1, up(threshold))]], d.GREY, 0.7, (2, 2))
    return [_trend(page, each, up, rule) for each in engines]


def _trend(page: Page, engine: EngineSummary, up: axes.Scale, rule: Lines) -> Drawing:
    _, significant = page.language.gettext, page.language.significant
    scores = engine.scores[-TREND_FLIGHTS:]
    rows = np.flatnonzero(np.isfinite(scores))
    if not len(rows):
        return Drawing(_("Not scored"), _TREND_HEIGHT, 0, 3, [rule])
    description = _(
        "Score from %(first)s to %(last)s", first=significant(scores[rows[0]]), last=significant(scores[rows[-1]])
    )
    step = -(-len(rows) // _TREND_POINTS)
    rows = rows[(len(rows) - 1) % step :: step]  # a score is a mean over a window, so this hides no peak
    line = axes.points(1 - (len(scores) - 1 - rows) / (TREND_FLIGHTS - 1), up.all(scores[rows]))
    colour = _COLOURS[engine.assessment.status][0]
    return Drawing(description, _TREND_HEIGHT, 0, 3, [rule, Lines([line], colour, 1.1), Dots(line[-1:], colour, 3.6)])


def timeline(page: Page, plan: Plan, engines: Sequence[EngineSummary]) -> Drawing:
    """A bar for each engine's interval, in days from the plan's start or else in cycles."""
    language, start = page.language, plan.start if plan.unit == "days" else None
    _ = language.gettext
    spans = np.array([_span(each.forecast, plan) for each in engines])
    period, horizon = plan.removals[0].within, plan.removals[-1].within
    across = axes.Scale(0, float(np.clip(1.04 * np.nanmax(spans), 1.15 * period, 2.15 * horizon)))
    ticks = range(0, int(across.high) + 1, period if across.high > 2 * period else period // 3)
    ids = axes.row_labels([each.assessment.engine for each in engines])
    dues = [language.date(each.forecast.due_date) if start else language.number(each.forecast.low) for each in engines]
    heading = _("Due") if start else _("At least")
    top, bottom = 20, 20 + _PLAN_ROW * len(engines)
    listed = "; ".join(f"{engine}: {due}" for engine, due in zip(ids, dues, strict=True))
    description = _("Engines in the order in which they fall due. %(list)s.", list=listed)
    drawing = Drawing(description, bottom + 36, axes.margin_for(ids) + 4, axes.margin_for([*dues, heading]) + 6)
    drawing.shapes.append(Lines([[(across(mark), top), (across(mark), bottom)] for mark in ticks], d.GRID, 0.8))
    drawing.labels.append(Label(heading, 1, 10, "end", drawing.right, bold=True))
    for row, (engine, (low, middle, high)) in enumerate(zip(engines, spans, strict=True)):
        y, (colour, tint) = top + _PLAN_ROW * (row + 0.5), _COLOURS[engine.assessment.status]
        if low < across.high:
            drawing.shapes.append(
                Areas([box(across(low), across(np.nan_to_num(high, nan=np.inf)), y - 5, y + 5)], tint)
            )
            drawing.shapes.append(Lines([[(across(low), y - 5), (across(low), y + 5)]], colour, 1.6))
        if middle <= across.high:
            drawing.shapes.append(Dots([(across(middle), y)], colour, 6))
        else:
            drawing.labels.append(Label("→", 1, y, "end", -2, colour))
        drawing.labels.append(Label(ids[row], 0, y, "end", -8, d.INK, bold=True))
        drawing.labels.append(Label(dues[row], 1, y, "end", drawing.right, d.INK))
    title = _("Days from %(date)s", date=language.date(start)) if start else _("Cycles from the last reading")
    axes.add_bottom_axis(drawing, bottom, {across(tick): str(tick) for tick in ticks}, title)
    return drawing


def _span(forecast: Forecast, plan: Plan) -> list[float]:
    """The low end, the figure and the high end."""
    cycles = np.array([forecast.low, forecast.cycles_left, forecast.high], float)
    if plan.unit == "days" and plan.start:
        if not forecast.due_date or not forecast.cycles_per_day:
            return [np.inf] * 3
        cycles = (forecast.due_date - plan.start) / timedelta(days=1) + (cycles - cycles[0]) / forecast.cycles_per_day
    return list(cycles)
