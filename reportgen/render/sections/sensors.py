"""The leading parameters in figures: the raw reading beside the corrected change."""

from dataclasses import dataclass

from reportgen.render.language import NONE
from reportgen.render.report import view
from reportgen.render.story.engine import Story


@dataclass(frozen=True)
class SensorRow:
    name: str
    healthy: str
    observed: str  # as recorded on one flight
    difference: str  # corrected, and over several flights
    in_noise: str
    share: str  # of the score's rise above the base value


@view
def sensors_heading(story: Story) -> str:
    return story.page.language.gettext("Readings at %(when)s", when=story.when(story.found.last_cycle))


@view
def has_shares(story: Story) -> bool:
    return story.explains_status and story.is_score_raised


@view
def sensors(story: Story) -> tuple[SensorRow, ...]:
    return tuple(_row(story, each) for each in story.leading) if story.judged is not None else ()


def _row(story: Story, feature: str) -> SensorRow:
    language, name, change = story.page.language, story.page.names.sensor(feature), story.changes.get(feature)
    _ = language.gettext
    cycle, healthy, observed = story.reading(feature, story.found.last_cycle)
    if feature in story.suspects:
        name = _("%(sensor)s, suspect", sensor=name)
    if cycle != story.found.last_cycle:
        name = _("%(sensor)s, at cycle %(cycle)s", sensor=name, cycle=cycle)
    return SensorRow(
        name=name,
        healthy=healthy,
        observed=observed,
        difference=story.amount(feature, change.size) if change else NONE,
        in_noise=f"{language.number(change.in_noise, 1, signed=True)}\xa0σ" if change else NONE,
        share=language.percent(story.share_of_rise(feature) if has_shares(story) else None),
    )
