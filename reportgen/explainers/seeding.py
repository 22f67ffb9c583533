"""Random numbers that depend on the engine and cycle alone, never on the process or the order of work."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def rng_for(engine: str, cycle: int, purpose: str) -> np.random.Generator:
    digest = hashlib.sha256(f"{purpose}\0{cycle}\0{engine}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


@contextmanager
def seeded_globally(seed: int) -> Iterator[None]:
    """shap draws from numpy's global generator, which the caller's notebook may be using too."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)
