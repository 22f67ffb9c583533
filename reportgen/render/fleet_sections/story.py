"""What the fleet report's sections share: the engines in the order of the review, each worded as a row."""

from dataclasses import dataclass
from urllib.parse import quote

from reportgen.assess.results import Assessment, EventKind, Reason, Status
from reportgen.forecast.results import Forecast, ForecastKind
from reportgen.render.brief import Phrases, is_also_on_watch, leading_event, shown_forecast
from reportgen.render.charts.drawing import Drawing
from reportgen.render.charts.fleet import trends
from reportgen.render.inputs import EngineSummary, FleetCase
from reportgen.render.language import NONE
from reportgen.render.page import Page
from reportgen.review.news import urgency
from reportgen.review.results import Standing

MISSING = "missing"
_BEYOND_THE_HORIZON = 10**6  # "more than" sorts after every figure


@dataclass(frozen=True)
class Number:
    text: str
    order: float | None  # what the table sorts by; a row without one goes last
    note: str = ""


@dataclass(frozen=True)
class EngineRow:
    engine: str
    folder: str | None  # as part of a URL; None when its report failed
    status: Status
    rank: int
    standing: Standing
    groups: tuple[str, ...]  # the counts that include it: statuses, standings and MISSING
    tag: str  # under its status: "New", "In hand"
    tail: str
    aircraft: str
    why: str
    amounts: str
    since: str
    remarks: str
    next_step: str
    handling: str
    trend: Drawing
    score: Number
    time_left: Number
    last_cycle: int
    flagged_cycles: int


class FleetStory:
    def __init__(self, page: Page, case: FleetCase) -> None:
        self.page, self.case, self.language = page, case, page.language
        self.phrases = Phrases(page.language, page.context.catalogue, page.context.follows_own_level)
        # An alert that nobody has taken in hand stays above a watch, however new that is.
        self.engines = sorted(case.engines, key=_place)
        self.attention = [each for each in self.engines if standing_of(each) not in (Standing.QUIET, Standing.REMOVED)]
        drawn = zip(self.engines, trends(page, self.engines), strict=True)
        self.rows = tuple(self._row(rank, engine, trend) for rank, (engine, trend) in enumerate(drawn, 1))

    def _row(self, rank: int, engine: EngineSummary, trend: Drawing) -> EngineRow:
        found, standing, phrases = engine.assessment, standing_of(engine), self.phrases
        brief = phrases.brief(found, engine.forecast, engine.handling, engine.fittings)
        is_listed = standing not in (Standing.QUIET, Standing.REMOVED)
        # With no earlier run to compare with, everything would be new.
        is_tagged = standing != Standing.NEW or self.page.context.previous_run_id is not None
        return EngineRow(
            engine=found.engine,
            folder=None if engine.report_failed else quote(engine.folder),
            status=found.status,
            rank=rank,
            standing=standing,
            groups=(*_groups(engine), *([standing] if is_tagged and standing != Standing.REMOVED else [])),
            tag=phrases.standing(standing) if is_tagged else "",
            tail=(found.fitting and found.fitting.tail) or "",
            aircraft=phrases.place(found.fitting),
            why="" if found.status == Status.NORMAL else brief.reason,
            amounts=brief.amounts * is_listed,
            since=brief.since * (is_listed and found.reason != Reason.STALE),
            remarks="" if standing == Standing.REMOVED else " ".join(filter(None, self._remarks(engine))),
            next_step=brief.next_step * is_listed,
            handling=phrases.handling(engine.handling),
            trend=trend,
            score=self._score(found),
            time_left=self._time_left(shown_forecast(found, engine.forecast, engine.handling)),
            last_cycle=found.last_cycle,
            flagged_cycles=found.flagged_cycles,
        )

    def _remarks(self, engine: EngineSummary) -> list[str]:
        _, found, phrases = self.language.gettext, engine.assessment, self.phrases
        leading, said = leading_event(found), []
        if is_missing(engine):
            last = {"status": self.page.names.status(found.status), "when": self.last_seen(found)}
            said.append(_("Not in this export. Last status: %(status)s, on data up to %(when)s.", **last))
        if leading:
            said.append(phrases.partners(leading))
        for event in found.open_events:
            if event != leading and event.kind != EventKind.RECOVERY:
                change, amounts = phrases.event(event), phrases.event_amounts(event) * (event.kind != EventKind.WEAR)
                change = change[:1].lower() + change[1:] + (f" – {amounts}" if amounts else "")
                said.append(_("Also open: %(change)s.", change=change))
        if _is_suspect(found) and (score := _sound_score(found)) is not None:
            text = self.language.significant(score)
            said.append(_("Without the suspect readings the score is %(score)s.", score=text))
        if swap := phrases.swap(found, engine.fittings):
            said.append(_("Swapped: %(swap)s.", swap=swap))
        if found.status == Status.NORMAL and found.flagged_cycles:
            ngettext, count = self.language.ngettext, found.flagged_cycles
            said.append(
                ngettext("%(num)s flagged cycle in its history.", "%(num)s flagged cycles in its history.", count)
            )
        return said

    def last_seen(self, found: Assessment) -> str:
        if found.last_date:
            return self.language.date(found.last_date)
        return self.language.gettext("cycle %(cycle)s", cycle=found.last_cycle)

    def _score(self, found: Assessment) -> Number:
        """The detector's own, as in the result files. It sorts by the score without any suspect sensor."""
        text = self.language.significant(found.latest_score)
        if _is_suspect(found):
            return Number(text, _sound_score(found), self.language.gettext("suspect"))
        return Number(text, found.latest_score)

    def _time_left(self, forecast: Forecast) -> Number:
        _, number = self.language.gettext, self.language.number
        if forecast.low is None:
            why = self.phrases.time_left(forecast)
            return Number("" if why else NONE, None, why)
        if forecast.cycles_left is None:
            return Number(f">\xa0{number(forecast.low)}", _BEYOND_THE_HORIZON + forecast.low)
        if forecast.kind == ForecastKind.LIMIT and forecast.cycles_left == 0:
            return Number(number(0), 0, _("limit reached"))
        text = f"{number(forecast.cycles_left)} ({number(forecast.low)}–{number(forecast.high)})"
        day = self.language.date(forecast.due_date).replace(" ", "\xa0")
        return Number(text, forecast.cycles_left, _("due %(date)s", date=day) if forecast.due_date else "")


def _is_suspect(found: Assessment) -> bool:
    return found.latest_score is not None and (found.suspect_feature is not None or found.reason == Reason.SENSOR)


def _sound_score(found: Assessment) -> float | None:
    return found.judged_score if found.judged_cycle == found.last_cycle else None


def standing_of(engine: EngineSummary) -> Standing:
    if engine.handling:
        return engine.handling.standing
    return Standing.QUIET if engine.assessment.status == Status.NORMAL else Standing.NEW


def is_missing(engine: EngineSummary) -> bool:
    return bool(engine.handling and engine.handling.is_missing and engine.handling.standing != Standing.REMOVED)


def _groups(engine: EngineSummary) -> list[str]:
    found = engine.assessment
    if standing_of(engine) == Standing.REMOVED:
        return [Standing.REMOVED]
    # Only recent data can show that an engine is normal.
    groups: list[str] = [] if is_missing(engine) and found.status == Status.NORMAL else [found.status]
    return groups + [Status.WATCH] * is_also_on_watch(found) + [MISSING] * is_missing(engine)


def _place(engine: EngineSummary) -> tuple[int, int, int]:
    standing = list(Standing).index(standing_of(engine))
    return max(standing, list(Standing).index(Standing.OPEN)), urgency(engine.assessment.status), standing
