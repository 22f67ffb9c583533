"""Learns what each phase's sensors read at its settings, from histories that hold wear, washes, faults and glitches."""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.healthy.conditions import Conditions, find_conditions
from reportgen.detector.healthy.model import condition_names, resolution_of
from reportgen.detector.healthy.own_level import Phase
from reportgen.detector.healthy.surfaces import differences, fit_trimmed, robust_spread
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet

FEWEST_READINGS = 40
_LEAST_FILLED = 0.2  # of the flights that have the phase
# Another engine's settings read a little differently, which a high degree in many settings would magnify.
_HIGHEST_DEGREE, _DEGREE_FOR_MANY, _MANY_SETTINGS = 4, 2, 4
_TOLERATED = 20  # times the usual error of a surface, since an engine's own level takes up what is constant in it
_MARGIN = 0.3  # of a setting's range: seasons lead a little beyond it, and so low a degree bears that
_BETTER_IN_LOGARITHMS = 0.97
_FEW_VALUES = 4


@dataclass(frozen=True, eq=False)
class Layout:
    features: tuple[str, ...]
    settings: tuple[str, ...]
    phases: tuple[Phase, ...]
    resolution: Floats  # (F,)


def fit_phases(fleet: Fleet) -> Layout:
    values = np.concatenate([history.values for history in fleet.histories])
    engines = np.repeat(np.arange(len(fleet.histories)), [len(history.cycles) for history in fleet.histories])
    column_of = {name: column for column, name in enumerate(fleet.features)}
    groups: dict[str | None, list[str]] = {}
    for name in fleet.features:
        groups.setdefault(fleet.catalogue[name].phase, []).append(name)

    chosen = []
    for names in groups.values():
        own = values[:, [column_of[name] for name in names]]
        counts, flights = np.isfinite(own).sum(axis=0), np.isfinite(own).any(axis=1).sum()
        kept = counts >= [(0.5 if fleet.catalogue[name].is_setting else _LEAST_FILLED) * flights for name in names]
        names = [name for name, is_kept in zip(names, kept & (counts >= FEWEST_READINGS), strict=True) if is_kept]
        settings = condition_names(fleet, names, values[:, [column_of[name] for name in names]]) if names else ()
        if sensors := [name for name in names if name not in settings]:
            chosen.append((sensors, settings))
    if not chosen:
        raise InputError(f"The training histories are too short: no sensor has {FEWEST_READINGS} readings.")

    features = tuple(name for name in fleet.features if any(name in sensors for sensors, _ in chosen))
    every_setting = tuple(name for _, settings in chosen for name in settings)
    phases, resolution, varies = [], np.empty(len(features)), False
    for sensors, settings in chosen:
        readings = values[:, [column_of[name] for name in sensors]]
        flown = _without_strays(values[:, [column_of[name] for name in settings]])
        rows = np.isfinite(flown).all(axis=1) & np.isfinite(readings).any(axis=1)
        readings, flown = readings[rows], flown[rows]
        low, middle, high = np.nanquantile(readings, [0.02, 0.5, 0.98], axis=0)
        tame = np.where(np.isnan(readings), middle, np.clip(readings, 2 * low - high, 2 * high - low))
        highest = _DEGREE_FOR_MANY if len(settings) >= _MANY_SETTINGS else _HIGHEST_DEGREE
        conditions = find_conditions(settings, flown, tame, engines[rows], highest, _MARGIN)
        conditions = replace(conditions, uncertainties=tuple(each / _TOLERATED for each in conditions.uncertainties))
        columns, varies = tuple(map(features.index, sensors)), varies or bool((high > low).any())
        fits = [_fit_sensor(column, conditions, flown, engines[rows]) for column in readings.T]
        proportional, surfaces, noise, resolution[list(columns)] = zip(*fits, strict=True)
        surface = tuple(np.column_stack(each) for each in zip(*surfaces, strict=True))
        places = tuple(map(every_setting.index, settings))
        phases.append(Phase(columns, places, conditions, surface, np.column_stack(noise), proportional))
    if not varies:
        raise InputError("Nothing varies in the training data: no sensor moves by more than its rounding step.")
    return Layout(features, every_setting, tuple(phases), resolution)


def _without_strays(settings: Floats) -> Floats:
    """A glitch in a setting must not widen the domain. A switch that is seldom on is no glitch."""
    if not settings.size:
        return settings
    low, high = np.nanquantile(settings, [0.02, 0.98], axis=0)
    is_switch = np.array([len(np.unique(column[np.isfinite(column)])) <= _FEW_VALUES for column in settings.T])
    stray: Bools = (settings < 2 * low - high) | (settings > 2 * high - low)
    return np.where(stray & ~(is_switch & (np.abs(settings) < 10)), np.nan, settings)


def _fit_sensor(
    readings: Floats, conditions: Conditions, settings: Floats, engines: Ints
) -> tuple[bool, list[Floats], Floats, float]:
    """Whether it is fitted in logarithms, and at each condition its surface and noise; then its rounding step."""
    condition = conditions.locate(settings)
    groups = [np.flatnonzero((condition == index) & np.isfinite(readings)) for index in range(len(conditions))]
    low, high = np.nanquantile(readings, [0.05, 0.95])  # a filler that keeps coming would pass for a rounding step
    step = resolution_of([readings[rows][(readings[rows] >= low) & (readings[rows] <= high)] for rows in groups])
    plain = _fit_conditions(readings, conditions, settings, engines, groups)
    if any(conditions.degrees) and np.mean(readings[np.concatenate(groups)] > 0) > 0.98:
        positive = [rows[readings[rows] > 0] for rows in groups]
        logarithms = np.log(np.where(readings > 0, readings, 1))
        surfaces, noise = _fit_conditions(logarithms, conditions, settings, engines, positive)
        typical = np.exp([logarithms[rows].mean() if len(rows) else 0 for rows in positive])
        if (noise * typical).sum() < _BETTER_IN_LOGARITHMS * plain[1].sum():
            return True, surfaces, np.maximum(noise, 0.3 * step / typical), step
    # One step of a sensor that shows only its rounding must not pass for a shift.
    return False, plain[0], np.where(plain[1] < step / 2, step, plain[1]), step


def _fit_conditions(
    readings: Floats, conditions: Conditions, settings: Floats, engines: Ints, groups: list[Ints]
) -> tuple[list[Floats], Floats]:
    surfaces, noise = [], np.zeros(len(groups))
    for index, rows in enumerate(groups):
        terms, values = conditions.terms(settings[rows], index), readings[rows, None]
        moves, steps = differences(terms, engines[rows]), differences(values, engines[rows])
        if len(steps) < 2:
            raise InputError("The training histories are too short: each engine needs several flights with readings.")
        surface = fit_trimmed(moves, steps)
        noise[index] = robust_spread(steps - moves @ surface)[0] / np.sqrt(2)
        surface[0] += np.median(values - terms @ surface)
        surfaces.append(surface[:, 0])
    return surfaces, noise
