"""Refusing training data that would give a detector which only looks like one."""

from collections.abc import Sequence

import numpy as np

from reportgen.arrays import Floats
from reportgen.detector.healthy.model import life_fraction
from reportgen.detector.metrics import nears_failure, truth
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scoring import scorable_rows
from reportgen.errors import InputError

_FEWEST_USABLE = 2
_MOST_UNWORN = 0.25
_LEAST_WEAR = 2.5  # noise deviations, on the sensor that moved most
_MOST_EARLY_FLAGS = 0.1


def require_windows(engines: Sequence[ScoredEngine]) -> None:
    """On one side of the split, engines with both healthy and faulty windows."""
    if sum(len(set(truth(engine)[scorable_rows(engine)])) == 2 for engine in engines) < _FEWEST_USABLE:
        raise InputError(
            f"Too few training engines have windows of {engines[0].window} usable cycles both before and in the last "
            "tenth of their life: their cells are mostly empty, or their settings seldom flown."
        )


def require_wear(engines: Sequence[ScoredEngine]) -> None:
    """Engines said to have failed must end clearly off their healthy values, and score above the first half of life."""
    early = _early_scores(engines)
    if not len(early):
        raise InputError("The training histories have no complete window in the first half of life.")
    failed = [engine for engine in engines if nears_failure(engine.history) and len(scorable_rows(engine))]
    healthy_limit = np.quantile(early, 0.99)
    unworn = [engine for engine in failed if _last_score(engine) <= healthy_limit or _last_shift(engine) < _LEAST_WEAR]
    if len(unworn) > _MOST_UNWORN * len(failed):
        raise InputError(
            f"The histories are said to end in failure, but {len(unworn)} of {len(failed)} show no wear at their end. "
            "Give --histories healthy if they did not fail, or each engine's remaining life."
        )


def require_quiet_early_life(engines: Sequence[ScoredEngine], threshold: float, recall: float) -> None:
    """A few failures without warning drag a threshold that aims at a recall down among the healthy scores."""
    early = _early_scores(engines)
    if len(early) and (share := float((early > threshold).mean())) > _MOST_EARLY_FLAGS:
        failed = [engine for engine in engines if nears_failure(engine.history) and len(scorable_rows(engine))]
        raise InputError(
            f"A recall of {recall:g} would flag {share:.0%} of cycles in the first half of life, because engines such "
            f"as {min(failed, key=_last_score).history.engine} show little wear before failing. "
            "Leave them out, or give a lower --recall."
        )


def _early_scores(engines: Sequence[ScoredEngine]) -> Floats:
    scores = np.concatenate([engine.scores[life_fraction(engine.history) <= 0.5] for engine in engines])
    return np.asarray(scores[np.isfinite(scores)])


def _last_score(engine: ScoredEngine) -> float:
    return float(engine.scores[scorable_rows(engine)[-1]])


def _last_shift(engine: ScoredEngine) -> float:
    deviations = ((engine.readings - engine.healthy) / engine.noise)[engine.window_rows(scorable_rows(engine)[-1])]
    return float(np.abs(np.ma.masked_invalid(deviations).mean(axis=0)).max())
