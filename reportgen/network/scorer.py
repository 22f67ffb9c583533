"""What the rest of the product knows about a network."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from reportgen.arrays import Floats, Singles

GRADIENT_BATCH = 100


class Scorer(Protocol):
    def scores(self, windows: Singles) -> Floats:
        """The mean squared reconstruction error of each of (n, T, F) windows."""

    def reconstruct(self, windows: Singles) -> Singles:
        """The network's output for each window."""


class Differentiable(Protocol):
    def gradients(self, windows: Singles) -> Singles:
        """The gradient of each window's score with respect to its cells, (n, T, F)."""


def in_batches(function: Callable[[Singles], Any], windows: Singles, size: int) -> Singles:
    """Every call has one shape, so it is compiled once and a result does not depend on how many come with it."""
    results = np.empty(windows.shape, np.float32)
    for first in range(0, len(windows), size):
        part = windows[first : first + size]
        batch = np.zeros((size, *windows.shape[1:]), np.float32)
        batch[: len(part)] = part
        results[first : first + size] = np.asarray(function(batch))[: len(part)]
    return results
