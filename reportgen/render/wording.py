"""The names of things, which every document must word alike."""

from functools import cache

from reportgen.assess.results import Status, Trend
from reportgen.fleet.history import Catalogue
from reportgen.render.language import NONE, Language
from reportgen.review.results import ChangeKind


class Names:
    def __init__(self, language: Language, catalogue: Catalogue) -> None:
        self._language = language
        self.feature = cache(catalogue.__getitem__)

    def symbol(self, feature: str) -> str:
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

    def phase(self, feature: str) -> str:
        """As the user's data labels it, unless it is one of the usual ones."""
        _, phase = self._language.gettext, self.feature(feature).phase or ""
        usual = {"takeoff": _("take-off"), "climb": _("climb"), "cruise": _("cruise")}
        return usual.get(phase.casefold().replace("-", ""), phase)

    def _with_phase(self, feature: str, name: str) -> str:
        return f"{name} ({self.phase(feature)})" if self.feature(feature).phase else name

    def _names(self, feature: str) -> tuple[str, ...]:
        symbol, description = self._language.translate(self.feature(feature).symbol), self.description(feature)
        if f" {symbol} ".casefold() in f" {description} ".casefold():  # not "Mach, Mach number"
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

    def trend(self, trend: Trend | None) -> str:
        _ = self._language.gettext
        return {Trend.RISING: _("Rising"), Trend.STEADY: _("Steady"), Trend.FALLING: _("Falling"), None: NONE}[trend]

    def check(self, check: str) -> str:
        """One of the keys of `CycleExplanation.checks`."""
        _ = self._language.gettext
        return {
            "shap_precision": _("SHAP precision"),
            "lime_fit": _("LIME fit"),
            "ig_completeness": _("IG completeness"),
            "agreement": _("Agreement"),
            "deletion": _("Better than chance"),
            "clearing": _("Clearing the flag"),
        }[check]
