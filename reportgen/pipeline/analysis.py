"""From histories to an analysis, a few engines at a time, so that a large fleet's readings are never all in memory."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from reportgen.assess.ageing import ageing_signs, check_ageing
from reportgen.assess.fleet import assess_fleet, newest_date
from reportgen.assess.outcomes import outcome
from reportgen.assess.partners import with_partners
from reportgen.detector.bundle import Detector
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scoring import score_fleet
from reportgen.detector.validation.misfit import checked
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet, History
from reportgen.forecast.due import is_due, with_forecast
from reportgen.forecast.engine import forecast_engine
from reportgen.pipeline.results import Analysis, Engine, alone, without_readings
from reportgen.review.changes import compare
from reportgen.review.handling import State, handle
from reportgen.review.memory import Acknowledgement, Memory
from reportgen.review.results import Change, Standing
from reportgen.store.names import engine_folders
from reportgen.store.record import Settings
from reportgen.tables.cells import engine_id

__all__ = ["Analysis", "analyse", "judge", "select_engines"]

_ROWS_AT_ONCE = 50_000


def analyse(
    fleet: Fleet,
    detector: Detector,
    settings: Settings,
    previous: Memory | None = None,
    *,
    keep_readings: float = math.inf,
    may_refuse: bool = True,
) -> Analysis:
    # The whole fleet is checked even for a few engines, since a misfit may show only in the whole.
    physical = checked(detector, fleet, scaled=settings.scaled, may_refuse=may_refuse)
    wanted = set(settings.engines or ())
    histories = [history for history in physical.histories if history.engine in wanted or not wanted]
    scored = (each for few in _batches(histories) for each in score_fleet(detector, replace(physical, histories=few)))
    return judge(scored, fleet, detector, settings, previous, keep_readings)


def _batches(histories: Sequence[History]) -> Iterator[tuple[History, ...]]:
    first = rows = 0
    for end, history in enumerate(histories, 1):
        rows += len(history.cycles)
        if rows >= _ROWS_AT_ONCE or end == len(histories):
            yield tuple(histories[first:end])
            first, rows = end, 0


def judge(
    scored: Iterable[ScoredEngine],
    fleet: Fleet,
    detector: Detector,
    settings: Settings,
    previous: Memory | None = None,
    keep_readings: float = math.inf,
) -> Analysis:
    """All that follows from the scores. Past so many readings, each engine's are let go once it is assessed."""
    as_of, absent = settings.as_of or newest_date(fleet), set(fleet.absent)
    folders = engine_folders([history.engine for history in fleet.histories])
    remembered = {name: each for name, each in previous.engines.items() if name in folders} if previous else {}

    def state(engine: ScoredEngine, day: date | None) -> State:
        own = alone(fleet, engine)
        [found] = assess_fleet([engine], detector, own, as_of=day).values()
        forecast = forecast_engine(engine, found, detector, own)
        found = with_forecast(found, forecast, engine.history, day, settings.review_days)
        return State(found, forecast, is_due(forecast, day, settings.review_days))

    def state_at(engine: ScoredEngine, now: State, held: Acknowledgement) -> State:
        if held.seen_cycle >= now.assessment.last_cycle and held.day is None:
            return now
        [past] = score_fleet(
            detector, replace(alone(fleet, engine), histories=(engine.history.up_to(held.seen_cycle),))
        )
        return state(past, held.day)

    engines, signs = {}, []
    for each in scored:
        history, name, now = each.history, each.history.engine, state(each, as_of)
        handling, remembered[name] = handle(now, history, remembered.get(name), partial(state_at, each, now))
        signs.append(ageing_signs(each, now.assessment, detector))
        keep_readings -= each.readings.size
        engines[name] = Engine(
            name,
            folders[name],
            each if keep_readings >= 0 else without_readings(each),
            now.assessment,
            outcome(each, now.assessment),
            now.forecast,
            replace(handling, is_missing=name in absent),
        )
    # Only among the engines asked for, as a report must not name one that --engines left out.
    paired = with_partners({name: engine.assessment for name, engine in engines.items()}, fleet)
    engines = {name: replace(engine, assessment=paired[name]) for name, engine in engines.items()}
    memory = Memory(remembered, tuple(name for name in folders if name not in remembered))
    changes = _changes(previous, engines, settings) if previous else ()
    return Analysis(fleet, detector, engines, as_of, changes, memory, check_ageing(signs, detector))


def _changes(previous: Memory, engines: dict[str, Engine], settings: Settings) -> tuple[Change, ...]:
    """An engine that --engines left out, then or now, is neither new nor missing, and nor is one that was removed."""
    before = {name: each.status for name, each in previous.engines.items() if name in engines or not settings.engines}
    now = {name: engine.assessment.status for name, engine in engines.items()}
    absent = {name for name, engine in engines.items() if engine.handling.is_missing}
    silent = {name for name, engine in engines.items() if engine.handling.standing is Standing.REMOVED}
    silent.update(previous.unreported)
    return tuple(change for change in compare(before, now, absent) if change.engine not in silent)


def select_engines(fleet: Fleet, names: Sequence[str] | None) -> tuple[str, ...] | None:
    """The wanted engines in the fleet's order, so that the order they were asked in makes no other run."""
    if names is None:
        return None
    wanted, present = {engine_id(name, None) for name in names}, [history.engine for history in fleet.histories]
    if not wanted:
        raise InputError("--engines names no engine.")
    if unknown := sorted(wanted.difference(present)):
        raise InputError(
            f"The data has no engine {', '.join(unknown)}. Its ids run from {present[0]} to {present[-1]}."
        )
    return tuple(engine for engine in present if engine in wanted)
