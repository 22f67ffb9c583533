"""What all three methods explain against: one scorer and one set of healthy windows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.network.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Problem:
    scorer: Scorer
    reference: Singles  # (R, T, F)
    threshold: float
    features: tuple[str, ...]
    by_cell: bool = False  # give every cell its own SHAP value however large the window, as runs of format 1 did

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
