from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from reportgen.explainers.checks import check_agreement, check_deletion, find_clearing
from reportgen.explainers.findings import Attribution
from reportgen.explainers.game import Game
from reportgen.explainers.ranking import leading_features, leading_sensors
from reportgen.explainers.tolerances import disagreements, expected_checks, wrong_figures
from reportgen.fleet.history import Catalogue, Feature
from tests.explainers.games import Rule, explain, mean_score, problem_for, random_case


def attribution(values):
    return Attribution("shap", np.array(values, float), None, None, None, 0, 1, 0, 0)


def agreement(*rows):
    return check_agreement(tuple(map(attribution, rows)), scale=sum(rows[0]))


def test_a_near_tie_is_no_disagreement():
    result = agreement([5, 4.8, 3, 1], [4.8, 5, 3, 1], [5, 4.9, 3, 1])
    assert (result.passed, result.same_leader, result.shared, result.compared) == (True, False, 3, 3)


def test_ranks_left_to_noise_are_no_disagreement():
    result = agreement([9, 0.1, 0.1, 0, 0], [9, 0, 0, 0.1, 0.1], [9, 0.1, 0, 0, 0.1])
    assert (result.passed, result.same_leader, result.shared) == (True, True, 1)


@pytest.mark.parametrize("odd_one", [[1, 4, 5, 0], [5, 0, 1, 4]])
def test_another_first_or_second_sensor_is_a_disagreement(odd_one):
    assert not agreement([5, 4, 1, 0], [5, 4, 1, 0], odd_one).passed


def test_leading_features_are_those_that_raise_the_score():
    assert leading_features(attribution([1, -9, 2, 0]), tuple("abcd")) == ("c", "a")
    assert leading_features(attribution([-2, -1]), tuple("ab")) == ("b",)


def test_deletion_follows_the_ranking():
    problem, window = random_case(0, (2, 6), bend=1.0)
    explanation = explain(problem, window)
    ranks = np.argsort(np.argsort(-explanation.shap.by_feature))
    expected = [mean_score(problem, window, ranks >= count) for count in range(4)]
    deletion = explanation.deletion
    np.testing.assert_allclose(deletion.ranked, expected)
    pairs = [mean_score(problem, window, ~np.isin(range(6), pair)) for pair in combinations(range(6), 2)]
    assert deletion.random[2] == pytest.approx(np.mean(pairs), rel=0.1)
    assert deletion.passed


def test_deletion_fails_for_a_wrong_ranking():
    problem, window = random_case(0, (2, 6), bend=1.0)
    backwards = attribution(-explain(problem, window).shap.by_feature)
    assert not check_deletion(Game(problem, window), backwards, np.random.default_rng(0)).passed


@pytest.mark.parametrize("seed", range(6))
def test_clearing_finds_as_few_sensors_as_trying_every_set(seed):
    problem, window = random_case(seed, (2, 7), bend=1.0, coupling=1)
    problem = replace(problem, threshold=0.4 * problem.scorer.scores(window[None])[0])
    clearing = explain(problem, window).clearing
    scores = {
        frozenset(chosen): mean_score(problem, window, ~np.isin(problem.features, chosen))
        for size in range(8)
        for chosen in combinations(problem.features, size)
    }
    assert len(clearing.features) == min(len(chosen) for chosen, score in scores.items() if score <= problem.threshold)
    assert clearing.score_after == pytest.approx(scores[frozenset(clearing.features)])
    assert clearing.score_after <= problem.threshold


def test_clearing_looks_beyond_the_ranking():
    rule = Rule(lambda windows: windows[:, 0, 2] * (1 + windows[:, 0, 0] + windows[:, 0, 1]))
    game = Game(problem_for(rule, np.zeros((2, 1, 3)), 0.5), np.ones((1, 3), np.float32))
    ranking = attribution([3, 2, 1])
    assert find_clearing(game, ranking, check_deletion(game, ranking, np.random.default_rng(0))).features == (
        "sensor3",
    )


def test_an_unflagged_window_has_nothing_to_clear():
    problem, window = random_case(0)
    clearing = explain(replace(problem, threshold=100), window).clearing
    assert (clearing.features, clearing.passed) == ((), True)


def test_clearing_fails_when_healthy_windows_are_flagged_too():
    problem, window = random_case(0)
    assert not explain(replace(problem, threshold=problem.base_value / 10), window).checks["clearing"]


def stored(explanation):
    shap = explanation.shap
    arrays = {"shap": shap.cells, "shap_stderr": shap.cell_stderr, "ig": explanation.ig.cells}
    return {name: values.astype(np.float32) for name, values in {**arrays, "lime": explanation.lime.by_feature}.items()}


def test_replay_tolerates_other_samples():
    problem, window = random_case(0, (4, 5), bend=1.0)
    replayed = explain(problem, window)
    assert not any(disagreements(stored(explain(problem, window, cycle=cycle)), replayed) for cycle in range(10))


@pytest.mark.parametrize("name", ["shap", "shap_stderr", "ig", "lime"])
@pytest.mark.parametrize(
    "change", [lambda values: 4 * values, lambda values: values * np.nan, lambda values: values[1:]]
)
def test_replay_names_what_was_changed(name, change):
    replayed = explain(*random_case(0, (4, 5), bend=2.0))
    arrays = stored(replayed)
    assert disagreements({**arrays, name: change(arrays[name])}, replayed) == [name]


@pytest.mark.parametrize("seed", range(3))
def test_a_random_choice_between_two_sensors_is_their_mean(seed):
    problem, window = random_case(seed, shape=(2, 2), bend=1.0)
    expected = np.mean([mean_score(problem, window, present) for present in np.eye(2, dtype=bool)])
    assert explain(problem, window).deletion.random[1] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("sensors", [2, 3, 4])
def test_better_than_chance_never_compares_a_number_with_itself(sensors):
    deletion = explain(*random_case(0, (2, sensors))).deletion
    assert deletion.ranked[deletion.compared] < deletion.random[deletion.compared]


def test_a_sensor_leads_by_the_sum_of_its_phases():
    catalogue = Catalogue((Feature("egt", "EGT", ""), Feature("n2", "N2", "")))
    features, values = ("egt@takeoff", "egt@cruise", "n2@takeoff", "n2@cruise"), attribution([2, 2, 3, 0])
    assert leading_features(values, features)[0] == "n2@takeoff"
    assert leading_sensors(values, features, catalogue) == ("egt", "n2")


def test_replay_judges_agreement_on_the_stored_values_and_names_a_wrong_figure():
    replayed = explain(*random_case(0, (4, 5), bend=1.0))
    arrays = stored(replayed)
    assert expected_checks(arrays, replayed) == replayed.checks
    assert expected_checks({**arrays, "lime": -arrays["lime"]}, replayed) == {**replayed.checks, "agreement": False}
    row = {"shap_error": replayed.shap.error, "lime_r2": 0.5, "ig_residual": np.nan}
    assert wrong_figures(row, replayed) == ["lime_r2", "ig_residual"]
