"""Where an engine stands with its reviewers: new, open, in hand or removed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from reportgen.assess.results import Assessment, EventKind, Status
from reportgen.fleet.history import History, LogEntry, LogEvent
from reportgen.forecast.results import Forecast
from reportgen.review.memory import Acknowledgement, Remembered
from reportgen.review.news import after_telling, news_in
from reportgen.review.results import Handling, Reopened, Standing

# A sensor has got worse when its deviation has grown by both of these. Noise and a shift's first, rough size do less.
_GROWTH, _GROWTH_IN_NOISE = 1.5, 2.5


@dataclass(frozen=True, eq=False)
class State:
    """An engine as it stood at one cycle."""

    assessment: Assessment
    forecast: Forecast
    is_due: bool  # before the next review


def handle(
    now: State, history: History, before: Remembered | None, state_at: Callable[[Acknowledgement], State]
) -> tuple[Handling, Remembered]:
    """The engine's standing, and what the next run must remember once this one's reports have been read."""
    found, told = now.assessment, before.told if before else None
    entry = _latest(history, LogEvent.ACKNOWLEDGED)
    held = _acknowledgement(entry, before) if entry else None
    removal = _latest(history, LogEvent.REMOVED)
    if removal and removal.cycle >= found.last_cycle:
        return Handling(Standing.REMOVED, removal), Remembered(found.status, found.last_cycle, told, held)
    if found.status is Status.NORMAL:
        handling, held = Handling(Standing.QUIET), held and replace(held, is_spent=True)
    elif held is None or held.is_spent:
        handling = Handling(Standing.NEW if news_in(found, told) else Standing.OPEN)
    elif held.lapsed:
        handling = Handling(Standing.NEW if news_in(found, told) else Standing.OPEN, entry, held.lapsed)
    else:
        held = replace(held, lapsed=_lapse(state_at(held), now))
        # A report may already have told of what ended it, if the entry came late.
        is_news = held.lapsed is not Reopened.NEW_EVENT or news_in(found, told)
        standing = Standing.IN_HAND if held.lapsed is None else Standing.NEW if is_news else Standing.OPEN
        handling = Handling(standing, entry, held.lapsed)
    return handling, Remembered(found.status, found.last_cycle, after_telling(found, told), held)


def _latest(history: History, event: LogEvent) -> LogEntry | None:
    return next((entry for entry in reversed(history.log) if entry.event is event), None)


def _acknowledgement(entry: LogEntry, before: Remembered | None) -> Acknowledgement:
    held = before.acknowledgement if before else None
    # An entry dated after the last export is placed at a later cycle once the flights up to its date have arrived.
    if held and (held.day == entry.day if entry.day else held.cycle == entry.cycle):
        return held
    return Acknowledgement(entry.cycle, entry.day, min(entry.cycle, before.last_cycle) if before else entry.cycle)


def _lapse(then: State, now: State) -> Reopened | None:
    if reason := news_in(now.assessment, after_telling(then.assessment, None)):
        return reason
    sizes = _sizes(then.assessment)
    for feature, size in _sizes(now.assessment).items():
        if size >= max(_GROWTH * sizes.get(feature, 0), sizes.get(feature, 0) + _GROWTH_IN_NOISE):
            return Reopened.WORSE
    flown = now.assessment.last_cycle - then.assessment.last_cycle
    has_used_its_time = then.forecast.low is not None and 0 < then.forecast.low <= flown
    return Reopened.DUE if now.is_due and (not then.is_due or has_used_its_time) else None


def _sizes(assessment: Assessment) -> dict[str, float]:
    """Each sensor's distance from healthy, in standard deviations. A window's mean understates a young shift."""
    sizes = {each.feature: abs(each.in_noise) for each in assessment.deviations}
    for event in assessment.open_events:
        for move in event.moves if event.kind is not EventKind.LIMIT else ():
            sizes[move.feature] = max(sizes.get(move.feature, 0), abs(move.in_noise))
    return sizes
