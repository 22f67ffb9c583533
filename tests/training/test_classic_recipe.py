from dataclasses import replace

import numpy as np
import pytest

from reportgen.detector.card import ThresholdRule
from reportgen.detector.metrics import evaluate_detection
from reportgen.detector.validation.misfit import score_checked
from reportgen.errors import InputError
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.simulator import simulate_fleet
from reportgen.training.options import TrainingOptions
from reportgen.training.train import train_detector
from tests.training.recipes import without_forecast  # noqa: F401

FLEET = simulate_fleet(15, seed=1, to_failure=True, conditions=3)
QUICK = TrainingOptions(recipe="classic", cell="gru", window=2, use_settings=False, threshold=0.05, seed=3)


def test_the_recipe_detects_wear_across_conditions_by_the_classic_rule():
    detector = train_detector(FLEET, TrainingOptions(recipe="classic", window=5, healthy_fraction=0.7, multiplier=3))
    card = detector.card
    assert card.architecture == "LSTM 16 → LSTM 8 → repeat → LSTM 8 → LSTM 16 → dense 24"
    assert (detector.features, len(card.domain), detector.parity < 1e-5) == (FLEET.features, 3, True)

    scored = score_checked(detector, FLEET, scaled=False)
    inputs = np.concatenate([engine.inputs for engine in scored])
    assert (inputs[:, 3].min(), inputs[:, 3].max()) == pytest.approx((0, 1), abs=1e-6)
    fitted = [engine for engine in scored if engine.history.engine in card.fitted_engines]
    held_out = [engine for engine in scored if engine.history.engine in card.held_out_engines]
    assert (len(fitted), len(held_out)) == (12, 3)
    healthy = np.concatenate([engine.scores[4 : 7 * len(engine.scores) // 10] for engine in fitted])
    assert detector.threshold == pytest.approx(healthy.mean() + 3 * healthy.std())
    assert card.detection == evaluate_detection(held_out)
    assert card.detection.recall.value > 0.9
    assert card.detection.false_alarm_rate.value < 0.2


def test_the_same_seed_gives_the_same_detector():
    detector = train_detector(FLEET, QUICK)
    assert detector.id == train_detector(FLEET, QUICK).id
    assert (detector.threshold, detector.card.threshold_rule) == (0.05, ThresholdRule.GIVEN)
    assert detector.card.architecture.startswith("GRU 16")
    assert detector.features == FLEET.features[:21]


def test_it_trains_on_the_sensors_that_an_export_has_though_a_cell_is_empty(public_data):
    fleet = read_fleet(public_data / "exports" / "dropped_sensors_capped_rul.csv")
    fleet.histories[0].values[20, 3] = np.nan
    detector = train_detector(fleet, replace(QUICK, threshold=None, histories="failed"))
    assert len(detector.features) == 13
    assert all(engine.flagged[-1] for engine in score_checked(detector, fleet, scaled=False))


@pytest.mark.parametrize(
    ("histories", "cause"),
    [
        (FLEET.histories[:1], "Too few engines"),
        (simulate_fleet(10, seed=1, to_failure=True, wear=("none",)).histories, "show no wear"),
        ([replace(one, values=np.ones_like(one.values)) for one in FLEET.histories], "Nothing varies"),
        ([replace(one, cycles=one.cycles[:8], values=one.values[:8]) for one in FLEET.histories], "too short"),
    ],
)
def test_unsound_training_data_is_refused(histories, cause):
    with pytest.raises(InputError, match=cause):
        train_detector(replace(FLEET, histories=tuple(histories)), TrainingOptions(recipe="classic"))
