"""From histories to model inputs and scores. A cycle's score uses no later cycle and no other engine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from reportgen.arrays import Bools, Floats, Ints, Singles
from reportgen.detector.healthy.baseline import Baseline, Life
from reportgen.detector.healthy.conditions import OUTSIDE
from reportgen.detector.healthy.model import HealthyModel, require_columns, starts_late, stretches
from reportgen.detector.healthy.own_level import expect
from reportgen.detector.level.fillers import is_filler
from reportgen.detector.level.following import follow_level
from reportgen.detector.results import Misfit, MisfitKind, ScoredEngine, Unscored
from reportgen.detector.scaling import FARTHEST, Scaling
from reportgen.detector.validation.misfit_rows import Comparison, find_misfit
from reportgen.fleet.catalogue import cmapss_catalogue
from reportgen.fleet.history import Catalogue, Feature, Fleet, History
from reportgen.network.scorer import Scorer

if TYPE_CHECKING:
    from reportgen.detector.bundle import Detector

_LASTING_MISTAKES = (MisfitKind.MISPLACED_COLUMNS, MisfitKind.OTHER_UNITS)
_CELLS_PER_CALL = 2**21


class NoNetwork:
    """The baseline that any network must beat: a window's score is its mean square."""

    def scores(self, windows: Singles) -> Floats:
        return np.asarray(np.square(windows, dtype=np.float64).mean(axis=(1, 2)))

    def reconstruct(self, windows: Singles) -> Singles:
        return np.zeros_like(windows)


def score_fleet(detector: Detector, fleet: Fleet) -> tuple[ScoredEngine, ...]:
    """Rows that cannot be what the detector expects get no score, and reach neither a window nor a baseline."""
    engines = []
    for engine in prepare_fleet(fleet, detector.healthy, detector.scaling, detector.window):
        rows, misfit = misfit_of(engine, detector, fleet)
        if misfit:
            if misfit.kind in _LASTING_MISTAKES:  # it does not show in every row that it spoils
                rows |= np.convolve(rows, np.ones(engine.window))[: len(rows)] > 1
            engine = _with_readings(detector, engine, np.where(rows[:, None], np.nan, engine.readings))
            engine = replace(engine, unscored=np.where(rows, Unscored.DOES_NOT_FIT, engine.unscored), misfit=misfit)
        engines.append(engine)
    return score_prepared(engines, detector.scorer, detector.threshold)


def misfit_of(engine: ScoredEngine, detector: Detector, fleet: Fleet) -> tuple[Bools, Misfit | None]:
    features = trained_catalogue(detector, fleet)
    sensors = [at for at, name in enumerate(engine.features) if name not in detector.healthy.conditions.settings]
    return find_misfit(compare(engine, detector.healthy, sensors), [features[at] for at in sensors])


def trained_catalogue(detector: Detector, fleet: Fleet) -> tuple[Feature, ...]:
    """A header may state another unit than the one that the healthy levels are in."""
    return _described(detector.features, detector.catalogue or cmapss_catalogue(), fleet.catalogue)


@lru_cache(maxsize=4)
def _described(names: tuple[str, ...], trained: Catalogue, given: Catalogue) -> tuple[Feature, ...]:
    known = {feature.name for feature in trained.features}
    return tuple((trained if given[name].sensor in known else given)[name] for name in names)


def compare(engine: ScoredEngine, healthy: HealthyModel, sensors: list[int]) -> Comparison:
    level = (engine.expected if healthy.level else engine.healthy)[:, sensors]
    readings = np.where(np.isnan(level), np.nan, engine.readings[:, sensors])
    return Comparison(readings, level, healthy.spread[:, sensors][engine.condition])


def rescore(detector: Detector, scored: ScoredEngine, readings: Floats) -> ScoredEngine:
    """The same engine, as if these (n, F) readings had been read."""
    return score_prepared([_with_readings(detector, scored, readings)], detector.scorer, detector.threshold)[0]


def _with_readings(detector: Detector, engine: ScoredEngine, readings: Floats) -> ScoredEngine:
    prepared = _prepare(engine.history, readings, engine.settings, detector.healthy, detector.scaling, engine.window)
    return replace(prepared, columns=engine.columns)


def prepare_fleet(fleet: Fleet, healthy: HealthyModel, scaling: Scaling, window: int) -> tuple[ScoredEngine, ...]:
    """Everything but the scores, which are NaN: `unscored` already says which windows will have one."""
    require_columns(fleet, healthy.required)
    sensors = require_columns(fleet, healthy.features)
    has_settings = set(healthy.conditions.settings) <= set(fleet.features)
    settings = require_columns(fleet, healthy.conditions.settings) if has_settings else []
    columns = _described(fleet.features, fleet.catalogue, fleet.catalogue)
    return tuple(
        replace(
            _prepare(each, each.values[:, sensors], each.values[:, settings], healthy, scaling, window), columns=columns
        )
        for each in fleet.histories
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
    """The (n, T, F) windows of (rows, F) inputs that end at the given rows, and skip unusable ones."""
    usable = np.flatnonzero(~np.isnan(inputs[:, 0]))
    return np.asarray(inputs.take(usable[usable.searchsorted(rows)[:, None] + np.arange(1 - window, 1)], axis=0))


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
    if healthy.level:
        return _against_own_level(history, readings, settings, healthy, scaling, window)
    condition = healthy.conditions.locate(settings)
    trend = healthy.trend(settings, condition)
    expected, noise = healthy.mean[condition] + trend, healthy.noise[condition]
    deviations = np.clip((readings - expected) / noise, -FARTHEST, FARTHEST)
    baselines = list(_baselines(history, condition, deviations, healthy))
    own_offset = np.concatenate([baseline.offsets for baseline in baselines]) * noise
    is_own = np.repeat([baseline.is_own for baseline in baselines], [len(baseline.offsets) for baseline in baselines])
    known = np.isfinite(deviations)
    usable = 2 * known.sum(axis=1) >= known.shape[1]
    filled = readings if known.all() else np.where(known, readings, expected + noise * _recent(deviations, history))
    inputs = scaling.apply(filled, condition, trend, own_offset)
    inputs[~usable] = np.nan
    return ScoredEngine(
        history=history,
        features=healthy.features,
        window=window,
        readings=readings,
        expected=expected,
        healthy=expected + scaling.own_share * own_offset,
        noise=np.where(is_own[:, None] & bool(scaling.own_share), noise, healthy.spread[condition]),
        inputs=inputs,
        scores=np.full(len(inputs), np.nan),
        flagged=np.zeros(len(inputs), dtype=np.bool_),
        unscored=_unscored(history, usable, (condition == OUTSIDE) & np.isfinite(settings).all(axis=1), window),
        own_baseline=bool(scaling.own_share and is_own[-1]),
        starts_mid_life=baselines[0].is_worn and not baselines[-1].is_own,
        settings=settings,
        condition=condition,
    )


def _against_own_level(
    history: History, readings: Floats, settings: Floats, healthy: HealthyModel, scaling: Scaling, window: int
) -> ScoredEngine:
    assert healthy.level
    expected, noise, outside = expect(healthy.level.phases, settings)
    deviations = np.where(is_filler(readings, expected, noise), np.nan, (readings - expected) / noise)
    level, departures, moves = follow_level(history, deviations, healthy.level.dynamics, healthy.level.habits)
    usable = np.asarray(np.isfinite(deviations).any(axis=1))
    inputs = np.clip(departures * (scaling.gain * healthy.noise), *(scaling.clip or (-FARTHEST, FARTHEST)))
    return ScoredEngine(
        history=history,
        features=healthy.features,
        window=window,
        readings=readings,
        expected=expected,
        healthy=expected + level * noise,
        noise=np.where(np.isnan(noise), healthy.noise, noise),
        inputs=np.where(usable[:, None], inputs, np.nan).astype(np.float32),
        scores=np.full(len(inputs), np.nan),
        flagged=np.zeros(len(inputs), dtype=np.bool_),
        unscored=_unscored(history, usable, outside, window),
        own_baseline=True,
        starts_mid_life=False,
        settings=settings,
        condition=np.where(np.isfinite(expected).any(axis=1), 0, OUTSIDE),
        moves=moves,
    )


def _recent(deviations: Floats, history: History) -> Floats:
    """What stands in for an empty cell: the median of its column's last three readings since the last shop visit."""
    recent = np.zeros_like(deviations)
    for rows in stretches(history):
        for column in np.flatnonzero(np.isnan(deviations[rows]).any(axis=0)).tolist():
            known = np.isfinite(values := deviations[rows, column])
            last = np.r_[0.0, 0.0, 0.0, values[known]][known.cumsum()[:, None] + np.arange(3)]
            recent[rows, column] = np.sort(last, axis=1)[:, 1]
    return recent


def _baselines(history: History, condition: Ints, deviations: Floats, healthy: HealthyModel) -> Iterator[Baseline]:
    """One for each stretch between shop visits."""
    for rows in stretches(history):
        if healthy.new_engines is None or (rows.start == 0 and starts_late(history)):
            yield Baseline(np.zeros_like(deviations[rows]), is_own=False, is_worn=True)
        else:
            ages = history.cycles[rows] - history.cycles[rows.start]
            yield healthy.new_engines.baseline(Life(ages, condition[rows], deviations[rows]))


def _unscored(history: History, usable: Bools, outside: Bools, window: int) -> Ints:
    so_far = np.concatenate([usable[rows].cumsum() for rows in stretches(history)])
    reasons = np.where(so_far < window, Unscored.TOO_FEW_CYCLES, Unscored.SCORED)
    return np.where(usable, reasons, np.where(outside, Unscored.OUTSIDE_DOMAIN, Unscored.MISSING_DATA))
