"""Integrated Gradients (Sundararajan, Taly and Yan, 2017), averaged over straight paths from all references.

It departs from the paper in using Gauss-Legendre nodes, and in adding them only to the paths that need them.
"""

from functools import cache

import numpy as np

from reportgen.arrays import Floats, Ints, Singles
from reportgen.explainers.contract import Explainer, Figure, Naming, Words
from reportgen.explainers.findings import Attribution, Findings
from reportgen.explainers.game import Game, without_overflow
from reportgen.explainers.problem import Problem, size_of

TOLERANCE = 0.005
NODES = (3, 5, 8, 16, 32, 64, 128, 256, 512)  # on a path; an absolute error's kinks can need them all
BATCH = 500  # windows
REPLAY_SHARE = 0.02  # of the values' norm


class IntegratedGradients(Explainer):
    method, label, short_label = "ig", "Integrated Gradients", "IG"
    name, figure = "ig_completeness", Figure("ig_residual", replay_share=1.0)
    replay_tolerance = f"{REPLAY_SHARE:.0%}"

    def estimate(self, game: Game, rng: np.random.Generator) -> Attribution:
        return _along_paths(game)

    def allowed(self, replayed: Attribution, scale: float) -> dict[str, float]:
        return {self.method: REPLAY_SHARE * size_of(replayed.values, scale)}

    def title(self, words: Words) -> str:
        return words.gettext("IG completeness")

    def asks(self, words: Words) -> str:
        return words.gettext(
            "The attributions add up to score minus base value, within %(limit)s", limit=words.percent(TOLERANCE, 1)
        )

    def shows(self, words: Words, found: Findings, naming: Naming) -> str:
        figures = self.error_and_limit(words, found)
        return words.gettext("%(error)s of the rise is unaccounted for; the limit is %(limit)s.", **figures)


def ig_values(problem: Problem, window: Singles) -> Attribution:
    return _along_paths(Game(problem, window))


def _along_paths(game: Game) -> Attribution:
    problem = game.problem
    rises = game.score - problem.reference_scores
    paths = np.zeros_like(game.gaps)
    unfinished = np.arange(len(paths))
    evaluations = 0
    for nodes in NODES[:-2] if problem.by_cell else NODES:  # format 1 stopped at 128
        paths[unfinished] = _integrate(game, unfinished, nodes)
        evaluations += nodes * len(unfinished)
        # Each path answers for its own residual, so that errors of opposite sign cannot hide each other.
        residuals = np.abs(paths.sum(axis=1) - rises) / game.scale
        if residuals.mean() <= TOLERANCE:
            break
        unfinished = np.flatnonzero(residuals > TOLERANCE / 2)
    cells = paths.mean(axis=0).reshape(game.window.shape)
    return Attribution(
        method=IntegratedGradients.method,
        by_feature=cells.sum(axis=0),
        cells=cells,
        feature_stderr=None,
        cell_stderr=None,
        error=float(residuals.mean()),
        tolerance=TOLERANCE,
        evaluations=evaluations,
        prediction=problem.base_value + float(cells.sum()),
    )


def _integrate(game: Game, references: Ints, nodes: int) -> Floats:
    fractions, weights = _quadrature(nodes)
    gaps = game.gaps[references]
    slopes = np.zeros_like(gaps)
    together = max(1, BATCH // len(references))
    for start in range(0, nodes, together):
        points = game.references[references] + fractions[start : start + together, None, None] * gaps
        gradients = game.problem.scorer.gradients(points.astype(np.float32).reshape(-1, *game.window.shape))
        slopes += np.tensordot(weights[start : start + together], gradients.reshape(points.shape), axes=1)
    return without_overflow(slopes * gaps)


@cache
def _quadrature(nodes: int) -> tuple[Floats, Floats]:
    points, weights = np.polynomial.legendre.leggauss(nodes)
    return (points + 1) / 2, weights / 2
