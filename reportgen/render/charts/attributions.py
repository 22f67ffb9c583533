"""Charts of what the explainers found."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from reportgen.arrays import Floats
from reportgen.explainers.ranking import descending
from reportgen.explainers.results import CycleExplanation
from reportgen.render.charts import axes
from reportgen.render.charts import drawing as d
from reportgen.render.charts.axes import ROW
from reportgen.render.charts.drawing import Areas, Dots, Drawing, Label, Lines, Picture, Pixels, box
from reportgen.render.language import decimals_for
from reportgen.render.page import Page
from reportgen.render.themes.typeface import shortened

SHOWN = 10  # sensors in the waterfall and in LIME's panels
THIRD = 205  # the room in one of three panels on paper
_FIRST_ROW = 30
_CELL = 13  # a heatmap's row
# From −1 to 1. In grey, only what raises the score is dark.
_DIVERGING = np.array([list(bytes.fromhex(stop)) for stop in ("5f97c6", "a9c8e2", "f6f6f4", "df806d", "7d120c")])
_LINE_STYLES = ((d.RED, None), (d.BLUE, (6, 2.5)), (d.AMBER, (1.5, 2)), (d.INK, (3.5, 3.5)))


def largest(values: Floats, count: int = SHOWN) -> list[int]:
    return [int(index) for index in descending(np.abs(values))[:count]]


def waterfall(page: Page, explanation: CycleExplanation) -> Drawing:
    """From the healthy base value down the page to the window's score."""
    language, shap = page.language, explanation.shap
    _ = language.gettext
    shown = largest(shap.by_feature)
    steps = shap.by_feature[shown].tolist()
    errors = [0.0] * len(shown) if shap.feature_stderr is None else (2 * shap.feature_stderr[shown]).tolist()
    names = axes.row_labels([page.names.symbol(explanation.features[index]) for index in shown], 124)
    decimals = _decimals(steps)
    rounded_up = [math.ceil(error * 10**decimals) / 10**decimals for error in errors]  # never "± 0" for a real error
    texts = [
        f"{language.number(step, decimals, True)} ± {language.number(error, decimals)}"
        for step, error in zip(steps, rounded_up, strict=True)
    ]
    if others := len(explanation.features) - len(shown):
        steps.append(float(shap.by_feature.sum() - sum(steps)))
        names.append(language.ngettext("%(num)s other", "%(num)s others", others))
        texts.append(language.number(steps[-1], decimals, True))
    levels = list(accumulate(steps, initial=explanation.base_value))
    bars = [(end - error, end + error) for end, error in zip(levels[1:], errors, strict=False)]
    across = axes.spanning([*levels, *np.ravel(bars), explanation.threshold])
    names = [_("Base value"), *names, _("Score")]
    texts = [language.significant(explanation.base_value), *texts, language.significant(explanation.score)]
    rows = [24 + ROW * row for row in range(len(names))]
    bottom = rows[-1] + 11

    description = _("SHAP waterfall.") + " " + "; ".join(map(": ".join, zip(names, texts, strict=True)))
    drawing = Drawing(description, bottom + 20, axes.margin_for(names) + 2, axes.margin_for(texts) + 4)
    ticks = {across(tick): text for tick, text in across.tick_labels(language, 6).items()}
    drawing.shapes.append(Lines([[(x, 14), (x, bottom)] for x in ticks], d.GRID, 0.7))
    axes.add_bottom_axis(drawing, bottom, ticks)
    threshold = across(explanation.threshold)
    drawing.shapes.append(Lines([[(threshold, 14), (threshold, bottom)]], d.RED, 1, (5, 3)))
    drawing.labels.append(Label(_("Flag threshold"), threshold, 6, "middle", colour=d.RED))
    x = across.all(levels).tolist()
    drawing.shapes.append(Lines([[(at, y), (at, y + ROW)] for at, y in zip(x, rows, strict=False)], d.MUTED, 0.6))
    for row, step in enumerate(steps):
        y = rows[row + 1]
        drawing.shapes.append(Areas([box(x[row], x[row + 1], y - 5.5, y + 5.5)], _bar_colour(step)))
    for (low, high), y in zip(bars, rows[1:], strict=False):
        caps = [[(end, y - 3), (end, y + 3)] for end in (across(low), across(high))]
        drawing.shapes.append(Lines([[(across(low), y), (across(high), y)], *caps], d.INK, 0.9))
    drawing.shapes.append(Dots([(x[0], rows[0]), (x[-1], rows[-1])], d.INK, 6.5))
    for name, text, y in zip(names, texts, rows, strict=True):
        is_total = y in (rows[0], rows[-1])
        drawing.labels.append(Label(name, 0, y, "end", -6, d.INK, is_total))
        drawing.labels.append(Label(text, 1, y, "start", 8, d.INK, is_total))
    return drawing


def _decimals(values: list[float]) -> int:
    """For a column of values, largest first: three digits of the largest, and up to four if the smallest needs them."""
    return max(decimals_for(values[0], 3), min(decimals_for(values[-1], 2), decimals_for(values[0], 4)))


def _bar_colour(value: float) -> str:
    return "#d9655b" if value > 0 else d.BLUE


def lime_prediction(page: Page, explanation: CycleExplanation) -> Drawing:
    _ = page.language.gettext
    bars = [
        (_("LIME’s prediction"), explanation.lime.prediction, _bar_colour(1)),
        (_("The detector’s score"), explanation.score, d.INK),
        (_("Flag threshold"), explanation.threshold, d.GREY),
        (_("Base value"), explanation.base_value, d.GREY),
    ]
    across = axes.spanning([0, *(value for _name, value, _colour in bars)], padding=1e-9)
    listed = "; ".join(f"{name}: {page.language.significant(value)}" for name, value, _colour in bars)
    drawing = Drawing(listed, _FIRST_ROW + 38 * len(bars), 0, 26)
    axes.add_title(drawing, _("Predicted score"), THIRD)
    for row, (name, value, colour) in enumerate(bars):
        y = _FIRST_ROW + 38 * row
        drawing.shapes.append(Areas([box(across(0), across(value), y + 8, y + 19)], colour))
        drawing.labels.append(Label(name, 0, y, colour=d.INK))
        drawing.labels.append(Label(page.language.significant(value), 1, y, "end", colour=d.INK))
    return drawing


def lime_weights(page: Page, explanation: CycleExplanation) -> Drawing:
    shown = largest(explanation.lime.by_feature)
    weights = explanation.lime.by_feature[shown].tolist()
    names = axes.row_labels([page.names.symbol(explanation.features[index]) for index in shown], 96)
    texts = [page.language.number(weight, _decimals(weights), signed=True) for weight in weights]
    across = axes.spanning([0, *weights])
    description = "; ".join(map(": ".join, zip(names, texts, strict=True)))
    bottom = _FIRST_ROW + ROW * len(shown) - ROW / 2
    drawing = Drawing(description, bottom + 4, axes.margin_for(names), axes.margin_for(texts) + 20)
    axes.add_title(drawing, page.language.gettext("Weights"), THIRD)
    for row, (name, weight, text) in enumerate(zip(names, weights, texts, strict=True)):
        y = _FIRST_ROW + ROW * row
        drawing.shapes.append(Areas([box(across(0), across(weight), y - 5.5, y + 5.5)], _bar_colour(weight)))
        drawing.labels.append(Label(name, 0, y, shift=-drawing.left, colour=d.INK))
        drawing.labels.append(Label(text, 1, y, "end", drawing.right - 22, d.INK))
    drawing.shapes.append(Lines([[(across(0), _FIRST_ROW - ROW / 2), (across(0), bottom)]], d.MUTED, 0.7))
    return drawing


def lime_values(page: Page, cycle: int, rows: Sequence[tuple[str, str, str]]) -> Drawing:
    """Each sensor's symbol, healthy value and reading, row for row beside the weights."""
    _ = page.language.gettext
    reference, raw = _("Expected") if page.context.follows_own_level else _("Healthy"), _("Observed")
    description = "; ".join(f"{name}: {reference} {healthy}, {raw} {seen}" for name, healthy, seen in rows)
    lines = [_FIRST_ROW + ROW * row for row in range(len(rows))]
    drawing = Drawing(description, lines[-1] + ROW / 2 + 4, 0, 2)
    axes.add_title(drawing, _("Cycle %(cycle)s", cycle=cycle), 90)
    drawing.labels.extend([Label(reference, 0.73, 8, "end"), Label(raw, 1, 8, "end")])
    drawing.shapes.append(Lines([[(0, y + ROW / 2), (1, y + ROW / 2)] for y in (lines[0] - ROW, *lines)], d.GRID, 0.7))
    for (name, healthy, observed), y in zip(rows, lines, strict=True):
        drawing.labels.append(Label(shortened(name, 108, d.TEXT_SIZE), 0, y, colour=d.INK))
        drawing.labels.extend([Label(healthy, 0.73, y, "end"), Label(observed, 1, y, "end", colour=d.INK)])
    return drawing


def heatmap(
    page: Page, title: str, cells: Floats, limit: float, symbols: Sequence[str], steps: Sequence[str]
) -> Drawing:
    """(T, F) attributions as sensors by time steps, on a scale from −limit to +limit."""
    language, names = page.language, axes.row_labels(symbols, 110)
    top, bottom = 20, 20 + _CELL * len(names)
    description = language.gettext("Heatmap of Integrated Gradients, sensors by cycles: %(title)s.", title=title)
    drawing = Drawing(description, bottom + 48, axes.margin_for(names), 18)
    axes.add_title(drawing, title)
    rules = [[(0.0, float(y)), (1.0, float(y))] for y in range(top, bottom, _CELL)]
    rules += [[(x, top), (x, bottom)] for x in np.linspace(0, 1, len(steps) + 1) if len(steps) <= 50]
    drawing.shapes.extend([Picture(_colours(cells.T / limit), top, bottom), Lines(rules, d.WHITE)])
    drawing.shapes.append(Picture(_colours(np.linspace(-1, 1, 64)[None]), bottom + 23, bottom + 30))
    labels = drawing.labels
    labels.extend(Label(name, 0, top + _CELL * (row + 0.5), "end", -6) for row, name in enumerate(names))
    marked = range(len(steps) - 1, -1, -math.ceil(len(steps) * axes.margin_for(steps) / 200))
    labels.extend(Label(steps[step], (step + 0.5) / len(steps), bottom + 9, "middle") for step in marked)
    labels.append(Label(language.significant(-limit, 2), 0, bottom + 38))
    labels.append(Label("0", 0.5, bottom + 38, "middle"))
    labels.append(Label(language.significant(limit, 2, signed=True), 1, bottom + 38, "end"))
    return drawing


def _colours(values: Floats) -> Pixels:
    stops = np.linspace(-1, 1, len(_DIVERGING))
    return np.stack([np.interp(values, stops, channel) for channel in _DIVERGING.T], axis=-1).astype(np.uint8)


def over_cycles(page: Page, explanations: Sequence[CycleExplanation]) -> Drawing:
    """The SHAP values of the sensors that add most, one step along for each flagged cycle."""
    _ = page.language.gettext
    values = np.array([each.shap.by_feature for each in explanations])
    # The last cycle's leader is the one that the other figures name.
    ranked = dict.fromkeys([int(values[-1].argmax()), *descending(values.sum(axis=0)).tolist()])
    shown = list(ranked)[: len(_LINE_STYLES)]
    breaks = axes.long_gaps(np.array([each.cycle for each in explanations])) + 1
    unbroken = list(pairwise([0, *breaks.tolist(), len(explanations)]))
    names = axes.row_labels([page.names.symbol(explanations[0].features[index]) for index in shown], 110)
    top, bottom, count = 22, 120, len(explanations)
    up = axes.spanning([0, *values[:, shown].ravel()], bottom, top)
    x = np.linspace(0.01, 0.99, count) if count > 1 else np.array([0.5])
    ticks = up.tick_labels(page.language, 5)
    description = _("The SHAP values of %(sensors)s at each flagged cycle.", sensors=page.language.join(names))
    drawing = Drawing(description, bottom + 33, axes.margin_for(list(ticks.values())), axes.margin_for(names) + 8)
    axes.add_title(drawing, _("SHAP value"))
    axes.add_value_axis(drawing, up, ticks)
    marked = range(count - 1, -1, -count // 8)
    axes.add_bottom_axis(drawing, bottom, {x[i]: str(explanations[i].cycle) for i in marked}, _("Flagged cycle"))
    ends = _spread(up.all(values[-1, shown]).tolist(), bottom)
    for index, name, end, (colour, dash) in zip(shown, names, ends, _LINE_STYLES, strict=False):
        line, stride = axes.points(x, up.all(values[:, index])), count // 400 + 1
        drawing.shapes.append(
            Lines([line[start:stop:stride] for start, stop in unbroken if stop - start > stride], colour, 1.4, dash)
        )
        drawing.shapes.append(Dots(line if count <= 40 else [line[stop - 1] for _start, stop in unbroken], colour, 4))
        drawing.labels.append(Label(name, x[-1], end, shift=8, colour=colour, bold=True))
    return drawing


def _spread(heights: list[float], bottom: float) -> list[float]:
    """The heights, moved up where their labels would touch."""
    spread, limit = list(heights), bottom - 4
    for index in sorted(range(len(heights)), key=lambda index: -heights[index]):
        spread[index] = min(heights[index], limit)
        limit = spread[index] - 12
    return spread
