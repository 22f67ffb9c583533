"""Blanks a recorder's glitches in the training data, so that no statistic of any recipe sees them."""

import logging
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.healthy.model import HealthyModel, fit_healthy
from reportgen.detector.healthy.surfaces import robust_spread
from reportgen.detector.level.fillers import is_filler
from reportgen.fleet.history import Fleet

_WILD, _GROSS = 15.0, 50.0  # noise deviations, on top of the engine's own distance from the fleet
_ROUNDS = 4  # large glitches spoil the healthy values that small ones are found by
_REACH = 2

_log = logging.getLogger(__name__)


def without_glitches(fleet: Fleet, *, gross_only: bool = False) -> Fleet:
    """`gross_only` spares one-flight dips such as NASA's files have, which the notebook's figures depend on."""
    for _ in range(_ROUNDS):
        values = np.concatenate([history.values for history in fleet.histories])
        filled = np.isfinite(values).mean(axis=0) >= 0.5
        columns = [at for at, name in enumerate(fleet.features) if filled[at] and not fleet.catalogue[name].is_setting]
        if not columns or not np.isfinite(values[:, columns]).all(axis=1).any():
            break
        healthy = fit_healthy(fleet, tuple(fleet.features[at] for at in columns), 1.0)
        settings = values[:, [fleet.features.index(name) for name in healthy.conditions.settings]]
        ends = np.cumsum([len(history.cycles) for history in fleet.histories])[:-1]
        wild = _wild(values[:, columns], settings, ends, healthy, _GROSS if gross_only else _WILD)
        if not wild.any():
            break
        _log.info("%d readings of the training data are glitches, and count as empty.", wild.sum())
        values[:, columns] = np.where(wild, np.nan, values[:, columns])
        parts = zip(fleet.histories, np.split(values, ends), strict=True)
        fleet = replace(fleet, histories=tuple(replace(history, values=part) for history, part in parts))
    return fleet


def _wild(readings: Floats, settings: Floats, ends: Ints, healthy: HealthyModel, limit: float) -> Bools:
    condition = healthy.conditions.locate(settings)
    expected, noise = healthy.mean[condition] + healthy.trend(settings, condition), np.ones_like(readings)
    for index in range(len(healthy.conditions)):
        rows = condition == index
        own = (readings - expected)[rows & np.isfinite(readings).all(axis=1)]
        if len(own) > 1:
            expected[rows] += np.median(own, axis=0)
            noise[rows] = np.maximum(robust_spread(np.diff(own, axis=0)) / np.sqrt(2), healthy.resolution)
    deviations = np.nan_to_num((readings - expected) / noise)
    wild = is_filler(readings, expected, np.maximum(noise, robust_spread(deviations) * noise))
    for part, found in zip(np.split(deviations, ends), np.split(wild, ends), strict=True):
        if len(rows := np.flatnonzero((np.abs(part) > limit).any(axis=1))) and len(part) > _REACH:
            around = sliding_window_view(np.pad(part, ((_REACH, _REACH), (0, 0)), "reflect"), 2 * _REACH + 1, axis=0)
            level = np.median(around[rows], axis=2)
            found[rows] |= np.abs(part[rows] - level) > limit + 2 * np.abs(level)
    return wild
