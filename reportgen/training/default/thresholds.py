"""The default recipe's two thresholds, from the scores of all the training engines, out of fold."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportgen.arrays import Bools, Floats
from reportgen.assess.rules import WATCH_RUN
from reportgen.detector.card import ThresholdRule
from reportgen.detector.healthy.model import life_fraction
from reportgen.detector.metrics import truth
from reportgen.detector.results import ScoredEngine
from reportgen.training.options import TrainingOptions

# Misses come from the few engines that show their wear late, and a small fleet may hold none. So the threshold leaves
# room for one more engine that misses this share of its faulty windows.
_LATE_ENGINE = 0.15
_WATCH_LEAD = 40  # cycles before failure
_EARLIEST_WATCH = 0.65  # of a life too short for that lead
_WATCH_ERRORS = 0.04  # of engines, on either side
_HIGHEST_WATCH = 0.8  # of the alert threshold


def threshold_rule(options: TrainingOptions) -> tuple[ThresholdRule, float | None]:
    if options.threshold is not None:
        return ThresholdRule.GIVEN, None
    if options.multiplier is not None:
        return ThresholdRule.MEAN_PLUS_SD, options.multiplier
    return ThresholdRule.RECALL, options.recall


def alert_threshold(engines: Sequence[ScoredEngine], options: TrainingOptions) -> float:
    if options.threshold is not None:
        return options.threshold
    if options.multiplier is not None:
        scores = np.concatenate([_scores(engine, ~truth(engine)) for engine in engines])
        return float(scores.mean() + options.multiplier * scores.std())
    faulty = [scores for engine in engines if len(scores := _scores(engine, truth(engine)))]
    missed = max(1 - options.recall - _LATE_ENGINE / len(faulty), (1 - options.recall) / 2)
    return float(np.nextafter(_low_quantile(np.concatenate(faulty), missed), 0))  # a flag needs a score above it


def watch_threshold(engines: Sequence[ScoredEngine], threshold: float) -> float:
    """Midway between what few engines reach by half life and what nearly all reach 40 cycles before failure."""
    too_soon, in_time = [], []
    for engine in engines:
        life, history = life_fraction(engine.history), engine.history
        too_soon += _highest_run(engine, life <= 0.5)
        cycles_left = history.cycles[-1] + (history.remaining_life or 0) - history.cycles
        early = (cycles_left >= _WATCH_LEAD) | (life < _EARLIEST_WATCH)
        if not early[-1]:
            in_time += _highest_run(engine, early)
    limits = [-_low_quantile(-np.array(too_soon), _WATCH_ERRORS)] if too_soon else []
    if limits and in_time:
        # Where the two overlap by much, a watch that half-worn engines trip would be ignored, so it comes later.
        limits.append(max(_low_quantile(np.array(in_time), _WATCH_ERRORS), 0.8 * limits[0]))
    highest = _HIGHEST_WATCH * threshold
    return min(highest, float(np.sqrt(limits[0] * limits[-1]))) if limits else highest


def _low_quantile(values: Floats, share: float) -> float:
    """Averaged with its neighbours, as the few engines in a tail make a single quantile jumpy."""
    reach = min(share / 2, (1 - share) / 2, 0.02)
    return float(np.quantile(values, share + np.linspace(-reach, reach, 9)).mean())


def _highest_run(engine: ScoredEngine, rows: Bools) -> list[float]:
    """The highest threshold at which these rows would open a watch; nothing if they are too few."""
    scores = _scores(engine, rows)
    return [float(sliding_window_view(scores, WATCH_RUN).min(axis=1).max())] if len(scores) >= WATCH_RUN else []


def _scores(engine: ScoredEngine, rows: Bools) -> Floats:
    return engine.scores[rows & np.isfinite(engine.scores)]
