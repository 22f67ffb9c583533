"""Interventional Shapley values of a window's cells.

Permutation sampling (Castro, Gómez and Tejada, 2009) with each order also walked in reverse (Mitchell, Cooper, Frank
and Holmes, 2022). It departs from them in giving each reference window its own order, and in walking only a sample of
the references while a linear model of the reconstruction error, which is known for all of them, corrects the sample.
"""

import math

import numpy as np

from reportgen.arrays import Floats, Ints, Singles
from reportgen.explainers.game import Game
from reportgen.explainers.problem import Problem
from reportgen.explainers.results import Attribution, Method

CELL_PRECISION = 0.02  # the norm of the standard errors over the norm of the values
PRECISION = 0.01  # the same norm over the precision scale
FIRST_PAIRS = 10
BUDGET_PAIRS = 4000


def shap_values(problem: Problem, window: Singles, rng: np.random.Generator) -> Attribution:
    game = Game(problem, window)
    references, players = len(game.references), len(game.varying_cells)
    if not players:
        return _attribution(game, np.zeros(0), np.zeros((1, 0)), 0)
    gaps = game.gaps[:, game.varying_cells]
    guess = _linearised_values(game)
    queue = rng.permutation(references)
    walked = np.empty((0, players))
    wanted = FIRST_PAIRS
    while wanted <= references:
        walked = np.vstack([walked, _walk_pairs(game, queue[len(walked) : wanted], rng)])
        result = _attribution(game, *_from_sample(walked, queue[:wanted], guess, gaps), wanted)
        if result.converged:
            return result
        if wanted == references:
            break
        wanted = min(references, math.ceil(1.1 * wanted * (result.error / result.tolerance) ** 2) + 1)
    first = np.vstack([walked, _walk_pairs(game, queue[len(walked) :], rng)])
    total, squares, passes = first, first**2, 1
    while True:
        latest = _walk_pairs(game, queue, rng)
        total, passes = total + latest, passes + 1
        squares = squares + latest**2
        spread = np.sqrt(np.maximum(squares - total**2 / passes, 0) / (passes * (passes - 1))) / references
        result = _attribution(game, total.mean(axis=0) / passes, spread, passes * references)
        if passes * references >= FIRST_PAIRS and (result.converged or passes * references >= BUDGET_PAIRS):
            return result


def _walk_pairs(game: Game, references: Ints, rng: np.random.Generator) -> Floats:
    players = len(game.varying_cells)
    forward = rng.permuted(np.tile(np.arange(players), (len(references), 1)), axis=1)
    places = np.vstack([forward, players - 1 - forward])
    turns = np.zeros((len(places), game.window.size), np.int64)
    turns[:, game.varying_cells] = places
    gains = np.take_along_axis(np.diff(game.walks(turns, players, np.tile(references, 2))), places, axis=1)
    return (gains[: len(references)] + gains[len(references) :]) / 2


def _linearised_values(game: Game) -> Floats:
    def errors(windows: Singles) -> Singles:
        return windows - game.problem.scorer.reconstruct(windows.reshape(-1, *game.window.shape)).reshape(windows.shape)

    gaps = game.gaps[:, game.varying_cells]
    halfway = (game.references + game.window.ravel()) / 2
    centre = halfway.mean(axis=0)
    known = errors(np.vstack([centre, halfway]))
    bumps = np.sqrt((gaps**2).mean(axis=0)) / 4
    slopes = np.empty_like(gaps)
    for rows in game.batches(len(bumps)):
        cells = game.varying_cells[rows]
        bumped = np.tile(centre, (len(cells), 1))
        bumped[np.arange(len(cells)), cells] += bumps[rows]
        slopes[:, rows] = known[1:] @ (errors(bumped) - known[0]).T / bumps[rows]
    return 2 / game.window.size * slopes * gaps


def _from_sample(walked: Floats, sampled: Ints, guess: Floats, gaps: Floats) -> tuple[Floats, Floats]:
    count = len(walked)
    misses, steps = walked - guess[sampled], gaps[sampled]
    terms = np.stack([misses, steps, misses * steps, steps**2])
    sums = terms.sum(axis=1, keepdims=True)
    miss, step, product, square = np.concatenate([sums / count, (sums - terms) / (count - 1)], axis=1)
    slope = product / (square + 1e-3 * (gaps**2).mean(axis=0))
    estimates = guess.mean(axis=0) + miss + slope * (gaps.mean(axis=0) - step)
    return estimates[0], (estimates[1:] - estimates[1:].mean(axis=0)) * math.sqrt((count - 1) / count)


def _attribution(game: Game, values: Floats, spread: Floats, pairs: int) -> Attribution:
    variance = (spread**2).sum(axis=0)
    if variance.any():
        shares = variance / variance.sum()
        values = values + shares * (game.excess - values.sum())
    cells, deviations = np.zeros(game.window.size), np.zeros((len(spread), game.window.size))
    cells[game.varying_cells], deviations[:, game.varying_cells] = values, spread
    cells, deviations = cells.reshape(game.window.shape), deviations.reshape(-1, *game.window.shape)
    stderr = np.linalg.norm(deviations, axis=0)
    size = max(float(np.linalg.norm(cells)) / game.scale, cells.size**-0.5)
    return Attribution(
        method=Method.SHAP,
        by_feature=cells.sum(axis=0),
        cells=cells,
        feature_stderr=np.linalg.norm(deviations.sum(axis=1), axis=0),
        cell_stderr=stderr,
        error=float(np.linalg.norm(stderr)) / game.scale,
        tolerance=min(PRECISION, CELL_PRECISION * size),
        evaluations=2 * pairs * max(len(values) - 1, 0),
        prediction=game.problem.base_value + float(cells.sum()),
    )
