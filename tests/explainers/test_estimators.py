"""What is particular to each estimator: its stated error, its growth and its budget."""

import numpy as np
import pytest

from reportgen.explainers import game
from reportgen.explainers.methods import shap as shapley
from reportgen.explainers.methods.integrated_gradients import NODES, ig_values
from reportgen.explainers.methods.lime import lime_weights
from reportgen.explainers.methods.shap import shap_values
from reportgen.explainers.seeding import rng_for
from tests.explainers.games import (
    AbsoluteModel,
    Model,
    Rule,
    distance,
    exact_shapley,
    explain,
    problem_for,
    random_case,
)


@pytest.mark.parametrize(("references", "bend"), [(100, 0.5), (100, 3.0), (10, 6.0), (1, 3.0)])
def test_shap_is_as_accurate_as_its_standard_errors_say(references, bend):
    errors, cells, sensors = [], [], []
    for seed in range(4):
        problem, window = random_case(seed, (3, 3), references, bend, coupling=1)
        truth = exact_shapley(problem, window)
        for repeat in range(12):
            shap = shap_values(problem, window, np.random.default_rng(repeat))
            assert shap.converged
            errors.append(distance(shap.cells, truth))
            cells.append(abs(shap.cells - truth) <= 2 * shap.cell_stderr)
            sensors.append(abs(shap.by_feature - truth.sum(axis=0)) <= 2 * shap.feature_stderr)
    assert np.median(errors) < 0.03
    assert 0.90 <= np.mean(cells) <= 0.99
    assert 0.88 <= np.mean(sensors) <= 0.99


def test_shap_is_right_where_the_gradient_is_useless():
    rng = np.random.default_rng(0)
    all_three = Rule(lambda windows: (windows[:, 0, :3] > 0.9).all(axis=1).astype(float))
    problem, window = problem_for(all_three, rng.uniform(0, 0.5, (20, 1, 4)), 0.5), np.ones((1, 4), np.float32)
    shap = shap_values(problem, window, rng)
    np.testing.assert_allclose(shap.by_feature, [1 / 3, 1 / 3, 1 / 3, 0], atol=0.02)
    assert shap.by_feature.sum() == pytest.approx(1)


def test_shap_that_runs_out_of_budget_fails_its_check(monkeypatch):
    monkeypatch.setattr(shapley, "BUDGET", 3)
    problem, window = random_case(0)
    chaotic = problem_for(Rule(lambda windows: 1 + np.sin(1e4 * windows.sum(axis=(1, 2)))), problem.reference)
    shap = shap_values(chaotic, window, np.random.default_rng(0))
    assert not shap.converged
    assert shap.prediction == pytest.approx(chaotic.scorer.scores(window[None])[0])


def test_a_long_window_is_scored_in_bounded_batches():
    problem, window = random_case(0, (40, 24), references=8, coupling=0)
    shap_values(problem, window, np.random.default_rng(0))
    assert problem.scorer.largest_batch <= 2 * game.BATCH_CELLS


def test_lime_fails_its_check_on_a_score_that_no_line_fits():
    parity = Rule(lambda windows: (windows > 0.5).sum(axis=(1, 2)) % 2.0)
    played = game.Game(problem_for(parity, np.zeros((5, 1, 7)), 0.5), np.ones((1, 7), np.float32))
    lime = lime_weights(played, rng_for("1", 1, "lime"))
    assert lime.error > 0.5
    assert not lime.converged


def test_lime_samples_more_when_its_leader_is_in_doubt():
    model, reference = Model(np.eye(6) + 0.1, bend=1.0), np.zeros((3, 1, 6))
    clear, tied = (
        explain(problem_for(model, reference, 0.1), np.float32([[first, 1, 0.5, 0.5, 0.5, 0.5]])).lime
        for first in (2, 1)
    )
    assert tied.evaluations > clear.evaluations


def test_integrated_gradients_adds_nodes_until_it_matches_a_long_sum():
    problem, window = random_case(0, bend=6.0, coupling=3)
    gaps = window - problem.reference
    fractions = (np.arange(500) + 0.5) / 500
    truth = np.mean([problem.scorer.gradients(problem.reference + at * gaps) * gaps for at in fractions], axis=(0, 1))
    ig = ig_values(problem, window)
    assert ig.evaluations > NODES[0] * len(gaps)
    assert distance(ig.cells, truth) < 0.02


def test_integrated_gradients_fails_its_check_when_wrong_paths_cancel():
    class Biased(Model):
        def gradients(self, windows):
            return super().gradients(windows) + 1

    ig = ig_values(problem_for(Biased(np.eye(1)), [[[0.0]], [[2.0]]], 3), np.ones((1, 1), np.float32))
    assert ig.prediction == pytest.approx(1)
    assert not ig.converged


def test_seeds_are_the_same_in_every_process():
    assert rng_for("N512UA", 203, "shap").integers(10**6) == 471292


def test_lime_settles_a_near_tie_for_first_place_the_same_way_under_every_seed():
    sizes = np.array([1.0, 1.0003, 0.7, 0.5, 0.5, 0.4, 0.3, 0.3])
    curved = Rule(lambda windows: (windows[:, 0] @ sizes) ** 2)
    references = 0.1 * np.random.default_rng(0).normal(size=(50, 1, 1)).repeat(8, axis=2)
    played = game.Game(problem_for(curved, references, 1.0), np.ones((1, 8), np.float32))
    fits = [lime_weights(played, np.random.default_rng(seed)) for seed in range(20)]
    assert sum(fit.by_feature.argmax() == 1 for fit in fits) >= 19


@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (3, 3)])
def test_an_absolute_error_is_explained_in_windows_of_any_length(shape):
    squared, window = random_case(1, shape, coupling=1)
    problem = problem_for(AbsoluteModel(squared.scorer.mixing), squared.reference)
    explanation = explain(problem, window)
    assert distance(explanation.shap.cells, exact_shapley(problem, window)) < 0.04
    assert explanation.ig.prediction == pytest.approx(explanation.score, rel=0.005)
    assert explanation.shap.converged and explanation.ig.converged
