"""The names of things, which every document must word alike."""

from reportgen.assess.results import Status, Trend
from reportgen.fleet.history import Catalogue
from reportgen.render.language import NONE, Language
from reportgen.review.results import ChangeKind


class Names:
    def __init__(self, language: Language, catalogue: Catalogue) -> None:
        self._language = language
        self._features = {feature.name: feature for feature in catalogue.features}

    def symbol(self, feature: str) -> str:
        """`Ps30`"""
        return self._features[feature].symbol

    def description(self, feature: str) -> str:
        """`HPC outlet static pressure`"""
        return self._language.translate(self._features[feature].description)

    def sensor(self, feature: str) -> str:
        """`Ps30, HPC outlet static pressure`"""
        return self._both(feature, "{}, {}")

    def in_prose(self, feature: str) -> str:
        """`Ps30 (HPC outlet static pressure)`"""
        return self._both(feature, "{} ({})")

    def _both(self, feature: str, pattern: str) -> str:
        symbol, description = self.symbol(feature), self.description(feature)
        if symbol == description or symbol in description.split():  # not "Mach, Mach number"
            return description
        return pattern.format(symbol, description) if description else symbol

    def unit(self, feature: str) -> str:
        return self._features[feature].unit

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
