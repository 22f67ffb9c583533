"""Rows in which many sensors are wrong at once, as when a recorder drops out and writes zeros.

Sensors that move together are otherwise taken for the engine, but wear does not come and go within two cycles,
nor take a reading to zero.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportgen.arrays import Bools, Floats
from reportgen.assess.results import FindingKind
from reportgen.assess.runs import runs
from reportgen.assess.sensor_faults.excursions import LONGEST_SPIKE, Excursion

_REACH = 2  # rows on either side; so the last two rows of a history wait for later ones
_LEAST_JUMP = 10  # noise deviations, on top of the sensor's own distance from healthy
_LEAST_SENSORS = 3
_FAR_FROM_ZERO = 40  # noise deviations; a failing engine moves a sensor by less


def find_dropouts(readings: Floats, healthy: Floats, noise: Floats, explained: Bools) -> list[Excursion]:
    """Several sensors at or past zero, as with a filler value, in cells that are not `explained` already."""
    dead = (np.abs(healthy) > _FAR_FROM_ZERO * noise) & (readings * np.sign(healthy) <= 0)
    dead &= (dead.sum(axis=1, keepdims=True) >= _LEAST_SENSORS) & ~explained
    return [
        Excursion(FindingKind.STEP if stop - start > LONGEST_SPIKE else FindingKind.SPIKE, sensor, start, stop)
        for sensor in np.flatnonzero(dead.any(axis=0)).tolist()
        for start, stop in runs(dead[:, sensor])
    ]


def find_wild_rows(deviations: Floats) -> list[Excursion]:
    known = np.nan_to_num(deviations)
    rows = np.flatnonzero((np.abs(known) > _LEAST_JUMP).sum(axis=1) >= _LEAST_SENSORS)
    if not len(rows):
        return []
    # The first rows have nothing before them, and are compared with those that follow.
    padded = np.pad(np.pad(known, ((0, _REACH), (0, 0)), "edge"), ((_REACH, 0), (0, 0)), "reflect")
    level = np.median(sliding_window_view(padded, 2 * _REACH + 1, axis=0)[rows], axis=2)
    wild = (np.abs(known[rows] - level) > _LEAST_JUMP + np.abs(level)) & ~np.isnan(deviations[rows])
    wild &= wild.sum(axis=1, keepdims=True) >= _LEAST_SENSORS
    return [
        Excursion(FindingKind.SPIKE, sensor, int(rows[at]), int(rows[at]) + 1)
        for at, sensor in np.argwhere(wild).tolist()
    ]
