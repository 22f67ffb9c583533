"""A cheap first guess at the Shapley values against each reference, which SHAP and LIME use as a control variate."""

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.explainers.game import Game, without_overflow


def linearised_values(game: Game) -> Floats:
    """(R, T·F) values for each reference, exact when the reconstruction error is linear in the window.

    The score is then quadratic, and a cell's value is its gap times the score's slope halfway to the reference.
    """

    def errors(windows: Singles) -> Singles:
        return windows - game.problem.scorer.reconstruct(windows.reshape(-1, *game.window.shape)).reshape(windows.shape)

    halfway = (game.references + game.window.ravel()) / 2
    centre = halfway.mean(axis=0)
    known = errors(np.vstack([centre, halfway]))
    bumps = np.sqrt(np.square(game.gaps).mean(axis=0)) / 4
    slopes = np.zeros_like(game.gaps)
    for rows in game.batches(len(game.varying_cells)):
        cells = game.varying_cells[rows]
        bumped = np.tile(centre, (len(cells), 1))
        bumped[np.arange(len(cells)), cells] += bumps[cells]
        slopes[:, cells] = known[1:] @ (errors(bumped) - known[0]).T / bumps[cells]
    values: Floats = 2 / game.window.size * slopes * game.gaps
    # With each reference's values adding up as its walks do, every estimate is complete.
    shortfall = game.score - game.problem.reference_scores - values.sum(axis=1)
    values += shares_of(np.where(values.any(axis=1, keepdims=True), values, game.gaps)) * shortfall[:, None]
    return without_overflow(values)


def shares_of(values: Floats) -> Floats:
    """Each value's share of its row, by size."""
    sizes = np.abs(values)
    shares: Floats = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-100)
    return shares
