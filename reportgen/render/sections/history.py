"""What has happened to the engine: its events, its maintenance, its moves and the engineers' log."""

from collections.abc import Iterator
from dataclasses import dataclass

from reportgen.assess.results import EventKind, Status
from reportgen.fleet.history import LogEvent
from reportgen.render.report import view
from reportgen.render.story.engine import Story
from reportgen.render.story.faults import cycle_span


@dataclass(frozen=True)
class Entry:
    when: str
    what: str


@view
def history(story: Story) -> tuple[Entry, ...]:
    """The latest first. Empty where it would only repeat the first page."""
    entries = sorted([*_events(story), *_marks(story), *_log(story)], key=lambda entry: -entry[0])
    return tuple(entry for _cycle, entry in entries) if len(entries) > (story.event is not None) else ()


def _events(story: Story) -> Iterator[tuple[int, Entry]]:
    _, found = story.page.language.gettext, story.found
    for event in found.events:
        said = [story.describe(event) + "."]
        if event.raised_cycle not in (None, event.first_cycle):
            status = story.page.names.status(event.level)
            said.append(_("%(status)s from cycle %(cycle)s.", status=status, cycle=event.raised_cycle))
        if event.kind != EventKind.RECOVERY:
            said.append(_("Still open.") if event.is_open else _("Closed at cycle %(cycle)s.", cycle=event.last_cycle))
        yield event.first_cycle, Entry(story.when(event.first_cycle), " ".join(said))
    for each in found.episodes:
        is_told = any(e.first_cycle <= each.last_cycle and each.first_cycle <= e.last_cycle for e in found.events)
        if each.level == Status.ALERT and not each.is_open and not is_told:
            span = cycle_span(story.page, each.first_cycle, each.last_cycle)
            if each.closed_by_visit:
                text = _("An earlier alert, over %(span)s, was closed by a shop visit.", span=span)
            else:
                text = _("An earlier alert, over %(span)s, closed when the score stayed down.", span=span)
            yield each.first_cycle, Entry(story.when(each.first_cycle), text)


def _marks(story: Story) -> Iterator[tuple[int, Entry]]:
    """Those in the data itself. The log's come with their notes."""
    history, _ = story.history, story.page.language.gettext
    logged = {(each.event, story.row_of(each.cycle + 1)) for each in history.log}
    marks = {LogEvent.SHOP_VISIT: history.shop_visits, LogEvent.REPAIR: history.repairs, LogEvent.WASH: history.washes}
    for event, cycles in marks.items():
        for cycle in cycles:
            if (event, story.row_of(cycle)) not in logged:
                yield cycle, Entry(story.when(cycle), story.page.names.log_event(event) + ".")
    for fitting in history.fittings[1:]:
        text = _("Moved to %(place)s.", place=story.phrases.place(fitting))
        yield fitting.first_cycle, Entry(story.when(fitting.first_cycle), text)


def _log(story: Story) -> Iterator[tuple[int, Entry]]:
    for entry in reversed(story.history.log):
        what = story.page.names.log_event(entry.event) + (f": {entry.note}" if entry.note else "")
        when = story.page.language.date(entry.day) if entry.day else story.when(entry.cycle)
        yield entry.cycle + 1, Entry(when, f"{what} ({entry.by})." if entry.by else what.removesuffix(".") + ".")
