"""Interventional Shapley values of a window's cells or, in a large window, of spans of them."""

import math

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.explainers.contract import Explainer, Figure, Naming, Words
from reportgen.explainers.findings import Attribution, Findings
from reportgen.explainers.game import Game, shares_of
from reportgen.explainers.methods.marginals import ESTIMATES, sample_round
from reportgen.explainers.problem import Problem, size_of

# The norm of the players' standard errors must be within the first of these, and within one of the others.
PRECISION = 0.01  # of the precision scale
CELL_PRECISION = 0.025  # of the norm of the values
SPAN_PRECISION = 0.0125  # the same where a player is many cells, since errors then no longer average out in a sensor
PAIRS, TRIALS = 12, 60  # for each estimate of the first round; later rounds are multiples of it
BUDGET = 300  # first rounds
REPLAY_STANDARD_ERRORS = 3


class Shap(Explainer):
    method, label, short_label = "shap", "SHAP", "SHAP"
    name, figure = "shap_precision", Figure("shap_error", replay_share=1.0)
    replay_tolerance = f"{REPLAY_STANDARD_ERRORS} standard errors"

    def estimate(self, game: Game, rng: np.random.Generator) -> Attribution:
        return sample_shap(game, rng)

    def arrays(self, attribution: Attribution) -> dict[str, Floats]:
        assert attribution.cell_stderr is not None
        return {"shap": attribution.values, "shap_stderr": attribution.cell_stderr}

    def allowed(self, replayed: Attribution, scale: float) -> dict[str, float]:
        # Sharing a player's error among its cells shrinks the norm.
        stderr = max(replayed.error, replayed.tolerance) * scale / math.sqrt(max(replayed.span - 1, 1))
        return {"shap": REPLAY_STANDARD_ERRORS * stderr, "shap_stderr": math.sqrt(2) * stderr}  # two within the limit

    def title(self, words: Words) -> str:
        return words.gettext("SHAP precision")

    def asks(self, words: Words) -> str:
        return words.gettext(
            "The standard error is within %(limit)s of score minus base value, and small beside the values",
            limit=words.percent(PRECISION),
        )

    def shows(self, words: Words, found: Findings, naming: Naming) -> str:
        figures = self.error_and_limit(words, found)
        return words.gettext("The standard error is %(error)s; the limit is %(limit)s.", **figures)


def shap_values(problem: Problem, window: Singles, rng: np.random.Generator) -> Attribution:
    return sample_shap(Game(problem, window), rng)


def sample_shap(game: Game, rng: np.random.Generator) -> Attribution:
    """Rounds of sampling, each weighted by its size, until the precision is reached or the budget is spent."""
    if not len(game.varying_players):
        nothing = np.zeros(game.players + game.shape[1])
        return _attribution(game, nothing, nothing, 0)
    shares = shares_of(np.abs(game.linearised).mean(axis=0, keepdims=True))[0]
    total, variance = np.zeros((2, game.players + game.shape[1]))  # of the players, then the sensors
    size, spent, squares, evaluations = 1, 0, 0, len(game.references)
    while True:
        sampled = sample_round(game, size * PAIRS, size * TRIALS, shares, rng)
        estimates = np.hstack([sampled.estimates, sampled.estimates.reshape(-1, *game.shape).sum(axis=1)])
        total += size * estimates.mean(axis=0)
        variance += size**2 * estimates.var(axis=0, ddof=1) / ESTIMATES
        spent, squares, evaluations = spent + size, squares + size**2, evaluations + sampled.evaluations
        # Student's t over the normal quantile, so that two standard errors cover 95% even after one round.
        freedom = (ESTIMATES - 1) * spent**2 / squares
        widening = 1 + 1.25 / freedom + 1.53 / freedom**2
        result = _attribution(game, total / spent, widening * np.sqrt(variance) / spent, evaluations)
        if result.converged or spent >= BUDGET:
            return result
        # An early round overstates what is needed, so go only part of the way and look again.
        size = min(math.ceil(spent * (min((result.error / result.tolerance) ** 1.5, 5) - 1)), BUDGET - spent)
        if sampled.roughness.any():  # true contributions are tried where the guesses miss most
            shares = 0.2 * shares + 0.8 * shares_of(sampled.roughness[None])[0]


def _attribution(game: Game, values: Floats, stderr: Floats, evaluations: int) -> Attribution:
    players, span = game.players, game.problem.span
    cells = game.spread(values[:players])
    relative = CELL_PRECISION if span == 1 else SPAN_PRECISION
    return Attribution(
        method=Shap.method,
        by_feature=cells.sum(axis=0),
        cells=cells,
        feature_stderr=stderr[players:],
        cell_stderr=game.spread(stderr[:players]),
        error=float(np.linalg.norm(stderr[:players])) / game.scale,
        tolerance=min(PRECISION, relative * size_of(values[:players], game.scale) / game.scale),
        evaluations=evaluations,
        prediction=game.problem.base_value + float(cells.sum()),
        span=span,
    )
