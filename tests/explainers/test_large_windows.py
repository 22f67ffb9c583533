"""Windows so long or so wide that SHAP's players are spans of time or whole sensors."""

from dataclasses import replace

import numpy as np
import pytest

from reportgen.explainers import problem as sizes
from reportgen.explainers import storing
from reportgen.explainers.cross_check import confirm_by_permutation
from reportgen.explainers.methods.shap import shap_values
from reportgen.explainers.tolerances import disagreements
from tests.explainers.games import distance, exact_shapley, explain, problem_for, random_case


class Pooling:
    """Cheap at any size: a curved function of each sensor's recency-weighted mean."""

    def __init__(self, steps, sensors):
        rng = np.random.default_rng(0)
        self.weights = np.linspace(0, 2, steps + 1)[1:] / steps
        self.mixing = np.eye(sensors) + rng.normal(size=(sensors, sensors)) / sensors**0.5
        self.evaluations = 0

    def errors(self, windows):
        self.evaluations += len(windows)
        return np.tanh(self.weights @ windows @ self.mixing)

    def scores(self, windows):
        return (self.errors(windows) ** 2).mean(axis=1)

    def gradients(self, windows):
        errors = self.errors(windows)
        return self.weights[:, None] * (2 * errors * (1 - errors**2) @ self.mixing.T / len(self.mixing))[:, None]


def case(steps, sensors):
    rng = np.random.default_rng(1)
    problem = problem_for(Pooling(steps, sensors), 0.1 * rng.normal(size=(20, steps, sensors)))
    return problem, (rng.uniform(0, 0.3, sensors) + 0.1 * rng.normal(size=(steps, sensors))).astype(np.float32)


@pytest.mark.parametrize(
    ("shape", "span"), [((10, 14), 1), ((10, 24), 1), ((30, 11), 1), ((100, 14), 20), ((10, 48), 10), ((1, 200), 1)]
)
def test_what_is_divided_follows_the_size_unless_cells_are_asked_for(shape, span):
    problem, _ = case(*shape)
    assert (problem.span, replace(problem, by_cell=True).span) == (span, 1)


def test_spans_get_their_shapley_values_within_honest_errors(monkeypatch):
    monkeypatch.setattr(sizes, "MOST_CELLS", 9)
    monkeypatch.setattr(sizes, "PLAYERS_OF_A_LONG_WINDOW", 9)
    problem, window = random_case(0, (7, 3), references=20, bend=2.0, coupling=1)
    starts, owners = [0, 3, 5], 3 * np.array([0, 0, 0, 1, 1, 2, 2])[:, None] + np.arange(3)
    truth = exact_shapley(problem, window, owners)
    covered = []
    for seed in range(30):
        shap = shap_values(problem, window, np.random.default_rng(seed))
        values, stderr = (np.add.reduceat(each, starts) for each in (shap.cells, shap.cell_stderr))
        assert distance(shap.by_feature, truth.sum(axis=0)) < 0.03
        covered.append(abs(values - truth) <= 2 * stderr)
    assert shap.span == 3 and np.array_equal(shap.cells[0], shap.cells[2])
    assert 0.9 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize(("shape", "said"), [((100, 14), "spans of up to 20 cycles"), ((10, 200), "whole sensors")])
def test_a_large_window_is_explained_in_few_evaluations_and_says_how(shape, said):
    problem, window = case(*shape)
    explanation = explain(problem, window)
    assert problem.scorer.evaluations < 20_000
    assert explanation.shap.converged and explanation.ig.converged and explanation.deletion.passed
    assert explanation.shap.cells.sum() == pytest.approx(explanation.score - explanation.base_value)
    assert explanation.clearing.score_after <= problem.threshold
    assert said in str(explanation)
    assert set(disagreements(storing.method_arrays(explain(problem, window, cycle=7)), explanation)) <= {"lime"}


def test_stock_shap_plays_the_same_game_of_spans(monkeypatch):
    monkeypatch.setattr(sizes, "PLAYERS_OF_A_LONG_WINDOW", 12)
    problem, window = case(120, 3)
    explanation = explain(problem, window)
    assert confirm_by_permutation(problem, explanation).confirmed
    reversed_in_time = {"shap": replace(explanation.shap, cells=explanation.shap.cells[::-1])}
    assert not confirm_by_permutation(problem, replace(explanation, attributions=reversed_in_time)).confirmed
