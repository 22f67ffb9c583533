"""LIME (Ribeiro, Singh and Guestrin, 2016): the lime package's weighted linear surrogate, on whole sensors.

It departs from LimeTabularExplainer in its samples. A sensor is either the window's or a reference's, each sample's
label is a mean over several references, and each sample comes with its complement, so that interactions between two
sensors do not blur the weights. The kernel is LimeTabularExplainer's default.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats, Singles
from reportgen.explainers.game import Game
from reportgen.explainers.problem import Problem
from reportgen.explainers.ranking import descending
from reportgen.explainers.results import Attribution, Method

LEAST_R_SQUARED = 0.8
NEGLIGIBLE_MISFIT = 0.02  # of the precision scale: a healthy window's score may vary too little for R² to matter
GROWTH = (1, 2, 4)  # each round multiplies both the samples and the references behind each label
FIRST_PAIRS = 64
FIRST_REFERENCES = 10
CLEAR_LEAD = 2.0  # standard errors


@dataclass(frozen=True, eq=False)
class _Samples:
    present: Bools  # (n, varying sensors)
    labels: Floats

    @property
    def distances(self) -> Floats:
        """From the window, in kernel widths."""
        distances: Floats = np.sqrt((~self.present).mean(axis=1)) / 0.75
        return distances


def lime_weights(problem: Problem, window: Singles, rng: np.random.Generator) -> Attribution:
    """How much each sensor raises the score by being the window's rather than healthy."""
    game = Game(problem, window)
    sensors = len(game.varying_features)
    by_feature = np.zeros(len(problem.features))
    if not sensors:
        return Attribution(Method.LIME, by_feature, None, None, None, 0.0, 1 - LEAST_R_SQUARED, 0, game.score)
    evaluations = 0
    for growth in GROWTH:
        pairs = growth * max(FIRST_PAIRS, 3 * sensors)
        references = min(growth * FIRST_REFERENCES, len(game.references))
        fitted, held_out = _sample(game, pairs, references, rng)
        evaluations += 3 * pairs * references
        intercept, weights = _fit(fitted)
        error, tolerance = _misfit(held_out, intercept, weights, game.scale)
        if error <= tolerance and _lead_is_settled(fitted, intercept, weights, game.scale):
            break
    by_feature[game.varying_features] = weights
    prediction = intercept + float(weights.sum())
    return Attribution(Method.LIME, by_feature, None, None, None, error, tolerance, evaluations, prediction)


def _kernel(distances: Floats) -> Floats:
    return np.exp(-(distances**2) / 2)


def _sample(game: Game, pairs: int, references: int, rng: np.random.Generator) -> tuple[_Samples, _Samples]:
    """Complementary pairs to fit, led by the window itself as lime expects, and as many lone samples to hold out."""
    drawn = rng.random((2 * pairs, len(game.varying_features))) < 0.5
    drawn[0] = True
    present = np.vstack([drawn[:pairs], ~drawn[:pairs], drawn[pairs:]])
    # Dealing from shuffled decks uses every reference equally often.
    decks = np.tile(np.arange(len(game.references)), (2 * pairs * references // len(game.references) + 1, 1))
    hands = rng.permuted(decks, axis=1).ravel()[: 2 * pairs * references].reshape(-1, references)
    absent = np.zeros((len(present), game.window.shape[1]), bool)
    absent[:, game.varying_features] = ~present
    labels = game.mean_scores(game.cells_of(absent), np.vstack([hands[:pairs], hands]))
    return _Samples(present[: 2 * pairs], labels[: 2 * pairs]), _Samples(present[2 * pairs :], labels[2 * pairs :])


def _fit(samples: _Samples) -> tuple[float, Floats]:
    from lime.lime_base import LimeBase
    from sklearn import config_context
    from sklearn.linear_model import Ridge

    with config_context(assume_finite=True, skip_parameter_validation=True):
        intercept, terms, _, _ = LimeBase(_kernel).explain_instance_with_data(
            samples.present.astype(np.float64),
            samples.labels[:, None],
            samples.distances,
            label=0,
            num_features=samples.present.shape[1],
            feature_selection="none",
            model_regressor=Ridge(alpha=1e-9),  # lime's default penalty would shrink the weights out of score units
        )
    return float(intercept), np.array([weight for _, weight in sorted(terms)])


def _misfit(samples: _Samples, intercept: float, weights: Floats, scale: float) -> tuple[float, float]:
    """1 − R², weighted by the kernel, and how large it may be."""
    closeness = _kernel(samples.distances)
    unexplained = np.average((samples.labels - intercept - samples.present @ weights) ** 2, weights=closeness)
    variance = np.average((samples.labels - np.average(samples.labels, weights=closeness)) ** 2, weights=closeness)
    variance = max(variance, (1e-6 * scale) ** 2)
    tolerance = np.clip((NEGLIGIBLE_MISFIT * scale) ** 2 / variance, 1 - LEAST_R_SQUARED, 1)
    return min(float(unexplained / variance), 1.0), float(tolerance)


def _lead_is_settled(samples: _Samples, intercept: float, weights: Floats, scale: float) -> bool:
    """Whether another seed is unlikely to name another leading sensor."""
    if len(weights) < 2:
        return True
    residuals = (samples.labels - intercept - samples.present @ weights).reshape(2, -1)
    # What a sample shares with its complement does not reach the weights.
    freedom = residuals.shape[1] - len(weights)
    stderr_of_lead = np.sqrt(2 * ((residuals[0] - residuals[1]) ** 2).mean() * residuals.shape[1]) / freedom
    first, second = weights[descending(weights)[:2]]
    return bool(first - second >= CLEAR_LEAD * stderr_of_lead or stderr_of_lead < 1e-4 * scale)
