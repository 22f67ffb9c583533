"""Why the detector gave a cycle its score: each method's figure, what it shows here, and the checks."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from reportgen.assess.results import FindingKind
from reportgen.explainers.checks import CHECKS
from reportgen.explainers.describing import what_was_divided
from reportgen.explainers.findings import Attribution
from reportgen.explainers.ranking import leading_features
from reportgen.explainers.results import CycleExplanation
from reportgen.render.charts import attributions
from reportgen.render.charts.drawing import Figure
from reportgen.render.language import NONE
from reportgen.render.report import view
from reportgen.render.story.engine import Story

_MOST_HEATMAP_ROWS = 26


@dataclass(frozen=True)
class CheckRow:
    name: str
    passed: bool
    shows: str
    passed_cycles: str  # of the flagged ones; empty with none


@dataclass(frozen=True)
class Evidence:
    cycle: int
    is_flagged: bool  # else it is the latest cycle of an engine on watch or in alert
    caution: str  # when the cycle does not speak for the engine as it is now
    waterfall: Figure
    lime: Figure
    heatmaps: Figure
    over_cycles: Figure | None
    checks: tuple[CheckRow, ...]


@view
def evidence(story: Story) -> Evidence | None:
    explained = story.explained
    if explained is None or (story.is_normal and "html" not in story.page.context.formats):
        return None
    return Evidence(
        cycle=explained.cycle,
        is_flagged=explained.flagged,
        caution=_caution(story, explained.cycle),
        waterfall=_waterfall(story, explained),
        lime=_lime(story, explained),
        heatmaps=_heatmaps(story, explained),
        over_cycles=_over_cycles(story) if len(story.case.explanations) > 1 else None,
        checks=_checks(story, explained),
    )


def _caution(story: Story, cycle: int) -> str:
    _, first = story.page.language.gettext, story.window_cycles(cycle)[0]
    faulty = dict.fromkeys(
        each.feature
        for each in story.found.findings
        if each.feature and each.kind != FindingKind.GAPS and each.first_cycle <= cycle and first <= each.last_cycle
    )
    said = [] if story.explains_status else [_("This is an earlier flag, not the engine’s present state.")]
    if not story.is_score_raised:
        said.append(_("The score is low, so the status does not rest on it."))
    if faulty:
        said.append(_("The figures include suspect readings of %(sensors)s.", sensors=story.symbols(faulty)))
    return " ".join(said)


def _leader(explanation: CycleExplanation, attribution: Attribution) -> str:
    return leading_features(attribution, explanation.features)[0]


def _waterfall(story: Story, explanation: CycleExplanation) -> Figure:
    language, leader = story.page.language, _leader(explanation, explanation.shap)
    shows = language.gettext(
        "Here the score goes from %(base)s to %(score)s; %(sensor)s adds most: %(value)s, or %(share)s of the rise.",
        base=language.significant(explanation.base_value),
        score=language.significant(explanation.score),
        sensor=story.page.names.symbol(leader),
        value=language.significant(explanation.shap.by_feature.max()),
        share=language.percent(story.share_of_rise(leader)),
    )
    if explanation.score <= explanation.base_value:
        shows = language.gettext("Here the score is no higher than the base value.")
    divided = what_was_divided(language, explanation.shap.span, len(explanation.window))
    return Figure((attributions.waterfall(story.page, explanation),), f"{shows} {divided}".strip())


def _lime(story: Story, explanation: CycleExplanation) -> Figure:
    page, names, cycle = story.page, story.page.names, explanation.cycle
    rows = []
    for index in attributions.largest(explanation.lime.by_feature):
        feature = explanation.features[index]
        read_at, healthy, observed = story.reading(feature, cycle)
        name = ", ".join(filter(None, (names.symbol(feature), names.unit(feature))))
        rows.append((name, healthy, observed) if read_at == cycle else (name, NONE, NONE))
    shows = page.language.gettext(
        "Here %(sensor)s weighs most.", sensor=names.symbol(_leader(explanation, explanation.lime))
    )
    panels = attributions.lime_prediction(page, explanation), attributions.lime_weights(page, explanation)
    return Figure((*panels, attributions.lime_values(page, cycle, rows)), shows)


def _heatmaps(story: Story, explanation: CycleExplanation) -> Figure:
    page, features = story.page, explanation.features
    _ = page.language.gettext
    windows: list[tuple[str, int | None, Attribution]] = [
        (_("Window to cycle %(cycle)s", cycle=explanation.cycle), explanation.cycle, explanation.ig)
    ]
    if story.case.healthy_ig:
        cycle, healthy = story.case.healthy_ig
        title = _("Healthy reference window") if cycle is None else _("Healthy window, to cycle %(cycle)s", cycle=cycle)
        windows.append((title, cycle, healthy))
    grids = [(title, cycle, each.cells) for title, cycle, each in windows if each.cells is not None]
    limit = max(float(np.abs(cells).max()) for _title, _cycle, cells in grids) or 1.0
    own = grids[0][2]
    rows = sorted(attributions.largest(np.abs(own).sum(axis=0), _MOST_HEATMAP_ROWS))
    symbols = [page.names.symbol(features[row]) for row in rows]

    def steps(last: int | None) -> list[str]:
        return list(map(str, range(1, len(own) + 1) if last is None else story.window_cycles(last)))

    panels = [
        attributions.heatmap(page, title, cells[:, rows], limit, symbols, steps(end)) for title, end, cells in grids
    ]
    step, column = np.unravel_index(own.argmax(), own.shape)
    shows = _(
        "Here %(sensor)s adds most in all, and the strongest cell is %(cell)s at cycle %(cycle)s.",
        sensor=page.names.symbol(_leader(explanation, explanation.ig)),
        cell=page.names.symbol(features[column]),
        cycle=steps(explanation.cycle)[step],
    )
    if len(rows) < len(features):
        shows += " " + _("Only the %(count)s sensors with the largest values are shown.", count=len(rows))
    return Figure(tuple(panels), shows)


def _over_cycles(story: Story) -> Figure:
    explanations = story.case.explanations
    [(commonest, led)] = Counter(_leader(each, each.shap) for each in explanations).most_common(1)
    shows = story.page.language.gettext(
        "Here %(sensor)s leads in %(led)s of the %(count)s flagged cycles.",
        sensor=story.page.names.symbol(commonest),
        led=led,
        count=len(explanations),
    )
    return Figure((attributions.over_cycles(story.page, explanations),), shows)


def _checks(story: Story, explanation: CycleExplanation) -> tuple[CheckRow, ...]:
    language, flagged = story.page.language, story.case.explanations
    differences = {each.feature: each.difference for each in story.explained_deviations()}

    def naming(feature: str) -> str:
        amount = f"\xa0{story.amount(feature, differences[feature])}" if feature in differences else ""
        return story.page.names.symbol(feature) + amount

    return tuple(
        CheckRow(
            check.title(language),
            check.passed(explanation),
            check.shows(language, explanation, naming),
            language.gettext("%(count)s of %(total)s", count=sum(map(check.passed, flagged)), total=len(flagged))
            if len(flagged) > 1
            else "",
        )
        for check in CHECKS
    )
