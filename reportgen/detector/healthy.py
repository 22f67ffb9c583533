"""What a healthy engine reads at each operating condition, in physical units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.baseline import BASELINE_CYCLES, NewEngines, fit_new_engines
from reportgen.detector.conditions import OUTSIDE, Conditions, find_conditions, fit_surface
from reportgen.detector.coupling import Coupling, EngineReadings, fit_coupling
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet, History

_MOST_ROWS = 60_000
_MOST_WORN_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class HealthyModel:
    features: tuple[str, ...]
    conditions: Conditions
    mean: Floats  # (C, F)
    surfaces: tuple[Floats, ...]  # for each condition, (K, F) coefficients of what the settings add to the mean
    noise: Floats  # (C, F) standard deviation about an engine's own level; never below the resolution
    spread: Floats  # (C, F) standard deviation about the fleet's level; never below the noise
    resolution: Floats  # (F,) the step in which a feature is recorded, above zero
    new_engines: NewEngines
    coupling: Coupling

    @property
    def required(self) -> tuple[str, ...]:
        """The columns that data must have. With one tight condition, settings are only checked if they are there."""
        settings = self.conditions.settings if self.conditions.matter else ()
        return tuple(dict.fromkeys(self.features + settings))

    def trend(self, settings: Floats, condition: Ints) -> Floats:
        """What continuous settings add to each row's condition's mean, (n, F); zero in tight ones, NaN outside."""
        return _trend(self.conditions, self.surfaces, settings, condition)


def _trend(conditions: Conditions, surfaces: Sequence[Floats], settings: Floats, condition: Ints) -> Floats:
    trend = np.zeros((len(settings), surfaces[0].shape[1]))
    trend[condition == OUTSIDE] = np.nan
    for index in np.flatnonzero(conditions.degrees):
        rows = condition == index
        terms = conditions.terms(settings[rows], index)
        # Not a matrix product, whose last bit would depend on how many rows follow.
        trend[rows] = sum(term[:, None] * row for term, row in zip(terms.T, surfaces[index], strict=True))
    return trend


def stretches(history: History) -> list[slice]:
    """The history's rows, cut at each shop visit."""
    cuts = sorted({0, len(history.cycles), *np.searchsorted(history.cycles, history.shop_visits).tolist()})
    return [slice(cuts[at], cuts[at + 1]) for at in range(len(cuts) - 1)]


def starts_late(history: History) -> bool:
    """Whether the cycle numbers alone show that the engine's first cycles are not in the history."""
    return bool(history.cycles[0] > BASELINE_CYCLES and history.cycles[0] not in history.shop_visits)


def life_fraction(history: History) -> Floats:
    """The share of its recorded and remaining life that each row has used; a shop visit starts a new life."""
    fraction = np.zeros(len(history.cycles))
    for rows in stretches(history):
        age = history.cycles[rows] - history.cycles[rows.start] + 1
        fraction[rows] = age / (age[-1] + ((history.remaining_life or 0) if rows.stop == len(fraction) else 0))
    return fraction


def require_columns(fleet: Fleet, names: tuple[str, ...]) -> list[int]:
    """Where the named features are in the fleet's values."""
    if absent := [name for name in names if name not in fleet.features]:
        raise InputError(f"The detector needs columns that the data does not have: {', '.join(absent)}.")
    return [fleet.features.index(name) for name in names]


def fit_healthy(fleet: Fleet, features: tuple[str, ...], early_fraction: float) -> HealthyModel:
    """Learn from the first `early_fraction` of each engine's life."""
    values, engines, first = _early_rows(fleet, early_fraction)
    known = np.isfinite(values).any(axis=0)
    names = tuple(
        name for name, seen in zip(fleet.features, known, strict=True) if seen and fleet.catalogue[name].is_setting
    )
    readings, settings = values[:, require_columns(fleet, features)], values[:, require_columns(fleet, names)]
    whole = np.isfinite(readings).all(axis=1) & np.isfinite(settings).all(axis=1)
    if whole.sum() < 2:
        empty = [name for name in features if not known[fleet.features.index(name)]]
        cause = f": {', '.join(empty)} has no values" if empty else ""
        raise InputError(f"The training data has no complete cycles from early in life{cause}.")
    readings, settings, engines, first = readings[whole], settings[whole], engines[whole], first[whole]
    is_sensor = [name not in names for name in features]
    conditions = find_conditions(names, settings, readings[:, is_sensor], engines)
    condition = conditions.locate(settings)
    inside = condition != OUTSIDE
    return _fit(
        fleet,
        features,
        conditions,
        readings[inside],
        settings[inside],
        condition[inside],
        engines[inside],
        first[inside],
    )


def _early_rows(fleet: Fleet, early_fraction: float) -> tuple[Floats, Ints, Bools]:
    """The rows' values, the number of the life that each belongs to, and whether it is among that life's first."""
    from_new = [history for history in fleet.histories if not starts_late(history)]
    histories = from_new if 2 * len(from_new) >= len(fleet.histories) else fleet.histories
    rows_expected = early_fraction * sum(len(history.cycles) for history in histories)
    stride = int(rows_expected // _MOST_ROWS) + 1
    engine_stride = max(1, min(stride, len(histories) // 200))
    values, first = [], []
    for history in histories[::engine_stride]:
        fraction = life_fraction(history)
        for rows in stretches(history):
            early = np.flatnonzero(fraction[rows] <= max(early_fraction, fraction[rows.start]))
            early = early[(early < BASELINE_CYCLES) | (early % (stride // engine_stride) == 0)]
            values.append(history.values[rows][early])
            first.append(early < BASELINE_CYCLES)
    return np.concatenate(values), np.repeat(np.arange(len(first)), list(map(len, first))), np.concatenate(first)


def _fit(
    fleet: Fleet,
    features: tuple[str, ...],
    conditions: Conditions,
    readings: Floats,
    settings: Floats,
    condition: Ints,
    engines: Ints,
    first: Bools,
) -> HealthyModel:
    groups = [condition == index for index in range(len(conditions))]
    resolution = np.array([_resolution([column[rows] for rows in groups]) for column in readings.T])
    mean = np.array([readings[rows].mean(axis=0) for rows in groups])
    residuals = readings - mean[condition]
    surfaces = []
    for index, rows in enumerate(groups):
        terms = conditions.terms(settings[rows], index)
        surfaces.append(fit_surface(terms, residuals[rows]) * (conditions.degrees[index] > 0))
        residuals[rows] -= terms @ surfaces[-1]
    spread = np.maximum([residuals[rows].std(axis=0) for rows in groups], resolution)

    standard = residuals / spread[condition]
    life, levels = _means(standard, engines)
    freedom = max(1 - len(levels) / len(life), 1e-3)
    within = [np.sqrt(np.square(standard[rows] - levels[life[rows]]).mean(axis=0) / freedom) for rows in groups]
    noise = np.clip(spread * within, resolution, spread)
    new_engines = fit_new_engines(_means((residuals / noise[condition])[first], engines[first])[1])

    def whole_histories() -> Iterator[EngineReadings]:
        columns, setting_columns = require_columns(fleet, features), require_columns(fleet, conditions.settings)
        rows = sum(len(history.cycles) for history in fleet.histories)
        for history in fleet.histories[:: rows // _MOST_WORN_ROWS + 1]:
            values, flown = history.values[:, columns], history.values[:, setting_columns]
            where = conditions.locate(flown)
            level = mean[where] + _trend(conditions, surfaces, flown, where)
            yield EngineReadings(values, (values - level) / noise[where], where)

    coupling = fit_coupling(list(whole_histories()), [fleet.catalogue[name] for name in features], len(conditions))
    return HealthyModel(features, conditions, mean, tuple(surfaces), noise, spread, resolution, new_engines, coupling)


def _means(values: Floats, labels: Ints) -> tuple[Ints, Floats]:
    """Each row's group, and each group's mean, for labels in ascending order."""
    _, starts, group, counts = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return group, np.add.reduceat(values, starts) / counts[:, None]


def _resolution(groups: list[Floats]) -> float:
    """The usual step between neighbouring values; for a feature that never moves, its last decimal place."""
    steps = []
    for group in groups:
        values, counts = np.unique(group, return_counts=True)
        common = values[counts >= 0.01 * counts.max()]  # a few interpolated readings don't make a sensor finer
        steps.append(np.diff(common if len(common) > 1 else values))
    everything = np.concatenate(groups)
    floor = 1e-7 * max(float(np.abs(everything).max()), 1e-6)
    if (found := np.concatenate(steps)).size:
        return max(float(np.quantile(found, 0.25, method="lower")), floor)
    places = (10.0**-n for n in range(7) if np.allclose(everything, everything.round(n), rtol=1e-7, atol=0))
    return next(places, floor)
