"""What was wrong with the data, and which explanations failed a check."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from reportgen.assess.results import Finding, FindingKind
from reportgen.detector.results import Unscored
from reportgen.explainers.checks import CHECKS
from reportgen.fleet.history import Gap, GapKind
from reportgen.render.fleet_sections.story import FleetStory
from reportgen.render.inputs import EngineSummary
from reportgen.render.report import view
from reportgen.render.story.faults import cycle_span, finding_sentence, outside_domain, unscored_reason

_MOST_FAULTS = 3  # worded for one engine; more gaps than this are routine, and only counted
_MOST_ENGINES = 40


@dataclass(frozen=True)
class QualityRow:
    engine: str
    remarks: str


@dataclass(frozen=True)
class Quality:
    overview: str
    checks: str
    engines: tuple[QualityRow, ...]
    more: str


@view
def quality(story: FleetStory) -> Quality:
    found = (QualityRow(each.assessment.engine, " ".join(_remarks(story, each))) for each in story.engines)
    rows = [row for row in found if row.remarks]
    more = story.language.ngettext(
        "%(num)s more engine has remarks, in its own report.",
        "%(num)s more engines have remarks, in their own reports.",
        len(rows[_MOST_ENGINES:]),
    )
    return Quality(_overview(story), _checks(story), tuple(rows[:_MOST_ENGINES]), more * (len(rows) > _MOST_ENGINES))


def _overview(story: FleetStory) -> str:
    language, engines = story.language, story.engines
    _ = language.gettext
    reasons = sum((np.bincount(each.unscored, minlength=len(Unscored)) for each in engines), np.zeros(len(Unscored)))
    counts = {
        _("Cycles read"): reasons.sum(),
        _("Scored"): reasons[Unscored.SCORED],
        _("Too early for a full window"): reasons[Unscored.TOO_FEW_CYCLES],
        _("Lost to missing readings"): reasons[Unscored.MISSING_DATA],
        _("Outside the operating domain"): reasons[Unscored.OUTSIDE_DOMAIN],
        _("Not fitting the detector"): reasons[Unscored.DOES_NOT_FIT],
        _("Flown, but not in the data"): sum(int(np.ptp(each.cycles)) + 1 - len(each.cycles) for each in engines),
        # Only their number: the report may leave the company, and their headers may say too much.
        _("Columns ignored"): sum(column.meaning is None and bool(column.header) for column in story.case.columns),
    }
    said = [f"{label}: {language.number(count)}." for label, count in counts.items() if count]
    late = [each.assessment.engine for each in engines if each.assessment.starts_mid_life]
    if late and not story.page.context.follows_own_level:
        said.append(_("Starting in mid-life, so judged against the fleet’s baseline: %(ids)s.", ids=", ".join(late)))
    return " ".join(said)


def _checks(story: FleetStory) -> str:
    _ = story.language.gettext
    if failed := sum((Counter(each.failed_checks) for each in story.engines), Counter[str]()):
        titles = {check.name: check.title(story.language) for check in CHECKS}
        listed = ", ".join(f"{titles[name]} {story.language.number(count)}" for name, count in sorted(failed.items()))
        return _("Explained cycles that failed a check: %(checks)s. Each engine’s report names them.", checks=listed)
    return _("Every explained cycle passed all its checks.") if any(e.leaders_by_cycle for e in story.engines) else ""


def _remarks(story: FleetStory, engine: EngineSummary) -> list[str]:
    page, language = story.page, story.language
    by_sensor: dict[tuple[str | None, FindingKind], list[Finding]] = {}
    for each in engine.assessment.findings:
        alike = by_sensor.setdefault((each.feature and page.names.feature(each.feature).sensor, each.kind), [])
        if not alike or alike[0].feature == each.feature:  # and not the same fault in another phase
            alike.append(each)
    findings = [each for (_, kind), alike in by_sensor.items() for each in alike if kind != FindingKind.GAPS]
    is_routine = len(engine.gaps) > _MOST_FAULTS
    gaps = [gap for gap in engine.gaps if not is_routine or gap.kind == GapKind.CONFLICTING_ROWS]
    said = [finding_sentence(page, each, engine.cycles) for each in findings[:_MOST_FAULTS]]
    said += [_gap_sentence(story, gap) for gap in gaps[: _MOST_FAULTS - len(said)]]
    if more := len(findings) + len(gaps) - len(said):
        said.append(language.ngettext("The data has %(num)s more fault.", "The data has %(num)s more faults.", more))
    said += outside_domain(page, engine.cycles, engine.unscored)
    if (engine.unscored == Unscored.DOES_NOT_FIT).any():
        said.append(unscored_reason(page, Unscored.DOES_NOT_FIT))
    return said


def _gap_sentence(story: FleetStory, gap: Gap) -> str:
    _, span = story.language.gettext, cycle_span(story.page, gap.first_cycle, gap.last_cycle)
    if gap.kind == GapKind.CONFLICTING_ROWS:
        return _("Duplicate rows conflict at %(span)s.", span=span)
    if gap.feature:
        return _(
            "%(sensor)s has readings missing at %(span)s.", sensor=story.page.names.in_prose(gap.feature), span=span
        )
    return _("No readings at %(span)s.", span=span)
