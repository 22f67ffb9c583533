"""Each parameter over the engine's flights: the leading ones large, the others small."""

from dataclasses import dataclass

import numpy as np

from reportgen.render.charts import drawing as d
from reportgen.render.charts.drawing import Drawing
from reportgen.render.charts.timeline import Key
from reportgen.render.charts.trends import Size, trend_chart
from reportgen.render.report import view
from reportgen.render.story.engine import Story

_MOST_OTHERS = 24
_FEWEST_FLIGHTS = 10  # for a trend that is worth more than a glance


@dataclass(frozen=True)
class Trends:
    panels: tuple[Drawing, ...]
    columns: str  # a class of the style sheets
    key: tuple[tuple[str, str, str], ...]
    shows: str


@view
def trends(story: Story) -> Trends | None:
    _, shown = story.page.language.gettext, _with_readings(story, story.leading)
    is_short = len(story.history.cycles) < _FEWEST_FLIGHTS
    if not shown:
        return None
    if story.is_normal or is_short:
        columns, panels, span = "panels three", [_chart(story, each, "third") for each in shown], ""
    elif story.recent is story.life:
        columns, panels, span = "", [_chart(story, each, "large") for each in shown], ""
    else:
        columns, panels = "panels beside-life", []
        for each in shown:
            life = trend_chart(story.page, story.traces[each], story.life, story.marks, "beside", _("Whole history"))
            panels += [_chart(story, each, "large"), life]
        span = _("Large: the last %(count)s flights.", count=len(story.recent.cycles))
    traces = [story.traces[each] for each in shown]
    band = _("Its usual band") if story.page.context.follows_own_level else _("Healthy band")
    key: Key = [("•", d.LIGHT_BLUE, _("One flight")), ("—", d.BLUE, _("Smoothed"))]
    key += [("■", "#c3d7e8", band)] if any(np.isfinite(each.level).any() for each in traces) else []
    key += [("– –", d.RED, _("Limit"))] if any(each.limits for each in traces) else []
    key += [("•", d.AMBER, _("Off the scale")), *story.marks.key()]
    return Trends(tuple(panels), columns, tuple(key), " ".join(filter(None, (span, _axis(story)))))


@view
def other_trends(story: Story) -> Trends | None:
    others = _with_readings(story, [each for each in story.traces if each not in story.leading])
    if not others or len(story.history.cycles) < _FEWEST_FLIGHTS:
        return None
    _ = story.page.language.gettext
    shows = _("Only the %(count)s that moved most are shown.", count=_MOST_OTHERS) if others[_MOST_OTHERS:] else ""
    panels = tuple(
        _chart(story, each, "small") for each in sorted(others[:_MOST_OTHERS], key=story.scored.features.index)
    )
    return Trends(panels, "panels four", (), shows)


def _with_readings(story: Story, features: list[str]) -> list[str]:
    return [each for each in features if story.traces[each].has_values]


def _chart(story: Story, feature: str, size: Size) -> Drawing:
    trace, change = story.traces[feature], story.changes.get(feature)
    note = story.amount(feature, change.size) if change and size == "large" and feature in story.telling else ""
    return trend_chart(story.page, trace, story.recent, story.marks, size, note)


def _axis(story: Story) -> str:
    return "" if story.recent.is_dated else story.page.language.gettext("By cycle.")
