"""The ranked table of engines."""

from dataclasses import dataclass

from reportgen.render.charts.fleet import TREND_FLIGHTS
from reportgen.render.fleet_sections.story import EngineRow, FleetStory
from reportgen.render.report import view
from reportgen.review.results import Standing

MOST_PRINTED = 300  # rows in the PDF, whose layout is the slowest step of a large fleet's report
_SHORT_ID = 4


@dataclass(frozen=True)
class Printed:
    """On paper the plan comes between the engines that need attention and the others."""

    attention: tuple[EngineRow, ...]
    others: tuple[EngineRow, ...]
    listed: tuple[tuple[str, str], ...]  # past the most rows: a status, and the ids that have it
    is_narrow: bool  # short ids and no aircraft, which leaves more room for the findings


@view
def engines(story: FleetStory) -> tuple[EngineRow, ...]:
    return story.rows


@view
def attention(story: FleetStory) -> tuple[EngineRow, ...]:
    return story.rows[: len(story.attention)]


@view
def printed(story: FleetStory) -> Printed:
    tabulated, needing = story.rows[:MOST_PRINTED], len(story.attention)
    listed: dict[str, list[str]] = {}
    for row in story.rows[MOST_PRINTED:]:
        is_in_service = row.standing != Standing.REMOVED and row.status in row.groups
        name = story.page.names.status(row.status) if is_in_service else row.tag or story.language.gettext("Missing")
        listed.setdefault(name, []).append(row.engine)
    is_narrow = all(row.folder and len(row.engine) <= _SHORT_ID and not row.aircraft for row in tabulated)
    rest = tuple((name, ", ".join(ids)) for name, ids in listed.items())
    return Printed(tabulated[:needing], tabulated[needing:], rest, is_narrow)


@view
def trend_flights(story: FleetStory) -> int:
    return TREND_FLIGHTS


@view
def has_time_left(story: FleetStory) -> bool:
    return any(row.time_left.order is not None or row.time_left.note for row in story.rows)
