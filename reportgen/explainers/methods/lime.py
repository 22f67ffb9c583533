"""LIME (Ribeiro, Singh and Guestrin, 2016): the lime package's weighted linear surrogate, on whole sensors.

A sensor is either the window's or a reference's. As in lime's text explainer, every number of switched features is
equally likely; the kernel is its tabular explainer's. It departs from both in that each sample comes with its
rotations and its complement, which steadies the weights, and in how it settles a near tie for first place.
"""

import math
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.explainers.contract import Explainer, Figure, Naming, Words
from reportgen.explainers.findings import Attribution, Findings
from reportgen.explainers.game import Game
from reportgen.explainers.problem import MOST_SENSORS, size_of
from reportgen.explainers.ranking import descending

LEAST_R_SQUARED = 0.8
NEGLIGIBLE_MISFIT = 0.1  # of the precision scale: a healthy window's score may vary too little for R² to matter
GROWTH = (1, 5, 24)  # samples that each round adds, as a multiple of the first; together they are the budget
# A wide window gets one round, since the samples needed grow with the square of the sensors. Its weights are rougher.
WIDE_PAIRS, WIDE_LEAST_SIZES = 1200, 8
LEAST_PAIRS = 150  # to fit, each against one reference
MOST_SIZES = 25  # evenly spaced, so that samples grow no faster than the number of sensors
HELD_OUT_SAMPLES, HELD_OUT_REFERENCES = 48, 10  # noise in these labels would count against R²
PRECISION = 0.06  # the norm of the weights' standard errors, over their own norm
CLEAR_LEAD = 2.5  # standard errors
REPLAY_SHARE = 0.2  # of the weights' norm: just over three times PRECISION


class Lime(Explainer):
    method, label, short_label = "lime", "LIME", "LIME"
    name, figure = "lime_fit", Figure("lime_r2", replay_share=0.5, is_fit=True)
    replay_tolerance = f"{REPLAY_SHARE:.0%}"

    def estimate(self, game: Game, rng: np.random.Generator) -> Attribution:
        return lime_weights(game, rng)

    def allowed(self, replayed: Attribution, scale: float) -> dict[str, float]:
        return {self.method: REPLAY_SHARE * size_of(replayed.values, scale)}

    def title(self, words: Words) -> str:
        return words.gettext("LIME fit")

    def asks(self, words: Words) -> str:
        return words.gettext(
            "The surrogate’s R² on fresh samples is at least %(limit)s, or its misfit is negligible",
            limit=words.number(LEAST_R_SQUARED, 1),
        )

    def shows(self, words: Words, found: Findings, naming: Naming) -> str:
        fit, limit = words.number(1 - found.lime.error, 3), words.number(LEAST_R_SQUARED, 3)
        if found.lime.converged and 1 - found.lime.error < LEAST_R_SQUARED:
            return words.gettext(
                "R² on fresh samples is %(fit)s, but the score varies so little here that the misfit is negligible.",
                fit=fit,
            )
        return words.gettext("R² on fresh samples is %(fit)s; it must reach %(limit)s.", fit=fit, limit=limit)


@dataclass(frozen=True, eq=False)
class _Samples:
    present: Bools  # (n, varying sensors)
    hands: Ints  # (n, k) the references that each label averages
    labels: Floats

    @property
    def distances(self) -> Floats:
        """From the window, in kernel widths."""
        distances: Floats = np.sqrt((~self.present).mean(axis=1)) / 0.75
        return distances


def _joined(*parts: _Samples) -> _Samples:
    return _Samples(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


class _Labeller:
    def __init__(self, game: Game) -> None:
        by_reference = game.linearised.reshape(-1, *game.shape).sum(axis=1)
        self._game, self._unusual = game, by_reference - by_reference.mean(axis=0)
        self.evaluations = 0

    def __call__(self, present: Bools, hands: Ints) -> _Samples:
        absent = np.zeros((len(present), self._game.window.shape[1]), bool)
        absent[:, self._game.varying_features] = ~present
        # Correcting for how a hand's references differ from the rest leaves each label unbiased and far less noisy.
        corrections = (self._unusual[hands].mean(axis=1) * absent).sum(axis=1)
        self.evaluations += hands.size
        return _Samples(present, hands, self._game.mean_scores(absent, hands) + corrections)


def lime_weights(game: Game, rng: np.random.Generator) -> Attribution:
    """How much each sensor raises the score by being the window's rather than healthy."""
    sensors = len(game.varying_features)
    by_feature = np.zeros(len(game.problem.features))
    if not sensors:
        return Attribution(Lime.method, by_feature, None, None, None, 0.0, 1 - LEAST_R_SQUARED, 0, game.score)
    label = _Labeller(game)
    fitted: list[_Samples] = []
    held_out: list[_Samples] = []
    error, tolerance = math.inf, 0.0
    is_wide = game.problem.is_wide and sensors > MOST_SENSORS
    for growth in GROWTH[:1] if is_wide else GROWTH:
        drawn = _balanced(_sizes(growth, sensors, is_wide), sensors, rng)
        hands = _deal(game, len(drawn) * sensors, 1, rng).reshape(len(drawn), sensors)
        fitted.append(label(np.hstack([drawn, ~drawn]).reshape(-1, sensors), np.tile(hands, 2).reshape(-1, 1)))
        samples = _joined(*fitted)
        intercept, weights, is_settled = (*_fit(samples), True) if is_wide else _settle(samples, label, game.scale)
        if error > tolerance:  # more held-out samples only while the fit is in doubt
            hands = _deal(game, growth * HELD_OUT_SAMPLES, HELD_OUT_REFERENCES, rng)
            held_out.append(label(_draw(len(hands), sensors, rng), hands))
        error, tolerance = _misfit(_joined(*held_out), intercept, weights, game.scale)
        if error <= tolerance and is_settled:
            break
    by_feature[game.varying_features] = weights
    prediction = intercept + float(weights.sum())
    return Attribution(Lime.method, by_feature, None, None, None, error, tolerance, label.evaluations, prediction)


def _settle(samples: _Samples, label: _Labeller, scale: float) -> tuple[float, Floats, bool]:
    """The intercept and weights, and whether another seed would give much the same weights and the same leader."""
    intercept, weights = _fit(samples)
    if len(weights) < 2:
        return intercept, weights, True
    influence = _influence(samples, intercept, weights)
    if not _leads(weights, influence, scale):
        # Each sample gets a twin with the two rivals exchanged, so that nothing but they themselves tells them apart.
        first, second = descending(weights)[:2]
        present, labels = samples.present.copy(), samples.labels.copy()
        present[:, [first, second]] = present[:, [second, first]]
        changed = present[:, first] != present[:, second]
        labels[changed] = label(present[changed], samples.hands[changed]).labels
        samples = _joined(samples, _Samples(present, samples.hands, labels))
        intercept, weights = _fit(samples)
        influence = _influence(samples, intercept, weights).reshape(2, -1, len(weights)).sum(axis=0)
    is_precise = bool(np.linalg.norm(influence) <= PRECISION * size_of(weights, scale))
    return intercept, weights, is_precise and _leads(weights, influence, scale)


def _kernel(distances: Floats) -> Floats:
    return np.exp(-(distances**2) / 2)


def _sizes(growth: int, sensors: int, is_wide: bool) -> Floats:
    """Of the sets that a round adds, evenly spread from all sensors to none."""
    if is_wide:  # the middles of equal parts of the upper half; the complements give the lower
        count = max(WIDE_LEAST_SIZES, WIDE_PAIRS // sensors)
        return (sensors * (1 - (np.arange(count) + 0.5) / count / 2)).round()
    repeats = growth * math.ceil(LEAST_PAIRS / sensors / (sensors + 1))
    return np.tile(np.linspace(sensors, 0, min(sensors + 1, MOST_SIZES)).round(), repeats)


def _balanced(sizes: Floats, sensors: int, rng: np.random.Generator) -> Bools:
    """(sets, rotations, sensors): a random set of each size, rotated so that all sensors are in it equally often."""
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


class _LeastSquares:
    """lime's default, Ridge, would shrink the weights out of score units, and spends most of its time on validation."""

    def fit(self, present: Floats, labels: Floats, sample_weight: Floats) -> None:
        design = np.column_stack([present, np.ones(len(labels))])
        weighted = design.T * sample_weight
        solution = np.linalg.solve(weighted @ design, weighted @ labels)
        self.coef_, self.intercept_ = solution[:-1], solution[-1]

    def predict(self, present: Floats) -> Floats:
        predictions: Floats = present @ self.coef_ + self.intercept_
        return predictions

    def score(self, *_: Floats, sample_weight: Floats) -> None:
        """lime asks for R² on the fitted samples; only the held-out figure is reported."""


def _fit(samples: _Samples) -> tuple[float, Floats]:
    from lime.lime_base import LimeBase

    intercept, terms, _, _ = LimeBase(_kernel).explain_instance_with_data(
        samples.present.astype(np.float64),
        samples.labels[:, None],
        samples.distances,
        label=0,
        num_features=samples.present.shape[1],
        feature_selection="none",
        model_regressor=_LeastSquares(),
    )
    return float(intercept), np.array([weight for _, weight in sorted(terms)])


def _misfit(samples: _Samples, intercept: float, weights: Floats, scale: float) -> tuple[float, float]:
    """1 − R², weighted by the kernel, and how large it may be."""
    shares = _kernel(samples.distances)
    shares /= shares.sum()
    unexplained = float(shares @ (samples.labels - intercept - samples.present @ weights) ** 2)
    variance = max(float(shares @ (samples.labels - shares @ samples.labels) ** 2), (1e-6 * scale) ** 2)
    return unexplained / variance, max(1 - LEAST_R_SQUARED, (NEGLIGIBLE_MISFIT * scale) ** 2 / variance)


def _influence(samples: _Samples, intercept: float, weights: Floats) -> Floats:
    """(draws, sensors) how far each draw pulls each weight. Their norm is the sandwich estimate of the error."""
    sensors = len(weights)
    design = np.column_stack([samples.present, np.ones(len(samples.labels))])
    weighted = design * _kernel(samples.distances)[:, None]
    rotations = (samples.labels - design @ np.append(weights, intercept)).reshape(-1, sensors)
    residuals = (rotations - rotations.mean(axis=1, keepdims=True)).reshape(-1, 1)  # what rotations share cancels
    pulls = (weighted * residuals).reshape(-1, 2, sensors, sensors + 1).sum(axis=1)  # a pair is one draw
    influence: Floats = pulls.reshape(-1, sensors + 1) @ np.linalg.inv(weighted.T @ design)[:, :sensors]
    return influence


def _leads(weights: Floats, influence: Floats, scale: float) -> bool:
    """Whether the first sensor is clearly ahead of every other, or as good as equal to it."""
    first = weights.argmax()
    stderr = np.linalg.norm(influence - influence[:, [first]], axis=0)
    return bool(((weights[first] - weights >= CLEAR_LEAD * stderr) | (stderr < 1e-4 * scale)).all())
