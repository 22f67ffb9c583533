"""Interventional Shapley values of a window's cells.

Permutation sampling (Castro, Gómez and Tejada, 2009), with each order also walked in reverse (Mitchell, Cooper, Frank
and Holmes, 2022). It departs from them in two ways. Each reference window gets its own order. And the walks only
correct the values of a linearised network, which are cheap for every reference, so a few references are enough: a
control variate, which leaves the estimate unbiased however poor the linearisation is.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.explainers.contract import Explainer, Figure, Naming, Subject, Words
from reportgen.explainers.findings import Attribution, Findings
from reportgen.explainers.game import Game
from reportgen.explainers.linearised import linearised_values
from reportgen.explainers.problem import Problem, size_of
from reportgen.explainers.walks import Walks, corrections, walk

# The norm of the cells' standard errors must be within both of these.
PRECISION = 0.01  # of the precision scale
CELL_PRECISION = 0.025  # of the norm of the values
LEAST_PAIRS = 8
BUDGET_PAIRS = 2000
REPLAY_STANDARD_ERRORS = 3


class Shap(Explainer):
    method, label, short_label = "shap", "SHAP", "SHAP"
    name, figure = "shap_precision", Figure("shap_error", replay_share=0.75)
    replay_tolerance = f"{REPLAY_STANDARD_ERRORS} standard errors"

    def estimate(self, subject: Subject, rng: np.random.Generator) -> Attribution:
        return sample_shap(subject.game, subject.linearised, rng)

    def arrays(self, attribution: Attribution) -> dict[str, Floats]:
        assert attribution.cell_stderr is not None
        return {"shap": attribution.values, "shap_stderr": attribution.cell_stderr}

    def allowed(self, replayed: Attribution, scale: float) -> dict[str, float]:
        stderr = max(replayed.error, replayed.tolerance) * scale
        return {"shap": REPLAY_STANDARD_ERRORS * stderr, "shap_stderr": stderr}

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


@dataclass(frozen=True, eq=False)
class _Correction:
    """What the walks add to the linearised values. Each array holds the cells, then the sensors."""

    mean: Floats
    variance: Floats  # of the mean
    freedom: int
    pairs: int


def shap_values(problem: Problem, window: Singles, rng: np.random.Generator) -> Attribution:
    game = Game(problem, window)
    return sample_shap(game, linearised_values(game), rng)


def sample_shap(game: Game, linearised: Floats, rng: np.random.Generator) -> Attribution:
    queue = rng.permutation(len(game.references))

    def misses(walks: Walks) -> Floats:
        cells = corrections(game, linearised, walks)
        return np.hstack([cells.reshape(len(cells), -1), cells.sum(axis=1)])

    walks = walk(game, queue[:LEAST_PAIRS], rng)
    while (count := len(walks.references)) >= LEAST_PAIRS:
        result = _attribution(game, linearised, _from_sample(misses(walks)))
        if result.converged:
            return result
        if count == len(queue):
            break
        # A small sample overstates what is needed, so go only part of the way and look again.
        needed = count * min((result.error / result.tolerance) ** 1.4, 3)
        walks += walk(game, queue[count : math.ceil(needed) + 1], rng)
    for correction in _from_passes(misses(walks), lambda: misses(walk(game, queue, rng))):
        result = _attribution(game, linearised, correction)
        if result.converged:
            break
    return result


def _from_sample(misses: Floats) -> _Correction:
    # No finite-population factor: most of the variance is between orders, which walking every reference leaves.
    count = len(misses)
    return _Correction(misses.mean(axis=0), misses.var(axis=0, ddof=1) / count, count - 1, count)


def _from_passes(first: Floats, next_pass: Callable[[], Floats]) -> Iterator[_Correction]:
    """Whole passes over the references, until the budget is spent. Only the spread within a reference counts now."""
    references = len(first)
    total, squares = np.zeros_like(first), np.zeros_like(first)
    for passes in range(2, max(2, BUDGET_PAIRS // references) + 1):
        change = next_pass() - first
        total += change
        squares += change**2
        freedom = references * (passes - 1)
        if freedom >= LEAST_PAIRS - 1:
            variance = np.maximum(squares - total**2 / passes, 0).sum(axis=0) / freedom / (passes * references)
            yield _Correction((first + total / passes).mean(axis=0), variance, freedom, passes * references)


def _attribution(game: Game, linearised: Floats, correction: _Correction) -> Attribution:
    size, players = game.window.size, len(game.varying_cells)
    cells = (linearised.mean(axis=0) + correction.mean[:size]).reshape(game.window.shape)
    # Student's t over the normal quantile, so that two standard errors cover 95% even after a few walks.
    widening = 1 + 1.25 / correction.freedom + 1.53 / correction.freedom**2
    stderr = widening * np.sqrt(correction.variance)
    return Attribution(
        method=Shap.method,
        by_feature=cells.sum(axis=0),
        cells=cells,
        feature_stderr=stderr[size:],
        cell_stderr=stderr[:size].reshape(cells.shape),
        error=float(np.linalg.norm(stderr[:size])) / game.scale,
        tolerance=min(PRECISION, CELL_PRECISION * size_of(cells, game.scale) / game.scale),
        evaluations=2 + len(linearised) + players + 2 * correction.pairs * max(players - 1, 0),
        prediction=game.problem.base_value + float(cells.sum()),
    )
