"""An engine's own baseline: how its first cycles differ from the fleet's, as far as a new engine's can."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats

BASELINE_CYCLES = 20


@dataclass(frozen=True, eq=False)
class NewEngines:
    """How new engines differ from one another, in units of each sensor's noise."""

    axes: Floats  # (F, F) principal directions, one a column
    variances: Floats  # (F,) between engines, along each
    limit: float  # the squared Mahalanobis distance beyond which first cycles are not those of a new engine

    def offsets(self, deviations: Floats) -> tuple[Floats, Bools]:
        """After each of an engine's first rows: its expected offset, and whether it still passes for new.

        A row's answer uses no later row. Sums are written out because a matrix product's last bit depends on its size.
        """
        usable = np.isfinite(deviations).all(axis=1, keepdims=True)
        count = np.maximum(usable.cumsum(axis=0), 1)
        means = np.where(usable, deviations, 0).cumsum(axis=0) / count
        along = (means[:, :, None] * self.axes).sum(axis=1)
        spread = self.variances + 1 / count
        is_new = (along**2 / spread).sum(axis=1) <= self.limit
        offsets = ((along * self.variances / spread)[:, None, :] * self.axes).sum(axis=2)
        return np.where(is_new[:, None], offsets, 0), is_new


def fit_new_engines(means: Floats) -> NewEngines:
    """From (engines, F) mean deviations over each engine's first cycles."""
    engines, features = means.shape
    covariance = means.T @ means / engines
    # Few engines show few directions, so some of each sensor's variance is taken to be its own.
    doubt = min(1.0, (features / engines) ** 2)
    totals, axes = np.linalg.eigh((1 - doubt) * covariance + doubt * np.diag(np.diag(covariance)))
    variances = np.maximum(totals - 1 / BASELINE_CYCLES, 0)
    return NewEngines(axes, variances, features + 5 * np.sqrt(2 * features).item())
