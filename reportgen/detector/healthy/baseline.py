"""An engine's own baseline: how its first cycles differ from the fleet's, as far as a new engine's can.

A row's answer uses no later row. Sums are written out, because a matrix product's last bit depends on its size.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats, Ints

BASELINE_CYCLES = 20
PROBATION_CYCLES = 60  # an engine that wears quickly this soon was not new, and loses its baseline from then on

_WEAR_DIRECTIONS = 3
_WILD = 6.0  # standard deviations
_LEAST_RISE_LIMIT = 6.0  # standard errors
_LIMIT_DEVIATIONS = 6.5  # wide, as a new engine that loses its baseline is judged less well for life


@dataclass(frozen=True, eq=False)
class Life:
    """An engine's rows since its history began, or since a shop visit."""

    ages: Ints  # (n,) cycles since the first of them
    condition: Ints  # (n,)
    deviations: Floats  # (n, F) from the fleet's level, in units of noise; NaN where unknown


@dataclass(frozen=True, eq=False)
class Baseline:
    offsets: Floats  # (n, F) in units of noise; zero on rows that are judged against the fleet's baseline
    is_own: bool  # at the last row
    is_worn: bool  # it was refused because the first cycles show wear


@dataclass(frozen=True, eq=False)
class NewEngines:
    """How new engines differ from one another, and how fast they change, in units of each sensor's noise."""

    axes: Floats  # (F, F) principal directions of their offsets, one a column
    variances: Floats  # (F,) between engines, along each
    wear_axes: Floats  # (F, W) the main directions in which the training engines changed over their lives
    rise_limits: Floats  # (PROBATION_CYCLES,) the steepest trend along those that is still new, by age

    def baseline(self, life: Life) -> Baseline:
        ages, deviations = life.ages, life.deviations
        first, probation = np.searchsorted(ages, [BASELINE_CYCLES, PROBATION_CYCLES])
        means, count = _means_so_far(deviations[:first])
        along, spread = _project(means, self.axes), self.variances + 1 / count
        features = len(self.variances)
        limit = features + _LIMIT_DEVIATIONS * np.sqrt(2 * features)
        is_far = (along**2 / spread).sum(axis=1) > limit
        offsets = np.where(is_far[:, None], 0, _project(along * self.variances / spread, self.axes.T))
        offsets = offsets[np.minimum(np.arange(len(ages)), first - 1)]

        rise, like_wear = self._wear_in(_trends(life, probation))
        wearing = like_wear & (rise > self.rise_limits[ages[:probation]])
        wearing[first:] = np.logical_or.accumulate(wearing[first:])  # a few first rows are too noisy for a last word
        offsets[wearing[np.minimum(np.arange(len(ages)), probation - 1)]] = 0
        if wearing[-1]:
            return Baseline(offsets, is_own=False, is_worn=True)
        # New engines differ along the wear directions too, so the shape says nothing if one sensor makes the distance.
        is_worn = is_far[-1] and self._distance_of_the_rest(along[-1], spread[-1]) > limit
        is_worn = is_worn and self._wear_in(means[-1:] * np.sqrt(count[-1]))[1][0]
        return Baseline(offsets, not is_far[-1], bool(is_worn))

    def _distance_of_the_rest(self, along: Floats, spread: Floats) -> float:
        """The squared distance from new engines without the sensor that adds most to it, if there are enough others."""
        if len(spread) > _WEAR_DIRECTIONS:
            pulls, stiffness = (self.axes * along / spread).sum(axis=1), (self.axes**2 / spread).sum(axis=1)
            sensor = np.argmax(pulls**2 / stiffness)
            along = along - self.axes[sensor] * pulls[sensor] / stiffness[sensor]
        return float((along**2 / spread).sum())

    def _wear_in(self, changes: Floats) -> tuple[Floats, Bools]:
        """Each change's length along the wear directions, and whether it looks like wear and not a sensor's fault."""
        changes = self._without_fault(changes)
        along, squares = np.square(_project(changes, self.wear_axes)).sum(axis=1), np.square(changes)
        beside = squares.sum(axis=1) - along - len(self.variances)
        is_shared = (squares.max(axis=1) < 0.7 * squares.sum(axis=1)) | (len(self.variances) <= _WEAR_DIRECTIONS)
        return np.sqrt(along), is_shared & (along > 2 * beside)

    def _without_fault(self, changes: Floats) -> Floats:
        """A sensor that leads a change and is far from what the others imply is set to that, so it hides no wear."""
        beside = changes - _project(_project(changes, self.wear_axes), self.wear_axes.T)
        freedom = np.maximum(1 - np.square(self.wear_axes).sum(axis=1), 1e-6)
        leads = np.abs(changes) == np.abs(changes).max(axis=1, keepdims=True)
        return np.where(leads & (np.abs(beside) > _WILD * np.sqrt(freedom)), changes - beside / freedom, changes)


def _means_so_far(deviations: Floats) -> tuple[Floats, Ints]:
    """After each row, the mean and number of the whole rows up to it. A wild reading counts as its sensor's median."""
    rows = np.arange(len(deviations))
    seen = np.tri(len(rows), dtype=np.bool_) & np.isfinite(deviations).all(axis=1)
    count = np.maximum(seen.sum(axis=1, keepdims=True), 1)
    values = np.where(seen[:, :, None], deviations, np.inf)
    medians = np.sort(values, axis=1)[rows, (count[:, 0] - 1) // 2][:, None]
    values = np.where((values < medians - _WILD) | (values > medians + _WILD), medians, values)
    return np.where(seen[:, :, None], values, 0).cumsum(axis=1)[:, -1] / count, count


def _project(rows: Floats, axes: Floats) -> Floats:
    return np.asarray((rows[:, :, None] * axes).sum(axis=1))


def _trends(life: Life, rows: int) -> Floats:
    """After each of the first rows, the slope of each sensor's straight line so far, in standard errors.

    Rows are compared with earlier rows at the same condition, as an engine's offset differs between conditions.
    """
    usable = np.isfinite(life.deviations[:rows]).all(axis=1, keepdims=True)
    values = np.where(usable, np.column_stack([life.ages[:rows], life.deviations[:rows]]), 0)
    _, group = np.unique(life.condition[:rows], return_inverse=True)
    member = (group[:, None] == np.arange(group.max() + 1)) & usable
    own = np.arange(len(group)), group
    count, total = member.cumsum(axis=0)[own][:, None], (member[:, :, None] * values[:, None, :]).cumsum(axis=0)[own]
    # Welford's update of a covariance, from the mean that already includes the row.
    news = (values - total / np.maximum(count, 1)) * (usable & (count > 1))
    moments = (news[:, :1] * news * count / np.maximum(count - 1, 1)).cumsum(axis=0)
    return np.asarray(moments[:, 1:] / np.sqrt(np.maximum(moments[:, :1], 0.5)))


def fit_new_engines(lives: Sequence[Life]) -> NewEngines:
    """From lives that start new and have no unknown deviation."""
    means = np.array([life.deviations[:BASELINE_CYCLES].mean(axis=0) for life in lives])
    engines, features = means.shape
    covariance = means.T @ means / engines
    # Few engines show few directions, so each sensor is also allowed some variance of its own.
    doubt = min(1.0, (features / engines) ** 2)
    totals, axes = np.linalg.eigh(covariance + doubt * np.diag(np.diag(covariance)))
    inflation = 1 + 2 / engines

    changes = np.array([life.deviations[-BASELINE_CYCLES:].mean(axis=0) for life in lives]) - means
    wear_axes = _wear_axes(changes)
    rises = []
    for life in lives:
        rise = np.linalg.norm(_trends(life, PROBATION_CYCLES) @ wear_axes, axis=1)
        rises.append(np.interp(np.arange(PROBATION_CYCLES), life.ages[:PROBATION_CYCLES], rise))
    limits = np.mean(rises, axis=0) + inflation * _LIMIT_DEVIATIONS * np.std(rises, axis=0)
    variances = np.maximum(totals - 1 / BASELINE_CYCLES, 0) * inflation
    return NewEngines(axes, variances, wear_axes, np.maximum(limits, _LEAST_RISE_LIMIT))


def _wear_axes(changes: Floats) -> Floats:
    """Where the training engines did not wear, any direction may be wear."""
    engines, features = changes.shape
    sizes, axes = np.linalg.eigh(changes.T @ changes / engines)
    from_noise = 2 / BASELINE_CYCLES * (1 + np.sqrt(features / engines)) ** 2
    return np.ascontiguousarray(axes[:, -_WEAR_DIRECTIONS:]) if sizes[-1] > 5 * from_noise else np.eye(features)
