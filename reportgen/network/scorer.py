"""What the rest of the product knows about a network."""

from typing import Literal, Protocol

import numpy as np

from reportgen.arrays import Floats, Singles

Score = Literal["mse", "mae"]  # a window's mean squared, or mean absolute, reconstruction error


class Scorer(Protocol):
    def scores(self, windows: Singles) -> Floats:
        """The score of each of (n, T, F) windows."""

    def reconstruct(self, windows: Singles) -> Singles:
        """The network's output for each window."""


class DifferentiableScorer(Scorer, Protocol):
    def gradients(self, windows: Singles) -> Singles:
        """The gradient of each window's score with respect to its cells, (n, T, F)."""


def mean_error(errors: Singles, score: Score) -> Floats:
    return np.asarray((np.abs if score == "mae" else np.square)(errors).mean(axis=(1, 2), dtype=np.float64))
