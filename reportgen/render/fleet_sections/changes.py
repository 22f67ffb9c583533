"""What has changed since the previous run."""

from dataclasses import dataclass

from reportgen.assess.results import Status
from reportgen.render.fleet_sections.story import FleetStory
from reportgen.render.report import view
from reportgen.review.results import Change, ChangeKind


@dataclass(frozen=True)
class ChangeGroup:
    name: str
    count: str
    engines: str


@view
def changes(story: FleetStory) -> tuple[ChangeGroup, ...]:
    language, case = story.language, story.case
    groups = [
        ChangeGroup(story.page.names.change(kind), language.number(len(found)), _listed(story, found))
        for kind in ChangeKind
        if (found := [change for change in case.changes if change.kind == kind])
    ]
    reported = {row.engine for row in story.rows}
    corrected = [
        language.ngettext(
            "%(id)s (%(num)s flight, cycle %(first)s)",
            "%(id)s (%(num)s flights in cycles %(first)s–%(last)s)",
            each.flights,
            id=each.engine,
            first=each.first_cycle,
            last=each.last_cycle,
        )
        for each in case.corrections
        if each.engine in reported
    ]
    if corrected:
        name = language.gettext("Corrected by a newer export")
        groups.append(ChangeGroup(name, language.number(len(corrected)), "; ".join(corrected)))
    return tuple(groups)


def _listed(story: FleetStory, found: list[Change]) -> str:
    def name(status: Status | None) -> str:
        return story.language.gettext("absent") if status is None else story.page.names.status(status)

    alike: dict[str, list[str]] = {}
    for change in found:
        after = None if change.kind == ChangeKind.MISSING else change.after
        alike.setdefault(f"{name(change.before)}\xa0→\xa0{name(after)}", []).append(change.engine)
    return "; ".join(f"{', '.join(engines)} ({step})" for step, engines in alike.items())
