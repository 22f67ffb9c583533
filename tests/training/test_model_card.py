from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from reportgen.detector.bundle import open_detector
from reportgen.detector.healthy.model import fit_healthy
from reportgen.detector.scaling import Scaling
from reportgen.detector.scoring import NoNetwork, prepare_fleet, score_fleet, score_prepared
from reportgen.fleet.datasets.demo import demo_training_fleet
from reportgen.fleet.simulator import simulate_fleet
from reportgen.resources import DEMO_DETECTOR
from reportgen.training.model_card import constant_output, rounding_steps


def test_the_default_detector_has_neither_flaw():
    detector = open_detector(DEMO_DETECTOR)
    assert constant_output(detector.scorer, detector.reference) == []
    assert rounding_steps(detector.scorer, score_fleet(detector, demo_training_fleet()), detector.healthy) == []


def test_an_output_that_barely_follows_the_input_is_measured():
    windows = np.random.default_rng(0).normal(size=(100, 4, 2)).astype(np.float32)
    (caveat,) = constant_output(SimpleNamespace(reconstruct=lambda given: 5 + given / 10), windows)
    assert np.isclose(caveat.share, 0.01)


def test_a_rounding_step_is_told_from_a_real_move_of_the_same_sensor():
    def caveats(step):
        fleet = simulate_fleet(5, seed=1, to_failure=True)
        for history in fleet.histories:
            history.values[:, 5] = 21.61 - 0.01 * (history.cycles == 15)
        healthy = fit_healthy(fleet, ("sensor2", "sensor6"), 0.3)
        values = fleet.histories[0].values.copy()
        values[100:, 5] -= step
        fleet = replace(fleet, histories=(replace(fleet.histories[0], values=values),))
        scaling = Scaling(healthy.mean, np.array([[0.1, 100]]))
        return rounding_steps(
            NoNetwork(), score_prepared(prepare_fleet(fleet, healthy, scaling, 5), NoNetwork(), 0.2), healthy
        )

    assert [(caveat.feature, caveat.share) for caveat in caveats(0.01)] == [("sensor6", 1)]
    assert caveats(0.5) == []
