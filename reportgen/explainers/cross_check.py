"""The stock methods, run on our scorer and compared with our values."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Protocol

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.explainers.findings import Attribution, CrossCheck, Findings, StockMethod
from reportgen.explainers.game import Game
from reportgen.explainers.problem import Problem, size_of
from reportgen.explainers.ranking import leading_of
from reportgen.explainers.seeding import rng_for
from reportgen.network.scorer import Differentiable

PERMUTATION_PRECISION = 0.03  # its own relative L2 standard error
LEAST_ROUNDS = 5
BUDGET_ROUNDS = 200
GROUP = 10  # references
MASKS_AT_ONCE = 200
ZERO_BASELINE_STEPS = 50
TABULAR_FEATURES = 10
TABULAR_SAMPLES = 5000


class ShapClaim(Protocol):
    """A window and the SHAP values claimed for it, whether freshly computed or read from a run."""

    @property
    def engine(self) -> str: ...
    @property
    def cycle(self) -> int: ...
    @property
    def window(self) -> Singles: ...
    @property
    def shap(self) -> Attribution: ...


def cross_check(problem: Problem, differentiable: Differentiable, explanation: Findings) -> tuple[CrossCheck, ...]:
    game = Game(problem, explanation.window)
    return (
        confirm_by_permutation(problem, explanation),
        _kernel(game, explanation),
        _lime_tabular(game, explanation),
        _zero_baseline(game, differentiable, explanation),
    )


def confirm_by_permutation(problem: Problem, explanation: ShapClaim) -> CrossCheck:
    """Run shap.PermutationExplainer, with its own masker, until it is precise enough to contradict us."""
    game = Game(problem, explanation.window)
    model = _FlatModel(game)
    rounds = []
    with _seeded_globally(explanation, StockMethod.PERMUTATION) as seed:
        for answer in islice(_permutation_rounds(game, model, seed), BUDGET_ROUNDS):
            rounds.append(answer)
            if len(rounds) >= LEAST_ROUNDS:
                cells = np.mean(rounds, axis=0)
                size = size_of(cells, game.scale)
                stderr = float(np.linalg.norm(np.std(rounds, axis=0, ddof=1))) / len(rounds) ** 0.5 / size
                if stderr <= PERMUTATION_PRECISION:
                    break
    check = _compare(game, StockMethod.PERMUTATION, cells, explanation.shap, model.evaluations)
    allowed = 2 * float(np.hypot(stderr, explanation.shap.error * game.scale / size)) + 1e-3  # and float32 rounding
    return replace(check, allowed=allowed, confirmed=stderr <= PERMUTATION_PRECISION and check.distance <= allowed)


def _permutation_rounds(game: Game, model: "_FlatModel", seed: int) -> Iterator[Floats]:
    """An explainer uses one order for all its references, so several with a few references each err far less."""
    import shap

    groups = [game.references[start : start + GROUP] for start in range(0, len(game.references), GROUP)]
    explainers = []
    for group in groups:
        masker = shap.maskers.Independent(group)
        # Delta masking holds all of an order's windows at once, and takes seconds to compile.
        masker.supports_delta_masking = False
        explainers.append(shap.PermutationExplainer(model, masker, seed=seed))
    # This many evaluations buy one order and its reverse.
    options = {"max_evals": 2 * len(game.varying_cells) + 1, "batch_size": MASKS_AT_ONCE, "silent": True}
    while True:
        answers = [explainer(game.window.reshape(1, -1), **options).values[0] for explainer in explainers]
        yield np.average(answers, axis=0, weights=[len(group) for group in groups])


def _kernel(game: Game, explanation: Findings) -> CrossCheck:
    """KernelExplainer on switches for the cells: the same game, without its gigabytes of masked windows."""
    import shap

    evaluations = 0

    def mean_scores(switches: Floats) -> Floats:
        nonlocal evaluations
        evaluations += len(switches) * len(game.references)
        return game.mean_scores(switches == 0)

    switched_on = np.zeros(game.window.size)
    switched_on[game.varying_cells] = 1
    with _seeded_globally(explanation, StockMethod.KERNEL):
        explainer = shap.KernelExplainer(mean_scores, np.zeros((1, game.window.size)))
        cells = explainer.shap_values(switched_on, l1_reg=False, silent=True)
    return _compare(game, StockMethod.KERNEL, cells, explanation.shap, evaluations)


def _lime_tabular(game: Game, explanation: Findings) -> CrossCheck:
    from lime.lime_tabular import LimeTabularExplainer

    model = _FlatModel(game)
    explainer = LimeTabularExplainer(
        game.references.astype(np.float64), mode="regression", random_state=_seed(explanation, StockMethod.LIME_TABULAR)
    )
    answer = explainer.explain_instance(
        game.window.ravel().astype(np.float64), model, num_features=TABULAR_FEATURES, num_samples=TABULAR_SAMPLES
    )
    cells = np.zeros(game.window.size)
    for cell, weight in answer.local_exp[1]:  # for regression, label 0 holds the same weights negated
        cells[cell] = weight
    check = _compare(game, StockMethod.LIME_TABULAR, cells, explanation.lime, model.evaluations)
    return replace(check, r_squared=float(answer.score))


def _zero_baseline(game: Game, differentiable: Differentiable, explanation: Findings) -> CrossCheck:
    fractions = np.linspace(0, 1, ZERO_BASELINE_STEPS + 1, dtype=np.float32)
    gradients = differentiable.gradients(fractions[:, None, None] * game.window).astype(np.float64)
    cells = np.trapezoid(gradients, fractions, axis=0) * game.window
    return _compare(game, StockMethod.ZERO_BASELINE, cells, explanation.ig, len(fractions))


class _FlatModel:
    """The scorer as the stock methods call it, on rows of cells."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.evaluations = 0

    def __call__(self, rows: Floats) -> Floats:
        self.evaluations += len(rows)
        return self.game.problem.scorer.scores(np.asarray(rows, np.float32).reshape(-1, *self.game.window.shape))


def _compare(game: Game, method: StockMethod, values: Floats, ours: Attribution, evaluations: int) -> CrossCheck:
    cells = np.asarray(values, np.float64).reshape(game.window.shape)
    by_feature = cells.sum(axis=0)
    feature_distance = _distance(game, by_feature, ours.by_feature)
    return CrossCheck(
        method=method,
        compared_with=ours.method,
        cells=cells,
        leading_features=leading_of(by_feature, game.problem.features),
        distance=feature_distance if ours.cells is None else _distance(game, cells, ours.cells),
        feature_distance=feature_distance,
        evaluations=evaluations,
    )


def _distance(game: Game, theirs: Floats, ours: Floats) -> float:
    return float(np.linalg.norm(theirs - ours)) / size_of(ours, game.scale)


def _seed(explanation: ShapClaim, method: StockMethod) -> int:
    return int(rng_for(explanation.engine, explanation.cycle, method).integers(2**32))


@contextmanager
def _seeded_globally(explanation: ShapClaim, method: StockMethod) -> Iterator[int]:
    """shap draws from numpy's global generator, which the caller's notebook may be using too."""
    state = np.random.get_state()
    seed = _seed(explanation, method)
    np.random.seed(seed)
    try:
        yield seed
    finally:
        np.random.set_state(state)
