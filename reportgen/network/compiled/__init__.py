"""Scores and gradients that need no TensorFlow, and the cache for any Numba kernel. Others import only from here."""

import numpy as np

from reportgen.network.arrays import Network
from reportgen.network.compiled.cache import KernelError, cache_kept_in, cached_kernel
from reportgen.network.scorer import DifferentiableScorer, Score

__all__ = ["KernelError", "cache_kept_in", "cached_kernel", "compiled_scorer"]


def compiled_scorer(network: Network, score: Score) -> DifferentiableScorer:
    """Raises KernelError if the kernel fails its check."""
    from reportgen.network.compiled.scorer import CompiledScorer  # Numba is slow to import

    scorer = CompiledScorer(network, score)
    scorer.scores(np.empty((0, network.steps, network.features), np.float32))  # loads and checks the kernel
    return scorer
