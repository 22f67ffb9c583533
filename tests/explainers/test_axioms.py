"""One set of axioms over all three estimators."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.errors import InputError
from reportgen.explainers.methods.integrated_gradients import ig_values
from reportgen.explainers.methods.shap import shap_values
from tests.explainers.games import Model, distance, exact_shapley, explain, problem_for, random_case

every_method = pytest.mark.parametrize("method", ["shap", "lime", "ig"])
seeds = st.integers(0, 10_000)
shapes = st.tuples(st.integers(1, 4), st.integers(1, 6))
reference_counts = st.sampled_from([1, 2, 7, 8, 9, 100])


@given(seeds, shapes, reference_counts)
def test_values_add_up_to_score_minus_base_value(seed, shape, references):
    explanation = explain(*random_case(seed, shape, references, bend=1.0))
    excess = explanation.score - explanation.base_value
    scale = max(abs(excess), explanation.threshold - explanation.base_value)
    assert explanation.shap.cells.sum() == pytest.approx(excess, abs=1e-9 * scale)
    assert explanation.ig.cells.sum() == pytest.approx(excess, abs=0.005 * scale)
    for attribution in (explanation.shap, explanation.ig):
        np.testing.assert_allclose(attribution.by_feature, attribution.cells.sum(axis=0))
        assert attribution.prediction == pytest.approx(explanation.base_value + attribution.cells.sum())


@every_method
@given(seeds, shapes, reference_counts)
def test_an_additive_score_is_divided_exactly(method, seed, shape, references):
    problem, window = random_case(seed, shape, references, coupling=0)
    truth = (window**2 - (problem.reference**2).mean(axis=0)).sum(axis=0) / window.size
    attribution = getattr(explain(problem, window), method)
    np.testing.assert_allclose(attribution.by_feature, truth, atol=1e-5)
    assert attribution.prediction == pytest.approx((window**2).mean(), abs=1e-5)
    assert attribution.converged


@pytest.mark.parametrize(("method", "allowed"), [("shap", 1e-5), ("ig", 1e-5), ("lime", 0.05)])
@pytest.mark.parametrize("seed", range(3))
def test_a_quadratic_game_gets_its_shapley_values(method, allowed, seed):
    problem, window = random_case(seed)
    truth = exact_shapley(problem, window)
    attribution = getattr(explain(problem, window), method)
    assert distance(attribution.by_feature, truth.sum(axis=0)) < allowed
    assert attribution.cells is None or distance(attribution.cells, truth) < allowed


@every_method
def test_a_sensor_equal_to_every_reference_gets_exactly_zero(method):
    problem, window = random_case(1, bend=1.0)
    problem.reference[:, :, 2] = window[:, 2]
    attribution = getattr(explain(problem_for(problem.scorer, problem.reference), window), method)
    assert attribution.by_feature[2] == 0
    assert attribution.feature_stderr is None or attribution.feature_stderr[2] == 0
    assert attribution.by_feature[[0, 1, 3]].all()


@pytest.mark.parametrize(("method", "allowed"), [("shap", 1e-12), ("ig", 0), ("lime", 0.02)])
def test_a_sensor_that_the_model_ignores_gets_nothing(method, allowed):
    problem, window = random_case(2, bend=1.0)
    problem.scorer.mixing[[2, 6]] = 0
    values = getattr(explain(problem_for(problem.scorer, problem.reference), window), method).by_feature
    assert abs(values[2]) <= allowed * values.sum()


@pytest.mark.parametrize(("method", "allowed"), [("shap", 0.05), ("ig", 1e-6), ("lime", 0.08)])
def test_interchangeable_sensors_get_equal_values(method, allowed):
    problem, window = random_case(3, (3, 4))
    swapped = problem.reference[:, :, [1, 0, 2, 3]]
    window[:, 1] = window[:, 0]
    model = Model(np.eye(12) + 0.05, bend=1.0)
    values = getattr(explain(problem_for(model, np.vstack([problem.reference, swapped])), window), method).by_feature
    assert values[0] == pytest.approx(values[1], rel=allowed)


@every_method
@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_values_are_in_the_units_of_the_score(method, factor):
    problem, window = random_case(4)
    scaled = problem_for(Model(factor * problem.scorer.mixing), problem.reference)
    plain, other = (getattr(explain(each, window), method) for each in (problem, scaled))
    np.testing.assert_allclose(other.by_feature, factor**2 * plain.by_feature, rtol=1e-4)


@every_method
def test_a_window_equal_to_all_references_gets_zeros(method):
    problem, window = random_case(5)
    explanation = explain(problem_for(problem.scorer, [window] * 10), window)
    assert not getattr(explanation, method).by_feature.any()
    assert all(explanation.checks.values())


@every_method
def test_healthy_windows_converge_too(method):
    problem, _ = random_case(6, (4, 5), bend=0.5)
    problem = problem_for(problem.scorer, problem.reference, 4 * problem.base_value)
    assert all(getattr(explain(problem, window), method).converged for window in problem.reference[:10])


@pytest.mark.parametrize("method", ["shap", "lime"])
def test_numbers_depend_on_engine_and_cycle_and_not_on_other_work(method):
    problem, window = random_case(7, bend=1.0)
    first, other_engine, other_cycle, again = (
        getattr(explain(problem, window, *seed), method).by_feature
        for seed in (("1", 11), ("11", 1), ("1", 12), ("1", 11))
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other_engine)
    assert not np.array_equal(first, other_cycle)


@pytest.mark.parametrize(
    "estimate",
    [
        lambda problem, window: shap_values(problem, window, np.random.default_rng(0)),
        explain,
        lambda problem, window: ig_values(problem, window),
    ],
)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_an_unusable_window_is_refused_with_the_reason(estimate, value):
    problem, window = random_case(8)
    with pytest.raises(InputError, match="takes 2 cycles of 4 features"):
        estimate(problem, window[:1])
    with pytest.raises(InputError, match="overflows"):
        estimate(problem, window * 1e20)
    window[1, 2] = value
    with pytest.raises(InputError, match="missing or non-finite value in sensor3"):
        estimate(problem, window)
