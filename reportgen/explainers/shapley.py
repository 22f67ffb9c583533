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

from reportgen.arrays import Floats, Ints, Singles
from reportgen.explainers.game import Game
from reportgen.explainers.linearised import linearised_values
from reportgen.explainers.problem import Problem, size_of
from reportgen.explainers.results import Attribution, Method

# The norm of the cells' standard errors must be within both of these.
PRECISION = 0.01  # of the precision scale
CELL_PRECISION = 0.025  # of the norm of the values
LEAST_PAIRS = 8
BUDGET_PAIRS = 2000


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

    def misses(references: Ints) -> Floats:
        cells = _walk_both_ways(game, references, rng) - linearised[references]
        return np.hstack([cells, cells.reshape(-1, *game.window.shape).sum(axis=1)])

    sample = misses(queue[:LEAST_PAIRS])
    while len(sample) >= LEAST_PAIRS:
        result = _attribution(game, linearised, _from_sample(sample))
        if result.converged:
            return result
        if len(sample) == len(queue):
            break
        needed = math.ceil(len(sample) * min((result.error / result.tolerance) ** 2, 3))
        sample = np.vstack([sample, misses(queue[len(sample) : needed + 1])])
    for correction in _from_passes(sample, lambda: misses(queue)):
        result = _attribution(game, linearised, correction)
        if result.converged:
            break
    return result


def _walk_both_ways(game: Game, references: Ints, rng: np.random.Generator) -> Floats:
    """(n, T·F): what each cell adds to the score in a random order and its reverse, from each reference."""
    count, players = len(references), len(game.varying_cells)
    values = np.zeros((count, game.window.size))
    if players:
        forward = rng.permuted(np.tile(np.arange(players), (count, 1)), axis=1)
        places = np.vstack([forward, players - 1 - forward])
        turns = np.zeros((2 * count, game.window.size), np.int64)
        turns[:, game.varying_cells] = places
        gains = np.take_along_axis(np.diff(game.walks(turns, players, np.tile(references, 2))), places, axis=1)
        values[:, game.varying_cells] = (gains[:count] + gains[count:]) / 2
    return values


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
        method=Method.SHAP,
        by_feature=cells.sum(axis=0),
        cells=cells,
        feature_stderr=stderr[size:],
        cell_stderr=stderr[:size].reshape(cells.shape),
        error=float(np.linalg.norm(stderr[:size])) / game.scale,
        tolerance=min(PRECISION, CELL_PRECISION * size_of(cells, game.scale) / game.scale),
        evaluations=2 + len(linearised) + players + 2 * correction.pairs * max(players - 1, 0),
        prediction=game.problem.base_value + float(cells.sum()),
    )
