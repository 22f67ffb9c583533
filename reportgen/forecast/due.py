"""What a forecast does to a status: an engine that is soon due is never normal."""

from dataclasses import replace
from datetime import date

from reportgen.assess.results import Assessment, Event, EventKind, Move, Reason, Status
from reportgen.fleet.history import History
from reportgen.forecast.results import Forecast, ForecastKind

LIMIT_NOTICE_DAYS = 90


def with_forecast(
    assessment: Assessment, forecast: Forecast, history: History, as_of: date | None, review_days: int
) -> Assessment:
    """Where flights are not dated, a day is a cycle."""
    limit = forecast if forecast.kind is ForecastKind.LIMIT else forecast.to_limit
    reason = Reason.DUE if is_due(forecast, as_of, review_days) else None
    if limit and limit.feature and is_due(limit, as_of, LIMIT_NOTICE_DAYS):
        reason = Reason.LIMIT_DUE if limit is forecast else reason or Reason.LIMIT_DUE
        if not any(event.kind is EventKind.LIMIT and event.limit == limit.limit for event in assessment.open_events):
            moves = (Move(limit.feature, limit.reading or 0.0, 0.0),)
            first, last = _due_since(limit), assessment.last_cycle
            event = Event(EventKind.LIMIT, first, None, last, moves, Status.WATCH, is_open=True, limit=limit.limit)
            events = sorted((*assessment.events, event), key=lambda each: each.first_cycle)
            assessment = replace(assessment, events=tuple(events))
    if reason is None or assessment.status is not Status.NORMAL:
        return assessment
    onset = _due_since(limit) if limit and reason is Reason.LIMIT_DUE else assessment.last_cycle
    return replace(assessment, status=Status.WATCH, reason=reason, onset_cycle=onset, onset_date=history.date_of(onset))


def is_due(forecast: Forecast, as_of: date | None, days: int) -> bool:
    if forecast.due_date and forecast.start:
        return (forecast.due_date - (as_of or forecast.start)).days <= days
    return forecast.low is not None and forecast.low <= days


def _due_since(forecast: Forecast) -> int:
    """The cycle since which the limit has been near without a break."""
    assert forecast.track is not None
    cycles, low = forecast.track.cycles, forecast.track.low
    notice = max(LIMIT_NOTICE_DAYS * (forecast.cycles_per_day or 1), low[-1])
    far = (low > notice).nonzero()[0]
    return int(cycles[far[-1] + 1 if len(far) else 0])
