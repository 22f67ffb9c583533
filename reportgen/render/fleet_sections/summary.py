"""What moves the fleet's scores and readings.

A report on one engine has neither figure: that engine's own report says the same, and it is spared loading the
plotting libraries, which would take longer than all its other work.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats
from reportgen.assess.results import EventKind, Status
from reportgen.explainers.describing import what_was_divided
from reportgen.render.brief import leading_event
from reportgen.render.charts.attributions import largest
from reportgen.render.charts.drawing import Figure
from reportgen.render.charts.fleet_painted import deviation_map, shap_summary
from reportgen.render.fleet_sections.story import FleetStory
from reportgen.render.report import view

_MOST_ROWS = 16  # of a figure
_MOST_DOTS = 600  # in a row of the summary; more only cover one another
_MOST_ENGINES = 12  # side by side
_MOST_MOVEMENTS = 40


@dataclass(frozen=True)
class Movement:
    engine: str
    leaders: tuple[str, ...]  # at the first, middle and last flagged cycle


@view
def summary(story: FleetStory) -> Figure | None:
    language, names, found = story.language, story.page.names, story.case.summary
    _ = language.gettext
    if found is None or not len(found.shap) or len(story.engines) < 2:
        return None
    count, steps, features = found.shap.shape
    symbols = [names.symbol(feature) for feature in found.features]
    drawn = np.linspace(0, count - 1, min(count, _MOST_DOTS)).astype(int)
    windows = found.windows[drawn].astype(float)

    by_sensor = found.shap.sum(axis=1, dtype=float)
    sensors = largest(np.abs(by_sensor).mean(axis=0), _MOST_ROWS)
    values, inputs = by_sensor[drawn][:, sensors], windows.mean(axis=1)[:, sensors]
    panels = [shap_summary(language, _("By sensor"), values, inputs, [symbols[index] for index in sensors])]
    if steps > 1 and found.span == 1:  # else no cell has a value of its own
        by_cell = found.shap.reshape(count, -1)
        cells = largest(np.abs(by_cell).mean(axis=0), len(sensors))
        ago = [steps - 1 - cell // features for cell in cells]
        times = (f"t−{back}" if back else "t" for back in ago)
        labels = [f"{time}: {symbols[cell % features]}" for cell, time in zip(cells, times, strict=True)]
        values, inputs = by_cell[drawn][:, cells].astype(float), windows.reshape(len(drawn), -1)[:, cells]
        panels.append(shap_summary(language, _("By sensor and cycle"), values, inputs, labels))
    shows = _(
        "Flagged windows: %(flagged)s; others, sampled: %(others)s. Here the score moves most with %(sensors)s.",
        flagged=language.number(found.flagged),
        others=language.number(count - found.flagged),
        sensors=language.join(names.in_prose(found.features[index]) for index in sensors[:3]),
    )
    if len(drawn) < count:
        shows += " " + _(
            "All set the order, and %(count)s evenly spaced ones are drawn.", count=language.number(len(drawn))
        )
    return Figure(tuple(panels), f"{shows} {what_was_divided(language, found.span, steps)}".strip())


@view
def deviations(story: FleetStory) -> Figure | None:
    """Engines by sensors, so that a pattern which several engines share stands out."""
    judged = [each.assessment for each in story.attention if each.assessment.status != Status.NOT_ASSESSED]
    sizes: dict[str, dict[str, float]] = {}
    for found in judged:
        event = leading_event(found)
        moves = {each.feature: each.in_noise for each in found.deviations}
        if event and event.kind != EventKind.LIMIT:  # whose move is a reading
            moves |= {each.feature: each.in_noise for each in event.moves}
        if moves:
            ordered = sorted(moves.items(), key=lambda move: abs(move[1]))  # of a sensor's phases, the largest stays
            sizes[found.engine] = {story.page.names.feature(feature).sensor: size for feature, size in ordered}
    if len(sizes) < 2:
        return None
    engines = list(sizes)[:_MOST_ENGINES]
    features = list(dict.fromkeys(feature for engine in engines for feature in sizes[engine]))
    cells: Floats = np.array([[sizes[engine].get(feature, 0) for engine in engines] for feature in features])
    rows = largest(np.abs(cells).sum(axis=1), _MOST_ROWS)
    symbols = [story.page.names.symbol(features[row]) for row in rows]
    shows = story.language.gettext("It shows the first %(count)s.", count=len(engines)) * (len(engines) < len(sizes))
    return Figure((deviation_map(story.language, cells[rows].T, engines, symbols),), shows)


@view
def movements(story: FleetStory) -> tuple[Movement, ...]:
    explained = [each for each in story.engines if each.leaders_by_cycle][:_MOST_MOVEMENTS]
    found = []
    for engine in explained:
        picked = (engine.leaders_by_cycle[index] for index in (0, len(engine.leaders_by_cycle) // 2, -1))
        leaders = (f"{cycle}: {', '.join(map(story.page.names.symbol, features))}" for cycle, features in picked)
        found.append(Movement(engine.assessment.engine, tuple(leaders)))
    return tuple(found)


@view
def sensors(story: FleetStory) -> str:
    """What each symbol stands for, once for all its phases."""
    names = story.page.names
    return "; ".join(dict.fromkeys(names.sensor(names.feature(each).sensor) for each in story.page.context.features))
