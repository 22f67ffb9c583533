"""LIME (Ribeiro, Singh and Guestrin, 2016): the lime package's weighted linear surrogate, on whole sensors.

A sensor is either the window's or a reference's. As in lime's text explainer, every number of switched features is
equally likely; the kernel is its tabular explainer's. It departs from both in two ways. A sample's label is a mean
over several references. And each sample comes with its complement, so that interactions blur the weights less.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.explainers.game import Game
from reportgen.explainers.ranking import descending
from reportgen.explainers.results import Attribution, Method

LEAST_R_SQUARED = 0.8
NEGLIGIBLE_MISFIT = 0.05  # of the precision scale: a healthy window's score may vary too little for R² to matter
GROWTH = (1, 4, 16)  # of the samples in each round; the last is the budget
FITTED_PAIRS, FITTED_REFERENCES = 64, 3
HELD_OUT_SAMPLES, HELD_OUT_REFERENCES = 48, 10  # noise in these labels would count against R²
CLEAR_LEAD = 2.5  # standard errors


@dataclass(frozen=True, eq=False)
class _Samples:
    present: Bools  # (n, varying sensors)
    labels: Floats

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
    evaluations = 0
    for growth in GROWTH:
        drawn = _draw(growth * max(FITTED_PAIRS, 3 * sensors), sensors, rng)
        drawn[0] = True  # lime expects the window itself first
        hands = _deal(game, len(drawn), FITTED_REFERENCES, rng)
        fitted = _label(game, unusual, np.vstack([drawn, ~drawn]), np.vstack([hands, hands]))
        intercept, weights = _fit(fitted)
        held_out_hands = _deal(game, growth * HELD_OUT_SAMPLES, HELD_OUT_REFERENCES, rng)
        held_out = _label(game, unusual, _draw(len(held_out_hands), sensors, rng), held_out_hands)
        evaluations += 2 * hands.size + held_out_hands.size
        error, tolerance = _misfit(held_out, intercept, weights, game.scale)
        if error <= tolerance and _lead_is_settled(fitted, intercept, weights, game.scale):
            break
    by_feature[game.varying_features] = weights
    prediction = intercept + float(weights.sum())
    return Attribution(Method.LIME, by_feature, None, None, None, error, tolerance, evaluations, prediction)


def _kernel(distances: Floats) -> Floats:
    return np.exp(-(distances**2) / 2)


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
    return _Samples(present, game.mean_scores(game.cells_of(absent), hands) + corrections)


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


def _lead_is_settled(samples: _Samples, intercept: float, weights: Floats, scale: float) -> bool:
    """Whether another seed is unlikely to name another leading sensor, by the sandwich estimate of the error."""
    if len(weights) < 2:
        return True
    first, second = descending(weights)[:2]
    design = np.column_stack([samples.present, np.ones(len(samples.labels))])
    weighted = design * _kernel(samples.distances)[:, None]
    contrast = np.zeros(design.shape[1])
    contrast[[first, second]] = 1, -1
    residuals = samples.labels - design @ np.append(weights, intercept)
    by_pair = (weighted @ np.linalg.solve(weighted.T @ design, contrast) * residuals).reshape(2, -1).sum(axis=0)
    stderr = np.linalg.norm(by_pair) * len(by_pair) / (len(by_pair) - len(weights))
    return bool(weights[first] - weights[second] >= CLEAR_LEAD * stderr or stderr < 1e-4 * scale)
