"""From a finished network to a detector by the classic rules, for the classic recipe and for imported models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.detector.bundle import Detector, make_detector, scorer_for
from reportgen.detector.card import Caveat, ThresholdRule
from reportgen.detector.healthy.model import HealthyModel, life_fraction
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scaling import Scaling
from reportgen.detector.scoring import NoNetwork, scorable_rows, score_prepared, with_threshold
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.network.scorer import Score
from reportgen.training.model_card import describe_model
from reportgen.training.reference import reference_windows

HEALTHY_FRACTION = 0.85
MULTIPLIER = 2.5
WATCH_SHARE = 0.7  # of the way from the median healthy score up to the threshold


@dataclass(frozen=True, eq=False)
class Training:
    """The training data, as the network sees it."""

    fleet: Fleet
    histories: Literal["failed", "healthy", "unknown"]
    healthy_fraction: float
    healthy: HealthyModel
    scaling: Scaling
    fitted: Sequence[ScoredEngine]  # their healthy windows set the threshold
    held_out: Sequence[ScoredEngine]  # empty for an imported model, whose figures then come from `fitted`


def healthy_fraction_for(histories: str | None) -> float:
    return 1.0 if histories == "healthy" else HEALTHY_FRACTION


def healthy_rows(engine: ScoredEngine, fraction: float) -> Ints:
    """The rows that end a complete window within the first `fraction` of the engine's life."""
    rows = scorable_rows(engine)
    return rows[life_fraction(engine.history)[rows] <= fraction]


def require_healthy_windows(engines: Sequence[ScoredEngine], fraction: float, fewest: int) -> None:
    found = sum(len(healthy_rows(engine, fraction)) for engine in engines)
    if found < fewest:
        raise InputError(
            f"The training histories are too short for windows of {engines[0].window} cycles: the first "
            f"{fraction:.0%} of their lives holds {found} complete windows, and at least {fewest} are needed."
        )


def classic_detector(
    model: Any,
    training: Training,
    *,
    recipe: Literal["classic", "imported"],
    seed: int | None,
    threshold: float | None,
    score: Score = "mse",
    multiplier: float = MULTIPLIER,
    caveats: Sequence[Caveat] = (),
) -> Detector:
    scorer = scorer_for(model, score)
    fitted = score_prepared(training.fitted, scorer, np.inf)
    scores = healthy_scores(fitted, training.healthy_fraction)
    if not np.isfinite(scores).all():
        raise InputError("The model gives scores that are not finite on the training data; its weights may be NaN.")
    level = _mean_plus_sd(scores, multiplier) if threshold is None else threshold
    fitted = with_threshold(fitted, level)
    reference = reference_windows(fitted, seed or 0)

    # A given threshold means nothing on another score, so the baseline gets one with as many healthy flags.
    plain = score_prepared(training.fitted, NoNetwork(), np.inf)
    plain_scores = healthy_scores(plain, training.healthy_fraction)
    plain_level = (
        _mean_plus_sd(plain_scores, multiplier)
        if threshold is None
        else float(np.quantile(plain_scores, np.mean(scores <= level)))
    )
    card = describe_model(
        model,
        scorer,
        recipe=recipe,
        seed=seed,
        training=training.fleet,
        histories=training.histories,
        fitted_engines=[engine.history.engine for engine in fitted if training.held_out],
        healthy=training.healthy,
        threshold_rule=ThresholdRule.MEAN_PLUS_SD if threshold is None else ThresholdRule.GIVEN,
        threshold_target=multiplier if threshold is None else None,
        reference=reference,
        scored=score_prepared(training.held_out, scorer, level) or fitted,
        no_network=score_prepared(training.held_out, NoNetwork(), plain_level) or with_threshold(plain, plain_level),
        caveats=caveats,
        score=score,
    )
    return make_detector(
        model,
        features=training.healthy.features,
        healthy=training.healthy,
        scaling=training.scaling,
        threshold=level,
        watch_threshold=watch_threshold(scores, level),
        reference=reference,
        card=card,
    )


def watch_threshold(scores: Floats, threshold: float) -> float:
    usual = float(np.median(scores[scores <= threshold]))
    return usual + WATCH_SHARE * (threshold - usual)


def _mean_plus_sd(scores: Floats, multiplier: float) -> float:
    return float(scores.mean() + multiplier * scores.std())


def healthy_scores(engines: Sequence[ScoredEngine], fraction: float) -> Floats:
    return np.concatenate([engine.scores[healthy_rows(engine, fraction)] for engine in engines])
