"""One engine's forecast: to failure where the detector learnt from failures, else to the nearest limit."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.assess.results import Assessment, EventKind, FindingKind, Status
from reportgen.detector.bundle import Detector
from reportgen.detector.healthy.model import stretches
from reportgen.detector.life_model import LifeModel
from reportgen.detector.results import ScoredEngine, Unscored
from reportgen.fleet.history import Fleet, History
from reportgen.forecast.course import OUTCOMES, Course
from reportgen.forecast.failure.prediction import to_failure
from reportgen.forecast.limits import to_limit
from reportgen.forecast.results import Forecast, ForecastKind, Withheld

_SMOOTHED_READINGS = 25
_RECENT_DAYS = 60
_FARTHEST_DAYS = 36_500


def forecast_engine(scored: ScoredEngine, assessment: Assessment, detector: Detector, fleet: Fleet) -> Forecast:
    limit = _to_limits(scored, assessment, fleet)
    if detector.forecast is None:
        return limit
    return replace(_to_failure(scored, assessment, detector.forecast), to_limit=limit if limit.kind else None)


def _to_failure(scored: ScoredEngine, assessment: Assessment, model: LifeModel) -> Forecast:
    history, features = scored.history, model.space.features
    departures = (scored.readings - scored.expected)[:, [scored.features.index(name) for name in features]]
    course, unfamiliar = to_failure(model, history, departures, scored.condition)
    suspects = dict(_suspects(assessment, history.cycles))
    if suspects.keys() & features:
        # A sensor's whole history goes, from the row at which it became suspect, since a drift begins unseen.
        aside = np.column_stack([suspects.get(name, np.zeros_like(unfamiliar)) for name in features])
        for sensors in np.unique(aside[aside.any(axis=1)], axis=0):
            rows = (aside == sensors).all(axis=1)
            without, odd = to_failure(model, history, np.where(sensors, np.nan, departures), scored.condition)
            course, unfamiliar = course.unless(rows, without), np.where(rows, odd, unfamiliar)
    unfamiliar |= scored.unscored == Unscored.DOES_NOT_FIT
    withheld = {Withheld.OPEN_SHIFT: _shifted(assessment, history.cycles), Withheld.UNFAMILIAR: unfamiliar}
    return replace(_conclude(ForecastKind.FAILURE, course, history, withheld), horizon=model.horizon)


def _to_limits(scored: ScoredEngine, assessment: Assessment, fleet: Fleet) -> Forecast:
    history, cycles = scored.history, scored.history.cycles
    courses = list(_limit_courses(scored, assessment, fleet))
    if not courses:
        return Forecast()
    (feature, limit, nearest), suspect = courses[0], np.zeros(len(cycles), np.bool_)
    for name, its_limit, course in courses[1:]:
        sooner = _urgency(course) < _urgency(nearest)
        nearest = nearest.unless(sooner, course)
        if sooner[-1]:
            feature, limit = name, its_limit
    for name, rows in _suspects(assessment, cycles):
        if any(name == each for each, *_ in courses):
            suspect |= rows
    withheld = {Withheld.OPEN_SHIFT: _shifted(assessment, cycles), Withheld.SUSPECT_SENSOR: suspect}
    forecast = _conclude(ForecastKind.LIMIT, nearest, history, withheld)
    if forecast.withheld:
        return forecast
    readings = history.values[:, fleet.features.index(feature)]
    latest = readings[np.isfinite(readings)][-_SMOOTHED_READINGS:]
    return replace(forecast, feature=feature, limit=limit, reading=float(np.median(latest)))


def _urgency(course: Course) -> Floats:
    return np.nan_to_num(course.figures[:, 1], nan=np.inf)


def _limit_courses(scored: ScoredEngine, assessment: Assessment, fleet: Fleet) -> Iterator[tuple[str, float, Course]]:
    history, cycles = scored.history, scored.history.cycles
    lives, cleaned = stretches(history), np.array(history.washes, np.int64)
    for column, name in enumerate(fleet.features):
        feature = fleet.catalogue[name]
        for limit, sign in ((feature.low, 1), (feature.high, -1)):
            if limit is None or feature.is_setting or scored.misfit:
                continue
            known = name in scored.features
            expected = scored.expected[:, scored.features.index(name)] if known else np.full(len(cycles), limit)
            departure, room = sign * (history.values[:, column] - expected), sign * (expected - limit)
            parts = [
                to_limit(cycles[rows], departure[rows], room[rows], cleaned[cleaned > cycles[rows.start]])
                for rows in lives
            ]
            passed = _during(assessment, cycles, EventKind.LIMIT, name, limit)
            yield name, limit, Course.joined(parts).unless(passed, Course(np.zeros((1, 3)), np.zeros(OUTCOMES)))


def _during(
    assessment: Assessment, cycles: Ints, kind: EventKind, feature: str | None = None, limit: float | None = None
) -> Bools:
    """The rows at which such an event stood raised."""
    rows = np.zeros(len(cycles), np.bool_)
    for event in assessment.events:
        concerns = feature is None or any(move.feature == feature for move in event.moves)
        if event.kind is kind and event.raised_cycle is not None and concerns and limit in (None, event.limit):
            rows |= (cycles >= event.raised_cycle) & (event.is_open | (cycles <= event.last_cycle))
    return rows


def _shifted(assessment: Assessment, cycles: Ints) -> Bools:
    rows = _during(assessment, cycles, EventKind.SHIFT)
    rows[-1] |= any(
        event.kind is EventKind.SHIFT and event.level is not Status.NORMAL for event in assessment.open_events
    )
    return rows


def _suspects(assessment: Assessment, cycles: Ints) -> Iterator[tuple[str, Bools]]:
    """Each sensor that is or was suspect, with the rows at which that was known."""
    faults = [each for each in assessment.findings if each.feature and each.kind is not FindingKind.GAPS]
    for name in sorted({str(each.feature) for each in faults}):
        rows = _during(assessment, cycles, EventKind.SENSOR, name)
        rows[-1] |= any(each.is_current and each.feature == name for each in faults)
        yield name, rows


def _conclude(kind: ForecastKind, course: Course, history: History, withheld: dict[Withheld, Bools]) -> Forecast:
    course = course.unless(np.logical_or.reduce(list(withheld.values())), Course.empty(1))
    track = course.track(history.cycles)
    if np.isnan(course.figures[-1, 1]):
        why = next((why for why, rows in withheld.items() if rows[-1]), Withheld.TOO_FEW_CYCLES)
        return Forecast(kind, why, track=track)
    left, low, high = (None if np.isnan(each[-1]) else int(each[-1]) for each in (track.left, track.low, track.high))
    start, pace = _recent_use(history)
    due = None
    if start and pace:
        due = start + timedelta(min(int((low or 0) / pace), _FARTHEST_DAYS, (date.max - start).days))
    outcomes = tuple(np.rint(course.outcomes).astype(int).tolist())
    return Forecast(kind, None, left, low, high, due, pace, track=track, outcomes=outcomes, start=start)


def _recent_use(history: History) -> tuple[date | None, float | None]:
    """The last dated day, and the cycles a day before it. Time on the ground, as in the shop, is not use."""
    if history.dates is None or not (dated := ~np.isnat(history.dates)).any():
        return None, None
    days, cycles = history.dates[dated].astype("datetime64[D]"), history.cycles[dated]
    flown, waits = np.diff(cycles)[::-1], np.diff(days).astype(np.int64).clip(0)[::-1]
    if len(flown) > 2:
        usual = np.quantile(waits[:200] / flown[:200], 0.9)
        waits = np.where(waits > 7 + 3 * usual * flown, usual * flown, waits)
    recent = slice(np.cumsum(waits).searchsorted(_RECENT_DAYS) + 1)
    return days[-1].item(), float(flown[recent].sum() / waits[recent].sum()) if waits[recent].any() else None
