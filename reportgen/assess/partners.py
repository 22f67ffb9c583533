"""Whether the other engines of an aircraft moved with a shift, which points to the aircraft or its air data."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from reportgen.assess.results import Assessment, Event, EventKind, Partner
from reportgen.fleet.history import Fleet, History

_SAME_TIME_DAYS, _SOON_DAYS = 2, 5


def with_partners(assessments: Mapping[str, Assessment], fleet: Fleet) -> dict[str, Assessment]:
    """It informs the reader, and changes no status."""
    histories = {history.engine: history for history in fleet.histories if history.engine in assessments}
    by_tail: dict[str | None, list[History]] = {}
    for history in histories.values():
        for tail in {fitting.tail for fitting in history.fittings} - {None}:
            by_tail.setdefault(tail, []).append(history)

    def partners(history: History, event: Event) -> Iterator[Partner]:
        day, fitting = history.date_of(event.first_cycle), history.fitting_at(event.first_cycle)
        if event.kind is not EventKind.SHIFT or day is None or fitting is None:
            return
        for other in by_tail.get(fitting.tail, ()):
            if other is not history and _tail_on(other, day) == fitting.tail:
                events = assessments[other.engine].events
                yield Partner(other.engine, any(_matches(event, day, each, other) for each in events))

    return {
        engine: replace(
            found, events=tuple(replace(e, partners=tuple(partners(histories[engine], e))) for e in found.events)
        )
        for engine, found in assessments.items()
    }


def _tail_on(history: History, day: date) -> str | None:
    """None unless it has readings from about that day, since only then can it be said not to have moved."""
    if history.dates is None:
        return None
    days = (history.dates.astype("datetime64[D]") - np.datetime64(day)) / np.timedelta64(1, "D")
    rows = np.flatnonzero((days >= 0) & (days <= _SOON_DAYS))
    fitting = history.fitting_at(int(history.cycles[rows[0]])) if len(rows) else None
    return fitting.tail if fitting else None


def _matches(shift: Event, day: date, event: Event, history: History) -> bool:
    began = history.date_of(event.first_cycle)
    ways = {(move.feature, move.size > 0) for move in shift.moves}
    is_alike = event.kind is not EventKind.LIMIT and any((m.feature, m.size > 0) in ways for m in event.moves)
    return is_alike and began is not None and abs((began - day).days) <= _SAME_TIME_DAYS
