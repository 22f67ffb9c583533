"""What all the methods explain against: one scorer and one set of healthy windows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.network.scorer import DifferentiableScorer

# The work of SHAP grows with the square of its players, and networks widen with their sensors. Up to both of these
# sizes every cell is a player.
MOST_CELLS, MOST_SENSORS = 340, 24
PLAYERS_OF_A_LONG_WINDOW = 72


@dataclass(frozen=True, eq=False)
class Problem:
    scorer: DifferentiableScorer
    reference: Singles  # (R, T, F)
    threshold: float
    features: tuple[str, ...]
    by_cell: bool = False  # treat even a large window as a small one, as runs of format 1 did

    @property
    def is_wide(self) -> bool:
        return len(self.features) > MOST_SENSORS and not self.by_cell

    @property
    def spans(self) -> int:
        """Into how many spans of time SHAP cuts each sensor."""
        steps, sensors = self.reference.shape[1:]
        if self.is_wide:
            return 1
        return int(steps if self.by_cell or steps * sensors <= MOST_CELLS else PLAYERS_OF_A_LONG_WINDOW // sensors)

    @property
    def span(self) -> int:
        """The time steps in the longest of them. None is more than one step shorter."""
        return math.ceil(len(self.reference[0]) / self.spans)

    @cached_property
    def reference_scores(self) -> Floats:
        return self.scorer.scores(self.reference)

    @cached_property
    def base_value(self) -> float:
        return float(self.reference_scores.mean())


def precision_scale(score: float, base_value: float, threshold: float) -> float:
    """What errors are relative to: the larger of |score − base| and threshold − base."""
    # A threshold set below the base value would otherwise ask for more digits than float32 scores have.
    return max(abs(score - base_value), threshold - base_value, 1e-3 * base_value, 1e-30)


def size_of(values: Floats, scale: float) -> float:
    """The L2 norm of an attribution, but no less than the smallest that could add up to the precision scale."""
    return max(float(np.linalg.norm(values)), scale / math.sqrt(values.size))
