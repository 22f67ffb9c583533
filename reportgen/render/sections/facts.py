"""What an engineer acts on: the aircraft, what moved, the time left and the next step."""

from dataclasses import dataclass

import numpy as np

from reportgen.assess.results import EventKind, FindingKind, Reason, Status
from reportgen.forecast.results import Forecast, ForecastKind, Withheld
from reportgen.render.next_step import capitalised
from reportgen.render.report import view
from reportgen.render.story.engine import Story

_MOST_OTHER_EVENTS = 3
_LONGEST_NOTE = 300  # characters of a log entry on the first page; the history has it whole
_LOOK_BACK = 20  # cycles, to the earlier forecast that the present one is compared with


@dataclass(frozen=True)
class Fact:
    name: str
    value: str
    detail: str = ""


@view
def facts(story: Story) -> tuple[Fact, ...]:
    _ = story.page.language.gettext
    others = [each for each in story.found.open_events if each is not story.event and each.level != Status.NORMAL]
    others = [
        each for each in others if not (story.event is None and each.level == story.found.status == Status.CHECK_DATA)
    ]
    also = [
        _("%(event)s, since %(when)s.", event=story.describe(each), when=story.when(each.first_cycle))
        for each in others[:_MOST_OTHER_EVENTS]
    ]
    every = (
        Fact(_("Aircraft"), capitalised(story.brief.aircraft)),
        _what_moved(story),
        Fact(_("Also open"), "", " ".join(also)),
        _time_left(story),
    )
    return tuple(each for each in every if each.value or each.detail)


@view
def next_steps(story: Story) -> tuple[str, ...]:
    return (story.brief.next_step,)


@view
def handling(story: Story) -> str:
    """What the engineers' log says of it."""
    handling, said = story.case.handling, story.phrases.handling(story.case.handling)
    said = said if len(said) <= _LONGEST_NOTE else said[:_LONGEST_NOTE] + "…"
    missing = story.page.language.gettext("This export has no row of this engine, so its status is its last one.")
    return " ".join(filter(None, (said and said + ".", missing if handling and handling.is_missing else "")))


def _what_moved(story: Story) -> Fact:
    _, brief, reason = story.page.language.gettext, story.brief, story.found.reason
    if not brief.amounts:
        return Fact(_("Since"), "", brief.since)
    since = _("Since %(when)s.", when=brief.since) if brief.since else ""
    if reason == Reason.WEAR and story.event and story.event.first_cycle < (story.found.onset_cycle or 0):
        spans = {"first": story.when(story.event.first_cycle), "status": story.page.names.status(story.found.status)}
        since = _("Since %(first)s. %(status)s since %(when)s.", when=brief.since, **spans)
    if reason == Reason.GAPS:
        return Fact(_("No readings"), brief.amounts, since)
    is_stuck = reason == Reason.SENSOR and any(each.kind == FindingKind.STUCK for each in story.current[:1])
    if is_stuck or (story.event and story.event.kind == EventKind.LIMIT):
        return Fact(_("Reading"), brief.amounts, since)
    return Fact(_("What moved"), brief.amounts, (since + " " + _("Corrected for operating conditions.")).strip())


def _time_left(story: Story) -> Fact:
    _, forecast = story.page.language.gettext, story.case.forecast
    if forecast.withheld == Withheld.NO_MODEL:
        return Fact(_("Time left"), "", _no_forecast(story))
    if forecast.low is None or not story.brief.time_left:
        return Fact(_("Time left"), "", story.brief.time_left and story.brief.time_left + ".")
    if forecast.cycles_left == 0 and forecast.kind == ForecastKind.LIMIT:
        return Fact(_("Time left"), story.brief.time_left)
    if forecast.cycles_left is None:
        said = [_("The low end of a 90%% interval.")]
    elif forecast.due_date:
        said = [_("The range is a 90%% interval, and the date is its low end at the engine’s recent use.")]
    else:
        said = [_("The range is a 90%% interval.")]
    if forecast.kind == ForecastKind.FAILURE:
        said.insert(0, _("Forecast to failure."))
    said.append(_how_it_moved(story, forecast))
    if forecast.to_limit and forecast.to_limit.low is not None:
        said.append(_("Also: %(forecast)s.", forecast=story.phrases.time_left(forecast.to_limit)))
    said.append(_("A forecast is decision support, never a life limit."))
    return Fact(_("Time left"), story.brief.time_left, " ".join(filter(None, said)))


def _how_it_moved(story: Story, forecast: Forecast) -> str:
    track, last = forecast.track, story.found.last_cycle
    if track is None or forecast.cycles_left is None:
        return ""
    earlier = np.flatnonzero(
        (track.cycles <= last - _LOOK_BACK) & (track.cycles >= (story.visit or 0)) & np.isfinite(track.low)
    )
    if not len(earlier):
        return ""
    _, number, row = story.page.language.gettext, story.page.language.number, earlier[-1]
    ago = number(last - track.cycles[row])
    if np.isnan(track.left[row]):
        return _("%(ago)s cycles ago it was more than %(low)s.", ago=ago, low=number(track.low[row]))
    return _("%(ago)s cycles ago it was %(left)s.", ago=ago, left=number(track.left[row]))


def _no_forecast(story: Story) -> str:
    _, card = story.page.language.gettext, story.page.context.card
    if card.histories == "failed":
        return _(
            "This detector has no forecast. To get one, train or import it again on histories that end in failure."
        )
    return _(
        "No forecast: that needs a limit in the catalogue, or a detector trained on histories that end in failure."
    )
