"""An engine's report, and its heading."""

from dataclasses import dataclass

from reportgen.assess.results import Status
from reportgen.render.naming import file_name
from reportgen.render.report import Report, view
from reportgen.render.story.engine import Story


class EngineView(Report):
    """Has an attribute for each `@view` in this package."""


@dataclass(frozen=True)
class Links:
    here: str  # how this page's path ends in the run's folder
    fleet: str
    previous: tuple[str, str] | None  # an engine's id and its page
    next: tuple[str, str] | None


@view
def engine(story: Story) -> str:
    return story.found.engine


@view
def status(story: Story) -> Status:
    return story.found.status


@view
def data_to(story: Story) -> str:
    """Where the data ends, and what the previous run said."""
    _, change = story.page.language.gettext, story.case.change
    said = [_("Data to %(when)s", when=story.when(story.found.last_cycle))]
    if change and change.before:
        said.append(_("previous run: %(status)s", status=story.page.names.status(change.before)))
    elif change:
        said.append(_("not in the previous run"))
    return " · ".join(said)


@view
def links(story: Story) -> Links:
    case, code, languages = story.case, story.page.language.code, story.page.context.languages
    own, fleet = (file_name(is_fleet, "html", code, languages) for is_fleet in (False, True))
    previous, following = (each and (each[0], f"../{each[1]}/{own}") for each in (case.previous, case.next))
    return Links(f"/engines/{case.folder}/{own}", f"../../{fleet}", previous, following)
