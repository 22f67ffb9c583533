"""Scores for the fitted engines as though they had been held out, so that every engine can help to set the thresholds.

Fitting draws an engine's scores near failure towards the fleet's, and a threshold set on them misses too much. Most of
that comes from the sensors' weights, which are quick to fit again without the engine. The network is not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.detector.healthy.model import HealthyModel
from reportgen.detector.metrics import nears_failure
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scoring import NoNetwork, prepare_fleet, score_prepared
from reportgen.fleet.history import Fleet
from reportgen.training.default.weighting import failure_scaling

_FOLDS = 4


def plain_out_of_fold(fitted: Fleet, healthy: HealthyModel, window: int) -> list[ScoredEngine]:
    """Each engine scored with no network, under a scaling that was fitted to the other folds."""
    histories = sorted(fitted.histories, key=nears_failure)  # so that every fold leaves failures to fit to
    scored: dict[str, ScoredEngine] = {}
    for fold in range(min(_FOLDS, len(histories))):
        others = tuple(history for at, history in enumerate(histories) if at % _FOLDS != fold)
        scaling = failure_scaling(replace(fitted, histories=others), healthy, window)
        prepared = prepare_fleet(replace(fitted, histories=tuple(histories[fold::_FOLDS])), healthy, scaling, window)
        scored |= {engine.history.engine: engine for engine in score_prepared(prepared, NoNetwork(), np.inf)}
    return [scored[history.engine] for history in fitted.histories]


def as_if_unseen(
    scored: Sequence[ScoredEngine], plain: Sequence[ScoredEngine], out_of_fold: Sequence[ScoredEngine]
) -> Iterator[ScoredEngine]:
    """The network's scores, changed in the proportion in which those with no network change out of fold."""
    for engine, inside, outside in zip(scored, plain, out_of_fold, strict=True):
        yield replace(engine, scores=engine.scores * outside.scores / np.maximum(inside.scores, 1e-30))
