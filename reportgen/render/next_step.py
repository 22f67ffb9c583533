"""What to do about an engine, and how soon, in whole sentences."""

from reportgen.assess.results import Assessment, Event, Reason, Status, WearPattern
from reportgen.forecast.results import Forecast, ForecastKind
from reportgen.render.language import Language

_IMMINENT = 10  # cycles: with no more than these left, an inspection cannot wait for a convenient night stop
_NEAR = 30  # cycles: with no more than these left, it cannot wait for a scheduled check either
_GROSS = 8  # standard deviations of one reading
_SOON = 5  # flights: about one day's, so the next night stop
_CANNOT_WAIT = ("fan_damage", "core_vibration", "oil_system")  # these can end in a shutdown, whatever their size


class NextStep:
    def __init__(self, language: Language, follows_own_level: bool) -> None:
        self._language, self._follows_own_level = language, follows_own_level

    def of(self, found: Assessment, event: Event | None, forecast: Forecast) -> str:
        """`event` is the one that the engine's reason speaks of."""
        _ = self._language.gettext
        if found.status == Status.NORMAL:
            return _("Continue routine monitoring.")
        if found.status == Status.NOT_ASSESSED:
            steps = [self._data_step(found), _("Until then its condition is unknown: rely on your other monitoring.")]
        elif found.status == Status.CHECK_DATA:
            steps = [self._data_step(found)]
        elif found.reason == Reason.SHIFT:
            steps = self._shift_steps(found, event)
        elif found.reason == Reason.LIMIT:
            steps = [_("Confirm the reading and apply the manual’s procedure for this limit before the next flight.")]
        elif found.reason == Reason.LIMIT_DUE or (found.reason == Reason.DUE and forecast.kind == ForecastKind.LIMIT):
            due = forecast.to_limit or forecast
            is_imminent = due.low is not None and due.low <= _IMMINENT
            when = _("now") if is_imminent else self._deadline(due) or _("before the limit is reached")
            steps = [_("Plan maintenance or a removal %(when)s.", when=when)]
        else:
            steps = self._wear_steps(found, forecast)
        if found.status != Status.NOT_ASSESSED and found.silent_days:
            steps.append(_("Find out why its data has stopped."))
        return " ".join(steps)

    def _shift_steps(self, found: Assessment, event: Event | None) -> list[str]:
        _ = self._language.gettext
        cause = event.cause if event else None
        action = self._action(cause)
        is_gross = event is not None and any(abs(each.in_noise) >= _GROSS for each in event.moves)
        when = self._within(0 if is_gross or cause in _CANNOT_WAIT else _SOON)
        if found.status == Status.WATCH:
            again = _("Look again after %(count)s more flights.", count=_SOON)
            steps = [again, _("If the shift stays, %(action)s.", action=action)]
        elif event and event.confirm:
            steps = [_("Confirm the indication %(when)s; if it is real, %(action)s.", when=when, action=action)]
        else:
            steps = [capitalised(_("%(when)s, %(action)s.", when=when, action=action))]
        # Two engines can be damaged together, so the aircraft never takes the engine's place.
        if event and any(each.moved_too for each in event.partners):
            steps.append(_("Check the aircraft’s air data too."))
        return steps

    def _wear_steps(self, found: Assessment, forecast: Forecast) -> list[str]:
        _, action = self._language.gettext, self._action(found.pattern)
        to_failure = forecast.kind == ForecastKind.FAILURE
        deadline = self._deadline(forecast) if to_failure else ""
        if to_failure and forecast.low is not None and forecast.low <= _IMMINENT and deadline:
            return [_("Before the next flight, %(action)s or remove the engine.", action=action)]
        removal = [_("Plan the removal %(when)s.", when=deadline)] if deadline else []
        if found.reason == Reason.WEAR and self._follows_own_level:
            when = self._within(_SOON) if found.status == Status.ALERT else _("at the next check")
            return [
                _("Confirm the indication %(when)s; if it is real, %(action)s.", when=when, action=action),
                *removal,
            ]
        if found.status == Status.ALERT or (deadline and (forecast.low or 0) <= _NEAR):
            inspect = capitalised(_("%(when)s, %(action)s.", when=self._within(_SOON), action=action))
            return [inspect, *(removal or [_("Prepare for a removal.")])]
        if found.reason == Reason.HIGH_SCORE:
            return [_("Look again after %(count)s more flights.", count=_SOON), *removal]
        return [_("At the next check, %(action)s.", action=action), *removal]

    def _data_step(self, found: Assessment) -> str:
        _ = self._language.gettext
        return {
            Reason.SENSOR: _("Check the probe, its wiring and its calibration at the next night stop."),
            Reason.GAPS: _("Check the sensor and its recording at the next night stop."),
            Reason.TOO_FEW_CYCLES: _("Add its earlier flights to the data, or run again when it has flown more."),
            Reason.OUTSIDE_DOMAIN: _("Check the recorded conditions, or retrain on data that covers them."),
            Reason.DOES_NOT_FIT: _("Check its rows in the export: values, units and column order."),
            Reason.UNDATED: _("Add the dates of its flights, and run again."),
            Reason.STALE: _("Find out why its data has stopped, or log it as removed."),
        }.get(found.reason, _("Recover the missing readings and run again."))

    def _action(self, cause: str | None) -> str:
        _ = self._language.gettext
        actions = {
            "hot_section": _("borescope the combustor and the HP turbine"),
            "bleed_leak": _("check the bleed valves and ducts for a leak"),
            "fan_damage": _("inspect the fan blades and the inlet"),
            "core_vibration": _("check the chip detectors and borescope the core"),
            "oil_system": _("check the oil level, filter and chip detectors, and look for a leak"),
            WearPattern.HPC: _("borescope the HPC"),
            WearPattern.FAN: _("inspect the fan"),
        }
        return actions[cause] if cause else _("inspect the engine")

    def _deadline(self, forecast: Forecast) -> str:
        """From the interval's low end. Empty where the forecast says only "more than"."""
        if forecast.cycles_left is None or forecast.low is None:
            return ""
        if forecast.due_date and forecast.low > _IMMINENT:
            return self._language.gettext("by %(date)s", date=self._language.date(forecast.due_date))
        return self._within(forecast.low)

    def _within(self, flights: int) -> str:
        _ = self._language.gettext
        return _("within %(count)s flights", count=flights) if flights > 1 else _("before the next flight")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
