"""Scores, statuses, forecasts and standings for a fleet: all that a run knows before it explains."""

import math
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from reportgen.assess.results import Ageing, Assessment, Outcome
from reportgen.detector.bundle import Detector
from reportgen.detector.fingerprints import shared_engines
from reportgen.detector.metrics import evaluate_detection
from reportgen.detector.results import Detection, ScoredEngine
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.history import Fleet, natural_order
from reportgen.forecast.plan import make_plan
from reportgen.forecast.results import Forecast, Plan, Withheld
from reportgen.review.memory import Memory
from reportgen.review.news import urgency
from reportgen.review.results import Change, Handling, Standing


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
        histories = tuple(history for history in self.fleet.histories if history.engine in self.engines)
        return len(dict(shared_engines(self.detector.card, replace(self.fleet, histories=histories))))

    def whole(self, engine: Engine) -> ScoredEngine:
        """With its readings, which are scored again if they were let go."""
        if engine.scored.readings.size:
            return engine.scored
        return score_fleet(self.detector, alone(self.fleet, engine.scored))[0]


def alone(fleet: Fleet, scored: ScoredEngine) -> Fleet:
    """One engine as it was scored, which for data that came scaled is in other columns and units than the fleet."""
    return replace(fleet, features=tuple(column.name for column in scored.columns), histories=(scored.history,))


def _rank(engine: Engine) -> tuple[object, ...]:
    """Within a status by cycles left, and else by the score with suspect sensors set aside."""
    found, forecast = engine.assessment, engine.forecast
    left = math.inf if forecast.cycles_left is None else forecast.cycles_left
    if forecast.withheld in (Withheld.OPEN_SHIFT, Withheld.UNFAMILIAR):
        left = -1  # nobody can say that it has any time
    is_removed = engine.handling.standing is Standing.REMOVED
    return urgency(found.status), is_removed, left, -(found.judged_score or 0), natural_order(engine.id)
