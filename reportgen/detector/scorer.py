"""What the rest of the product knows about a network."""

from typing import Protocol

from reportgen.arrays import Floats, Singles


class Scorer(Protocol):
    def scores(self, windows: Singles) -> Floats:
        """The mean squared reconstruction error of each of (n, T, F) windows."""

    def reconstruct(self, windows: Singles) -> Singles:
        """The network's output for each window."""


class Differentiable(Protocol):
    def gradients(self, windows: Singles) -> Singles:
        """The gradient of each window's score with respect to its cells, (n, T, F)."""
