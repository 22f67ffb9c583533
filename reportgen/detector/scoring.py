"""From histories to model inputs and scores. A cycle's score uses no later cycle and no other engine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from reportgen.arrays import Bools, Floats, Ints, Singles
from reportgen.detector.healthy.baseline import Baseline, Life
from reportgen.detector.healthy.conditions import OUTSIDE
from reportgen.detector.healthy.model import HealthyModel, require_columns, starts_late, stretches
from reportgen.detector.results import ScoredEngine, Unscored
from reportgen.detector.scaling import FARTHEST, Scaling
from reportgen.fleet.history import Fleet, History
from reportgen.network.scorer import Scorer

if TYPE_CHECKING:
    from reportgen.detector.bundle import Detector

_CELLS_PER_CALL = 2**21


class NoNetwork:
    """The baseline that any network must beat: a window's score is its mean square."""

    def scores(self, windows: Singles) -> Floats:
        return np.asarray(np.square(windows, dtype=np.float64).mean(axis=(1, 2)))

    def reconstruct(self, windows: Singles) -> Singles:
        return np.zeros_like(windows)


def score_fleet(detector: "Detector", fleet: Fleet) -> tuple[ScoredEngine, ...]:
    prepared = prepare_fleet(fleet, detector.healthy, detector.scaling, detector.window)
    return score_prepared(prepared, detector.scorer, detector.threshold)


def rescore(detector: "Detector", scored: ScoredEngine, readings: Floats) -> ScoredEngine:
    """The same engine, as if these (n, F) readings had been read."""
    prepared = _prepare(scored.history, readings, scored.settings, detector.healthy, detector.scaling, detector.window)
    return score_prepared([prepared], detector.scorer, detector.threshold)[0]


def prepare_fleet(fleet: Fleet, healthy: HealthyModel, scaling: Scaling, window: int) -> tuple[ScoredEngine, ...]:
    """Everything but the scores, which are NaN: `unscored` already says which windows will have one."""
    require_columns(fleet, healthy.required)
    columns = require_columns(fleet, healthy.features)
    has_settings = set(healthy.conditions.settings) <= set(fleet.features)
    settings = require_columns(fleet, healthy.conditions.settings) if has_settings else []
    return tuple(
        _prepare(history, history.values[:, columns], history.values[:, settings], healthy, scaling, window)
        for history in fleet.histories
    )


def score_prepared(engines: Sequence[ScoredEngine], scorer: Scorer, threshold: float) -> tuple[ScoredEngine, ...]:
    found = np.concatenate([np.empty(0), *map(scorer.scores, _batches(engines))])
    scored, start = [], 0
    for engine in engines:
        rows = scorable_rows(engine)
        scores = np.full(len(engine.scores), np.nan)
        scores[rows] = found[start : start + len(rows)]
        start += len(rows)
        scored.append(replace(engine, scores=scores, flagged=scores > threshold))
    return tuple(scored)


def with_threshold(engines: Iterable[ScoredEngine], threshold: float) -> tuple[ScoredEngine, ...]:
    return tuple(replace(engine, flagged=engine.scores > threshold) for engine in engines)


def scorable_rows(engine: ScoredEngine) -> Ints:
    return np.flatnonzero(engine.unscored == Unscored.SCORED)


def end_to_end(engines: Sequence[ScoredEngine]) -> tuple[Singles, Ints]:
    """All the engines' inputs in one array, and its rows at which a whole window ends."""
    unscored = np.concatenate([engine.unscored for engine in engines])
    return np.concatenate([engine.inputs for engine in engines]), np.flatnonzero(unscored == Unscored.SCORED)


def windows_at(inputs: Singles, rows: Ints, window: int) -> Singles:
    """The (n, T, F) windows of (rows, F) inputs that end at the given rows."""
    return inputs.take(rows[:, None] + np.arange(1 - window, 1), axis=0)


def _batches(engines: Sequence[ScoredEngine]) -> Iterator[Singles]:
    pending: list[Singles] = []
    cells = 0
    for engine in engines:
        rows = scorable_rows(engine)
        most = max(1, _CELLS_PER_CALL // (engine.window * len(engine.features)))
        for start in range(0, len(rows), most):
            pending.append(windows_at(engine.inputs, rows[start : start + most], engine.window))
            cells += pending[-1].size
            if cells >= _CELLS_PER_CALL:
                yield np.concatenate(pending)
                pending, cells = [], 0
    if pending:
        yield np.concatenate(pending)


def _prepare(
    history: History, readings: Floats, settings: Floats, healthy: HealthyModel, scaling: Scaling, window: int
) -> ScoredEngine:
    count = len(readings)
    condition = healthy.conditions.locate(settings)
    unplaced = condition == OUTSIDE
    outside = unplaced & np.isfinite(settings).all(axis=1)
    unusable = unplaced | ~np.isfinite(readings).all(axis=1)

    trend = healthy.trend(settings, condition)
    level, noise = healthy.mean[condition] + trend, healthy.noise[condition]
    baselines = list(_baselines(history, condition, np.clip((readings - level) / noise, -FARTHEST, FARTHEST), healthy))
    own_offset = np.concatenate([baseline.offsets for baseline in baselines]) * noise
    is_own = np.repeat([baseline.is_own for baseline in baselines], [len(baseline.offsets) for baseline in baselines])
    return ScoredEngine(
        history=history,
        features=healthy.features,
        window=window,
        readings=readings,
        expected=level,
        healthy=level + own_offset,
        noise=np.where(is_own[:, None], noise, healthy.spread[condition]),
        inputs=scaling.apply(readings, condition, trend, own_offset),
        scores=np.full(count, np.nan),
        flagged=np.zeros(count, dtype=np.bool_),
        unscored=_unscored(history, unusable, outside, window),
        own_baseline=bool(scaling.own_share and is_own[-1]),
        starts_mid_life=baselines[0].is_worn and not baselines[-1].is_own,
        settings=settings,
        condition=condition,
    )


def _baselines(history: History, condition: Ints, deviations: Floats, healthy: HealthyModel) -> Iterator[Baseline]:
    """One for each stretch between shop visits."""
    for rows in stretches(history):
        if rows.start == 0 and starts_late(history):
            yield Baseline(np.zeros_like(deviations[rows]), is_own=False, is_worn=True)
        else:
            ages = history.cycles[rows] - history.cycles[rows.start]
            yield healthy.new_engines.baseline(Life(ages, condition[rows], deviations[rows]))


def _unscored(history: History, unusable: Bools, outside: Bools, window: int) -> Ints:
    row = np.arange(len(unusable))

    def within(marked: Bools, rows: int) -> Bools:
        return np.asarray(row - np.maximum.accumulate(np.where(marked, row, -window)) < rows)

    starts = np.zeros(len(row), dtype=np.bool_)
    starts[[rows.start for rows in stretches(history)]] = True
    follows_gap = np.diff(history.cycles, prepend=history.cycles[0]) > 1
    unscored = np.full(len(row), Unscored.SCORED, dtype=np.int64)
    unscored[within(unusable, window) | within(follows_gap, window - 1)] = Unscored.MISSING_DATA
    unscored[within(outside, window)] = Unscored.OUTSIDE_DOMAIN
    unscored[within(starts, window - 1)] = Unscored.TOO_FEW_CYCLES
    return unscored
