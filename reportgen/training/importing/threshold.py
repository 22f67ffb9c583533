"""Refuses a given threshold that cannot have come from the scores that the imported model gives here."""

from collections.abc import Callable, Sequence

import numpy as np

from reportgen.detector.results import ScoredEngine
from reportgen.detector.scoring import score_prepared
from reportgen.errors import InputError
from reportgen.network.scorer import Score, Scorer
from reportgen.training.classic_rule import healthy_scores

_TOP = 0.999  # a quantile, so that a few glitches do not stretch the range
_USUAL_MARGIN, _WIDEST_MARGIN = 1.5, 3.0  # over the top healthy score, and over the top score of all
_ERRORS: dict[Score, str] = {"mse": "mean squared error", "mae": "mean absolute error"}


def require_plausible_threshold(
    threshold: float,
    stated: Score | None,
    scorer: Callable[[Score], Scorer],
    engines: Sequence[ScoredEngine],
    healthy_fraction: float,
) -> None:
    """Unless the user has stated the score, a threshold that suits only the other one is refused too."""

    def levels(score: Score) -> tuple[float, float, float]:
        scored = score_prepared(engines, scorer(score), np.inf)
        median, top = np.quantile(healthy_scores(scored, healthy_fraction), [0.5, _TOP])
        return median, top, np.nanquantile(np.concatenate([each.scores for each in scored]), _TOP)

    score = stated or "mse"
    median, top, highest = levels(score)
    if median <= threshold <= _USUAL_MARGIN * top or not np.isfinite(top):
        return
    other: Score = "mae" if score == "mse" else "mse"
    other_median, other_top, _ = levels(other)
    suits_other = other_median <= threshold <= _USUAL_MARGIN * other_top
    if median <= threshold <= _WIDEST_MARGIN * highest and (stated or not suits_other):
        return
    likely = f"It suits the {_ERRORS[other]}: if the model was scored so, give --score {other}. Otherwise it"
    raise InputError(
        f"The threshold {threshold:g} is far {'below' if threshold < median else 'above'} the scores of the healthy "
        f"training windows, whose {_ERRORS[score]} is typically {median:.3g} and seldom over {top:.3g}. "
        f"{likely if suits_other else 'It'} may be for a summed or root error, another scaler, or another order of "
        "features. Leave out --threshold to have one set from the training data."
    )
