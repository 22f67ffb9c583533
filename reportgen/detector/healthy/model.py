"""What a healthy engine reads at each operating condition, in physical units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.detector.healthy.baseline import BASELINE_CYCLES, PROBATION_CYCLES, Life, NewEngines, fit_new_engines
from reportgen.detector.healthy.conditions import (
    OUTSIDE,
    Conditions,
    find_conditions,
    last_decimal_place,
    on_surfaces,
    stand_in_settings,
)
from reportgen.detector.healthy.coupling import Coupling, EngineReadings, fit_coupling
from reportgen.detector.healthy.own_level import LevelModel
from reportgen.detector.healthy.surfaces import fit_surface
from reportgen.errors import InputError
from reportgen.fleet.history import PHASE_MARK, Fleet, History

_MOST_ROWS = 200_000
_ENOUGH_ENGINES = 200


@dataclass(frozen=True, eq=False)
class HealthyModel:
    features: tuple[str, ...]
    conditions: Conditions
    mean: Floats  # (C, F)
    surfaces: tuple[Floats, ...]  # for each condition, (K, F) coefficients of what the settings add to the mean
    noise: Floats  # (C, F) standard deviation about an engine's own level; never below the resolution
    spread: Floats  # (C, F) standard deviation about the fleet's level; never below the noise
    resolution: Floats  # (F,) the step in which a feature is recorded, above zero
    coupling: Coupling
    # One of these two says how an engine's own level is taken into account.
    new_engines: NewEngines | None = None
    level: LevelModel | None = None  # it knows each phase's conditions; the fields above then only sum them up

    @property
    def follows_own_level(self) -> bool:
        return self.level is not None

    @property
    def required(self) -> tuple[str, ...]:
        """The columns that data must have. With one tight condition, settings are only checked if they are there."""
        settings = self.conditions.settings if (self.level or self.conditions).matter else ()
        return tuple(dict.fromkeys(self.features + settings))

    def trend(self, settings: Floats, condition: Ints) -> Floats:
        """What continuous settings add to each row's condition's mean, (n, F); zero in tight ones, NaN outside."""
        return _trend(self.conditions, self.surfaces, settings, condition)


def _trend(conditions: Conditions, surfaces: Sequence[Floats], settings: Floats, condition: Ints) -> Floats:
    if not any(conditions.degrees):
        return np.where((condition == OUTSIDE)[:, None], np.nan, np.zeros(surfaces[0].shape[1]))
    sloped = [surface * bool(degree) for surface, degree in zip(surfaces, conditions.degrees, strict=True)]
    return on_surfaces(conditions, sloped, settings, condition)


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
        phases = list(dict.fromkeys(name.partition(PHASE_MARK)[2] for name in absent if PHASE_MARK in name))
        listed = {feature.name for feature in fleet.catalogue.features}
        if unlisted := [
            name for name in dict.fromkeys(n.partition(PHASE_MARK)[0] for n in absent) if name not in listed
        ]:
            raise InputError(
                f"The detector needs columns that the catalogue does not list: {', '.join(unlisted)}. A catalogue "
                "replaces the built-in one, so to set limits, add them to a copy of reportgen's data/airline.csv."
            )
        if lacking := [phase for phase in phases if phase not in fleet.phases]:
            raise InputError(
                f"The detector needs snapshots of a phase that the data does not have: {', '.join(lacking)}. "
                "Continue an earlier run with --previous, or train on data with these phases only."
            )
        raise InputError(f"The detector needs columns that the data does not have: {', '.join(absent)}.")
    return [fleet.features.index(name) for name in names]


def condition_names(fleet: Fleet, features: Sequence[str], values: Floats) -> tuple[str, ...]:
    """Of these columns, the settings that have values, or else the sensors that can stand in for them."""
    present = np.flatnonzero(np.isfinite(values).any(axis=0))
    names = tuple(features[at] for at in present.tolist() if fleet.catalogue[features[at]].is_setting)
    return names or tuple(features[int(present[column])] for column in stand_in_settings(values[:, present]))


def fit_healthy(fleet: Fleet, features: tuple[str, ...], early_fraction: float) -> HealthyModel:
    """Learn from the first `early_fraction` of each engine's life."""
    lives = _sample_lives(fleet)
    values, life = np.concatenate([each.values for each in lives]), _numbered([len(each.ages) for each in lives])
    known = np.isfinite(values).any(axis=0)
    names = condition_names(fleet, fleet.features, values)
    readings, settings = values[:, require_columns(fleet, features)], values[:, require_columns(fleet, names)]
    early = np.concatenate([each.used <= max(early_fraction, each.used[0]) for each in lives])
    early &= np.isfinite(readings).all(axis=1) & np.isfinite(settings).all(axis=1)
    if early.sum() < 2:
        empty = [name for name in features if not known[fleet.features.index(name)]]
        cause = f": {', '.join(empty)} has no values" if empty else ""
        raise InputError(f"The training data has no complete cycles from early in life{cause}.")
    is_sensor = [name not in names for name in features]
    conditions = find_conditions(names, settings[early], readings[early][:, is_sensor], life[early])
    condition = conditions.locate(settings)

    groups = [np.flatnonzero(early & (condition == index)) for index in range(len(conditions))]
    resolution = np.array([resolution_of([column[rows] for rows in groups]) for column in readings.T])
    mean = np.array([readings[rows].mean(axis=0) for rows in groups])
    surfaces = tuple(
        fit_surface(conditions.terms(settings[rows], index), readings[rows] - mean[index])
        for index, rows in enumerate(groups)
    )
    residuals = readings - mean[condition] - _trend(conditions, surfaces, settings, condition)
    spread = np.maximum([residuals[rows].std(axis=0) for rows in groups], resolution)
    noise = np.maximum(spread * _share_within_lives(residuals / spread[condition], life, groups), resolution)

    deviations = residuals / noise[condition]
    usable = np.isfinite(deviations).all(axis=1)
    ages = np.concatenate([each.ages for each in lives])
    parts = np.split(np.arange(len(life)), np.flatnonzero(np.diff(life)) + 1)
    new_engines = fit_new_engines(
        [Life(ages[kept], condition[kept], deviations[kept]) for rows in parts if len(kept := rows[usable[rows]])]
    )
    coupling = fit_coupling(
        [EngineReadings(readings[rows], deviations[rows], condition[rows]) for rows in parts],
        [fleet.catalogue[name] for name in features],
        len(conditions),
    )
    return HealthyModel(features, conditions, mean, surfaces, noise, spread, resolution, coupling, new_engines)


@dataclass(frozen=True, eq=False)
class _Sample:
    values: Floats
    ages: Ints
    used: Floats  # share of the life


def _sample_lives(fleet: Fleet) -> list[_Sample]:
    """Enough lives to learn from, preferring those recorded from new; a very long one is thinned after its start."""
    from_new = [history for history in fleet.histories if not starts_late(history)]
    histories = from_new if 2 * len(from_new) >= len(fleet.histories) else fleet.histories
    excess = sum(len(history.cycles) for history in histories) // _MOST_ROWS + 1
    engine_stride = max(1, min(excess, len(histories) // _ENOUGH_ENGINES))
    lives = []
    for history in histories[::engine_stride]:
        used = life_fraction(history)
        for stretch in stretches(history):
            rows = np.arange(stretch.start, stretch.stop)
            rows = np.r_[rows[:PROBATION_CYCLES], rows[PROBATION_CYCLES :: excess // engine_stride]]
            lives.append(_Sample(history.values[rows], history.cycles[rows] - history.cycles[rows[0]], used[rows]))
    return lives


def _numbered(lengths: list[int]) -> Ints:
    return np.repeat(np.arange(len(lengths)), lengths)


def _share_within_lives(standard: Floats, life: Ints, groups: list[Ints]) -> Floats:
    """(C, F) how much of the standard deviation is left once each life's own level is taken out."""
    rows = np.sort(np.concatenate(groups))
    present, starts, counts = np.unique(life[rows], return_index=True, return_counts=True)
    levels = np.zeros((life[-1] + 1, standard.shape[1]))
    levels[present] = np.add.reduceat(standard[rows], starts) / counts[:, None]
    freedom = max(1 - len(present) / len(rows), 1e-3)
    variances = [np.square(standard[group] - levels[life[group]]).mean(axis=0) / freedom for group in groups]
    return np.minimum(np.sqrt(variances), 1)


def resolution_of(groups: list[Floats]) -> float:
    """The smallest step between neighbouring values; for a feature that never moves, its last decimal place."""
    steps = []
    for group in filter(len, groups):
        values, counts = np.unique(group, return_counts=True)
        common = values[counts >= 0.01 * counts.max()]  # a few interpolated readings don't make a sensor finer
        steps.append(np.diff(common if len(common) > 1 else values))
    everything = np.concatenate(groups)
    found = np.concatenate(steps)
    found = found[found > 1e-7 * np.abs(everything).max()]  # smaller differences are floating-point error
    return float(found.min()) if found.size else last_decimal_place(everything)
