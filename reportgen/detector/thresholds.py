"""The default recipe's two thresholds, from the scores of engines that the network did not see."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportgen.arrays import Floats
from reportgen.detector.card import ThresholdRule
from reportgen.detector.healthy import life_fraction
from reportgen.detector.metrics import truth
from reportgen.detector.results import ScoredEngine
from reportgen.detector.training import TrainingOptions

WATCH_RUN = 3
WATCH_LEAD = 40


def threshold_rule(options: TrainingOptions) -> tuple[ThresholdRule, float | None]:
    if options.threshold is not None:
        return ThresholdRule.GIVEN, None
    if options.multiplier is not None:
        return ThresholdRule.MEAN_PLUS_SD, options.multiplier
    if options.histories == "healthy":
        return ThresholdRule.FALSE_ALARM_RATE, options.false_alarm_rate
    return ThresholdRule.RECALL, options.recall


def alert_threshold(engines: Sequence[ScoredEngine], options: TrainingOptions) -> float:
    if options.threshold is not None:
        return options.threshold
    if options.multiplier is not None:
        scores = _healthy_scores(engines)
        return float(scores.mean() + options.multiplier * scores.std())
    if options.histories == "healthy":
        return float(np.quantile(_healthy_scores(engines), 1 - options.false_alarm_rate))
    faulty = np.concatenate([engine.scores[truth(engine)] for engine in engines])
    return float(np.nanquantile(faulty, 1 - options.recall))


def watch_threshold(engines: Sequence[ScoredEngine], threshold: float) -> float:
    early = []
    for engine in engines:
        scores = engine.scores[np.isfinite(engine.scores) & (life_fraction(engine.history) <= 0.5)]
        if len(scores) >= WATCH_RUN:
            early.append(sliding_window_view(scores, WATCH_RUN).min(axis=1).max())
    return min(threshold, float(np.quantile(early, 0.95)))


def _healthy_scores(engines: Sequence[ScoredEngine]) -> Floats:
    scores = np.concatenate(
        [
            engine.scores if engine.history.remaining_life is None else engine.scores[~truth(engine)]
            for engine in engines
        ]
    )
    return scores[np.isfinite(scores)]
