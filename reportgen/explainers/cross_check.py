"""The stock methods, run on our scorer and compared with our values."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Protocol

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.explainers.findings import Attribution, CrossCheck, Findings, StockMethod
from reportgen.explainers.game import Game
from reportgen.explainers.problem import Problem, size_of
from reportgen.explainers.ranking import leading_of
from reportgen.explainers.seeding import rng_for, seeded_globally
from reportgen.progress import SILENT, Progress

PERMUTATION_PRECISION = 0.03  # its own relative L2 standard error
LEAST_ROUNDS = 5
BUDGET_ROUNDS = 200
GROUP = 10  # references
MASKS_AT_ONCE = 200
ZERO_BASELINE_STEPS = 50
TABULAR_FEATURES = 10
TABULAR_SAMPLES = 5000
_FROM_WINDOW = -1.0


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


def stock_answers(problem: Problem, explanation: Findings, progress: Progress = SILENT) -> tuple[CrossCheck, ...]:
    game = Game(problem, explanation.window)
    return (
        confirm_by_permutation(problem, explanation, progress),
        _kernel(game, explanation, progress),
        _lime_tabular(game, explanation),
        _zero_baseline(game, explanation),
    )


def confirm_by_permutation(problem: Problem, explanation: ShapClaim, progress: Progress = SILENT) -> CrossCheck:
    """Run shap.PermutationExplainer, with its own masker, until it is precise enough to contradict us."""
    game = Game(problem, explanation.window)
    model = _SourcedModel(game)
    rounds, seed = [], _seed(explanation, StockMethod.PERMUTATION)
    with seeded_globally(seed):
        for answer in islice(_permutation_rounds(game, model, seed), BUDGET_ROUNDS):
            rounds.append(answer)
            if len(rounds) >= LEAST_ROUNDS:
                values = np.mean(rounds, axis=0)
                size = size_of(values, game.scale)
                stderr = float(np.linalg.norm(np.std(rounds, axis=0, ddof=1))) / len(rounds) ** 0.5 / size
                needed = math.ceil(len(rounds) * max(1, stderr / PERMUTATION_PRECISION) ** 2)
                progress.step("PermutationExplainer", len(rounds), min(needed, BUDGET_ROUNDS))
                if stderr <= PERMUTATION_PRECISION:
                    break
    check = _compare(game, StockMethod.PERMUTATION, game.spread(values), explanation.shap, model.evaluations)
    allowed = 2 * float(np.hypot(stderr, explanation.shap.error * game.scale / size)) + 1e-3  # and float32 rounding
    return replace(check, allowed=allowed, confirmed=stderr <= PERMUTATION_PRECISION and check.distance <= allowed)


def _permutation_rounds(game: Game, model: _SourcedModel, seed: int) -> Iterator[Floats]:
    """An explainer uses one order for all its references, so several with a few references each err far less."""
    import shap

    sources = np.full((len(game.references), game.players), _FROM_WINDOW)
    sources[:, game.varying_players] = np.arange(len(sources))[:, None]
    groups = [sources[start : start + GROUP] for start in range(0, len(sources), GROUP)]
    explainers = []
    for group in groups:
        masker = shap.maskers.Independent(group)
        # Delta masking holds all of an order's windows at once, and takes seconds to compile.
        masker.supports_delta_masking = False
        explainers.append(shap.PermutationExplainer(model, masker, seed=seed))
    # This many evaluations buy one order and its reverse.
    options = {"max_evals": 2 * len(game.varying_players) + 1, "batch_size": MASKS_AT_ONCE, "silent": True}
    while True:
        answers = [explainer(np.full((1, game.players), _FROM_WINDOW), **options).values[0] for explainer in explainers]
        yield np.average(answers, axis=0, weights=[len(group) for group in groups])


def _kernel(game: Game, explanation: Findings, progress: Progress) -> CrossCheck:
    """KernelExplainer on switches for the players: the same game, without its gigabytes of masked windows."""
    import shap

    evaluations = 0

    def mean_scores(switches: Floats) -> Floats:
        nonlocal evaluations
        evaluations += len(switches) * len(game.references)
        parts = []
        for start in range(0, len(switches), MASKS_AT_ONCE):
            parts.append(game.mean_scores(switches[start : start + MASKS_AT_ONCE] == 0))
            if len(switches) > MASKS_AT_ONCE:
                progress.step("KernelExplainer", start + len(parts[-1]), len(switches))
        return np.concatenate(parts)

    switched_on = np.zeros(game.players)
    switched_on[game.varying_players] = 1
    with seeded_globally(_seed(explanation, StockMethod.KERNEL)):
        explainer = shap.KernelExplainer(mean_scores, np.zeros((1, game.players)))
        cells = game.spread(explainer.shap_values(switched_on, l1_reg=False, silent=True))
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


def _zero_baseline(game: Game, explanation: Findings) -> CrossCheck:
    fractions = np.linspace(0, 1, ZERO_BASELINE_STEPS + 1, dtype=np.float32)
    gradients = game.problem.scorer.gradients(fractions[:, None, None] * game.window).astype(np.float64)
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


class _SourcedModel(_FlatModel):
    """On rows that say where each player comes from: the window, or the reference of that number."""

    def __call__(self, rows: Floats) -> Floats:
        game, references = self.game, rows.max(axis=1).astype(np.int64)
        windows = np.where(game.for_cells(rows == _FROM_WINDOW), game.window.ravel(), game.references[references])
        return super().__call__(windows)


def _compare(game: Game, method: StockMethod, values: Floats, ours: Attribution, evaluations: int) -> CrossCheck:
    cells = np.asarray(values, np.float64).reshape(game.window.shape)
    by_feature = cells.sum(axis=0)
    feature_distance = _distance(game, by_feature, ours.by_feature)
    distance = feature_distance
    if ours.cells is not None:
        both = np.stack([cells.ravel(), ours.cells.ravel()])
        distance = _distance(game, *(game.by_player(both) if ours.method == "shap" else both))
    return CrossCheck(
        method=method,
        compared_with=ours.method,
        cells=cells,
        leading_features=leading_of(by_feature, game.problem.features),
        distance=distance,
        feature_distance=feature_distance,
        evaluations=evaluations,
    )


def _distance(game: Game, theirs: Floats, ours: Floats) -> float:
    return float(np.linalg.norm(theirs - ours)) / size_of(ours, game.scale)


def _seed(explanation: ShapClaim, method: StockMethod) -> int:
    return int(rng_for(explanation.engine, explanation.cycle, method).integers(2**32))
