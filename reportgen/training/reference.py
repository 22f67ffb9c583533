"""The healthy windows that every explanation is measured against."""

from collections.abc import Sequence

import numpy as np

from reportgen.arrays import Ints, Singles
from reportgen.detector.healthy.model import life_fraction
from reportgen.detector.results import ScoredEngine
from reportgen.errors import InputError

REFERENCE_WINDOWS = 100
EARLY_LIFE = 0.3
_LATER_LIMITS = (0.5, 0.85)  # for short histories and long windows


def reference_windows(scored: Sequence[ScoredEngine], seed: int) -> Singles:
    """Unflagged windows from early in life, taken from each engine in turn; repeated only if there are too few."""
    from_new = [engine for engine in scored if not engine.starts_mid_life]
    engines = from_new if 2 * len(from_new) >= len(scored) else scored
    for limit in (EARLY_LIFE, *_LATER_LIMITS):
        candidates = [_unflagged_rows(engine, limit) for engine in engines]
        if sum(map(len, candidates)) >= REFERENCE_WINDOWS:
            break
    rng = np.random.default_rng(seed)
    picks = sorted(
        (turn, place, int(index), int(row))
        for place, index in enumerate(rng.permutation(len(engines)))
        for turn, row in enumerate(rng.permutation(candidates[index])[:REFERENCE_WINDOWS])
    )[:REFERENCE_WINDOWS]
    if not picks:
        raise InputError(
            "No healthy window of the training data scores below the threshold. "
            "Check the threshold, the scaling and the order of the features."
        )
    windows = np.stack([engines[index].window_at(row) for _, _, index, row in picks])
    return windows[np.arange(REFERENCE_WINDOWS) % len(windows)]


def _unflagged_rows(engine: ScoredEngine, limit: float) -> Ints:
    return np.flatnonzero(np.isfinite(engine.scores) & ~engine.flagged & (life_fraction(engine.history) <= limit))
