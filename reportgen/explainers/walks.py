"""Random orders of a window's cells, each walked both ways from one reference window."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.explainers.game import Game
from reportgen.explainers.linearised import shares_of


@dataclass(frozen=True, eq=False)
class Walks:
    references: Ints  # (n,)
    places: Ints  # (n, T·F) in the order; 0 for a cell that does not vary
    gains: Floats  # (n, T·F) what each cell added to the score, averaged over both directions

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def walk(game: Game, references: Ints, rng: np.random.Generator) -> Walks:
    count, players = len(references), len(game.varying_cells)
    places, gains = np.zeros((count, game.window.size), np.int64), np.zeros((count, game.window.size))
    if players:
        places[:, game.varying_cells] = rng.permuted(np.tile(np.arange(players), (count, 1)), axis=1)
        turns = np.vstack([places, players - 1 - places])
        steps = np.take_along_axis(np.diff(game.walks(turns, players, np.tile(references, 2))), turns, axis=1)
        gains[:, game.varying_cells] = (steps[:count] + steps[count:])[:, game.varying_cells] / 2
    return Walks(references, places, gains)


def corrections(game: Game, linearised: Floats, walks: Walks) -> Floats:
    """(n, T, F): each walk's estimate of what the linearised values miss, less the luck of each cell's place.

    A curved score rewards cells in the middle of an order more, or less, than those at its ends. That effect has a
    mean of zero and is much the same for the cells of one sensor or time step, so regression can take it out.
    """
    shape = (len(walks.references), *game.window.shape)
    guesses = linearised[walks.references]
    gaps = (game.gaps[walks.references] * (guesses != 0)).reshape(shape)
    misses = (walks.gains - guesses).reshape(shape)
    profiles = _profiles(len(game.varying_cells))[:, walks.places.reshape(shape)]
    terms = [(guesses.reshape(shape), profile, (1, 2)) for profile in profiles]
    for sizes, profile, pooled in [*terms, (gaps, profiles[0], (1,)), (gaps, profiles[0], (2,))]:
        effect = sizes * profile
        evidence = (effect * (misses - misses.mean(axis=0))).sum(axis=pooled, keepdims=True)
        energy = np.square(sizes).mean(axis=0, keepdims=True).sum(axis=pooled, keepdims=True)
        # Each walk's slope comes from the other walks, so that fitting it adds no bias.
        misses -= effect * (evidence.sum(axis=0) - evidence) / np.maximum((len(misses) - 1) * energy, 1e-100)
    # A walk's misses added up to zero before, and the estimate is complete only if they still do.
    misses -= shares_of(guesses).reshape(shape) * misses.sum(axis=(1, 2), keepdims=True)
    return misses


@cache
def _profiles(players: int) -> Floats:
    """The first even Legendre polynomials of a place, standardised. Walking both ways cancels the odd ones."""
    curves = np.polynomial.legendre.legvander(np.linspace(-1, 1, max(players, 1)), 6).T[2::2]
    standardised: Floats = (curves - curves.mean(axis=1, keepdims=True)) / (curves.std(axis=1, keepdims=True) + 1e-6)
    return standardised
