"""An engine's report."""

from dataclasses import dataclass, replace

from reportgen.assess.results import Status
from reportgen.explainers.ranking import LEADING
from reportgen.render.charts.drawing import Drawing
from reportgen.render.charts.histories import score_chart
from reportgen.render.inputs import EngineCase
from reportgen.render.page import Page
from reportgen.render.report import Report, view
from reportgen.render.sections.evidence import Evidence, evidence_view
from reportgen.render.sections.finding import Story
from reportgen.render.sections.sensors import SensorRow, share_of_rise, suspect_features


@dataclass(frozen=True)
class Fact:
    name: str
    value: str


class EngineView(Report):
    """Has an attribute for each `@view` in this package."""


@view
def engine(story: Story) -> str:
    return story.found.engine


@view
def status(story: Story) -> Status:
    return story.found.status


@view
def headline(story: Story) -> str:
    return _headline(story.page, story.case)


@view
def facts(story: Story) -> tuple[Fact, ...]:
    return _facts(story.page, story.case)


@view
def scores(story: Story) -> Drawing:
    return score_chart(story.page, story.case.scored, story.found)


@view
def sensors_heading(story: Story) -> str:
    return _sensors(story)[0]


@view
def sensors(story: Story) -> tuple[SensorRow, ...]:
    return tuple(_sensors(story)[1])


@view
def has_shares(story: Story) -> bool:
    return story.explanation is not None


@view
def evidence(story: Story) -> Evidence | None:
    return evidence_view(story.page, story.case, story.flagged) if story.flagged else None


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
