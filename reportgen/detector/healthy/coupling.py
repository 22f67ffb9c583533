"""How sensors move together, learnt in training, so that a sensor can be checked against its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.fleet.history import Feature

COARSE_REPEATS = 0.5  # a sensor that repeats its value this often shows its rounding, not its noise
_ROUNDING_VARIANCE = 0.25  # granted to such a sensor, so that one rounding step is no surprise
_LEAST_VARIANCE = 1e-3  # keeps the covariance invertible when one column copies another
_WILD = 10  # times a sensor's usual large deviation; such a training reading is a fault or a filler value
_FIRST_CYCLES = 20
_FEW_WHOLE_ROWS = 0.05
_DOUBT = 2.0  # at one engine a sensor, the part of its offsets that its closest neighbour leaves is added this often
_BORROWED_CYCLES = 20  # a rarely flown condition leans on the others by this many cycles


@dataclass(frozen=True, eq=False)
class Coupling:
    """S sensors at C operating conditions, as deviations from healthy in units of the healthy noise.

    It is learnt from whole histories, so it holds the ways in which the training engines wore.
    """

    columns: tuple[int, ...]  # the sensors' places among the detector's features
    symbols: tuple[str, ...]
    moments: Floats  # (C, S, S) the deviations' second moments
    white: Floats  # (C, S, S) the part of them that changes from one cycle to the next
    repeats: Floats  # (C, S) how often a working sensor shows the same value twice running


@dataclass(frozen=True, eq=False)
class EngineReadings:
    """One training engine, with a column for each of the detector's features."""

    readings: Floats  # (n, F) in physical units
    deviations: Floats  # (n, F) (readings - healthy) / noise
    condition: Ints  # (n,) negative outside the domain


def fit_coupling(engines: Sequence[EngineReadings], features: Sequence[Feature], conditions: int) -> Coupling:
    columns = [column for column, feature in enumerate(features) if not feature.is_setting]
    readings = np.concatenate([engine.readings[:, columns] for engine in engines])
    deviations = np.concatenate([engine.deviations[:, columns] for engine in engines])
    condition = np.concatenate([engine.condition for engine in engines])
    owner = np.repeat(np.arange(len(engines)), [len(engine.condition) for engine in engines])
    if np.isfinite(deviations).all(axis=1).mean() < _FEW_WHOLE_ROWS:  # as where phases are seldom all recorded
        deviations = np.nan_to_num(deviations)
    usable = np.flatnonzero(np.isfinite(deviations).all(axis=1) & (condition >= 0))
    sizes = np.abs(deviations[usable])
    usable = usable[(sizes <= _WILD * np.maximum(np.quantile(sizes, 0.95, axis=0), 1)).all(axis=1)]

    # Pairs of an engine's successive visits to one condition.
    order = usable[np.lexsort((condition[usable], owner[usable]))]
    paired = (np.diff(owner[order]) == 0) & (np.diff(condition[order]) == 0)
    earlier, later = order[:-1][paired], order[1:][paired]
    repeats = _repeats(readings[earlier] == readings[later], owner[later], condition[later], conditions)

    allowance = np.where(repeats > COARSE_REPEATS, _ROUNDING_VARIANCE, _LEAST_VARIANCE)
    allowance = allowance[:, :, None] * np.eye(len(columns))
    moments = _moments(deviations[usable], condition[usable], conditions) + allowance
    moments += np.diag(_unseen_offsets(deviations[usable], owner[usable]))
    white = _moments((deviations[later] - deviations[earlier]) / np.sqrt(2), condition[later], conditions) + allowance
    return Coupling(tuple(columns), tuple(features[column].symbol for column in columns), moments, white, repeats)


def _moments(values: Floats, condition: Ints, conditions: int) -> Floats:
    pooled = values.T @ values / max(len(values), 1)
    groups = (values[condition == index] for index in range(conditions))
    return np.stack([(rows.T @ rows + _BORROWED_CYCLES * pooled) / (len(rows) + _BORROWED_CYCLES) for rows in groups])


def _unseen_offsets(deviations: Floats, owner: Ints) -> Floats:
    """Variance for the ways in which the next engine's sensors may be calibrated differently from these engines'.

    Given few engines, any sensor's offsets can be fitted from the others', and every new engine would look faulty.
    """
    starts = np.unique(owner, return_index=True)[1]
    offsets = np.array([rows[:_FIRST_CYCLES].mean(axis=0) for rows in np.split(deviations, starts[1:])])
    moments = offsets.T @ offsets / len(offsets)
    variances = np.diag(moments) + _LEAST_VARIANCE
    explained = (np.square(moments - np.diag(np.diag(moments))) / variances).max(axis=1, initial=0)
    unseen: Floats = (variances - explained) * _DOUBT * len(variances) / len(offsets)
    return unseen


def _repeats(same: Bools, owner: Ints, condition: Ints, conditions: int) -> Floats:
    """The higher of each condition's share and the quieter engines' share: a sensor can be lively on some only."""
    if not len(same):
        return np.ones((conditions, same.shape[1]))
    _, starts, counts = np.unique(owner, return_index=True, return_counts=True)
    quiet = np.quantile(np.add.reduceat(same.astype(float), starts) / counts[:, None], 0.8, axis=0)
    groups = (same[condition == index] for index in range(conditions))
    return np.maximum(quiet, [rows.sum(axis=0) / max(len(rows), 1) for rows in groups])
