"""Random numbers that depend on the engine and cycle alone, never on the process or the order of work."""

import hashlib

import numpy as np


def rng_for(engine: str, cycle: int, purpose: str) -> np.random.Generator:
    digest = hashlib.sha256(f"{purpose}\0{cycle}\0{engine}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))
