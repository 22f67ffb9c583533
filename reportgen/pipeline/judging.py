"""All that is concluded of an engine from its own history, which a worker can do for a few engines at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from reportgen.assess.ageing import Signs, ageing_signs
from reportgen.assess.outcomes import outcome
from reportgen.assess.results import Assessment, Outcome
from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import Detector
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.history import Fleet
from reportgen.forecast.due import is_due, with_forecast
from reportgen.forecast.engine import forecast_engine
from reportgen.forecast.results import Forecast
from reportgen.parallel.worker import Task
from reportgen.pipeline.results import alone
from reportgen.review.handling import State, handle
from reportgen.review.memory import Acknowledgement, Remembered
from reportgen.review.results import Handling


@dataclass(frozen=True, eq=False)
class Judged:
    scored: ScoredEngine
    assessment: Assessment
    outcome: Outcome | None
    forecast: Forecast
    handling: Handling
    remembered: Remembered
    signs: Signs


@dataclass(frozen=True, eq=False)
class Judging(Task):
    fleet: Fleet
    detector: Detector
    as_of: date | None
    review_days: int
    known: Mapping[str, Remembered]  # from the previous run
    keeps_readings: bool = True

    def run(self, shared: object) -> list[Judged]:
        return [self.judge(each) for each in score_fleet(self.detector, self.fleet)]

    def judge(self, scored: ScoredEngine) -> Judged:
        history, now = scored.history, self._state(scored, self.as_of)

        def state_at(held: Acknowledgement) -> State:
            if held.seen_cycle >= history.cycles[-1] and held.day is None:
                return now
            past = replace(alone(self.fleet, scored), histories=(history.up_to(held.seen_cycle),))
            return self._state(score_fleet(self.detector, past)[0], held.day)

        handling, remembered = handle(now, history, self.known.get(history.engine), state_at)
        found, kept = now.assessment, scored if self.keeps_readings else _without_readings(scored)
        signs = ageing_signs(scored, found, self.detector)
        return Judged(kept, found, outcome(scored, found), now.forecast, handling, remembered, signs)

    def _state(self, scored: ScoredEngine, day: date | None) -> State:
        own = alone(self.fleet, scored)
        found = assess_engine(scored, self.detector, day)
        forecast = forecast_engine(scored, found, self.detector, own)
        found = with_forecast(found, forecast, scored.history, day, self.review_days)
        return State(found, forecast, is_due(forecast, day, self.review_days))


def _without_readings(scored: ScoredEngine) -> ScoredEngine:
    none = np.empty((len(scored.scores), 0))
    inputs = none.astype(np.float32)
    return replace(scored, readings=none, expected=none, healthy=none, noise=none, settings=none, inputs=inputs)
