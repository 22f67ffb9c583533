"""Unbiased estimates of the Shapley values, for much less than an evaluation for each marginal contribution.

A Shapley value is a player's mean marginal contribution over coalitions whose size is uniform (Owen, 1972). One
gradient at a coalition gives a guess at the contributions of all players at once. The guesses are averaged over many
coalitions, and a few true contributions measure what they miss, so the estimate is unbiased however poor they are.
Each coalition comes with its complement, which makes the guesses exact for a quadratic score.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.explainers.game import Game

ESTIMATES = 8  # independent ones in a round; their spread gives the standard errors


@dataclass(frozen=True, eq=False)
class Round:
    estimates: Floats  # (ESTIMATES, players), each adding up to score minus base value
    roughness: Floats  # (players,) how far a single guess misses the true contribution
    evaluations: int


def sample_round(game: Game, pairs: int, trials: int, shares: Floats, rng: np.random.Generator) -> Round:
    """Each estimate guesses at `pairs` coalitions and their complements.

    It tries every varying player at one pair, and shares out `trials` more tries by `shares`, which add up to one.
    """
    players, available = game.varying_players, len(game.references)
    count = ESTIMATES * pairs
    references = rng.permuted(np.tile(np.arange(available), (count // available + 1, 1)), axis=1).ravel()[:count]
    sizes = (len(players) + 1) * (np.arange(count) % pairs + rng.random(count)) / pairs // 2  # of the smaller half
    absent = np.zeros((count, game.players), bool)
    absent[:, players] = rng.permuted(np.arange(len(players)) < sizes[:, None], axis=1)
    guesses = (game.slopes(absent, references) + game.slopes(~absent, references)) / 2
    # How these references differ from the rest is largely known, and can be taken out.
    estimates = (guesses - game.linearised[references]).reshape(ESTIMATES, pairs, -1).mean(axis=1)
    estimates += game.linearised.mean(axis=0)

    tries = np.minimum(1 + (trials * shares[players]).astype(np.int64), pairs)
    tried, firsts = np.repeat(players, tries), np.cumsum(tries) - tries
    # A player's tries are evenly spaced over the sizes, from a random start.
    places = np.arange(len(tried)) - np.repeat(firsts, tries) + np.repeat(rng.random((ESTIMATES, len(tries))), tries, 1)
    at = (places * pairs / np.repeat(tries, tries)).astype(np.int64) + pairs * np.arange(ESTIMATES)[:, None]
    true = sum(_contributions(game, each, references, at, tried) for each in (absent, ~absent)) / 2
    misses = true - guesses[at, tried]
    estimates[:, players] += np.add.reduceat(misses, firsts, axis=1) / tries
    # The total is known. What an estimate lacks of it has a mean of zero, so sharing it out adds no bias.
    estimates += shares * (game.excess - estimates.sum(axis=1, keepdims=True))

    roughness = np.zeros(game.players)
    roughness[players] = np.sqrt(np.add.reduceat(misses.var(axis=0, ddof=1), firsts) / tries)
    return Round(estimates, roughness, 4 * count + 2 * at.size)


def _contributions(game: Game, absent: Bools, references: Ints, at: Ints, tried: Ints) -> Floats:
    """What each tried player adds to the others of coalition `at`."""
    was_absent = absent[at, tried]
    flipped = absent[at.ravel()]
    flipped[np.arange(at.size), np.tile(tried, len(at))] = ~was_absent.ravel()
    before = game.mean_scores(absent, references[:, None])[at]
    after = game.mean_scores(flipped, references[at].reshape(-1, 1)).reshape(at.shape)
    return np.where(was_absent, after - before, before - after)
