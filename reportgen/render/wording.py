"""The names of things, which every document must word alike."""

from collections.abc import Iterable
from functools import cache

from reportgen.assess.results import Status
from reportgen.fleet.history import Catalogue, LogEvent
from reportgen.render.language import Language
from reportgen.review.results import ChangeKind


class Names:
    def __init__(self, language: Language, catalogue: Catalogue) -> None:
        self._language = language
        self.feature = cache(catalogue.__getitem__)
        self.symbol = cache(self._symbol)

    def _symbol(self, feature: str) -> str:
        """`Ps30`, or `EGT (cruise)`"""
        return self._with_phase(feature, self._language.translate(self.feature(feature).symbol))

    def description(self, feature: str) -> str:
        """`HPC outlet static pressure`"""
        return self._language.translate(self.feature(feature).description)

    def sensor(self, feature: str) -> str:
        """`Ps30, HPC outlet static pressure`"""
        return self._with_phase(feature, ", ".join(self._names(feature)))

    def in_prose(self, feature: str) -> str:
        """`Ps30 (HPC outlet static pressure)`"""
        name, *more = filter(None, (*self._names(feature), self.phase(feature)))
        return f"{name} ({', '.join(more)})" if more else name

    def in_brief(self, features: Iterable[str]) -> str:
        """`EGT, N2 (take-off, cruise); EGT margin (take-off)`"""
        phases: dict[str, list[str]] = {}
        for name in features:
            phases.setdefault(self._language.translate(self.feature(name).symbol), []).append(self.phase(name))
        alike: dict[str, list[str]] = {}
        for symbol, its in phases.items():
            alike.setdefault(", ".join(filter(None, its)), []).append(symbol)
        return "; ".join(", ".join(symbols) + (its and f" ({its})") for its, symbols in alike.items())

    def phase(self, feature: str) -> str:
        """As the user's data labels it, unless it is one of the usual ones."""
        _, phase = self._language.gettext, self.feature(feature).phase or ""
        usual = {"takeoff": _("take-off"), "climb": _("climb"), "cruise": _("cruise")}
        return usual.get(phase.casefold().replace("-", ""), phase)

    def _with_phase(self, feature: str, name: str) -> str:
        return f"{name} ({self.phase(feature)})" if self.feature(feature).phase else name

    def _names(self, feature: str) -> tuple[str, ...]:
        symbol, description = self._language.translate(self.feature(feature).symbol), self.description(feature)
        ending = "" if len(symbol) > 3 else " "
        if f" {symbol}{ending}".casefold() in f" {description} ".casefold():  # not "Fan vib, fan vibration"
            return (description[:1].upper() + description[1:] if symbol[:1].isupper() else description,)
        return (symbol, description) if description else (symbol,)

    def unit(self, feature: str) -> str:
        return self.feature(feature).unit

    def quantity(self, feature: str, number: str) -> str:
        """`47.3 psia`"""
        return f"{number}\xa0{self.unit(feature)}" if self.unit(feature) else number

    def status(self, status: str) -> str:
        _ = self._language.gettext
        return {
            Status.ALERT: _("Alert"),
            Status.CHECK_DATA: _("Check data"),
            Status.NOT_ASSESSED: _("Not assessed"),
            Status.WATCH: _("Watch"),
            Status.NORMAL: _("Normal"),
        }[Status(status)]

    def change(self, kind: str) -> str:
        _ = self._language.gettext
        return {
            ChangeKind.NEW: _("New"),
            ChangeKind.WORSE: _("Worse"),
            ChangeKind.CLEARED: _("Cleared"),
            ChangeKind.UNASSESSED: _("No longer assessed"),
            ChangeKind.MISSING: _("Missing"),
        }[ChangeKind(kind)]

    def log_event(self, event: LogEvent) -> str:
        _ = self._language.gettext
        return {
            LogEvent.WASH: _("Wash"),
            LogEvent.REPAIR: _("Repair"),
            LogEvent.SHOP_VISIT: _("Shop visit"),
            LogEvent.ACKNOWLEDGED: _("Acknowledged"),
            LogEvent.REMOVED: _("Removed"),
        }[event]
