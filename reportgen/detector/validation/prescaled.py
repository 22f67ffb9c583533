"""Data that the user has already scaled: it is never scaled twice, and raw data is never taken for it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from reportgen.arrays import Floats
from reportgen.detector.card import CaveatKind
from reportgen.detector.healthy.model import HealthyModel, require_columns
from reportgen.detector.validation.misfit_rows import LARGEST_SCALED
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet

if TYPE_CHECKING:
    from reportgen.detector.bundle import Detector

NOT_SCALED = "--scaled was given, but the data is not scaled: its sensors read physical values."

_SAMPLE_ROWS = 20_000
_NEAR, _FAR = 5, 15  # spreads from healthy, for the typical sensor


def sample_readings(fleet: Fleet, names: Sequence[str]) -> Floats:
    columns = require_columns(fleet, tuple(names))
    stride = sum(len(history.cycles) for history in fleet.histories) // _SAMPLE_ROWS + 1
    return np.concatenate([history.values[::stride, columns] for history in fleet.histories])


def typical_readings(fleet: Fleet, names: Sequence[str]) -> Floats:
    """Each column's median; NaN for an empty one."""
    sample = np.sort(sample_readings(fleet, names), axis=0)
    medians: Floats = sample[np.isfinite(sample).sum(axis=0) // 2, np.arange(len(names))]
    return medians


def unscale(fleet: Fleet, features: Sequence[str], centre: Floats, gain: Floats) -> Fleet:
    columns = require_columns(fleet, tuple(features))
    factor, offset = np.ones(len(fleet.features)), np.zeros(len(fleet.features))
    factor[columns], offset[columns] = gain, centre
    return replace(fleet, histories=tuple(replace(one, values=one.values / factor + offset) for one in fleet.histories))


def without_other_settings(fleet: Fleet, features: Sequence[str]) -> Fleet:
    """In a scaled file, nothing tells whether the settings that the model does not take were scaled too."""
    kept = [at for at, name in enumerate(fleet.features) if name in features or not fleet.catalogue[name].is_setting]
    histories = tuple(replace(history, values=history.values[:, kept]) for history in fleet.histories)
    return replace(fleet, features=tuple(fleet.features[at] for at in kept), histories=histories)


def in_physical_units(detector: Detector, fleet: Fleet) -> Fleet:
    """A fleet of model inputs in the units of the detector's healthy model."""
    healthy = detector.healthy
    if _takes_scaled_only(detector):
        return fleet
    if not healthy.conditions.matter and not set(healthy.conditions.settings) <= set(healthy.features):
        fleet = without_other_settings(fleet, healthy.features)
    return unscale(fleet, healthy.features, detector.scaling.centre[0], detector.scaling.gain[0])


def _takes_scaled_only(detector: Detector) -> bool:
    return any(caveat.kind == CaveatKind.SCALED_UNITS for caveat in detector.card.caveats)


def require_right_scale(detector: Detector, fleet: Fleet, scaled: bool) -> None:
    """The user's word on scaling must be seen to be true."""
    healthy, scaling = detector.healthy, detector.scaling
    # A user can have applied a scaler, but not a scaling by operating condition or by each engine's baseline.
    is_plain = detector.card.recipe == "imported" or (
        detector.card.recipe == "classic" and not healthy.conditions.matter
    )
    columns = [
        at
        for at, name in enumerate(healthy.features)
        if name in fleet.features and name not in healthy.conditions.settings
    ]
    typical = typical_readings(fleet, [healthy.features[at] for at in columns])
    as_given = _distance(typical, healthy, columns)
    if _takes_scaled_only(detector):
        if as_given > _FAR:
            cause = NOT_SCALED if scaled else "The data is not scaled."
            raise InputError(f"{cause} This detector has no scaler: it takes data scaled as its training data was.")
        if not scaled:
            raise InputError("This detector has no scaler: it takes only data that is already scaled, with --scaled.")
        return

    if is_plain:
        unscaled = _distance(typical / scaling.gain[0, columns] + scaling.centre[0, columns], healthy, columns)
    else:
        unscaled = np.inf
    looks_scaled = as_given > _FAR and (unscaled < _NEAR or bool((np.abs(typical) <= LARGEST_SCALED).all()))
    if looks_scaled and not (scaled and is_plain):
        raise InputError(_already_scaled(detector, fleet, is_plain))
    if scaled and as_given < _NEAR < unscaled:
        raise InputError(NOT_SCALED)
    if scaled and not is_plain:
        raise InputError("--scaled does not apply: this detector scales readings itself, from physical units.")


def _distance(typical: Floats, healthy: HealthyModel, columns: list[int]) -> float:
    """How far the typical sensor lies outside its healthy levels, over all conditions, in spreads."""
    mean = healthy.mean[:, columns]
    sway = np.max([np.abs(surface[1:, columns]).sum(axis=0) for surface in healthy.surfaces], axis=0)
    outside = np.abs(typical - np.clip(typical, mean.min(axis=0) - sway, mean.max(axis=0) + sway))
    distances = (outside / healthy.spread[:, columns].max(axis=0))[np.isfinite(typical)]
    return float(np.median(distances)) if len(distances) else np.nan


def _already_scaled(detector: Detector, fleet: Fleet, is_plain: bool) -> str:
    absent = [name for name in detector.healthy.required if name not in fleet.features]
    faults = [f"lacks {', '.join(absent)}"] * bool(absent)
    faults += ["has only one row for each engine"] * all(len(history.cycles) == 1 for history in fleet.histories)
    if faults:
        advice = f"It also {' and '.join(faults)}."
    elif is_plain:
        advice = "If it was scaled with this detector's scaler, add --scaled; otherwise give the raw readings."
    else:
        advice = "This detector scales readings itself, so give the raw ones."
    return f"The data seems to be already scaled: its sensors do not read physical values. {advice}"
