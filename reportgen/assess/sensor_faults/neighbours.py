"""Each sensor against what the others say it should read."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.healthy.coupling import Coupling

_LOST_NEIGHBOURS = 1.6  # the growth of a residual's spread


@dataclass(frozen=True, eq=False)
class Residuals:
    """Reading minus prediction, (n, S), in units of healthy noise. Zero for a sensor or cell that is set aside."""

    values: Floats
    jitter: Floats  # their standard deviation from one cycle to the next
    spread: Floats  # and over all training engines and ages


@dataclass(frozen=True, eq=False)
class Panel:
    """One engine's sensors over some cycles."""

    coupling: Coupling
    deviations: Floats  # (n, S) from healthy, in units of healthy noise
    condition: Ints  # (n,)
    unusable: Bools  # (n, S) cells that predict nothing

    def __getitem__(self, rows: slice | Ints) -> Panel:
        return Panel(self.coupling, self.deviations[rows], self.condition[rows], self.unusable[rows])

    def residuals(self, without: frozenset[int] = frozenset()) -> Residuals:
        """Each sensor's distance from its regression on all others that are not in `without`."""
        fit = _regression(self.coupling, without)
        everywhere = self.filled(without) @ fit.weights
        values = everywhere[self.condition, np.arange(len(self.condition))]
        return Residuals(values, fit.jitter[self.condition], fit.spread[self.condition])

    def keeps_neighbours(self, without: frozenset[int]) -> Bools:
        """For each sensor, whether the others still predict it nearly as well. Nc without NRc follows no one."""
        loss = _regression(self.coupling, without).spread / _regression(self.coupling, frozenset()).spread
        return np.asarray(loss.mean(axis=0) < _LOST_NEIGHBOURS)

    def correlations(self) -> Floats:
        """Between different sensors over the training engines' lives; zero on the diagonal."""
        moments = self.coupling.moments.mean(axis=0)
        scale = np.sqrt(np.diag(moments))
        correlations: Floats = moments / np.outer(scale, scale) - np.eye(len(scale))
        return correlations

    def filled(self, without: frozenset[int] = frozenset()) -> Floats:
        """The deviations, with each unusable cell at its expected value given the rest of its row."""
        if not self.unusable.any():
            return self.deviations
        filled = np.where(self.unusable, 0.0, self.deviations)
        rows, sensors = np.flatnonzero(self.unusable.any(axis=1)), np.flatnonzero(self.unusable.any(axis=0))
        precision = _regression(self.coupling, without).precision[:, sensors][self.condition[rows]]
        unknown = self.unusable[np.ix_(rows, sensors)][:, :, None]
        system = np.where(unknown & unknown.mT, precision[:, :, sensors], np.eye(len(sensors)))
        filled[np.ix_(rows, sensors)] -= np.linalg.solve(system, unknown * (precision @ filled[rows, :, None]))[:, :, 0]
        return filled


@dataclass(frozen=True, eq=False)
class _Regression:
    precision: Floats  # (C, S, S)
    weights: Floats  # (C, S, S) column s turns a row of deviations into the residual of sensor s
    jitter: Floats  # (C, S)
    spread: Floats  # (C, S)


@lru_cache(maxsize=256)
def _regression(coupling: Coupling, without: frozenset[int]) -> _Regression:
    kept = np.array([sensor not in without for sensor in range(len(coupling.columns))])
    precision = np.linalg.inv(np.where(np.outer(kept, kept), coupling.moments, np.eye(len(kept))))
    diagonal = np.einsum("css->cs", precision)
    weights = precision / diagonal[:, None, :]
    jitter = np.sqrt((weights * (coupling.white @ weights)).sum(axis=1))
    return _Regression(precision, weights * kept, jitter, diagonal**-0.5)
