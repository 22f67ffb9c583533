"""The removal plan."""

from dataclasses import dataclass

from reportgen.forecast.results import ForecastKind
from reportgen.render.charts.drawing import Drawing
from reportgen.render.charts.fleet import timeline
from reportgen.render.fleet_sections.story import FleetStory
from reportgen.render.report import view

_MOST_DRAWN = 20


@dataclass(frozen=True)
class Expected:
    within: str
    count: str
    range: str


@dataclass(frozen=True)
class PlanView:
    basis: str  # what the engines are forecast to reach
    removals: tuple[Expected, ...]
    timeline: Drawing | None  # None when no engine has a figure
    beyond: str  # on the engines that are not drawn


@view
def plan(story: FleetStory) -> PlanView | None:
    language, found = story.language, story.case.plan
    _ = language.gettext
    if found is None:
        return None
    by_id = {each.assessment.engine: each for each in story.engines}
    due = [by_id[name] for name in found.engines if name in by_id]
    limits = [each.forecast.feature for each in story.engines if each.forecast.kind == ForecastKind.LIMIT]
    sensors = language.join(dict.fromkeys(map(story.page.names.symbol, filter(None, limits))))
    basis = [_("Time left is to failure.")] * any(each.forecast.kind == ForecastKind.FAILURE for each in story.engines)
    basis += [_("Time left is to the limit of %(sensors)s.", sensors=sensors)] * bool(sensors)
    beyond = []
    if more := len(due[_MOST_DRAWN:]):
        beyond.append(
            language.ngettext(
                "%(num)s more engine falls due after those drawn.",
                "%(num)s more engines fall due after those drawn.",
                more,
            )
        )
    if left_out := [each.assessment.engine for each in story.attention if each.forecast.low is None]:
        text = language.ngettext(
            "%(num)s engine that needs attention has no forecast, and is not counted here.",
            "%(num)s engines that need attention have no forecast, and are not counted here.",
            len(left_out),
        )
        beyond.append(text)
    removals = tuple(
        Expected(
            _("In %(count)s days", count=each.within)
            if found.unit == "days"
            else _("In %(count)s cycles", count=each.within),
            language.number(each.expected, 1),
            _("%(low)s to %(high)s", low=language.number(each.low), high=language.number(each.high)),
        )
        for each in found.removals
    )
    drawing = timeline(story.page, found, due[:_MOST_DRAWN]) if due else None
    return PlanView(" ".join(basis), removals, drawing, " ".join(beyond))
