"""Charts that run over an engine's cycles."""

from collections.abc import Sequence

import numpy as np

from reportgen.arrays import Floats
from reportgen.assess.results import Assessment, Status
from reportgen.assess.runs import runs
from reportgen.detector.results import ScoredEngine
from reportgen.render.charts import axes
from reportgen.render.charts import drawing as d
from reportgen.render.charts.axes import Scale
from reportgen.render.charts.drawing import Areas, Drawing, Label, Lines, box
from reportgen.render.inputs import EngineSummary
from reportgen.render.page import Page
from reportgen.render.themes.typeface import BOLD, shortened, text_width

BAND_IN_NOISE = 2  # half the healthy band's width
_LOG_ABOVE = 12  # times the lower threshold, which a linear scale would then sink into the axis
_LOG_FLOOR = 1e-2  # times the lower threshold


def score_scale(scores: Floats, page: Page, bottom: float, top: float, may_be_linear: bool = True) -> Scale:
    lower, upper = sorted(max(limit, 1e-12) for limit in (page.context.threshold, page.context.watch_threshold))
    shown = np.append(scores[np.isfinite(scores)], [lower, upper])
    if may_be_linear and shown.max() <= _LOG_ABOVE * lower:
        return Scale(0, max(1.06 * shown.max(), 1.2 * upper), bottom, top)
    return Scale(
        max(min(shown.min(), lower / 2), _LOG_FLOOR * lower) / 1.3,
        1.3 * max(shown.max(), 1.5 * upper),
        bottom,
        top,
        is_log=True,
    )


def score_chart(page: Page, scored: ScoredEngine, assessment: Assessment) -> Drawing:
    language, context, cycles = page.language, page.context, scored.history.cycles
    _ = language.gettext
    across = axes.cycle_scale(cycles)
    gaps = [(cycles[row] + 1, cycles[row + 1] - 1) for row in np.flatnonzero(np.diff(cycles) > 1)]
    unscored = gaps + [(cycles[start], cycles[stop - 1]) for start, stop in runs(np.isnan(scored.scores))]
    spells = {
        level: [(each.first_cycle, each.last_cycle) for each in assessment.episodes if each.level == level]
        for level in (Status.WATCH, Status.ALERT)
    }
    bands = [  # their top edges differ in lightness, for grey printing
        (unscored, d.PALE_GREY, "#d9dee3", _("Not scored")),
        (spells[Status.WATCH], d.PALE_AMBER, "#d09a2c", page.names.status(Status.WATCH)),
        (spells[Status.ALERT], d.PALE_RED, d.RED, page.names.status(Status.ALERT)),
    ]
    judged = _where_it_differs(assessment.judged_scores, scored.scores)
    entries = [("•", d.RED, _("Flagged cycle"))] if scored.flagged.any() else []
    entries += [("■", strong, name) for spans, _pale, strong, name in bands if spans]
    entries += [("···", d.PURPLE, _("Score with faulty readings set aside"))] if np.isfinite(judged).any() else []
    entries += [("|", d.PURPLE, _("Shop visit"))] if scored.history.shop_visits else []

    top, bottom = 24, 204
    up = score_scale(np.append(scored.scores, judged), page, bottom, top + 4)
    ticks = up.tick_labels(language, 5)
    left = axes.margin_for(list(ticks.values()))
    key = axes.key_labels(entries, bottom + 44, left)
    description = _("The score by cycle, from cycle %(first)s to %(last)s.", first=cycles[0], last=cycles[-1])
    drawing = Drawing(description, key[-1].y + 8 if key else bottom + 34, left, 12, labels=key)
    axes.add_title(drawing, _("Score (logarithmic scale)") if up.is_log else _("Score"))

    def shade(spans: list[tuple[int, int]], colour: str, high: float, low: float) -> Areas:
        return Areas([box(across(first - 0.5), across(last + 0.5), high, low) for first, last in spans], colour)

    # Unscored cycles are grey even within an episode, whose edge runs on above them.
    drawing.shapes.extend(shade(spans, pale, top, bottom) for spans, pale, _strong, _name in (*bands[1:], bands[0]))
    drawing.shapes.extend(shade(spans, strong, top - 3, top) for spans, _pale, strong, _name in bands)
    axes.add_value_axis(drawing, up, ticks)
    axes.add_cycle_axis(drawing, across, bottom, 8, _("Cycle"))
    visits = across.all([visit - 0.5 for visit in scored.history.shop_visits]).tolist()
    drawing.shapes.append(Lines([[(x, top - 3), (x, bottom)] for x in visits], d.PURPLE, 1.4))

    flag, watch = up(context.threshold), up(context.watch_threshold)
    drawing.shapes.append(Lines([[(0, watch), (1, watch)]], d.AMBER, 1, (1.5, 2.5)))
    drawing.shapes.append(Lines([[(0, flag), (1, flag)]], d.RED, 1, (5, 3)))
    flag_text = _("Flag threshold %(value)s", value=language.significant(context.threshold))
    watch_text = _("Watch threshold %(value)s", value=language.significant(context.watch_threshold))
    line = across.all(cycles), up.all(scored.scores)
    watch_heights = [y for y in (watch - 7, watch + 8) if flag + 7 < y < bottom - 5 or y > watch]
    drawing.labels.append(_clear_of(line, flag_text, [flag - 7], d.RED))
    drawing.labels.append(_clear_of(line, watch_text, watch_heights, d.DARK_AMBER))

    drawing.shapes.extend(axes.series(cycles, judged, across, up, d.PURPLE, 1.6, dash=(2, 1.6)))
    drawing.shapes.extend(axes.series(cycles, scored.scores, across, up, d.BLUE, 1.4))
    flagged = scored.flagged
    drawing.shapes.append(axes.dots(across.all(cycles[flagged]), up.all(scored.scores[flagged]), d.RED, 4.6))
    return drawing


def _where_it_differs(judged: Floats | None, scores: Floats) -> Floats:
    """The score that the status follows, where it parts from the detector's own, and a row more to join the two."""
    if judged is None:
        return np.full_like(scores, np.nan)
    differs = np.isfinite(judged) & ~np.isclose(judged, scores, rtol=0.02, atol=0)
    return np.where(np.convolve(differs, np.ones(3))[1:-1] > 0, judged, np.nan)


def _clear_of(line: tuple[Floats, Floats], text: str, heights: list[float], colour: str) -> Label:
    """The label at the first place, of a few along the plot, where the line crosses it least."""
    x, y = line
    width = text_width(text, d.TEXT_SIZE) / 420  # of a plot between a phone's and a page's
    places = [Label(text, 0, height, "start", 4, colour) for height in heights]
    places += [Label(text, 1, height, "end", -4, colour) for height in heights]
    places += [Label(text, at, height, "middle", 0, colour) for at in (0.5, 0.7, 0.3) for height in heights]

    def crossings(place: Label) -> int:
        reach = width / 2 if place.align == "middle" else width
        return int(((np.abs(x - place.x) < reach) & (np.abs(y - place.y) < 7)).sum())

    return min(places, key=crossings)


def deviation_chart(page: Page, scored: ScoredEngine, feature: str, width: float) -> Drawing:
    """One sensor's distance from healthy at each cycle's own operating condition."""
    _, names = page.language.gettext, page.names
    column, cycles = scored.features.index(feature), scored.history.cycles
    difference = scored.readings[:, column] - scored.healthy[:, column]
    known = np.isfinite(difference)
    # One width for the whole band: it differs a little by condition, and would be a comb if it followed each cycle.
    band = BAND_IN_NOISE * float(np.median(scored.noise[known, column])) if known.any() else 0
    top, bottom = 36, 165
    across, up = axes.cycle_scale(cycles), axes.spanning(np.append(difference, [-band, band]), bottom, top)
    ticks = up.tick_labels(page.language, 7, signed=True)
    description = _("The distance of %(sensor)s from its healthy value, by cycle.", sensor=names.in_prose(feature))
    drawing = Drawing(description, bottom + 33, axes.margin_for(list(ticks.values())), 16)
    axes.add_title(drawing, ", ".join(filter(None, (names.symbol(feature), names.unit(feature)))), width)
    drawing.labels.append(Label(shortened(names.description(feature), width, d.TEXT_SIZE), 0, 22, shift=-drawing.left))
    drawing.shapes.append(Areas([box(0, 1, up(band), up(-band))], d.PALE_BLUE))
    axes.add_value_axis(drawing, up, ticks)
    axes.add_cycle_axis(drawing, across, bottom, 5, _("Cycle"))
    drawing.shapes.extend(axes.series(cycles, difference, across, up, d.BLUE, 0.8))
    flagged = scored.flagged & known
    drawing.shapes.append(axes.dots(across.all(cycles[flagged]), up.all(difference[flagged]), d.RED, 3.2))
    return drawing


def fleet_scores(page: Page, engines: Sequence[EngineSummary]) -> tuple[list[Drawing], Scale]:
    """A small chart for each engine, all on one scale, a few to a drawing so that pages can break between them."""
    columns, height = (2, 86) if len(engines) <= 24 else (3, 60)
    extremes = [np.nanquantile(each.scores, [0.02, 1]) for each in engines if np.isfinite(each.scores).any()]
    up = score_scale(np.ravel(extremes), page, height - 8, 17, may_be_linear=False)
    strips = [engines[start : start + columns] for start in range(0, len(engines), columns)]
    return [_strip(page, strip, columns, height, up) for strip in strips], up


def _strip(page: Page, engines: Sequence[EngineSummary], columns: int, height: float, up: Scale) -> Drawing:
    ids = page.language.join(each.assessment.engine for each in engines)
    drawing = Drawing(page.language.gettext("The score by cycle of: %(engines)s.", engines=ids), height, 0, 0)
    threshold = up(page.context.threshold)
    for place, engine in enumerate(engines):
        left, right = place / columns, (place + 1) / columns - 0.025
        across, cycles, status = axes.cycle_scale(engine.cycles, left, right), engine.cycles, engine.assessment.status
        tint, colour, sign = _STATUS_MARKS[status]
        drawing.shapes.append(Areas([box(left, right, 15, height - 6)], tint))
        drawing.shapes.append(Lines([[(left, threshold), (right, threshold)]], d.RED, 0.6, (3, 2)))
        drawing.shapes.extend(axes.series(cycles, engine.scores, across, up, d.BLUE, 0.9, most=360 // columns))
        flagged = engine.flagged
        drawing.shapes.append(axes.dots(across.all(cycles[flagged]), up.all(engine.scores[flagged]), d.RED, 2.6))
        if np.isnan(engine.scores).all():
            drawing.labels.append(Label(page.language.gettext("Not scored"), (left + right) / 2, height - 17, "middle"))
        span, room = f"{cycles[0]}–{cycles[-1]}", (right - left) * (axes.NARROWEST - 16)
        name = shortened(sign + engine.assessment.engine, room, d.TEXT_SIZE, BOLD)
        drawing.labels.append(Label(name, left, 8, colour=colour, bold=True))
        if text_width(name, d.TEXT_SIZE, BOLD) + axes.margin_for([span]) <= room:  # the id matters more
            drawing.labels.append(Label(span, right, 8, "end"))
    return drawing


_STATUS_MARKS = {
    Status.ALERT: ("#fcefed", d.RED, "▲ "),
    Status.CHECK_DATA: ("#f3f0f9", d.PURPLE, "◆ "),
    Status.NOT_ASSESSED: (d.PALE_GREY, d.MUTED, "? "),
    Status.WATCH: ("#fdf6e5", d.DARK_AMBER, "△ "),
    Status.NORMAL: ("#f5f7f9", d.INK, ""),
}
