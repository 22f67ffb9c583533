"""Sensor readings and data findings in physical terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Ints
from reportgen.assess.results import Assessment, Deviation, Finding, FindingKind
from reportgen.detector.results import Misfit, MisfitKind, ScoredEngine, Unscored
from reportgen.explainers.ranking import LEADING
from reportgen.explainers.results import CycleExplanation
from reportgen.render.charts.histories import BAND_IN_NOISE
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


def is_outside_band(deviation: Deviation) -> bool:
    return round(abs(deviation.in_noise), 1) > BAND_IN_NOISE  # as the tables print it


def telling_deviations(found: Assessment) -> tuple[Deviation, ...]:
    """Those of the window that the reports quote: the last flagged one if it is recent, else the latest."""
    return found.flagged_deviations if found.flag_is_recent else found.deviations


def named_sensors(found: Assessment, leading: Sequence[str]) -> tuple[str, ...]:
    """The sound sensors behind an episode: a recent flag's leading ones, else those furthest from healthy."""
    suspects = suspect_features(found.findings)
    sound = {each.feature: each for each in telling_deviations(found) if each.feature not in suspects}
    if suspects:  # beside a wild sensor, the next in SHAP's order may be mere noise
        leading = [feature for feature in leading if feature in sound and is_outside_band(sound[feature])]
    return tuple(leading if found.flag_is_recent and leading else sound)[:LEADING]


class Readings:
    """The window that ends at one cycle of an engine's history."""

    def __init__(self, page: Page, scored: ScoredEngine, cycle: int, deviations: Sequence[Deviation]) -> None:
        self._page, self._scored, self._row = page, scored, int(np.searchsorted(scored.history.cycles, cycle))
        self.cycle = cycle
        self.span = cycle_span(page, cycle - scored.window + 1, cycle)
        self.deviations = {deviation.feature: deviation for deviation in deviations}  # sensors only, largest first

    def values(self, feature: str) -> tuple[str, str]:
        """The healthy and the observed value, without the unit. A setting has no healthy value."""
        language = self._page.language
        if found := self.deviations.get(feature):
            decimals = _decimals(found)
            healthy = round(float(found.healthy), decimals)
            observed = healthy + round(float(found.difference), decimals)  # so that the row adds up as printed
            return language.number(healthy, decimals), language.number(observed, decimals)
        window = self._scored.readings[max(self._row - self._scored.window + 1, 0) : self._row + 1]
        return NONE, language.reading(float(window[:, self._scored.features.index(feature)].mean()))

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

    def phrase(self, *features: str) -> str:
        """`T50 (LPT outlet temperature) was 21.3 °R above healthy`, on average over the window."""
        return self._page.language.join(map(self._phrase, features))

    def _phrase(self, feature: str) -> str:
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


def finding_sentence(page: Page, finding: Finding, cycles: Ints) -> str:
    """`cycles` are the whole history's."""
    _, names, feature = page.language.gettext, page.names, finding.feature
    span = cycle_span(page, finding.first_cycle, finding.last_cycle)
    if feature is None:
        return _("Rows are missing or in conflict at %(span)s.", span=span)
    language, is_stuck = page.language, finding.kind == FindingKind.STUCK
    amount = language.reading(finding.size) if is_stuck else language.significant(finding.size, signed=True)
    size = names.quantity(feature, amount)
    facts = {"sensor": names.in_prose(feature), "size": size, "span": span, "cycle": finding.first_cycle}
    match finding.kind:
        case FindingKind.STEP if cycles[0] < finding.first_cycle and finding.last_cycle == cycles[-1]:
            return _("%(sensor)s stepped by %(size)s at cycle %(cycle)s.", **facts)
        case FindingKind.STEP:  # it has ended, or was there from the start
            return _("%(sensor)s was offset by %(size)s over %(span)s.", **facts)
        case FindingKind.SPIKE:
            return _("%(sensor)s spiked by %(size)s at %(span)s.", **facts)
        case FindingKind.DRIFT:
            return _("%(sensor)s drifted by %(size)s over %(span)s.", **facts)
        case FindingKind.STUCK:
            return _("%(sensor)s was stuck at %(size)s over %(span)s.", **facts)
        case FindingKind.GAPS:
            return _("%(sensor)s has readings missing at %(span)s.", **facts)


def unscored_reason(page: Page, reason: Unscored) -> str:
    _ = page.language.gettext
    match reason:
        case Unscored.TOO_FEW_CYCLES:
            return _(
                "A score needs %(window)s cycles in a row, counted afresh after a shop visit; there are fewer so far.",
                window=page.context.window,
            )
        case Unscored.OUTSIDE_DOMAIN:
            return _("The latest window holds a cycle flown at settings that the detector was not trained on.")
        case Unscored.DOES_NOT_FIT:
            return _("Some readings do not fit the detector, as happens with other units, shifted columns or zeros.")
        case Unscored.MISSING_DATA | Unscored.SCORED:
            return _("Readings are missing from the latest window.")


def outside_domain(page: Page, cycles: Ints, unscored: Ints) -> list[str]:
    """A sentence, if any cycle was lost in this way."""
    if not len(lost := cycles[unscored == Unscored.OUTSIDE_DOMAIN]):
        return []
    text = page.language.ngettext(
        "Settings outside the operating domain left cycle %(cycle)s without a score.",
        "Settings outside the operating domain left %(num)s cycles without a score, the last of them %(cycle)s.",
        len(lost),
        cycle=lost[-1],
    )
    return [text]


def misfit_sentence(page: Page, scored: ScoredEngine, misfit: Misfit) -> str:
    """Where the readings do not fit the detector, and why."""
    blanked = scored.history.cycles[(scored.unscored == Unscored.DOES_NOT_FIT) & np.isnan(scored.readings).any(axis=1)]
    return page.language.gettext(
        "Readings at %(span)s do not fit the detector: %(cause)s.",
        span=cycle_span(page, blanked[0], blanked[-1]),
        cause=_misfit_cause(page, misfit),
    )


def _misfit_cause(page: Page, misfit: Misfit) -> str:
    _ = page.language.gettext
    sensors = ", ".join(map(page.names.symbol, misfit.features[:5])) + ("…" if misfit.features[5:] else "")
    match misfit.kind:
        case MisfitKind.OTHER_UNITS if misfit.unit:
            return _(
                "some seem to be in other units, the first in %(unit)s (%(sensors)s)", unit=misfit.unit, sensors=sensors
            )
        case MisfitKind.OTHER_UNITS:
            return _("some seem to be in other units (%(sensors)s)", sensors=sensors)
        case MisfitKind.MISPLACED_COLUMNS:
            return _("some columns seem to be swapped or shifted (%(sensors)s)", sensors=sensors)
        case MisfitKind.ALREADY_SCALED:
            return _("they seem to be already scaled, or filled with zeros")
        case MisfitKind.IMPLAUSIBLE:
            return _("some sensors read what no engine could (%(sensors)s)", sensors=sensors)
