"""Makes a detector from an autoencoder that somebody else trained, its scaler and its training data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from reportgen.arrays import Floats
from reportgen.detector.bundle import Detector
from reportgen.detector.card import Caveat, CaveatKind
from reportgen.detector.healthy.model import HealthyModel, fit_healthy, require_columns
from reportgen.detector.scaling import Scaling
from reportgen.detector.scoring import prepare_fleet
from reportgen.detector.validation.misfit_rows import LARGEST_SCALED
from reportgen.detector.validation.prescaled import (
    NOT_SCALED,
    sample_readings,
    typical_readings,
    unscale,
    without_other_settings,
)
from reportgen.errors import InputError
from reportgen.fleet.catalogue import cmapss_catalogue
from reportgen.fleet.history import Fleet
from reportgen.fleet.reading.headers import NASA_ORDER
from reportgen.fleet.reading.numbering import feature_names
from reportgen.network.files.foreign_model import SavedModel, build_model, read_model_file
from reportgen.training.classic_rule import Training, classic_detector, healthy_fraction_for, require_healthy_windows
from reportgen.training.importing.scaler_file import Scaler, read_scaler
from reportgen.training.options import Histories, TrainingOptions
from reportgen.training.reference import EARLY_LIFE
from reportgen.training.train import settle_histories

_FEWEST_WINDOWS = 10
_REACHES = 5  # how far outside the scaler's own data a typical training reading may lie
_TRIED = 16  # engines, and windows of each
_CLEARLY_WORSE = 1.2
_CORE_SPEEDS = ("sensor9", "sensor14")  # the largest readings
_CLASSIC = "The classic order"
_LARGE_UNITS = ("°R", "K", "rpm")  # in which no engine reads a small number
_ALREADY_SCALED = "The training data seems to be already scaled. Add --scaled, or give the raw readings."


def import_detector(
    model: Path,
    training: Fleet,
    *,
    scaler: Path | None = None,
    scaling: Literal["minmax", "standard"] | None = None,
    features: Sequence[str] | None = None,
    threshold: float | None = None,
    scaled: bool = False,
    histories: Histories | None = None,
) -> Detector:
    """`scaling` refits a lost scaler to the training data. With `scaled`, that data is what the model takes."""
    TrainingOptions(threshold=threshold, histories=histories)  # refuses what training would
    if scaling not in (None, "minmax", "standard"):
        raise InputError("The scaling must be minmax or standard.")
    if (scaler and scaling) or not (scaler or scaling or scaled):
        raise InputError("Give either the model's scaler with --scaler, or --scaling minmax or standard if it is lost.")
    saved = read_model_file(model)
    given = read_scaler(scaler) if scaler else None
    names = _model_features(saved.width, features, given, training)
    require_columns(training, names)

    caveats = []
    if given:
        used = _for_features(given, names, training)
        training = _in_scalers_units(training, names, used, scaled)
    else:
        _require_true_word_by_size(training, names, scaled)
        if not features and len(names) == len(NASA_ORDER):
            names = _order_best_reconstructed(saved, training, (names, NASA_ORDER), None if scaled else scaling)
        used = _refitted(training, names, None if scaled else scaling)
        caveats.append(Caveat(CaveatKind.SCALED_UNITS if scaled else CaveatKind.REFITTED_SCALER))

    ending: Literal["failed", "healthy", "unknown"] = "unknown"
    if histories or all(history.remaining_life is not None for history in training.histories):
        training, ending = settle_histories(training, histories)
    if any(history.remaining_life is not None for history in training.histories):
        caveats.append(Caveat(CaveatKind.MAY_HAVE_SEEN_ENGINES))
    fraction = healthy_fraction_for(ending)
    healthy = _healthy_model(training, names, 1.0 if ending == "healthy" else EARLY_LIFE, scaled)
    affine = Scaling.affine(used.centre, used.gain, healthy.conditions, used.clip)
    engines = prepare_fleet(training, healthy, affine, saved.window)
    require_healthy_windows(engines, fraction, _FEWEST_WINDOWS)
    return classic_detector(
        build_model(saved),
        Training(training, ending, fraction, healthy, affine, fitted=engines, held_out=()),
        recipe="imported",
        seed=None,
        threshold=threshold,
        caveats=caveats,
    )


def _classic_order(width: int, scaler: Scaler | None) -> tuple[str, ...]:
    """Notebooks put the settings last, or first as NASA does. A scaler shows which by where the core speeds are."""
    if scaler and len(scaler.centre) == width == len(NASA_ORDER):
        largest = NASA_ORDER[(scaler.centre + scaler.usual / scaler.gain).argmax()]
        if largest in _CORE_SPEEDS:
            return NASA_ORDER
    return tuple(feature.name for feature in cmapss_catalogue().features[:width]) if width in (21, 24) else ()


def _order_best_reconstructed(
    saved: SavedModel, training: Fleet, orders: Sequence[tuple[str, ...]], scaling: str | None
) -> tuple[str, ...]:
    """With no scaler to tell, only the network knows the order in which it learnt the columns."""
    network, errors = build_model(saved), []
    for names in orders:
        scaler, columns = _refitted(training, names, scaling), require_columns(training, names)
        readings = [
            history.values[start : start + saved.window, columns]
            for history in training.histories[:_TRIED]
            for start in range(0, len(history.cycles) - saved.window + 1, saved.window)[:_TRIED]
        ]
        if not (complete := [window for window in readings if np.isfinite(window).all()]):
            raise InputError(f"The training data has no {saved.window} complete cycles in a row.")
        windows = ((np.array(complete) - scaler.centre) * scaler.gain).astype(np.float32)
        errors.append(np.median(np.square(np.asarray(network(windows)) - windows).mean(axis=(1, 2))))
    if max(errors) < _CLEARLY_WORSE * min(errors):
        raise InputError(
            "Nothing shows whether the model takes the settings before or after the sensors. "
            f"Name its {saved.width} inputs in order with --features."
        )
    return orders[int(np.argmin(errors))]


def _meanings(headers: Sequence[str], training: Fleet) -> list[str | None]:
    """Names that are all the training file's own headers mean what they mean there, however that was settled."""
    own = {column.header: column.meaning for column in training.columns if column.meaning in training.features}
    if all(header in own for header in headers):
        return [own[header] for header in headers]
    return feature_names(headers, training.catalogue)


def _model_features(
    width: int, features: Sequence[str] | None, scaler: Scaler | None, training: Fleet
) -> tuple[str, ...]:
    advice = f"Name the model's {width} inputs in order, as in --features sensor9,sensor14."
    if features:
        headers, source = features, "--features"
    elif scaler and scaler.names:
        headers, source = scaler.names, "The scaler"
    elif not (headers := _classic_order(width, scaler)):
        raise InputError(f"Nothing says which sensors the model takes. {advice}")
    else:
        source = _CLASSIC
    if len(headers) != width:
        raise InputError(f"{source} names {len(headers)} columns, and the model takes {width}. {advice}")
    names = feature_names(headers, training.catalogue) if source == _CLASSIC else _meanings(headers, training)
    if unknown := [header for header, name in zip(headers, names, strict=True) if name is None]:
        raise InputError(f"{source} names {unknown[0][:60]!r}, which is not a known sensor or setting. {advice}")
    if len(set(names)) < width:
        raise InputError(f"{source} names the same column twice. {advice}")
    if all(training.catalogue[name].is_setting for name in filter(None, names)):
        raise InputError(f"{source} names no sensor. {advice}")
    return tuple(filter(None, names))


def _for_features(scaler: Scaler, names: tuple[str, ...], training: Fleet) -> Scaler:
    """The scaler's columns in the model's order; it may have been fitted to more than the model takes."""
    width = len(scaler.centre)
    own = (
        _meanings(scaler.names, training)
        if scaler.names
        else list(_classic_order(width, scaler) * (width > len(names)))
    )
    if set(names) <= set(own):
        at = [own.index(name) for name in names]
        return replace(
            scaler, centre=scaler.centre[at], gain=scaler.gain[at], usual=scaler.usual[at], reach=scaler.reach[at]
        )
    if width != len(names):
        raise InputError(f"The scaler was fitted to {width} columns, and the model takes {len(names)}.")
    return scaler


def _in_scalers_units(training: Fleet, names: tuple[str, ...], scaler: Scaler, scaled: bool) -> Fleet:
    typical = typical_readings(training, names)
    as_raw = np.abs((typical - scaler.centre) * scaler.gain - scaler.usual) > _REACHES * scaler.reach
    as_scaled = np.abs(typical - scaler.usual) > _REACHES * scaler.reach
    if np.isinf(scaler.reach).all() and not scaler.centre.any() and (scaler.gain != 1).any():
        _require_true_word_by_spread(training, names, scaled, scaler.gain)
    elif not (as_raw.any() or as_scaled.any()):
        _require_true_word_by_size(training, names, scaled)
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


def _require_true_word_by_size(training: Fleet, names: tuple[str, ...], scaled: bool) -> None:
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


def _refitted(training: Fleet, names: tuple[str, ...], scaling: str | None) -> Scaler:
    """What scikit-learn's scaler would learn from all the training data; with no `scaling`, one that does nothing."""
    columns = require_columns(training, names)
    readings = np.ma.masked_invalid(np.concatenate([history.values[:, columns] for history in training.histories]))
    centre, spread = np.zeros(len(names)), np.ones(len(names))
    if scaling:
        span = np.ma.ptp(readings, axis=0).filled(0)
        centre = (readings.min(axis=0) if scaling == "minmax" else readings.mean(axis=0)).filled(0)
        spread = np.where(span > 0, span if scaling == "minmax" else readings.std(axis=0).filled(1), 1)
    return Scaler(centre, 1 / spread, np.zeros(len(names)), np.full(len(names), np.inf))


def _healthy_model(training: Fleet, names: tuple[str, ...], early_fraction: float, scaled: bool) -> HealthyModel:
    healthy = fit_healthy(training, names, early_fraction)
    if scaled and not healthy.conditions.matter:
        return fit_healthy(without_other_settings(training, names), names, early_fraction)
    return healthy
