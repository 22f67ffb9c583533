"""An engine's report."""

from dataclasses import dataclass, replace

from reportgen.assess.results import Status
from reportgen.explainers.ranking import LEADING
from reportgen.render.charts.drawing import Drawing
from reportgen.render.charts.histories import score_chart
from reportgen.render.inputs import EngineCase
from reportgen.render.page import Page
from reportgen.render.sections.advice import next_steps, notes
from reportgen.render.sections.evidence import Evidence, evidence_view
from reportgen.render.sections.finding import Story, finding
from reportgen.render.sections.sensors import SensorRow, share_of_rise, suspect_features


@dataclass(frozen=True)
class Fact:
    name: str
    value: str


@dataclass(frozen=True)
class EngineView:
    engine: str
    status: Status
    headline: str  # follows the status: since when, and what changed
    finding: str
    facts: tuple[Fact, ...]
    scores: Drawing
    sensors_heading: str
    sensors: tuple[SensorRow, ...]  # a recent flag's leading ones, else those furthest from healthy
    has_shares: bool
    notes: tuple[str, ...]
    next_steps: tuple[str, ...]
    evidence: Evidence | None


def engine_view(page: Page, case: EngineCase) -> EngineView:
    story = Story(page, case)
    heading, sensors = _sensors(story)
    return EngineView(
        engine=case.assessment.engine,
        status=case.assessment.status,
        headline=_headline(page, case),
        finding=finding(story),
        facts=_facts(page, case),
        scores=score_chart(page, case.scored, case.assessment),
        sensors_heading=heading,
        sensors=tuple(sensors),
        has_shares=story.explanation is not None,
        notes=notes(story),
        next_steps=next_steps(story),
        evidence=evidence_view(page, case, story.flagged) if story.flagged else None,
    )


def _sensors(story: Story) -> tuple[str, list[SensorRow]]:
    _ = story.page.language.gettext
    readings, explanation = story.quoted, story.explanation
    if readings and explanation:
        rows = {each: readings.row(each, share_of_rise(explanation, each)) for each in story.leading}
        heading = _("Leading sensors at the last flagged cycle, %(cycle)s", cycle=readings.cycle)
    elif readings:
        rows = {each: readings.row(each) for each in list(readings.deviations)[:LEADING]}
        heading = _("Largest deviations at cycle %(cycle)s", cycle=readings.cycle)
    else:
        return "", []
    return heading, [
        replace(row, name=_("%(sensor)s (suspect)", sensor=row.name)) if feature in story.suspects else row
        for feature, row in rows.items()
    ]


def _headline(page: Page, case: EngineCase) -> str:
    _, found, change = page.language.gettext, case.assessment, case.change
    if found.onset_cycle is None:
        cycle, day = _("at cycle %(cycle)s", cycle=found.last_cycle), found.last_date
    else:
        cycle, day = _("since cycle %(cycle)s", cycle=found.onset_cycle), found.onset_date
    when = f"{cycle} ({page.language.date(day)})" if day else cycle
    if change is None:
        return when
    if change.before is None:
        return when + " · " + _("not in the previous run")
    return when + " · " + _("previous run: %(status)s", status=page.names.status(change.before))


def _facts(page: Page, case: EngineCase) -> tuple[Fact, ...]:
    language, found = page.language, case.assessment
    _ = language.gettext
    facts = [
        Fact(_("Latest cycle"), str(found.last_cycle)),
        Fact(_("Latest score"), language.significant(found.latest_score)),
        Fact(_("Flagged cycles"), language.number(found.flagged_cycles)),
        Fact(
            _("Trend, other sensors") if suspect_features(found.findings) else _("Trend"), page.names.trend(found.trend)
        ),
    ]
    if found.last_date:
        facts.append(Fact(_("Data as of"), language.date(found.last_date)))
    return tuple(facts)
