"""The evidence for an engine with flagged cycles: its figures, what each shows here, and the checks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.assess.results import FindingKind
from reportgen.explainers.ranking import LEADING, descending, leading_features
from reportgen.explainers.results import Attribution, CycleExplanation
from reportgen.render.charts import attributions
from reportgen.render.charts import seaborn_and_shap as library
from reportgen.render.charts.drawing import Drawing
from reportgen.render.charts.histories import deviation_chart
from reportgen.render.inputs import EngineCase
from reportgen.render.page import Page
from reportgen.render.sections.sensors import Readings, share_of_rise

_MOST_HEATMAP_ROWS = 26


@dataclass(frozen=True)
class Figure:
    panels: tuple[Drawing, ...]
    shows: str  # what it shows here; how to read it stands in the template


@dataclass(frozen=True)
class CheckRow:
    name: str
    passed: bool
    shows: str
    passed_cycles: str


@dataclass(frozen=True)
class Bar:
    symbol: str
    value: str
    percent: int  # of the longest bar of its cycle


@dataclass(frozen=True)
class Leaders:
    method: str
    symbols: str
    bars: tuple[Bar, ...]


@dataclass(frozen=True)
class CycleRow:
    cycle: int
    score: str
    leaders: tuple[Leaders, ...]
    failed_checks: str


@dataclass(frozen=True)
class Evidence:
    cycle: int
    caution: str  # when the flag is not about the engine as it is now
    deviations: Figure
    waterfall: Figure
    lime: Figure
    heatmaps: Figure
    over_cycles: Figure
    checks: tuple[CheckRow, ...]
    cycles: tuple[CycleRow, ...]


def evidence_view(page: Page, case: EngineCase, readings: Readings) -> Evidence:
    latest = case.explanations[-1]
    return Evidence(
        cycle=latest.cycle,
        caution=_caution(page, case),
        deviations=_deviations(page, case, readings),
        waterfall=_waterfall(page, latest),
        lime=_lime(page, latest, readings),
        heatmaps=_heatmaps(page, case),
        over_cycles=_over_cycles(page, case.explanations),
        checks=_checks(page, case.explanations, readings),
        cycles=tuple(_cycle_row(page, each) for each in case.explanations),
    )


def _caution(page: Page, case: EngineCase) -> str:
    _, cycle = page.language.gettext, case.explanations[-1].cycle
    faulty = dict.fromkeys(
        page.names.symbol(each.feature)
        for each in case.assessment.findings
        if each.feature
        and each.kind != FindingKind.GAPS
        and each.first_cycle <= cycle < each.last_cycle + case.scored.window
    )
    said = [] if case.assessment.flag_is_recent else [_("This is an earlier flag, not the engine’s present state.")]
    if faulty:
        said.append(_("The figures include suspect readings of %(sensors)s.", sensors=page.language.join(faulty)))
    return " ".join(said)


def _leader(explanation: CycleExplanation, attribution: Attribution) -> str:
    return leading_features(attribution, explanation.features)[0]


def _deviations(page: Page, case: EngineCase, readings: Readings) -> Figure:
    leading = leading_features(case.explanations[-1].shap, case.scored.features)
    panels = tuple(deviation_chart(page, case.scored, feature, attributions.THIRD) for feature in leading)
    shows = page.language.gettext(
        "On average over %(span)s, %(readings)s.", span=readings.span, readings=readings.phrase(leading[0])
    )
    return Figure(panels, shows)


def _waterfall(page: Page, explanation: CycleExplanation) -> Figure:
    language, leader = page.language, _leader(explanation, explanation.shap)
    shows = language.gettext(
        "Here the score goes from %(base)s to %(score)s; %(sensor)s adds most: %(value)s, or %(share)s of the rise.",
        base=language.significant(explanation.base_value),
        score=language.significant(explanation.score),
        sensor=page.names.symbol(leader),
        value=language.significant(explanation.shap.by_feature.max()),
        share=language.percent(share_of_rise(explanation, leader)),
    )
    return Figure((attributions.waterfall(page, explanation),), shows)


def _lime(page: Page, explanation: CycleExplanation, readings: Readings) -> Figure:
    language, names = page.language, page.names
    shown = [explanation.features[index] for index in attributions.largest(explanation.lime.by_feature)]
    rows = [(", ".join(filter(None, (names.symbol(each), names.unit(each)))), *readings.values(each)) for each in shown]
    shows = language.gettext(
        "Here %(sensor)s weighs most, and the surrogate has an R² of %(fit)s on samples it was not fitted to.",
        sensor=names.symbol(_leader(explanation, explanation.lime)),
        fit=language.number(1 - explanation.lime.error, 3),
    )
    panels = attributions.lime_prediction(page, explanation), attributions.lime_weights(page, explanation)
    return Figure((*panels, attributions.lime_values(page, rows)), shows)


def _heatmaps(page: Page, case: EngineCase) -> Figure:
    language, latest = page.language, case.explanations[-1]
    _ = language.gettext
    windows: list[tuple[str, int | None, Attribution]] = [
        (_("Flagged window, to cycle %(cycle)s", cycle=latest.cycle), latest.cycle, latest.ig)
    ]
    if case.healthy_ig:
        cycle, healthy = case.healthy_ig
        title = _("Healthy reference window") if cycle is None else _("Healthy window, to cycle %(cycle)s", cycle=cycle)
        windows.append((title, cycle, healthy))
    grids = [(title, cycle, each.cells) for title, cycle, each in windows if each.cells is not None]
    limit = max(float(np.abs(cells).max()) for _title, _cycle, cells in grids) or 1.0
    flagged = grids[0][2]
    rows = sorted(attributions.largest(np.abs(flagged).sum(axis=0), _MOST_HEATMAP_ROWS))
    symbols = [page.names.symbol(latest.features[row]) for row in rows]

    def steps(last: int | None) -> list[str]:
        first = 1 if last is None else last - len(flagged) + 1
        return [str(first + step) for step in range(len(flagged))]

    panels = [
        library.heatmap(language, title, cells[:, rows], limit, symbols, steps(end)) for title, end, cells in grids
    ]
    step, column = np.unravel_index(flagged.argmax(), flagged.shape)
    shows = _(
        "Here %(sensor)s adds most in all, and the strongest cell is %(cell)s at cycle %(cycle)s.",
        sensor=page.names.symbol(_leader(latest, latest.ig)),
        cell=page.names.symbol(latest.features[column]),
        cycle=steps(latest.cycle)[step],
    )
    if len(rows) < len(latest.features):
        shows += " " + _("Only the %(count)s sensors with the largest values are shown.", count=len(rows))
    return Figure(tuple(panels), shows)


def _over_cycles(page: Page, explanations: Sequence[CycleExplanation]) -> Figure:
    leaders = [_leader(each, each.shap) for each in explanations]
    commonest = max(leaders, key=leaders.count)
    shows = page.language.ngettext(
        "Here %(sensor)s leads in the only flagged cycle.",
        "Here %(sensor)s leads in %(led)s of the %(num)s flagged cycles.",
        len(leaders),
        sensor=page.names.symbol(commonest),
        led=leaders.count(commonest),
    )
    return Figure((attributions.over_cycles(page, explanations),), shows)


def _checks(page: Page, explanations: Sequence[CycleExplanation], readings: Readings) -> tuple[CheckRow, ...]:
    language, latest = page.language, explanations[-1]
    _ = language.gettext

    def precision(attribution: Attribution) -> dict[str, str]:
        return {"error": language.percent(attribution.error, 2), "limit": language.percent(attribution.tolerance, 2)}

    returned = min(LEADING, len(latest.features))
    shows = {
        "shap_precision": _("The standard error is %(error)s; the limit is %(limit)s.", **precision(latest.shap)),
        "lime_fit": _(
            "R² on fresh samples is %(fit)s; it must reach %(limit)s.",
            fit=language.number(1 - latest.lime.error, 3),
            limit=language.number(1 - latest.lime.tolerance, 3),
        ),
        "ig_completeness": _(
            "%(error)s of the rise is unaccounted for; the limit is %(limit)s.", **precision(latest.ig)
        ),
        "agreement": _agreement(page, latest),
        "deletion": _(
            "Returning the %(count)s leading sensors to healthy values gives a score of %(ranked)s; as many chosen at "
            "random give %(random)s.",
            count=returned,
            ranked=language.significant(latest.deletion.ranked[returned]),
            random=language.significant(latest.deletion.random[returned]),
        ),
        "clearing": _clearing(page, latest, readings),
    }
    results = [each.checks for each in explanations]
    return tuple(
        CheckRow(
            page.names.check(check),
            passed,
            shows[check],
            _("%(count)s of %(total)s", count=sum(each[check] for each in results), total=len(results)),
        )
        for check, passed in latest.checks.items()
    )


def _agreement(page: Page, explanation: CycleExplanation) -> str:
    _, agreement = page.language.gettext, explanation.agreement
    counts = {"shared": agreement.shared, "compared": agreement.compared}
    shared = _("The methods share %(shared)s of their %(compared)s leading sensors.", **counts)
    if not agreement.passed:
        return shared + " " + _("They differ by more than a near tie.")
    if agreement.same_leader:
        return shared + " " + _("All put the same one first.")
    return shared + " " + _("They differ on the first, by a near tie.")


def _clearing(page: Page, explanation: CycleExplanation, readings: Readings) -> str:
    language, names, clearing = page.language, page.names, explanation.clearing
    if not clearing.passed:
        return language.gettext("No set of sensors clears the flag when it is returned to healthy values.")
    moves = []
    for feature in clearing.features:
        healthy, observed = readings.values(feature)
        move = f"\xa0{observed}\xa0→\xa0{names.quantity(feature, healthy)}" if feature in readings.deviations else ""
        moves.append(names.symbol(feature) + move)
    return language.gettext(
        "The fewest sensors found whose return to healthy values clears the flag (score %(score)s): %(moves)s.",
        score=language.significant(clearing.score_after),
        moves="; ".join(moves),
    )


def _cycle_row(page: Page, explanation: CycleExplanation) -> CycleRow:
    methods = {"SHAP": explanation.shap, "LIME": explanation.lime, "IG": explanation.ig}
    longest = max(float(each.by_feature.max()) for each in methods.values())
    leaders = []
    for method, attribution in methods.items():
        features = leading_features(attribution, explanation.features)
        values = attribution.by_feature[descending(attribution.by_feature)].tolist()
        bars = tuple(
            Bar(
                page.names.symbol(feature),
                page.language.significant(value, signed=True),
                round(100 * value / longest) if value > 0 else 0,
            )
            for feature, value in zip(features, values, strict=False)
        )
        leaders.append(Leaders(method, ", ".join(bar.symbol for bar in bars), bars))
    failed = ", ".join(page.names.check(check) for check, passed in explanation.checks.items() if not passed)
    return CycleRow(explanation.cycle, page.language.significant(explanation.score), tuple(leaders), failed)
