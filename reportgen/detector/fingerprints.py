"""Recognises an engine by its readings, whatever its id, its cycle numbers or the file it came in.

A fingerprint holds hashes of short runs of rows, taken at intervals through the history, so an excerpt is recognised
too: one that starts where the history starts, or has 20 rows in common with it (more with fewer than 10 features).
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from reportgen.arrays import Floats
from reportgen.detector.card import ModelCard
from reportgen.fleet.history import Fleet

_STRIDE = 16
_LEAST_ROWS = 5
_LEAST_CELLS = 50  # enough that even coarse readings never agree by chance
_Hashes = NDArray[np.uint64]


def fleet_fingerprints(fleet: Fleet, features: Sequence[str]) -> dict[str, str]:
    columns = [fleet.features.index(name) for name in features]
    return {history.engine: fingerprint(history.values[:, columns]) for history in fleet.histories}


def fingerprint(readings: Floats) -> str:
    return " ".join(f"{mark:016x}" for mark in _run_hashes(readings)[::_STRIDE].tolist())


def shared_engines(card: ModelCard, fleet: Fleet) -> list[tuple[str, str]]:
    """(engine of the fleet, training engine) for each pair with readings in common; none if columns are missing."""
    if not set(card.fingerprint_features) <= set(fleet.features):
        return []
    return _matches(card.fingerprints, card.fingerprint_features, fleet)


def engines_in_both(training: Fleet, fleet: Fleet) -> list[tuple[str, str]]:
    """The same, before there is a detector."""
    features = [name for name in training.features if name in fleet.features]
    return _matches(fleet_fingerprints(training, features), features, fleet)


def _matches(fingerprints: dict[str, str], features: Sequence[str], fleet: Fleet) -> list[tuple[str, str]]:
    columns = [fleet.features.index(name) for name in features]
    owners: dict[int, list[str]] = {}
    for engine, marks in fingerprints.items():
        for mark in marks.split():
            owners.setdefault(int(mark, 16), []).append(engine)
    pairs = (
        (history.engine, owner)
        for history in fleet.histories
        for run in _run_hashes(history.values[:, columns]).tolist()
        for owner in owners.get(run, ())
    )
    return list(dict.fromkeys(pairs))


def _run_hashes(readings: Floats) -> _Hashes:
    """One hash for each run of consecutive rows, but for runs that are incomplete or in which nothing changes."""
    if not readings.size:
        return np.empty(0, np.uint64)
    length = max(_LEAST_ROWS, -(-_LEAST_CELLS // readings.shape[1]))
    if len(readings) < length:
        return np.empty(0, np.uint64)
    # Single precision, because Parquet and data frames often hold no more; adding zero turns -0.0 into 0.0.
    with np.errstate(over="ignore"):
        bits = (np.ascontiguousarray(readings, np.float32) + np.float32(0)).view(np.uint32)
    runs = sliding_window_view(_hash_rows(bits.astype(np.uint64)), length)
    complete = sliding_window_view(np.isfinite(readings).all(axis=1), length).all(axis=1)
    telling: _Hashes = _hash_rows(runs)[complete & (runs != runs[:, :1]).any(axis=1)]
    return telling


def _hash_rows(words: _Hashes) -> _Hashes:
    """The sum of each row's words, each salted with its place and scrambled by SplitMix64's finaliser."""
    salts = np.arange(1, words.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed: _Hashes = np.add(words, salts, dtype=np.uint64)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    hashes: _Hashes = (mixed ^ (mixed >> np.uint64(31))).sum(axis=1)
    return hashes
