"""What training learns about engines in service: F columns, which are S sensors in each phase of the flight."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.healthy.conditions import OUTSIDE, Conditions, on_surfaces


@dataclass(frozen=True, eq=False)
class Phase:
    """What one snapshot's f sensors read, given its settings."""

    columns: tuple[int, ...]  # among the detector's features
    settings: tuple[int, ...]  # among all its settings
    conditions: Conditions
    surfaces: tuple[Floats, ...]  # for each condition, (K, f)
    noise: Floats  # (C, f)
    proportional: tuple[bool, ...]  # the surface gives such a sensor's logarithm, and its noise is a share


@dataclass(frozen=True, eq=False)
class Dynamics:
    """How a healthy engine's level moves, in units of one reading's noise and in cycles."""

    sensor_of: tuple[int, ...]  # (F,)
    probe_of: tuple[int, ...]  # (S,) sensors worked out from one measurement, as EGT and its margin are, share one
    slope: Floats  # (F,)
    slope_variance: Floats  # (F,)
    wander: Floats  # (F,) the variance that a cycle adds to the level
    spans: tuple[int, ...]  # the K numbers of flights over which a change is looked for
    scales: Floats  # (S, K) how much wider than in theory the evidence for one spreads on healthy engines
    limit: float  # the evidence that makes a change, in standard errors
    scatter: float = 0.0  # the share of a level that counts as further noise
    growth: float = 0.0  # the share of a level that wear may add in one cycle
    longest_step: float = 100.0  # cycles. A longer gap may hide washes, so no more wear is foreseen across it

    @cached_property
    def members(self) -> Bools:
        """(F, S) which sensor each column is."""
        return np.asarray(np.array(self.sensor_of)[:, None] == np.arange(len(self.probe_of)))

    @cached_property
    def _places(self) -> Ints:
        """(S, P) each sensor's columns, padded with -1."""
        most = self.members.sum(axis=0).max()
        return np.array(
            [np.pad(np.flatnonzero(own), (0, most - own.sum()), constant_values=-1) for own in self.members.T]
        )

    def by_sensor(self, columns: Floats) -> Floats:
        """The median of each sensor's known columns, or zero."""
        ordered = np.sort(np.where(self._places < 0, np.nan, columns[..., self._places]), axis=-1)
        count = np.isfinite(ordered).sum(axis=-1, keepdims=True)
        middle = np.take_along_axis(ordered, np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], -1), -1)
        return np.where(count[..., 0] > 0, (middle[..., 0] + middle[..., 1]) / 2, 0.0)

    def by_probe(self, sizes: Floats) -> Floats:
        """The largest of the (..., S) sizes on each probe."""
        probes = np.array(self.probe_of)
        return np.stack([sizes[..., probes == probe].max(-1) for probe in sorted(set(self.probe_of))], axis=-1)


@dataclass(frozen=True, eq=False)
class Habits:
    """What the training engines' S sensors did, which tells one kind of change from another."""

    worse: Floats  # 1 where damage raises a sensor, -1 where it lowers it, 0 where the catalogue does not say
    wears: Floats  # likewise, the way it drifted in nearly every engine
    follows: Floats  # (S, S) how far the column's sensor moves with one unit of the row's; 0 where it does not vouch
    low: Floats  # the range of the engines' levels
    high: Floats
    engines: int


@dataclass(frozen=True, eq=False)
class LevelModel:
    phases: tuple[Phase, ...]
    dynamics: Dynamics
    habits: Habits

    @property
    def matter(self) -> bool:
        return any(phase.conditions.matter for phase in self.phases)


def expect(phases: tuple[Phase, ...], settings: Floats) -> tuple[Floats, Floats, Bools]:
    """Each cell's healthy value and noise, NaN without a known condition, and the rows with a phase outside it."""
    expected, noise = np.empty((2, len(settings), sum(len(phase.columns) for phase in phases)))
    outside = np.zeros(len(settings), dtype=np.bool_)
    for phase in phases:
        own = settings[:, phase.settings] if settings.shape[1] else settings
        condition = phase.conditions.locate(own)
        values, columns = on_surfaces(phase.conditions, phase.surfaces, own, condition), list(phase.columns)
        proportional = np.array(phase.proportional)
        values[:, proportional] = np.exp(values[:, proportional])
        expected[:, columns], noise[:, columns] = values, phase.noise[condition] * np.where(proportional, values, 1)
        outside |= (condition == OUTSIDE) & np.isfinite(own).all(axis=1)
    return expected, noise, outside
