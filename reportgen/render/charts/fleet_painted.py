"""The fleet's charts that seaborn and shap draw. They paint the data; the words and numbers around it are ours.

That keeps one typeface, real text and local number formats, and spares matplotlib its slowest work, the ticks.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.detector.results import Detection
from reportgen.explainers.seeding import seeded_globally
from reportgen.render.charts import axes
from reportgen.render.charts import drawing as d
from reportgen.render.charts.drawing import Drawing, Label, Picture, Pixels
from reportgen.render.language import Language

_DIVERGING = ("#24557f", "#8fb6d8", "#f6f6f4", "#df806d", "#8f1710")
_SEQUENTIAL = ("#f1f5f9", "#7fa9cd", "#1b4368")
_LOW_TO_HIGH = ("#86b4dc", "#8d7fa8", "#a81d14")  # darker as well as redder, for grey printing
_MAP_ROW = 15
_MAP_LIMIT = 8  # standard deviations at which the colours are full
_SWARM_ROW = 15
_SWARM_DENSITY = 2.5  # image pixels to a CSS pixel: 240 dpi on paper


@cache
def _colours(stops: tuple[str, ...]) -> Any:
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("reportgen", stops, 255)


def _bare_axes(width: int, height: int) -> Any:
    """Axes that fill a canvas of so many pixels and show only their data."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure((width / 64, height / 64), dpi=64, facecolor="white")
    figure.set_layout_engine("none")  # whatever the user's matplotlibrc says
    FigureCanvasAgg(figure)
    plot = figure.add_axes((0, 0, 1, 1))
    plot.set_axis_off()
    return plot


def _pixels(plot: Any) -> Pixels:
    plot.figure.canvas.draw()
    return np.array(plot.figure.canvas.buffer_rgba())[:, :, :3].copy()


def _cells(values: Floats, stops: tuple[str, ...], low: float, width: int, row_height: int) -> Pixels:
    """A heatmap of values from `low` to 1, about as large as on the page so that the rules between cells are sharp."""
    import seaborn

    plot = _bare_axes(width // values.shape[1] * values.shape[1], row_height * len(values))
    labels = {"xticklabels": False, "yticklabels": False, "cbar": False}
    seaborn.heatmap(values, ax=plot, cmap=_colours(stops), vmin=low, vmax=1, linewidths=1.1, **labels)
    return _pixels(plot)


def _add_colour_bar(drawing: Drawing, stops: tuple[str, ...], y: float, ticks: dict[float, str]) -> None:
    ramp = _colours(stops)(np.linspace(0, 1, 128), bytes=True)[None, :, :3].copy()
    drawing.shapes.append(Picture(ramp, y, y + 7))
    align: dict[float, d.Align] = {0: "start", 1: "end"}
    drawing.labels.extend(Label(text, x, y + 15, align.get(x, "middle")) for x, text in ticks.items())


def deviation_map(language: Language, sizes: Floats, engines: Sequence[str], symbols: Sequence[str]) -> Drawing:
    """(engines, sensors) sizes in standard deviations. Sensors are the rows, as their names are the longer."""
    _ = language.gettext
    names = axes.row_labels(symbols, 120)
    left = axes.margin_for(names)
    # Ids take turns on as many lines as they need to fit a phone.
    ids = axes.row_labels(engines, 70)
    lines = int(np.ceil((axes.margin_for(ids) - 4) * len(ids) / (axes.NARROWEST - left)))
    top = 4 + 12 * lines
    bottom = top + _MAP_ROW * len(names)
    leaders = (f"{engine}: {symbols[np.abs(row).argmax()]}" for engine, row in zip(engines, sizes, strict=True))
    description = _("Heatmap of sensors by engines. Each engine’s largest move: %(list)s.", list="; ".join(leaders))
    drawing = Drawing(description, bottom + 32, left, 14)
    drawing.shapes.append(Picture(_cells(sizes.T / _MAP_LIMIT, _DIVERGING, -1, 560, _MAP_ROW), top, bottom))
    drawing.labels.extend(Label(name, 0, top + _MAP_ROW * (row + 0.5), "end", -6) for row, name in enumerate(names))
    for column, engine in enumerate(ids):
        x, y = (column + 0.5) / len(ids), 7 + 12 * (column % lines)
        drawing.labels.append(Label(engine, x, y, "middle", colour=d.INK))
    _add_colour_bar(drawing, _DIVERGING, bottom + 8, {0: f"−{_MAP_LIMIT}\xa0σ", 0.5: "0", 1: f"+{_MAP_LIMIT}\xa0σ"})
    return drawing


def confusion_matrix(detection: Detection, language: Language) -> Drawing:
    """In percentages of each row, with the counts beneath."""
    _ = language.gettext
    counts = np.array([[detection.true_normal, detection.false_alarms], [detection.missed, detection.true_alarms]])
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.maximum(totals, 1)
    truths, verdicts = (_("Healthy"), _("Faulty")), (_("Not flagged"), _("Flagged"))
    top, row_height = 20, 54
    labels = [Label(text, 0.25 + 0.5 * column, 9, "middle", colour=d.INK) for column, text in enumerate(verdicts)]
    described = []
    for row, truth in enumerate(truths):
        y = top + row_height * (row + 0.5)
        labels.append(Label(truth, 0, y, "end", -6, d.INK))
        for column, verdict in enumerate(verdicts):
            share = language.percent(shares[row, column] if totals[row, 0] else None, 1)
            x, colour = 0.25 + 0.5 * column, d.WHITE if shares[row, column] > 0.68 else d.INK
            labels.append(Label(share, x, y - 7, "middle", colour=colour, bold=True))
            labels.append(Label(language.number(counts[row, column]), x, y + 8, "middle", colour=colour))
            described.append(f"{truth}, {verdict}: {share}")
    bottom = top + 2 * row_height
    picture = Picture(_cells(shares, _SEQUENTIAL, 0, 200, row_height), top, bottom)
    return Drawing("; ".join(described), bottom + 4, axes.margin_for(truths), 0, [picture], labels)


def shap_summary(language: Language, title: str, values: Floats, inputs: Floats, labels: Sequence[str]) -> Drawing:
    """shap's beeswarm of (windows, rows) SHAP values, coloured by the inputs, with the rows in the order given."""
    import shap

    _ = language.gettext
    names = axes.row_labels(labels, 130)
    top, bottom = 20, 20 + _SWARM_ROW * len(names)
    across = axes.spanning([0, values.min(), values.max()])
    plot = _bare_axes(round(300 * _SWARM_DENSITY), round((bottom - top) * _SWARM_DENSITY))
    with seeded_globally(0):  # shap jitters the dots
        shap.plots.beeswarm(
            shap.Explanation(values, data=inputs, feature_names=[str(row) for row in range(len(names))]),
            max_display=len(names),
            order=np.arange(len(names)),
            color=_colours(_LOW_TO_HIGH),
            s=76,
            ax=plot,
            plot_size=None,
            color_bar=False,
            show=False,
        )
    zero, *row_rules = plot.lines
    zero.set(color=d.GREY, linewidth=2)
    for rule in row_rules:
        rule.set(color=d.GRID, linewidth=2, linestyle="-")
    plot.set(xlim=(across.low, across.high), ylim=(-0.5, len(names) - 0.5))

    description = _("SHAP summary: %(title)s. From the top: %(rows)s.", title=title, rows=", ".join(names[:5]))
    drawing = Drawing(description, bottom + 62, axes.margin_for(names), 18)
    axes.add_title(drawing, title)
    drawing.shapes.append(Picture(_pixels(plot), top, bottom, is_cells=False))
    drawing.labels.extend(Label(name, 0, top + _SWARM_ROW * (row + 0.5), "end", -6) for row, name in enumerate(names))
    ticks = {across(tick): text for tick, text in across.tick_labels(language, 5).items()}
    axes.add_bottom_axis(drawing, bottom, ticks, _("SHAP value"))
    _add_colour_bar(drawing, _LOW_TO_HIGH, bottom + 37, {0: _("Low reading"), 1: _("High reading")})
    return drawing
