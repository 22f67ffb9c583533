"""An engine in a few phrases, worded once for the fleet's table, the mail and the engine's first page."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby

from reportgen.assess.results import Assessment, Event, EventKind, FindingKind, Move, Reason, Status, WearPattern
from reportgen.fleet.history import Catalogue, Fitting
from reportgen.forecast.results import Forecast, ForecastKind, Withheld
from reportgen.render.inputs import Context, EngineSummary
from reportgen.render.language import Language, decimals_for, load_language
from reportgen.render.next_step import NextStep, capitalised
from reportgen.render.wording import Names
from reportgen.review.results import Handling, Reopened, Standing
from reportgen.store.briefs import Brief, Briefs

_MOST_SENSORS = 3
_RECENT_SWAP = 300  # cycles: about two months of short-haul flying
_EVENT_OF = {
    Reason.WEAR: EventKind.WEAR,
    Reason.SHIFT: EventKind.SHIFT,
    Reason.LIMIT: EventKind.LIMIT,
    Reason.LIMIT_DUE: EventKind.LIMIT,
    Reason.SENSOR: EventKind.SENSOR,
}


def make_briefs(context: Context, engines: Sequence[EngineSummary]) -> Briefs:
    briefs: Briefs = {}
    for code in context.languages:
        phrases = Phrases(load_language(code, context.look.templates), context.catalogue, context.follows_own_level)
        briefs[code] = {
            each.assessment.engine: phrases.brief(each.assessment, each.forecast, each.handling, each.fittings)
            for each in engines
        }
    return briefs


def leading_event(found: Assessment) -> Event | None:
    """The open event that the engine's reason speaks of."""
    return next((each for each in found.open_events if each.kind == _EVENT_OF.get(found.reason)), None)


def is_also_on_watch(found: Assessment) -> bool:
    """A fault in the data outranks a watch, and must not hide it."""
    is_open = found.open_episode is not None or any(each.level == Status.WATCH for each in found.open_events)
    return is_open and found.status in (Status.CHECK_DATA, Status.NOT_ASSESSED)


def shown_forecast(found: Assessment, forecast: Forecast, handling: Handling | None) -> Forecast:
    """None for a removed engine, and no reassuring "more than" for one whose present condition is not known."""
    is_unknown = found.status == Status.NOT_ASSESSED or (handling is not None and handling.is_missing)
    is_removed = handling is not None and handling.standing == Standing.REMOVED
    return Forecast() if is_removed or (is_unknown and forecast.cycles_left is None) else forecast


class Phrases:
    def __init__(self, language: Language, catalogue: Catalogue, follows_own_level: bool = False) -> None:
        self._follows_own_level = follows_own_level
        self._language, self._names = language, Names(language, catalogue)

    def brief(
        self, found: Assessment, forecast: Forecast, handling: Handling | None = None, fittings: Sequence[Fitting] = ()
    ) -> Brief:
        _ = self._language.gettext
        is_removed = handling is not None and handling.standing == Standing.REMOVED
        is_gone = handling is not None and handling.is_missing and found.status == Status.NORMAL
        step = _("Check that the next export has it.") if is_gone else self.next_step(found, forecast)
        return Brief(
            reason=_("Missing from this export") if is_gone else self.reason(found),
            aircraft=self.aircraft(found, fittings),
            since=self.since(found),
            amounts=self.amounts(found),
            time_left=self.time_left(shown_forecast(found, forecast, handling)),
            next_step=_("None until it flies again.") if is_removed else step,
        )

    def reason(self, found: Assessment) -> str:
        """`Shift, typical of hot-section damage`"""
        _, event = self._language.gettext, leading_event(found)
        silence = self._language.ngettext("no data for %(num)s day", "no data for %(num)s days", found.silent_days or 0)
        if found.reason == Reason.STALE:
            said = capitalised(silence)
        elif found.reason == Reason.WEAR and not self._follows_own_level:
            said = self._typical(_("Advanced wear") if found.status == Status.ALERT else _("Wear"), found.pattern)
        elif event:
            said = self.event(event)
        else:
            said = {
                Reason.QUIET: _("Nothing abnormal"),
                Reason.WEAR: _("Lasting high score"),
                Reason.SHIFT: _("Shift"),
                Reason.LIMIT: _("Limit passed"),
                Reason.LIMIT_DUE: _("Nearing a limit"),
                Reason.SENSOR: _("Suspect sensor"),
                Reason.GAPS: _("A sensor has stopped reporting"),
                Reason.HIGH_SCORE: _("High score, not yet confirmed"),
                Reason.DUE: _("May fall due before the next review"),
                Reason.TOO_FEW_CYCLES: _("Too few flights to judge"),
                Reason.UNDATED: _("No dates"),
                Reason.MISSING_DATA: _("Too many readings missing"),
                Reason.OUTSIDE_DOMAIN: _("Flown in conditions that the detector does not know"),
                Reason.DOES_NOT_FIT: _("Readings do not fit the detector"),
            }[found.reason]
        if is_also_on_watch(found):
            said += "; " + (
                _("its scores so far are high") if found.reason == Reason.TOO_FEW_CYCLES else _("also on watch")
            )
        return f"{said}; {silence}" if found.silent_days and found.reason != Reason.STALE else said

    def event(self, event: Event) -> str:
        """What kind of change it is, without its amounts."""
        _ = self._language.gettext
        match event.kind:
            case EventKind.WEAR if self._follows_own_level:  # it may as well be damage from before the record began
                return _("Steady, but worse than any engine in training")
            case EventKind.WEAR:
                return self._typical(_("Wear"), event.cause)
            case EventKind.SHIFT:
                said = self._typical(_("Possible shift") if event.level == Status.WATCH else _("Shift"), event.cause)
                return _("%(change)s; indication to be confirmed", change=said) if event.confirm else said
            case EventKind.LIMIT:
                return _("Nearing a limit") if event.level == Status.WATCH else _("Limit passed")
            case EventKind.SENSOR:
                return _("Suspect sensor")
            case EventKind.RECOVERY:
                return _("Recovery after maintenance") if event.marked else _("Recovery, with no maintenance logged")

    def _typical(self, change: str, cause: str | None) -> str:
        """A cause is an inference from the pattern, and is worded as one."""
        _ = self._language.gettext
        causes = {
            "hot_section": _("hot-section damage"),
            "bleed_leak": _("a bleed leak"),
            "fan_damage": _("fan damage"),
            "core_vibration": _("core imbalance or a bearing fault"),
            "oil_system": _("an oil system fault"),
            WearPattern.HPC: _("HPC deterioration"),
            WearPattern.FAN: _("fan deterioration"),
        }
        return _("%(change)s, typical of %(cause)s", change=change, cause=causes[cause]) if cause else change

    def partners(self, event: Event) -> str:
        """It names no engine, because a recipient may be limited to this one."""
        _ = self._language.gettext
        if any(each.moved_too for each in event.partners):
            return _("Another engine on this aircraft moved too, which points to the aircraft or its air data.")
        return _("No other engine on this aircraft moved with it.") if event.partners else ""

    def aircraft(self, found: Assessment, fittings: Sequence[Fitting] = ()) -> str:
        """`N701XA, position 1`, and a recent swap."""
        place, swap = self.place(found.fitting), self.swap(found, fittings)
        return f"{place} ({swap})" if place and swap else place

    def place(self, fitting: Fitting | None) -> str:
        if fitting is None:
            return ""
        position = fitting.position and self._language.gettext("position %(position)s", position=fitting.position)
        return ", ".join(filter(None, (fitting.tail, position)))

    def swap(self, found: Assessment, fittings: Sequence[Fitting]) -> str:
        """`moved from N705XA, position 2, 80 cycles ago`"""
        if len(fittings) < 2 or not (place := self.place(fittings[-2])):
            return ""
        if (flown := found.last_cycle - fittings[-1].first_cycle + 1) > _RECENT_SWAP:
            return ""
        return self._language.ngettext(
            "moved from %(place)s, %(num)s cycle ago", "moved from %(place)s, %(num)s cycles ago", flown, place=place
        )

    def since(self, found: Assessment) -> str:
        cycle, day = found.onset_cycle, found.onset_date
        if found.reason == Reason.STALE:
            cycle, day = found.last_cycle, found.last_date
        return "" if cycle is None or found.status == Status.NORMAL else self.when(cycle, day)

    def when(self, cycle: int, day: date | None) -> str:
        """`12 Dec 2026 (cycle 3334)`"""
        _ = self._language.gettext
        if day is None:
            return _("cycle %(cycle)s", cycle=cycle)
        return _("%(date)s (cycle %(cycle)s)", date=self._language.date(day), cycle=cycle)

    def amounts(self, found: Assessment) -> str:
        """`EGT +20 °C, FF +61 kg/h (cruise)`: corrected for the operating condition."""
        _, event = self._language.gettext, leading_event(found)
        faults = [each for each in found.findings if each.is_current and each.feature]
        if found.status in (Status.NORMAL, Status.NOT_ASSESSED):
            return ""
        if found.reason == Reason.GAPS:
            silent = (self._symbol(each.feature) for each in faults if each.feature and each.kind == FindingKind.GAPS)
            return ", ".join(dict.fromkeys(silent))
        if found.reason == Reason.SENSOR and faults and faults[0].kind == FindingKind.STUCK and faults[0].feature:
            value = self._names.quantity(faults[0].feature, self._language.reading(faults[0].size))
            return _("%(sensor)s stuck at %(value)s", sensor=self._symbol(faults[0].feature), value=value)
        if event and event.moves:
            return self.event_amounts(event)
        if found.status == Status.CHECK_DATA:
            return self.moves([Move(each.feature, each.size, 0) for each in faults if each.feature and each.size])
        suspects = {each.feature for each in faults}
        sound = [each for each in found.deviations if each.feature not in suspects and abs(each.in_noise) >= 1]
        return self.moves([Move(each.feature, each.difference, each.in_noise) for each in sound])

    def event_amounts(self, event: Event) -> str:
        if event.kind != EventKind.LIMIT or event.limit is None or not event.moves:
            return self.moves(event.moves)
        language, move = self._language, event.moves[0]
        decimals = min(decimals_for(move.size - event.limit, 2), decimals_for(move.size, 5))
        return language.gettext(
            "%(sensor)s at %(value)s (smoothed), limit %(limit)s",
            sensor=self._symbol(move.feature),
            value=self._names.quantity(move.feature, language.number(move.size, decimals)),
            limit=self._names.quantity(move.feature, language.reading(event.limit)),
        )

    def moves(self, moves: Sequence[Move]) -> str:
        """The largest few. Each sensor is given once, in the phase of the largest move where it has that one."""
        read = [(self._names.feature(each.feature), each) for each in moves]
        sensors = list(dict.fromkeys(feature.sensor for feature, _ in read))[:_MOST_SENSORS]
        phases = list(dict.fromkeys(feature.phase for feature, _ in read))
        chosen: dict[str, tuple[str, str]] = {}
        for feature, move in sorted(read, key=lambda pair: phases.index(pair[0].phase)):
            if feature.sensor in sensors:
                size = self._names.quantity(move.feature, self._language.significant(move.size, 2, signed=True))
                said = f"{self._symbol(move.feature)}\xa0{size}"
                chosen.setdefault(feature.sensor, (self._names.phase(move.feature), said))
        return "; ".join(
            ", ".join(said for _, said in alike) + (f" ({phase})" if phase else "")
            for phase, alike in groupby(chosen.values(), lambda pair: pair[0])
        )

    def time_left(self, forecast: Forecast) -> str:
        """`14 cycles (9 to 21), due 9 Jan 2027`. Empty where nothing could forecast."""
        _ = self._language.gettext
        if forecast.low is None:
            why = self.withheld(forecast.withheld)
            return why and _("No figure: %(why)s", why=why)
        if forecast.kind == ForecastKind.LIMIT and forecast.feature and forecast.cycles_left == 0:
            return _("None: %(sensor)s has reached its limit", sensor=self._symbol(forecast.feature))
        said = self.cycles_left(forecast)
        if forecast.cycles_left is not None:
            said += f" ({self.interval(forecast)})"
        if forecast.kind == ForecastKind.LIMIT and forecast.feature:
            said = _("%(cycles)s to the limit of %(sensor)s", cycles=said, sensor=self._symbol(forecast.feature))
        if forecast.due_date and forecast.cycles_left is not None:
            said = _("%(cycles)s, due %(date)s", cycles=said, date=self._language.date(forecast.due_date))
        return said

    def cycles_left(self, forecast: Forecast) -> str:
        """`14 cycles`, or `More than 125 cycles`."""
        ngettext = self._language.ngettext
        if forecast.cycles_left is not None:
            return ngettext("%(num)s cycle", "%(num)s cycles", forecast.cycles_left)
        if forecast.low is None:
            return ""
        return ngettext("More than %(num)s cycle", "More than %(num)s cycles", forecast.low)

    def interval(self, forecast: Forecast) -> str:
        """`9 to 21`"""
        _, number = self._language.gettext, self._language.number
        if forecast.high is None:
            return _("at least %(low)s", low=number(forecast.low))
        return _("%(low)s to %(high)s", low=number(forecast.low), high=number(forecast.high))

    def withheld(self, why: Withheld | None) -> str:
        _ = self._language.gettext
        return {
            None: "",
            Withheld.NO_MODEL: "",
            Withheld.TOO_FEW_CYCLES: _("too few usable flights"),
            Withheld.UNFAMILIAR: _("unlike any failure seen in training"),
            Withheld.OPEN_SHIFT: _("a shift is open"),
            Withheld.SUSPECT_SENSOR: _("the sensor with the limit is suspect"),
        }[why]

    def next_step(self, found: Assessment, forecast: Forecast) -> str:
        return NextStep(self._language, self._follows_own_level).of(found, leading_event(found), forecast)

    def handling(self, handling: Handling | None) -> str:
        """`In hand: Borescope booked (Line maintenance, 3 Jan 2027)`, or why that no longer holds."""
        _ = self._language.gettext
        if handling is None or (entry := handling.entry) is None:
            return ""
        when = self._language.date(entry.day) if entry.day else _("cycle %(cycle)s", cycle=entry.cycle)
        if handling.reopened:
            state = {
                Reopened.WORSE: _("Worse since it was acknowledged"),
                Reopened.NEW_EVENT: _("New event since it was acknowledged"),
                Reopened.DUE: _("Acknowledged, but now nearly due"),
            }[handling.reopened]
        else:
            state = self.standing(handling.standing)
        return f"{state}{': ' if entry.note else ''}{entry.note} ({', '.join(filter(None, (entry.by, when)))})"

    def standing(self, standing: Standing) -> str:
        _ = self._language.gettext
        return {
            Standing.NEW: _("New"),
            Standing.OPEN: _("Still open"),
            Standing.IN_HAND: _("In hand"),
            Standing.REMOVED: _("Removed"),
            Standing.QUIET: "",
        }[standing]

    def _symbol(self, feature: str) -> str:
        """Without its phase."""
        return self._names.symbol(self._names.feature(feature).sensor)
