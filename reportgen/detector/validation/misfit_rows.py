"""Finds the rows of one engine that cannot be what the detector expects. A row's verdict uses no later row.

Distance from healthy is never enough, because that is what a worn engine or a failed sensor looks like. A row is a
misfit only when a mistake accounts for it: readings that become healthy in another unit or in another column.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.results import Misfit, MisfitKind
from reportgen.detector.validation.units import conversions_to
from reportgen.fleet.history import Feature

LARGEST_SCALED = 15.0
_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Comparison:
    """(n, S) sensor readings beside their healthy level and its spread."""

    readings: Floats
    level: Floats
    spread: Floats

    def beyond(self, spreads: float, share: float) -> Bools:
        """Off by more than so many spreads, and by more than that share of the level."""
        return np.abs(self.readings - self.level) > np.maximum(spreads * self.spread, share * np.abs(self.level))

    @property
    def wear(self) -> Floats:
        """How far an engine may be from its healthy level by the time it fails."""
        return np.clip(0.04 * np.abs(self.level), 6 * self.spread, 40 * self.spread)


def find_misfit(given: Comparison, sensors: Sequence[Feature]) -> tuple[Bools, Misfit | None]:
    """The rows that don't fit, and the cause that accounts for most of their readings."""
    off = given.beyond(12, 0.02)
    rows = np.zeros(len(off), dtype=np.bool_)
    if not off.any():
        return rows, None
    # Of the rows that are not off, only the first matter: they end whatever has been wrong from the start.
    telling, known = np.asarray(off.any(axis=1)), np.isfinite(given.readings)
    telling[[*(known & ~off).argmax(axis=0), (known.all(axis=1) & ~telling).argmax()]] = True
    part = Comparison(given.readings[telling], given.level[telling], given.spread[telling])
    rows[telling], misfit = _find_misfit(part, off[telling], sensors)
    return rows, misfit


def _find_misfit(given: Comparison, off: Bools, sensors: Sequence[Feature]) -> tuple[Bools, Misfit | None]:
    units = _other_units(given, sensors)
    causes = {
        MisfitKind.ALREADY_SCALED: _scaled(given),
        MisfitKind.MISPLACED_COLUMNS: _misplaced(given, off),
        MisfitKind.OTHER_UNITS: _converted(units >= 0, off, given.readings),
    }
    kind = max(causes, key=lambda kind: int(causes[kind].sum()))
    implausible = _implausible(given)
    if 2 * causes[kind].sum() < implausible.sum():
        kind = MisfitKind.IMPLAUSIBLE
    causes[MisfitKind.IMPLAUSIBLE] = implausible
    rows: Bools = np.any(list(causes.values()), axis=(0, 2))
    if not rows.any():
        return rows, None
    counts = causes[kind].sum(axis=0)
    columns = np.flatnonzero(2 * counts > counts.max()).tolist()
    unit = None
    if kind == MisfitKind.OTHER_UNITS:
        found = units[causes[kind][:, columns[0]], columns[0]]
        unit = list(conversions_to(sensors[columns[0]].unit))[np.bincount(found[found >= 0]).argmax()]
    return rows, Misfit(kind, tuple(sensors[column].name for column in columns), unit)


def _in_rows_with(cells: Bools, fewest: float | Floats) -> Bools:
    return np.asarray(cells & (cells.sum(axis=1) >= fewest)[:, None])


def _since_the_start(holds: Bools, known: Bools) -> Bools:
    return np.logical_and.accumulate(holds | ~known, axis=0) & known


def _scaled(given: Comparison) -> Bools:
    large = np.abs(given.level) > 2 * LARGEST_SCALED
    small = large & (np.abs(given.readings) <= LARGEST_SCALED) & given.beyond(12, 0.5)
    return _in_rows_with(small, np.maximum(2, 0.75 * large.sum(axis=1)))


def _other_units(given: Comparison, sensors: Sequence[Feature]) -> Ints:
    """For each cell, the place among its sensor's other units of the one that makes it healthy, or -1."""
    found = np.full(given.readings.shape, -1)
    suspect = given.beyond(12, 0.1)
    wear = given.wear
    for column in np.flatnonzero(suspect.any(axis=0)).tolist():
        if conversions := conversions_to(sensors[column].unit):
            factor, offset = np.array(list(conversions.values())).T
            level = given.level[:, [column]]
            miss = np.abs(given.readings[:, [column]] * factor + offset - level)
            miss[np.abs(offset - level) <= 2 * wear[:, [column]]] = np.inf  # a dead sensor would pass in this unit
            found[:, column] = np.where(suspect[:, column] & (miss.min(axis=1) <= wear[:, column]), miss.argmin(1), -1)
    return found


def _converted(matches: Bools, off: Bools, readings: Floats) -> Bools:
    """Several sensors at once, or one from its first reading on: a later jump on one sensor is its failure."""
    known = np.isfinite(readings)
    from_first = matches[known.argmax(axis=0), np.arange(known.shape[1])]
    several = _in_rows_with(matches, np.maximum(2, off.sum(axis=1) / 2))
    return np.asarray(several | (_since_the_start(off, known) & from_first))


def _misplaced(given: Comparison, off: Bools) -> Bools:
    """Sensors that read one another's values: in a ring, as when swapped, or most of them, as when shifted."""
    found = np.zeros_like(off)
    candidates = np.flatnonzero(off.sum(axis=1) >= 2)
    step = max(1, _CELLS_AT_ONCE // off.shape[1] ** 2)
    wear, far = given.wear, given.beyond(40, 0.3)
    for start in range(0, len(candidates), step):
        rows = candidates[start : start + step]
        readings, level = given.readings[rows], given.level[rows]
        miss = np.abs(readings[:, :, None] - level[:, None, :])
        could_be = (miss <= wear[rows][:, None, :]) & (3 * miss < np.abs(readings - level)[:, :, None])
        could_be &= off[rows][:, :, None]
        shifted = _in_rows_with(could_be.any(axis=2) & far[rows], np.maximum(3, 0.6 * off[rows].sum(axis=1)))
        ring = off[rows]
        while (ring != (closed := np.asarray((could_be & ring[:, None, :]).any(axis=2)))).any():
            ring = closed
        found[rows] = ring | shifted
    return found


def _implausible(given: Comparison) -> Bools:
    """Several sensors that have never been anywhere near healthy."""
    wild = _in_rows_with(given.beyond(150, 0.3), np.clip(given.readings.shape[1] / 2, 2, 3))
    complete = np.isfinite(given.readings).all(axis=1, keepdims=True)
    return wild & _since_the_start(np.asarray(wild.any(axis=1, keepdims=True)), np.asarray(complete))
