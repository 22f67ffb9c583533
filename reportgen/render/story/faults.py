"""Faults in the data, and why a cycle has no score, in words."""

from collections.abc import Sequence

import numpy as np

from reportgen.arrays import Ints
from reportgen.assess.results import Finding, FindingKind
from reportgen.detector.results import Misfit, MisfitKind, ScoredEngine, Unscored
from reportgen.render.page import Page


def suspect_features(findings: Sequence[Finding]) -> list[str]:
    """The sensors that are set aside for the status."""
    faulty = (each.feature for each in findings if each.is_current and each.kind != FindingKind.GAPS)
    return [feature for feature in dict.fromkeys(faulty) if feature]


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


def unscored_reason(page: Page, reason: Unscored, after_visit: bool = False) -> str:
    _ = page.language.gettext
    match reason:
        case Unscored.TOO_FEW_CYCLES if after_visit:
            return _(
                "A score needs %(window)s flights since the shop visit, and a status several scores.",
                window=page.context.window,
            )
        case Unscored.TOO_FEW_CYCLES:
            return _("A score needs %(window)s flights, and a status several scores.", window=page.context.window)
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
    blanked = blanked if len(blanked) else scored.history.cycles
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
