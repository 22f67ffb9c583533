"""The fleet report's evidence: the SHAP summary, detection figures and data quality."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from reportgen.assess.results import FindingKind
from reportgen.detector.results import Detection, Unscored
from reportgen.explainers.results import FleetSummary
from reportgen.fleet.history import GapKind
from reportgen.render.charts import seaborn_and_shap as library
from reportgen.render.charts.attributions import largest
from reportgen.render.charts.drawing import Drawing
from reportgen.render.inputs import EngineSummary, FleetCase
from reportgen.render.page import Page
from reportgen.render.sections.evidence import Figure
from reportgen.render.sections.sensors import cycle_span, finding_sentence, outside_domain, unscored_reason

_SUMMARY_ROWS = 20
_MOST_DOTS = 1500  # in a row of the summary; more only cover one another
_MOST_FAULTS = 3  # of one kind, for one engine


@dataclass(frozen=True)
class DetectionView:
    figures: Detection
    matrix: Drawing
    warnings: str


@dataclass(frozen=True)
class QualityRow:
    engine: str
    remarks: str


@dataclass(frozen=True)
class Quality:
    overview: str
    checks: str
    engines: tuple[QualityRow, ...]


def summary_figure(page: Page, summary: FleetSummary) -> Figure:
    language = page.language
    _ = language.gettext
    count, steps, features = summary.shap.shape
    symbols = [page.names.symbol(feature) for feature in summary.features]
    drawn = np.linspace(0, count - 1, min(count, _MOST_DOTS)).astype(int)

    by_sensor = summary.shap.sum(axis=1, dtype=float)
    sensors = largest(np.abs(by_sensor).mean(axis=0), _SUMMARY_ROWS)
    sensor_inputs = summary.windows[drawn].mean(axis=1, dtype=float)
    by_cell = summary.shap.reshape(count, -1)
    cells = largest(np.abs(by_cell).mean(axis=0), _SUMMARY_ROWS)
    cell_inputs = summary.windows[drawn].reshape(len(drawn), -1).astype(float)
    ago = [steps - 1 - cell // features for cell in cells]
    cell_names = [
        f"{symbols[cell % features]}, t" + (f"−{back}" if back else "") for cell, back in zip(cells, ago, strict=True)
    ]
    panels = (
        library.shap_summary(
            language,
            _("By sensor"),
            by_sensor[drawn][:, sensors],
            sensor_inputs[:, sensors],
            [symbols[i] for i in sensors],
        ),
        library.shap_summary(
            language,
            _("By sensor and cycle"),
            by_cell[drawn][:, cells].astype(float),
            cell_inputs[:, cells],
            cell_names,
        ),
    )
    shows = _(
        "Flagged windows: %(flagged)s; others, sampled: %(others)s. Here the score moves most with %(sensors)s.",
        flagged=language.number(summary.flagged),
        others=language.number(count - summary.flagged),
        sensors=language.join(page.names.in_prose(summary.features[index]) for index in sensors[:3]),
    )
    if len(drawn) < count:
        shows += " " + _(
            "All set the order, and %(count)s evenly spaced ones are drawn.", count=language.number(len(drawn))
        )
    return Figure(panels, shows)


def detection_view(page: Page, detection: Detection, case: FleetCase) -> DetectionView:
    language, engines = page.language, case.engines
    _ = language.gettext
    outcomes = [each.outcome for each in engines if each.outcome]
    warnings = [each.warning_cycles for each in outcomes if each.warning_cycles is not None]
    said = [_("False alerts: %(count)s.", count=language.number(sum(each.false_alerts for each in outcomes)))]
    if warnings:
        text = language.ngettext(
            "The open alert was raised %(least)s cycles before failure.",
            "The open alerts were raised a median of %(median)s cycles before failure, and at least %(least)s.",
            len(warnings),
            median=language.number(float(np.median(warnings))),
            least=min(warnings),
        )
        said.insert(0, text)
    if from_faults := sum(_flags_from_faults(each, page.context.threshold) for each in engines if each.outcome):
        text = _(
            "Flags count as the detector gave them, including %(count)s that are due to suspect readings.",
            count=language.number(from_faults),
        )
        said.append(text)
    if case.training_engines:
        text = _(
            "These figures are optimistic: the detector’s training data holds %(count)s of these engines.",
            count=language.number(case.training_engines),
        )
        said.insert(0, text)
    return DetectionView(detection, library.confusion_matrix(detection, language), " ".join(said))


def _flags_from_faults(engine: EngineSummary, threshold: float) -> int:
    judged = engine.assessment.judged_scores
    return 0 if judged is None else int((engine.flagged & ~(judged > threshold)).sum())


def quality_view(page: Page, case: FleetCase) -> Quality:
    language = page.language
    _ = language.gettext
    reasons = sum(
        (np.bincount(each.unscored, minlength=len(Unscored)) for each in case.engines), np.zeros(len(Unscored))
    )
    labels = {
        Unscored.SCORED: _("Scored"),
        Unscored.TOO_FEW_CYCLES: _("Too early for a full window"),
        Unscored.MISSING_DATA: _("Lost to missing readings"),
        Unscored.OUTSIDE_DOMAIN: _("Outside the operating domain"),
        Unscored.DOES_NOT_FIT: _("Not fitting the detector"),
    }
    counts = {_("Cycles read"): reasons.sum()} | {label: reasons[reason] for reason, label in labels.items()}
    overview = " ".join(f"{label}: {language.number(count)}." for label, count in counts.items() if count)
    if ignored := [column.header for column in case.columns if column.meaning is None and column.header]:
        overview += " " + _("Columns that were ignored: %(columns)s.", columns=", ".join(ignored))
    failed = sum((Counter(each.failed_checks) for each in case.engines), Counter[str]())
    if failed:
        listed = ", ".join(
            f"{page.names.check(check)} {language.number(count)}" for check, count in sorted(failed.items())
        )
        checks = _("Explained cycles that failed a check: %(checks)s. Each engine’s report names them.", checks=listed)
    elif any(each.leading_features for each in case.engines):
        checks = _("Every explained cycle passed all its checks.")
    else:
        checks = ""
    rows = (QualityRow(each.assessment.engine, " ".join(_remarks(page, each))) for each in case.engines)
    return Quality(overview, checks, tuple(row for row in rows if row.remarks))


def _remarks(page: Page, engine: EngineSummary) -> list[str]:
    language = page.language
    _ = language.gettext
    findings = engine.assessment.findings
    faults = [finding_sentence(page, each, engine.cycles) for each in findings if each.kind != FindingKind.GAPS]
    for gap in engine.gaps:
        span = cycle_span(page, gap.first_cycle, gap.last_cycle)
        if gap.kind == GapKind.CONFLICTING_ROWS:
            faults.append(_("Duplicate rows conflict at %(span)s.", span=span))
        elif gap.feature:
            faults.append(
                _("%(sensor)s has readings missing at %(span)s.", sensor=page.names.in_prose(gap.feature), span=span)
            )
        else:
            faults.append(_("No readings at %(span)s.", span=span))
    said = faults[:_MOST_FAULTS]
    if (more := len(faults) - _MOST_FAULTS) > 0:
        said.append(language.ngettext("The data has %(num)s more fault.", "The data has %(num)s more faults.", more))
    said += outside_domain(page, engine.cycles, engine.unscored)
    if (engine.unscored == Unscored.DOES_NOT_FIT).any():
        said.append(unscored_reason(page, Unscored.DOES_NOT_FIT))
    if engine.assessment.starts_mid_life:
        said.append(_("Starts in mid-life: judged against the fleet’s baseline."))
    return said
