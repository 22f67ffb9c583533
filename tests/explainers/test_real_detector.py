"""The shipped detector, its compiled scorer and TensorFlow's gradients, on simulated engines."""

import numpy as np
import pytest

from reportgen.detector.bundle import open_detector
from reportgen.detector.scoring import score_fleet
from reportgen.errors import InputError
from reportgen.explainers.cycle import explain_window
from reportgen.explainers.problem import Problem
from reportgen.explainers.ranking import leading_features
from reportgen.fleet.simulator import EnginePlan, SensorFault, simulate_fleet
from reportgen.network.files.foreign_model import load_model
from reportgen.network.keras_scorer import KerasScorer
from reportgen.resources import DEMO_DETECTOR
from tests.explainers.games import distance


@pytest.fixture(scope="module")
def detector():
    return open_detector(DEMO_DETECTOR)


@pytest.fixture(scope="module")
def keras(detector):
    return KerasScorer(load_model(detector.model_file))


@pytest.fixture(scope="module")
def problem(detector):
    return Problem(detector.scorer, detector.reference, detector.threshold, detector.features)


def explain_flagged(detector, problem, plan):
    (scored,) = score_fleet(detector, simulate_fleet([plan], seed=5))
    windows = {int(scored.history.cycles[row]): scored.window_at(row) for row in np.flatnonzero(scored.flagged)}
    assert len(windows) >= 5
    return [explain_window(problem, window, plan.engine, at) for at, window in windows.items()]


@pytest.fixture(scope="module")
def worn(detector, problem):
    return explain_flagged(detector, problem, EnginePlan("worn", life=200, last_cycle=200))


def test_wear_passes_every_check(worn):
    assert all(all(explanation.checks.values()) for explanation in worn)
    assert np.median([1 - explanation.lime.error for explanation in worn]) >= 0.9


def test_shap_matches_plain_permutations_through_keras(detector, keras, worn):
    explanation, rng = worn[-1], np.random.default_rng(0)
    window, steps = explanation.window, np.arange(explanation.window.size + 1)[:, None, None]
    gains = []
    for reference in detector.reference:
        for _ in range(2):
            order = rng.permutation(window.size).reshape(window.shape)
            for places in (order, window.size - 1 - order):
                gains.append(np.diff(keras.scores(np.where(places < steps, window, reference)))[places])
    assert distance(explanation.shap.cells, np.mean(gains, axis=0)) < 0.05


def test_integrated_gradients_matches_64_steps(detector, keras, worn):
    explanation = worn[-1]
    gaps = explanation.window - detector.reference
    slopes = [keras.gradients(detector.reference + (step + 0.5) / 64 * gaps) for step in range(64)]
    assert distance(explanation.ig.cells, np.mean(slopes * gaps, axis=(0, 1))) < 0.02
    assert explanation.ig.cells.sum() == pytest.approx(explanation.score - explanation.base_value, rel=0.005)


@pytest.mark.parametrize("planted", [("sensor11",), ("sensor4", "sensor15")])
def test_a_planted_fault_leads_every_method(detector, problem, planted):
    faults = tuple(SensorFault("step", sensor, 60, size=25) for sensor in planted)
    plan = EnginePlan("faulty", life=300, last_cycle=80, wear="none", faults=faults)
    for explanation in explain_flagged(detector, problem, plan):
        for attribution in (explanation.shap, explanation.lime, explanation.ig):
            assert set(leading_features(attribution, detector.features, len(planted))) == set(planted)
        assert set(explanation.clearing.features) <= set(planted)
        assert explanation.agreement.passed


def test_a_window_that_would_overflow_is_refused(detector, problem):
    with pytest.raises(InputError, match="overflows"):
        explain_window(problem, np.full_like(detector.reference[0], 3e38), "1", 1)
