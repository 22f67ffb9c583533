"""Cycles to failure along a history. Figures are whole cycles from double precision, so later rows change none."""

from collections.abc import Iterator

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.life_model import LifeModel
from reportgen.fleet.history import History
from reportgen.forecast.course import LEVELS, Course
from reportgen.forecast.failure import ensemble
from reportgen.forecast.failure.summary import LONGEST, summarise
from reportgen.forecast.failure.wear import Wear, measure, spells

BANDS = np.log(np.array([0.25, 0.55, 1.2]) / 0.7)  # where `LifeModel.widening` applies, on the network's scale
ODDS = float(np.log(0.95 / 0.05))
_QUANTILES = np.r_[-ODDS, ODDS, np.log(LEVELS / (1 - LEVELS))]
_BEYOND = 0.8  # the chance of outliving the horizon at which a forecast says "more than"
_CARRIED = 0.15  # horizons for which a forecast outlasts the last usable flight
_SMOOTHED = 8  # flights


def to_failure(model: LifeModel, history: History, departures: Floats, condition: Ints) -> tuple[Course, Bools]:
    """The forecast, and the rows at which the engine is unlike any that training saw."""
    wear = measure(model.space, departures, condition)
    unfamiliar = np.convolve(wear.strange, np.ones(3))[: len(departures)] == 3
    parts = []
    for part, ages in lives(history, LONGEST * model.horizon):
        if ages[0] > 1.5 * model.oldest:  # the counter began before an overhaul that is not on record
            ages = ages - ages[0] + 1
        made = [
            (rows, *_predict(model, wear, rows, since)) for rows, since in spells(wear, part.start, ages, model.horizon)
        ]
        if not made:
            parts.append(Course.empty(len(ages)))
            continue
        rows, figures, odd = map(np.concatenate, list(zip(*made, strict=True))[:3])
        parts.append(Course.carried(ages, rows - part.start, figures, made[-1][3], _CARRIED * model.horizon))
        unfamiliar[part] |= np.r_[False, odd][rows.searchsorted(np.arange(part.start, part.stop), "right")]
    return Course.joined(parts), unfamiliar


def _predict(model: LifeModel, wear: Wear, rows: Ints, ages: Ints) -> tuple[Floats, Bools, Floats]:
    inputs, level = summarise(ages, wear.measures[rows], wear.weight[rows], model.horizon)
    middles, scales = ensemble.predict(model.layers, standardise(inputs, model.inputs))
    scale = np.maximum(scales.mean(axis=0), 0.4 * middles.std(axis=0))  # members differ where data was thin
    figures, outcomes = figures_from(middles.mean(axis=0), scale, model.widening, model.horizon)
    return figures, strangeness(level, wear, rows, model.landmarks) > model.strangest, outcomes


def lives(history: History, longest: float = np.inf) -> Iterator[tuple[slice, Ints]]:
    """The rows between shop visits and repairs, with the cycles flown since new or since the last visit."""
    cycles = history.cycles
    marks = cycles.searchsorted([*history.shop_visits, *history.repairs])
    start = 0
    while start < len(cycles):
        stop = int(marks[marks > start].min(initial=cycles.searchsorted(cycles[start] + longest)))
        born = max((visit for visit in history.shop_visits if visit <= cycles[start]), default=min(cycles[0], 1))
        yield slice(start, stop), cycles[start:stop] - born + 1
        start = stop


def standardise(inputs: Floats, seen: Floats) -> Floats:
    mean, deviation, least, greatest = seen
    return np.asarray((inputs.clip(least, greatest) - mean) / deviation)


def to_target(cycles_left: Floats, horizon: int) -> Floats:
    """The network's scale, on which errors near failure and far from it are of a size."""
    return np.log((cycles_left / horizon + 0.12) / 0.7)


def figures_from(middle: Floats, scale: Floats, widening: Floats, horizon: int) -> tuple[Floats, Floats]:
    """Each row's cycles left, low and high, and the last row's outcomes.

    The cycles left are the mean of the outcomes, counting none as beyond the horizon.
    """
    lower, upper = ((scale * np.interp(middle, BANDS, each))[:, None] for each in widening)
    targets = middle[:, None] + np.where(_QUANTILES < 0, lower, upper) * _QUANTILES
    cycles = np.maximum((0.7 * np.exp(targets.clip(max=3)) - 0.12) * horizon, 0)
    low, high, outcomes = cycles[:, 0], cycles[:, 1], cycles[:, 2:]
    figures = np.column_stack([outcomes.clip(max=horizon).mean(axis=1).clip(low, high), low, high])
    figures[(outcomes > horizon).mean(axis=1) >= _BEYOND, ::2] = np.nan
    return figures.round(), outcomes[-1]


def strangeness(level: Floats, wear: Wear, rows: Ints, landmarks: Floats) -> Floats:
    """The distance from any wear that training saw, as a share of the engine's own distance from healthy."""
    sums = np.cumsum(wear.unexplained[rows], axis=0)
    sums[_SMOOTHED:] -= sums[:-_SMOOTHED].copy()
    own = np.square(level).sum(axis=1)
    nearest = (np.square(landmarks).sum(axis=1) - 2 * level @ landmarks.T).min(axis=1) + own
    return np.asarray(np.sqrt(nearest.clip(0) + np.square(sums / _SMOOTHED).sum(axis=1)) / (10 + np.sqrt(own)))
