"""Scores and gradients that need no TensorFlow, and the cache for any Numba kernel. Others import only from here."""

from reportgen.network.compiled.cache import cache_kept_in, cached_kernel

__all__ = ["cache_kept_in", "cached_kernel"]
