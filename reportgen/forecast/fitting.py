"""Giving a detector its forecast of failure."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from reportgen.detector.bundle import Detector
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scoring import prepare_fleet
from reportgen.fleet.history import Fleet, History
from reportgen.forecast.failure.learning import FOLDS, Life, learn
from reportgen.forecast.failure.prediction import lives

_log = logging.getLogger(__name__)

_MOST_ROWS = 150_000
_FEWEST_FLIGHTS = 10


def with_life_model(detector: Detector, fleet: Fleet, seed: int) -> Detector:
    """Engines without a remaining life, and lives that a shop visit ended, count as censored."""
    if all(history.remaining_life is None for history in fleet.histories):
        return detector
    sample = fleet.histories
    if (rows := sum(len(history.cycles) for history in sample)) > _MOST_ROWS:
        sample = _sample(fleet, _MOST_ROWS / rows, seed)
    engines = prepare_fleet(replace(fleet, histories=sample), detector.healthy, detector.scaling, detector.window)
    catalogue = detector.catalogue or fleet.catalogue
    columns = [at for at, name in enumerate(detector.features) if not catalogue[name].is_setting]
    found = list(lives_of(engines, columns))
    if (failures := sum(life.failed for life in found)) < FOLDS or not columns:
        _log.warning("The detector has no forecast: that needs %d failures, and the data has %d.", FOLDS, failures)
        return detector
    with threadpool_limits(1):
        features = tuple(detector.features[at] for at in columns)
        model, figures = learn(found, features, detector.healthy.noise[:, columns], seed)
    return replace(detector, forecast=model, card=replace(detector.card, forecast=figures))


def lives_of(engines: Sequence[ScoredEngine], columns: Sequence[int]) -> Iterator[Life]:
    for place, engine in enumerate(engines):
        history, departures = engine.history, (engine.readings - engine.expected)[:, columns]
        for part, ages in lives(history):
            rows = np.flatnonzero(2 * np.isfinite(departures[part]).sum(axis=1) >= len(columns))
            remaining = history.remaining_life if part.stop == len(departures) else None
            if len(rows) >= _FEWEST_FLIGHTS:
                used, end = rows + part.start, int(ages[-1]) + (remaining or 0)
                yield Life(place, ages[rows], departures[used], engine.condition[used], end, remaining is not None)


def _sample(fleet: Fleet, share: float, seed: int) -> tuple[History, ...]:
    """The same share of the failed and of the rest, as either alone would bias the lives."""
    failed = [history for history in fleet.histories if history.remaining_life is not None]
    rest = [history for history in fleet.histories if history.remaining_life is None]
    share, rng = max(share, 6 * FOLDS / len(failed)), np.random.default_rng(seed)
    return tuple(
        group[at] for group in (failed, rest) for at in rng.permutation(len(group))[: round(share * len(group))]
    )
