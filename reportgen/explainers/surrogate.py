"""LIME (Ribeiro, Singh and Guestrin, 2016): the lime package's weighted linear surrogate, on whole sensors.

A sensor is either the window's or a reference's. As in lime's text explainer, every number of switched features is
equally likely; the kernel is its tabular explainer's. It departs from both in that each sample comes with its
rotations and its complement, which steadies the weights.
"""

import math
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.explainers.game import Game
from reportgen.explainers.problem import size_of
from reportgen.explainers.ranking import descending
from reportgen.explainers.results import Attribution, Method

LEAST_R_SQUARED = 0.8
NEGLIGIBLE_MISFIT = 0.1  # of the precision scale: a healthy window's score may vary too little for R² to matter
GROWTH = (1, 5, 24)  # samples that each round adds, as a multiple of the first; together they are the budget
LEAST_PAIRS = 150  # to fit, each against one reference
MOST_SIZES = 25  # evenly spaced, so that samples grow no faster than the number of sensors
HELD_OUT_SAMPLES, HELD_OUT_REFERENCES = 48, 10  # noise in these labels would count against R²
PRECISION = 0.06  # the norm of the weights' standard errors, over their own norm
CLEAR_LEAD = 2.5  # standard errors


@dataclass(frozen=True, eq=False)
class _Samples:
    present: Bools  # (n, varying sensors)
    labels: Floats
    evaluations: int

    def __add__(self, other: "_Samples") -> "_Samples":
        present, labels = np.vstack([self.present, other.present]), np.append(self.labels, other.labels)
        return _Samples(present, labels, self.evaluations + other.evaluations)

    @property
    def distances(self) -> Floats:
        """From the window, in kernel widths."""
        distances: Floats = np.sqrt((~self.present).mean(axis=1)) / 0.75
        return distances


def lime_weights(game: Game, linearised: Floats, rng: np.random.Generator) -> Attribution:
    """How much each sensor raises the score by being the window's rather than healthy."""
    sensors = len(game.varying_features)
    by_feature = np.zeros(len(game.problem.features))
    if not sensors:
        return Attribution(Method.LIME, by_feature, None, None, None, 0.0, 1 - LEAST_R_SQUARED, 0, game.score)
    by_reference = linearised.reshape(-1, *game.window.shape).sum(axis=1)
    unusual = by_reference - by_reference.mean(axis=0)
    fitted = held_out = _Samples(np.empty((0, sensors), bool), np.empty(0), 0)
    error, tolerance = math.inf, 0.0
    for growth in GROWTH:
        drawn = _balanced(growth * math.ceil(LEAST_PAIRS / sensors / (sensors + 1)), sensors, rng)
        hands = _deal(game, len(drawn) * sensors, 1, rng).reshape(len(drawn), sensors)
        fitted += _label(
            game, unusual, np.hstack([drawn, ~drawn]).reshape(-1, sensors), np.tile(hands, 2).reshape(-1, 1)
        )
        intercept, weights = _fit(fitted)
        if error > tolerance:  # more held-out samples only while the fit is in doubt
            hands = _deal(game, growth * HELD_OUT_SAMPLES, HELD_OUT_REFERENCES, rng)
            held_out += _label(game, unusual, _draw(len(hands), sensors, rng), hands)
        error, tolerance = _misfit(held_out, intercept, weights, game.scale)
        if error <= tolerance and _is_settled(fitted, intercept, weights, game.scale):
            break
    evaluations = fitted.evaluations + held_out.evaluations
    by_feature[game.varying_features] = weights
    prediction = intercept + float(weights.sum())
    return Attribution(Method.LIME, by_feature, None, None, None, error, tolerance, evaluations, prediction)


def _kernel(distances: Floats) -> Floats:
    return np.exp(-(distances**2) / 2)


def _balanced(repeats: int, sensors: int, rng: np.random.Generator) -> Bools:
    """(sets, rotations, sensors): random sets of every size, each rotated so that all sensors are in it equally often.

    The window itself comes first, as lime expects.
    """
    sizes = np.tile(np.linspace(sensors, 0, min(sensors + 1, MOST_SIZES)).round(), repeats)
    orders = rng.permuted(np.tile(np.arange(sensors), (len(sizes), 1)), axis=1)
    rotations = (orders[:, None, :] + np.arange(sensors)[:, None]) % sensors
    present: Bools = rotations < sizes[:, None, None]
    return present


def _draw(count: int, sensors: int, rng: np.random.Generator) -> Bools:
    chances = (np.arange(count) + rng.random(count)) / count
    return rng.random((count, sensors)) >= chances[:, None]


def _deal(game: Game, hands: int, size: int, rng: np.random.Generator) -> Ints:
    """Hands of references from shuffled decks, which use every reference equally often."""
    size = min(size, len(game.references))
    decks = np.tile(np.arange(len(game.references)), (hands * size // len(game.references) + 1, 1))
    return rng.permuted(decks, axis=1).ravel()[: hands * size].reshape(hands, size)


def _label(game: Game, unusual: Floats, present: Bools, hands: Ints) -> _Samples:
    absent = np.zeros((len(present), game.window.shape[1]), bool)
    absent[:, game.varying_features] = ~present
    # Correcting for how a hand's references differ from the rest leaves each label unbiased and far less noisy.
    corrections = (unusual[hands].mean(axis=1) * absent).sum(axis=1)
    return _Samples(present, game.mean_scores(absent, hands) + corrections, hands.size)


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
    shares = _kernel(samples.distances)
    shares /= shares.sum()
    unexplained = float(shares @ (samples.labels - intercept - samples.present @ weights) ** 2)
    variance = max(float(shares @ (samples.labels - shares @ samples.labels) ** 2), (1e-6 * scale) ** 2)
    return unexplained / variance, max(1 - LEAST_R_SQUARED, (NEGLIGIBLE_MISFIT * scale) ** 2 / variance)


def _is_settled(samples: _Samples, intercept: float, weights: Floats, scale: float) -> bool:
    """Whether another seed would give much the same weights and leader, by the sandwich estimate of the error."""
    sensors = len(weights)
    if sensors < 2:
        return True
    design = np.column_stack([samples.present, np.ones(len(samples.labels))])
    weighted = design * _kernel(samples.distances)[:, None]
    rotations = (samples.labels - design @ np.append(weights, intercept)).reshape(-1, sensors)
    residuals = (rotations - rotations.mean(axis=1, keepdims=True)).reshape(-1, 1)  # what rotations share cancels
    pulls = (weighted * residuals).reshape(-1, 2, sensors, sensors + 1).sum(axis=1)  # a pair is one draw
    influence = pulls.reshape(-1, sensors + 1) @ np.linalg.inv(weighted.T @ design)[:, :sensors]
    first, second = descending(weights)[:2]
    stderr_of_lead = np.linalg.norm(influence[:, first] - influence[:, second])
    leads = weights[first] - weights[second] >= CLEAR_LEAD * stderr_of_lead or stderr_of_lead < 1e-4 * scale
    return bool(leads and np.linalg.norm(influence) <= PRECISION * size_of(weights, scale))
