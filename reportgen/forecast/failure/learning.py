"""Fitting the forecast of failure, and calibrating it on engines that each network did not see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.life_model import ForecastFigures, LifeModel, WearSpace
from reportgen.forecast.failure import ensemble
from reportgen.forecast.failure.prediction import BANDS, ODDS, figures_from, standardise, strangeness, to_target
from reportgen.forecast.failure.summary import LONGEST, summarise
from reportgen.forecast.failure.wear import Wear, fit_space, measure, smooth, spells
from reportgen.forecast.figures import figures_of

FOLDS = 5
_ROUND_NUMBERS = np.outer(10.0 ** np.arange(7), [1, 1.25, 1.6, 2, 2.5, 3.2, 4, 5, 6.4, 8]).ravel()
_MOST_ROWS = 900_000  # of variations on the lives
_TAIL = 0.055  # of one network; with this the mean of five holds 90% at every distance, in nested cross-validation
_LANDMARKS = 96


@dataclass(frozen=True, eq=False)
class Life:
    """An engine's flights between two shop visits."""

    engine: int
    ages: Ints
    departures: Floats  # (n, F) readings less the expected ones
    condition: Ints
    end: int  # the age at which it failed, or up to which it is known not to have
    failed: bool


@dataclass(frozen=True, eq=False)
class _Measured:
    fold: int
    ages: Ints
    measures: Floats
    weight: Floats
    curve: Floats
    end: int
    failed: bool

    def keeping(self, rows: Bools) -> _Measured:
        kept = {name: getattr(self, name)[rows] for name in ("ages", "measures", "weight", "curve")}
        return replace(self, **kept)


def learn(
    lives: Sequence[Life], features: tuple[str, ...], noise: Floats, seed: int
) -> tuple[LifeModel, ForecastFigures | None]:
    """The model, and its figures out of fold. At least FOLDS engines must have failed."""
    rng = np.random.default_rng(seed)
    usual = np.median([life.end - life.ages[0] + 1 for life in lives if life.failed])
    horizon = int(_ROUND_NUMBERS[_ROUND_NUMBERS.searchsorted(max(usual * 2 / 3, 1), "right") - 1])
    departures, condition = (
        np.concatenate([getattr(life, name) for life in lives]) for name in ("departures", "condition")
    )
    space = fit_space(features, noise, departures, condition, [life.ages for life in lives])
    measured, wears = _measured(lives, space, horizon, rng)

    count = min(30 * len(measured), _MOST_ROWS * len(measured) // len(condition))
    lessons = [_lesson(life, horizon, rng) for life in _variations(measured, count, rng)]
    inputs, left, failed, fold = map(np.concatenate, zip(*lessons, strict=True))
    seen = np.array([inputs.mean(axis=0), inputs.std(axis=0) + 1e-3, inputs.min(axis=0), inputs.max(axis=0)])
    rows = [np.flatnonzero(fold != each) for each in range(FOLDS)]
    steps = min(6000, 600 + 40 * len(measured))
    layers = ensemble.train(standardise(inputs, seen), to_target(left, horizon), ~failed, rows, steps, rng)

    def unseen(life: _Measured) -> Floats:
        """Rows of the middle, the scale, the cycles left, whether it failed then, and the fold."""
        inputs = standardise(summarise(life.ages, life.measures, life.weight, horizon)[0], seen)
        middle, scale = ensemble.predict([layer[life.fold] for layer in layers], inputs)
        return np.column_stack(np.broadcast_arrays(middle, scale, life.end - life.ages, life.failed, life.fold))

    whole = [unseen(life) for life in measured]
    trials = np.concatenate(whole + [unseen(_thinned(life, rng)) for life in measured])
    failures = sum(life.failed for life in measured)
    others = [_widening(trials[trials[:, 4] != each], horizon, failures) for each in range(FOLDS)]
    judged = [
        np.column_stack([rows[:, 2], figures_from(rows[:, 0], rows[:, 1], others[life.fold], horizon)[0]])
        for life, rows in zip(measured, whole, strict=True)
        if life.failed
    ]
    oldest = max(life.end for life in lives)
    widening = _widening(trials, horizon, failures)
    model = LifeModel(horizon, oldest, space, seen, layers, widening, *_familiar(measured, wears, horizon))
    return model, figures_of(judged, horizon)


def _measured(
    lives: Sequence[Life], space: WearSpace, horizon: int, rng: np.random.Generator
) -> tuple[list[_Measured], list[tuple[Wear, Ints]]]:
    """An engine's lives share a fold, and the folds share the failures evenly."""
    failed = {life.engine for life in lives if life.failed}
    engines = sorted(rng.permutation(sorted({life.engine for life in lives})), key=lambda each: each not in failed)
    folds = {engine: place % FOLDS for place, engine in enumerate(engines)}
    measured, wears = [], []
    for life in lives:
        wear = measure(space, life.departures, life.condition)
        found = list(spells(wear, 0, life.ages, horizon))
        for rows, ages in found:
            failed_here = life.failed and rows is found[-1][0]
            end = int(ages[-1] + (life.end - life.ages[rows[-1]]) * failed_here)
            recent = ages[-1] - ages < 0.8 * LONGEST * horizon
            rows, ages = rows[recent], ages[recent]
            measures, weight = wear.measures[rows], wear.weight[rows]
            measured.append(
                _Measured(folds[life.engine], ages, measures, weight, smooth(ages, measures), end, failed_here)
            )
            wears.append((wear, rows))
    return measured, wears


def _variations(lives: Sequence[_Measured], count: int, rng: np.random.Generator) -> Iterator[_Measured]:
    """A life's curve at a slightly different pace, with another's noise, so that no network learns noise by heart."""
    roughness = np.array([np.square(life.measures - life.curve).mean() for life in lives])
    follows_curve = roughness <= 1.3 * np.median(roughness)
    donors = np.flatnonzero(follows_curve & (roughness >= 0.5 * np.median(roughness)))
    for place in (each % len(lives) for each in range(count)):
        life = lives[place]
        if follows_curve[place] and rng.random() < 0.85:
            donor, pace = lives[int(rng.choice(donors))], np.exp(rng.normal(0, 0.04))
            ages, end = life.ages, round(life.end * pace)
            rows = np.unique((ages * pace).round().astype(np.int64).clip(1))
            rows = np.arange(rows[0], rows[-1] + 1) if len(ages) > 0.9 * (ages[-1] - ages[0]) else rows
            curve = np.column_stack([np.interp(rows / pace, ages, each) for each in life.curve.T])
            lent = (np.arange(-len(rows), 0) - rng.integers(30)) % len(donor.ages)
            noise = (donor.measures - donor.curve)[lent] * rng.choice([-1, 1], curve.shape[1])
            life = _Measured(life.fold, rows, curve + noise, donor.weight[lent], curve, end, life.failed)
        yield _thinned(life, rng) if rng.random() < 0.5 else life


def _thinned(life: _Measured, rng: np.random.Generator) -> _Measured:
    """With flights missing, or its start, or both. A late start sometimes loses its age too."""
    kind, count = rng.random(), len(life.ages)
    kept = rng.random(count) > (0.9 * rng.random() ** 1.5 if kind < 0.55 else 0)
    kept[: rng.integers(count) if kind > 0.4 else 0] = False
    kept[-1] = True
    life = life.keeping(kept)
    lost = int(life.ages[0]) - 1 if kind > 0.4 and rng.random() < 0.35 else 0
    return replace(life, ages=life.ages - lost, end=life.end - lost)


def _lesson(life: _Measured, horizon: int, rng: np.random.Generator) -> tuple[Floats, Floats, Bools, Ints]:
    """Neighbouring rows say much the same, so a sample serves, mostly from within sight of the horizon."""
    left = (life.end - life.ages).astype(np.float64)
    rows = np.flatnonzero(rng.random(len(left)) < np.where(left < 1.5 * horizon, 0.35, 0.2))
    inputs = summarise(life.ages, life.measures, life.weight, horizon)[0][rows]
    return inputs, left[rows], np.full(len(rows), life.failed), np.full(len(rows), life.fold)


def _widening(trials: Floats, horizon: int, failures: int) -> Floats:
    """How far each half of the interval must stretch to hold, by Kaplan and Meier's estimate. Few failures add more."""
    middle, scale, left, failed, _ = trials.T
    errors = (to_target(left, horizon) - middle) / scale
    tail = max(_TAIL - 30 / failures**2, 0.01)
    band = np.abs(middle[:, None] - BANDS).argmin(axis=1)
    widening = np.ones((2, len(BANDS)))
    for index in np.unique(band[failed > 0]):
        rows = np.flatnonzero(band == index)
        rows = rows[errors[rows].argsort()]
        reached = 1 - np.cumprod(1 - failed[rows] / np.arange(len(rows), 0, -1))
        ends = rows[reached.searchsorted([tail, 1 - tail]).clip(max=len(rows) - 1)]
        widening[:, index] = errors[ends] / [-ODDS, ODDS]
    return widening.clip(0.6, 3)


def _familiar(lives: Sequence[_Measured], wears: Sequence[tuple[Wear, Ints]], horizon: int) -> tuple[Floats, float]:
    """Landmarks, and half as much again as the farthest that training engines lay from those of other folds."""
    levels = [summarise(life.ages, life.measures, life.weight, horizon)[1] for life in lives]
    curves = np.concatenate([life.curve for life in lives])
    fold = np.concatenate([np.full(len(life.ages), life.fold) for life in lives])
    others = [_landmarks(curves[fold != each][::3]) for each in range(FOLDS)]
    farthest = [
        strangeness(level, wear, rows, others[life.fold]).max()
        for life, level, (wear, rows) in zip(lives, levels, wears, strict=True)
    ]
    return _landmarks(curves[::2]), 1.5 * float(np.quantile(farthest, 0.99))


def _landmarks(states: Floats) -> Floats:
    """Each is the state that those before it cover worst."""
    size = np.square(10 + np.linalg.norm(states, axis=1))
    chosen, distance = [int(size.argmin())], np.full(len(states), np.inf)
    while len(chosen) < _LANDMARKS:
        distance = np.minimum(distance, np.square(states - states[chosen[-1]]).sum(axis=1))
        chosen.append(int((distance / size).argmax()))
    return states[chosen].round(3)
