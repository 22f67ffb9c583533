"""The fleet report's evidence: the SHAP summary, detection figures and data quality."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.assess.results import FindingKind
from reportgen.detector.results import Detection, Unscored
from reportgen.explainers.results import FleetSummary
from reportgen.fleet.history import GapKind
from reportgen.render.charts import library
from reportgen.render.charts.attributions import largest
from reportgen.render.charts.drawing import Drawing
from reportgen.render.inputs import EngineSummary, FleetCase
from reportgen.render.page import Page
from reportgen.render.views.evidence import Figure
from reportgen.render.views.sensors import cycle_span, finding_sentence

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


def detection_view(page: Page, detection: Detection, engines: Sequence[EngineSummary]) -> DetectionView:
    language = page.language
    _ = language.gettext
    outcomes = [each.outcome for each in engines if each.outcome]
    warnings = [each.warning_cycles for each in outcomes if each.warning_cycles is not None]
    said = [_("False alerts: %(count)s.", count=language.number(sum(each.false_alerts for each in outcomes)))]
    if warnings:
        text = _(
            "The open alerts were raised a median of %(median)s cycles before failure, and at least %(least)s.",
            median=language.number(float(np.median(warnings))),
            least=min(warnings),
        )
        said.insert(0, text)
    return DetectionView(detection, library.confusion_matrix(detection, language), " ".join(said))


def quality_view(page: Page, case: FleetCase) -> Quality:
    language = page.language
    _ = language.gettext
    reasons = sum(
        (np.bincount(each.unscored, minlength=len(Unscored)) for each in case.engines), np.zeros(len(Unscored))
    )
    overview = _(
        "Cycles read: %(total)s. Scored: %(scored)s. Too early for a full window: %(early)s. Lost to missing "
        "readings: %(missing)s. Outside the operating domain: %(outside)s. Not fitting the detector: %(misfit)s.",
        total=language.number(reasons.sum()),
        scored=language.number(reasons[Unscored.SCORED]),
        early=language.number(reasons[Unscored.TOO_FEW_CYCLES]),
        missing=language.number(reasons[Unscored.MISSING_DATA]),
        outside=language.number(reasons[Unscored.OUTSIDE_DOMAIN]),
        misfit=language.number(reasons[Unscored.DOES_NOT_FIT]),
    )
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
    faults = [finding_sentence(page, each) for each in engine.assessment.findings if each.kind != FindingKind.GAPS]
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
    if outside := int((engine.unscored == Unscored.OUTSIDE_DOMAIN).sum()):
        said.append(_("Windows not scored because of settings outside the training domain: %(count)s.", count=outside))
    if (engine.unscored == Unscored.DOES_NOT_FIT).any():
        said.append(_("The readings do not fit the detector, as happens with other units or shifted columns."))
    if engine.starts_mid_life:
        said.append(_("Starts in mid-life: judged against the fleet’s baseline."))
    return said
