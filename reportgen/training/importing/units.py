"""Whether the training data is raw or scaled, as its user says, and a scaler in place of a lost one."""

import numpy as np

from reportgen.arrays import Floats
from reportgen.detector.healthy.model import require_columns
from reportgen.detector.validation.misfit_rows import LARGEST_SCALED
from reportgen.detector.validation.prescaled import NOT_SCALED, sample_readings, typical_readings, unscale
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.training.importing.scaler_file import Scaler

_REACHES = 5  # how far outside the scaler's own data a typical training reading may lie
_LARGE_UNITS = ("°R", "K", "rpm")  # in which no engine reads a small number
_ALREADY_SCALED = "The training data seems to be already scaled. Add --scaled, or give the raw readings."


def in_scalers_units(training: Fleet, names: tuple[str, ...], scaler: Scaler, scaled: bool) -> Fleet:
    typical = typical_readings(training, names)
    as_raw = np.abs((typical - scaler.centre) * scaler.gain - scaler.usual) > _REACHES * scaler.reach
    as_scaled = np.abs(typical - scaler.usual) > _REACHES * scaler.reach
    if np.isinf(scaler.reach).all() and not scaler.centre.any() and (scaler.gain != 1).any():
        _require_true_word_by_spread(training, names, scaled, scaler.gain)
    elif not (as_raw.any() or as_scaled.any()):
        require_true_word_by_size(training, names, scaled)
    claimed, opposite = (as_scaled, as_raw) if scaled else (as_raw, as_scaled)
    if claimed.any():
        if 2 * opposite.sum() < claimed.sum():
            raise InputError(NOT_SCALED if scaled else _ALREADY_SCALED)
        astray = [name for name, is_astray in zip(names, claimed, strict=True) if is_astray]
        raise InputError(
            f"The training data does not fit the scaler: {', '.join(astray[:6])}{'…' * (len(astray) > 6)} far outside "
            "what it was fitted to. Check the data and its units, and give the columns' order with --features."
        )
    return unscale(training, names, scaler.centre, scaler.gain) if scaled else training


def _complete_sensor_rows(training: Fleet, names: tuple[str, ...]) -> tuple[list[int], Floats]:
    sensors = [at for at, name in enumerate(names) if not training.catalogue[name].is_setting]
    readings = sample_readings(training, [names[at] for at in sensors])
    readings = readings[np.isfinite(readings).all(axis=1)]
    if not len(readings):
        raise InputError("No cycle of the training data has a reading of every sensor that the model takes.")
    return sensors, readings


def _require_true_word_by_spread(training: Fleet, names: tuple[str, ...], scaled: bool, gain: Floats) -> None:
    """A scaler that only divides says nothing of levels, but it makes each column's spread about 1."""
    sensors, readings = _complete_sensor_rows(training, names)
    spread = np.subtract(*np.percentile(readings, [75, 25], axis=0))
    as_scaled, as_raw = (np.abs(np.log(each[spread > 0])).sum() for each in (spread, spread * gain[sensors]))
    if scaled != (as_scaled < as_raw):
        raise InputError(NOT_SCALED if scaled else _ALREADY_SCALED)


def require_true_word_by_size(training: Fleet, names: tuple[str, ...], scaled: bool) -> None:
    sensors, readings = _complete_sensor_rows(training, names)
    is_small = (np.abs(np.median(readings, axis=0)) <= LARGEST_SCALED).all()
    if scaled and not is_small:
        raise InputError(NOT_SCALED)
    live = readings[:, np.ptp(readings, axis=0) > 0]
    is_min_max = np.allclose(live.min(axis=0), 0, atol=0.01) and np.allclose(live.max(axis=0), 1, atol=0.01)
    is_standard = np.allclose(live.mean(axis=0), 0, atol=0.01) and np.allclose(live.std(axis=0), 1, atol=0.01)
    should_be_large = any(training.catalogue[names[at]].unit in _LARGE_UNITS for at in sensors)
    if not scaled and is_small and (should_be_large or (live.size and (is_min_max or is_standard))):
        raise InputError(_ALREADY_SCALED)


def refitted(training: Fleet, names: tuple[str, ...], scaling: str | None) -> Scaler:
    """What scikit-learn's scaler would learn from all the training data; with no `scaling`, one that does nothing."""
    columns = require_columns(training, names)
    readings = np.ma.masked_invalid(np.concatenate([history.values[:, columns] for history in training.histories]))
    centre, spread = np.zeros(len(names)), np.ones(len(names))
    if scaling:
        span = np.ma.ptp(readings, axis=0).filled(0)
        centre = (readings.min(axis=0) if scaling == "minmax" else readings.mean(axis=0)).filled(0)
        spread = np.where(span > 0, span if scaling == "minmax" else readings.std(axis=0).filled(1), 1)
    return Scaler(centre, 1 / spread, np.zeros(len(names)), np.full(len(names), np.inf))
