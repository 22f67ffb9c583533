"""Scores, statuses, forecasts and standings for a fleet: all that a run knows before it explains."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial

import numpy as np

from reportgen.assess.fleet import assess_fleet
from reportgen.assess.outcomes import outcome
from reportgen.assess.results import Ageing, Assessment, Outcome
from reportgen.detector.bundle import Detector
from reportgen.detector.fingerprints import shared_engines
from reportgen.detector.metrics import evaluate_detection
from reportgen.detector.results import Detection, ScoredEngine
from reportgen.detector.scoring import score_fleet
from reportgen.detector.validation.misfit import score_checked
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet, History, natural_order
from reportgen.forecast.due import is_due, with_forecast
from reportgen.forecast.engine import forecast_engine
from reportgen.forecast.plan import make_plan
from reportgen.forecast.results import Forecast, Plan, Withheld
from reportgen.review.changes import compare
from reportgen.review.handling import State, handle
from reportgen.review.memory import Acknowledgement, Memory
from reportgen.review.news import urgency
from reportgen.review.results import Change, Handling, Standing
from reportgen.store.names import engine_folders
from reportgen.store.record import Settings
from reportgen.tables.cells import engine_id


@dataclass(frozen=True, eq=False)
class Engine:
    id: str
    folder: str
    scored: ScoredEngine  # in a large fleet without its readings, which `Analysis.whole` gives
    assessment: Assessment
    outcome: Outcome | None
    forecast: Forecast
    handling: Handling


@dataclass(frozen=True, eq=False)
class Analysis:
    fleet: Fleet
    detector: Detector
    engines: dict[str, Engine]  # those asked for, in the fleet's order
    as_of: date | None
    changes: tuple[Change, ...]
    memory: Memory  # for the next run
    ageing: Ageing | None

    @cached_property
    def detection(self) -> Detection | None:
        return evaluate_detection([engine.scored for engine in self.engines.values()])

    @cached_property
    def ranked(self) -> list[Engine]:
        return sorted(self.engines.values(), key=_rank)

    @cached_property
    def plan(self) -> Plan | None:
        flying = (engine for engine in self.engines.values() if engine.handling.standing is not Standing.REMOVED)
        return make_plan({engine.id: engine.forecast for engine in flying}, self.as_of)

    @cached_property
    def change_of(self) -> dict[str, Change]:
        return {change.engine: change for change in self.changes}

    @cached_property
    def training_engines(self) -> int:
        """Of the engines asked for, those that the detector was made from."""
        histories = tuple(engine.scored.history for engine in self.engines.values())
        return len(dict(shared_engines(self.detector.card, replace(self.fleet, histories=histories))))

    def whole(self, engine: Engine) -> ScoredEngine:
        return engine.scored


def analyse(fleet: Fleet, detector: Detector, settings: Settings, previous: Memory | None = None) -> Analysis:
    # The whole fleet is scored even for a few engines, since a misfit may show only in the whole.
    return judge(score_checked(detector, fleet, scaled=settings.scaled), fleet, detector, settings, previous)


def judge(
    scored: Sequence[ScoredEngine], fleet: Fleet, detector: Detector, settings: Settings, previous: Memory | None = None
) -> Analysis:
    """All that follows from the scores."""
    as_of = settings.as_of or newest_date(fleet)
    folders = engine_folders([history.engine for history in fleet.histories])
    wanted, absent = set(settings.engines or folders), set(fleet.absent)
    remembered = {name: each for name, each in previous.engines.items() if name in folders} if previous else {}

    def states(part: Sequence[ScoredEngine], day: date | None) -> Iterator[tuple[ScoredEngine, State]]:
        assessments = assess_fleet(part, detector, fleet, as_of=day, wanted=wanted)
        for each in part:
            if found := assessments.get(each.history.engine):
                forecast = forecast_engine(each, found, detector, fleet)
                found = with_forecast(found, forecast, each.history, day, settings.review_days)
                yield each, State(found, forecast, is_due(forecast, day, settings.review_days))

    def state_at(history: History, now: State, held: Acknowledgement) -> State:
        if held.seen_cycle >= history.cycles[-1] and held.day is None:
            return now
        past = up_to(history, held.seen_cycle)
        day = held.day or past.date_of(int(past.cycles[-1]))
        [(_, then)] = states(score_fleet(detector, replace(fleet, histories=(past,))), day)
        return then

    engines = {}
    for each, now in states(scored, as_of):
        history, name = each.history, each.history.engine
        handling, remembered[name] = handle(now, history, remembered.get(name), partial(state_at, history, now))
        handling = replace(handling, is_missing=name in absent)
        found = now.assessment
        engines[name] = Engine(name, folders[name], each, found, outcome(each, found), now.forecast, handling)
    memory = Memory(remembered, tuple(name for name in folders if name not in remembered))
    return Analysis(fleet, detector, engines, as_of, _changes(previous, engines, settings), memory, None)


def newest_date(fleet: Fleet) -> date | None:
    days = (history.dates[~np.isnat(history.dates)] for history in fleet.histories if history.dates is not None)
    return max((each.max().astype("datetime64[D]").item() for each in days if len(each)), default=None)


def up_to(history: History, cycle: int) -> History:
    """As an export made after that cycle would have given it."""
    rows = slice(max(int(history.cycles.searchsorted(cycle, "right")), 1))
    marks = {
        name: tuple(each for each in getattr(history, name) if each <= cycle)
        for name in ("shop_visits", "washes", "repairs")
    }
    gaps = (replace(gap, last_cycle=min(gap.last_cycle, cycle)) for gap in history.gaps if gap.first_cycle <= cycle)
    return replace(
        history,
        cycles=history.cycles[rows],
        values=history.values[rows],
        dates=None if history.dates is None else history.dates[rows],
        gaps=tuple(gaps),
        **marks,
    )


def _changes(previous: Memory | None, engines: dict[str, Engine], settings: Settings) -> tuple[Change, ...]:
    """An engine that --engines left out, then or now, is neither new nor missing, and nor is one that was removed."""
    if previous is None:
        return ()
    before = {name: each.status for name, each in previous.engines.items() if name in engines or not settings.engines}
    now = {name: engine.assessment.status for name, engine in engines.items()}
    absent = {name for name, engine in engines.items() if engine.handling.is_missing}
    silent = {name for name, engine in engines.items() if engine.handling.standing is Standing.REMOVED}
    silent.update(previous.unreported)
    return tuple(change for change in compare(before, now, absent) if change.engine not in silent)


def _rank(engine: Engine) -> tuple[object, ...]:
    """Within a status by cycles left, and else by the score with suspect sensors set aside."""
    found, forecast = engine.assessment, engine.forecast
    left = math.inf if forecast.cycles_left is None else forecast.cycles_left
    if forecast.withheld in (Withheld.OPEN_SHIFT, Withheld.UNFAMILIAR):
        left = -1  # nobody can say that it has any time
    is_removed = engine.handling.standing is Standing.REMOVED
    return urgency(found.status), is_removed, left, -(found.judged_score or 0), natural_order(engine.id)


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
