"""The ranked table of engines."""

from dataclasses import dataclass

from reportgen.render.charts.fleet import TREND_FLIGHTS
from reportgen.render.fleet_sections.story import EngineRow, FleetStory
from reportgen.render.report import view

# Laying out the PDF's rows is the slowest step of a large fleet's report, and few readers want pages of "normal".
MOST_PRINTED = 200
MOST_UNEVENTFUL = 30
_SHORT_ID = 4


@dataclass(frozen=True)
class Printed:
    """On paper the plan comes between the engines that need attention and the others."""

    attention: tuple[EngineRow, ...]
    others: tuple[EngineRow, ...]
    listed: tuple[tuple[str, str], ...]  # those without a row: a status, and its engines with their cycles left
    is_narrow: bool  # short ids and no aircraft, which leaves more room for the findings


@view
def engines(story: FleetStory) -> tuple[EngineRow, ...]:
    return story.rows


@view
def attention(story: FleetStory) -> tuple[EngineRow, ...]:
    return story.rows[: len(story.attention)]


@view
def printed(story: FleetStory) -> Printed:
    needing, others = attention(story), story.rows[len(story.attention) :]
    uneventful = [row.rank for row in others if not (row.why or row.remarks or row.handling or row.tag) and row.folder]
    spared = set(uneventful[MOST_UNEVENTFUL:])
    tabulated = [*needing, *(row for row in others if row.rank not in spared)][:MOST_PRINTED]
    ranks = {row.rank for row in tabulated}
    listed: dict[str, list[str]] = {}
    for row in story.rows:
        if row.rank not in ranks:
            name = story.page.names.status(row.status) if row.status in row.groups else row.tag
            left = f"\xa0({row.time_left.text.partition(' ')[0]})" if row.time_left.order is not None else ""
            listed.setdefault(name or story.language.gettext("Missing"), []).append(row.engine + left)
    return Printed(
        attention=tuple(tabulated[: len(needing)]),
        others=tuple(tabulated[len(needing) :]),
        listed=tuple((name, ", ".join(ids)) for name, ids in listed.items()),
        is_narrow=all(row.folder and len(row.engine) <= _SHORT_ID and not row.aircraft for row in tabulated),
    )


@view
def trend_flights(story: FleetStory) -> int:
    return TREND_FLIGHTS


@view
def has_time_left(story: FleetStory) -> bool:
    return any(row.time_left.order is not None or row.time_left.note for row in story.rows)
