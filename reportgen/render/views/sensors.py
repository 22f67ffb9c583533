"""Sensor readings and data findings in physical terms."""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.assess.results import Deviation, Finding, FindingKind
from reportgen.detector.results import Misfit, MisfitKind, ScoredEngine, Unscored
from reportgen.explainers.results import CycleExplanation
from reportgen.render.language import NONE, decimals_for
from reportgen.render.page import Page


@dataclass(frozen=True)
class SensorRow:
    name: str
    healthy: str
    observed: str
    difference: str
    in_noise: str
    share: str  # of the score's rise above the base value


def share_of_rise(explanation: CycleExplanation, feature: str) -> float | None:
    rise = explanation.score - explanation.base_value
    return float(explanation.shap.by_feature[explanation.features.index(feature)]) / rise if rise > 0 else None


def signed_difference(page: Page, deviation: Deviation) -> str:
    return page.names.quantity(
        deviation.feature, page.language.number(deviation.difference, _decimals(deviation), True)
    )


def _decimals(deviation: Deviation) -> int:
    """Two digits of the sensor's noise, but no more than six of the reading."""
    noise = abs(deviation.difference / deviation.in_noise) if deviation.in_noise else abs(deviation.healthy) / 1000
    return min(decimals_for(noise, 2), decimals_for(max(abs(deviation.healthy), noise), 6))


def suspect_features(findings: Sequence[Finding]) -> list[str]:
    """The sensors that are set aside for the status."""
    faulty = (each.feature for each in findings if each.is_current and each.kind != FindingKind.GAPS)
    return [feature for feature in dict.fromkeys(faulty) if feature]


class Readings:
    """The window that ends at one row of an engine's history."""

    def __init__(self, page: Page, scored: ScoredEngine, row: int, deviations: Sequence[Deviation]) -> None:
        self._page, self._scored, self._row = page, scored, row
        self.cycle = int(scored.history.cycles[row])
        self.deviations = {deviation.feature: deviation for deviation in deviations}  # sensors only, largest first

    def values(self, feature: str) -> tuple[str, str]:
        """The healthy and the observed value, without the unit. A setting has no healthy value."""
        language = self._page.language
        if found := self.deviations.get(feature):
            decimals = _decimals(found)
            healthy = round(float(found.healthy), decimals)
            observed = healthy + round(float(found.difference), decimals)  # so that the row adds up as printed
            return language.number(healthy, decimals), language.number(observed, decimals)
        return NONE, language.reading(self._scored.readings[self._row, self._scored.features.index(feature)])

    def row(self, feature: str, share: float | None = None) -> SensorRow:
        language, names, found = self._page.language, self._page.names, self.deviations.get(feature)
        healthy, observed = self.values(feature)
        return SensorRow(
            name=names.sensor(feature),
            healthy=healthy,
            observed=observed,
            difference=signed_difference(self._page, found) if found else NONE,
            in_noise=f"{language.number(found.in_noise, 1, signed=True)}\xa0σ" if found else NONE,
            share=language.percent(share),
        )

    def phrase(self, feature: str) -> str:
        """`T50 (LPT outlet temperature) was 21.3 °R above healthy`"""
        _, names, found = self._page.language.gettext, self._page.names, self.deviations.get(feature)
        sensor = names.in_prose(feature)
        if found is None:
            return _("%(sensor)s read %(value)s", sensor=sensor, value=names.quantity(feature, self.values(feature)[1]))
        amount = names.quantity(feature, self._page.language.number(abs(found.difference), _decimals(found)))
        if found.difference > 0:
            return _("%(sensor)s was %(amount)s above healthy", sensor=sensor, amount=amount)
        return _("%(sensor)s was %(amount)s below healthy", sensor=sensor, amount=amount)


def cycle_span(page: Page, first: int, last: int) -> str:
    _ = page.language.gettext
    if first == last:
        return _("cycle %(cycle)s", cycle=first)
    return _("cycles %(first)s–%(last)s", first=first, last=last)


def finding_sentence(page: Page, finding: Finding) -> str:
    _, names, feature = page.language.gettext, page.names, finding.feature
    span = cycle_span(page, finding.first_cycle, finding.last_cycle)
    if feature is None:
        return _("Rows are missing or in conflict at %(span)s.", span=span)
    language, is_stuck = page.language, finding.kind == FindingKind.STUCK
    amount = language.reading(finding.size) if is_stuck else language.significant(finding.size, signed=True)
    size = names.quantity(feature, amount)
    facts = {"sensor": names.in_prose(feature), "size": size, "span": span, "cycle": finding.first_cycle}
    match finding.kind:
        case FindingKind.STEP:
            return _("%(sensor)s stepped by %(size)s at cycle %(cycle)s.", **facts)
        case FindingKind.SPIKE:
            return _("%(sensor)s spiked by %(size)s at %(span)s.", **facts)
        case FindingKind.DRIFT:
            return _("%(sensor)s drifted by %(size)s over %(span)s.", **facts)
        case FindingKind.STUCK:
            return _("%(sensor)s was stuck at %(size)s over %(span)s.", **facts)
        case FindingKind.GAPS:
            return _("%(sensor)s has readings missing at %(span)s.", **facts)


def unscored_reason(page: Page, reason: Unscored, misfit: Misfit | None = None) -> str:
    _ = page.language.gettext
    match reason:
        case Unscored.TOO_FEW_CYCLES:
            return _(
                "A score needs %(window)s cycles in a row, and there are fewer since the history began or since the "
                "last shop visit.",
                window=page.context.window,
            )
        case Unscored.OUTSIDE_DOMAIN:
            return _("The latest window holds a cycle flown at settings that the detector was not trained on.")
        case Unscored.DOES_NOT_FIT if misfit:
            return _misfit_cause(page, misfit)
        case Unscored.DOES_NOT_FIT:
            return _("The readings do not fit the detector, as happens with other units or shifted columns.")
        case Unscored.MISSING_DATA | Unscored.SCORED:
            return _("Readings are missing from the latest window.")


def _misfit_cause(page: Page, misfit: Misfit) -> str:
    _ = page.language.gettext
    sensors = ", ".join(map(page.names.symbol, misfit.features[:5])) + ("…" if misfit.features[5:] else "")
    match misfit.kind:
        case MisfitKind.OTHER_UNITS if misfit.unit:
            return _(
                "Some readings seem to be in other units than the detector’s, the first in %(unit)s: %(sensors)s.",
                unit=misfit.unit,
                sensors=sensors,
            )
        case MisfitKind.OTHER_UNITS:
            return _("Some readings seem to be in other units than the detector’s: %(sensors)s.", sensors=sensors)
        case MisfitKind.MISPLACED_COLUMNS:
            return _("Some columns seem to be swapped or shifted: %(sensors)s.", sensors=sensors)
        case MisfitKind.ALREADY_SCALED:
            return _("The readings seem to be already scaled, not in physical units.")
        case MisfitKind.IMPLAUSIBLE:
            return _("Some sensors read what no engine could: %(sensors)s.", sensors=sensors)
