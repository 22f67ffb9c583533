from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from reportgen.detector.bundle import MODEL, detector_files, open_detector, save_detector
from reportgen.detector.card import ThresholdRule
from reportgen.detector.metrics import evaluate_detection, truth
from reportgen.detector.scoring import score_fleet
from reportgen.errors import InputError
from reportgen.fleet.datasets.demo import demo_training_fleet
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.simulator import simulate_fleet
from reportgen.progress import Progress
from reportgen.resources import DEMO_DETECTOR
from reportgen.training.default import thresholds
from reportgen.training.default.out_of_fold import plain_out_of_fold
from reportgen.training.default.weighting import failure_scaling
from reportgen.training.options import TrainingOptions
from reportgen.training.refusals import require_quiet_early_life
from reportgen.training.train import settle_histories, train_detector
from tests.fleet.frames import frame_of
from tests.training.recipes import without_forecast  # noqa: F401


class Steps(Progress):
    def __init__(self):
        self.seen = []

    def step(self, stage, done, total):
        self.seen.append((done, total))


def with_histories(fleet, change):
    return replace(fleet, histories=tuple(map(change, fleet.histories)))


def first(rows):
    return lambda h: replace(h, cycles=h.cycles[:rows], values=h.values[:rows], remaining_life=None)


def training():
    """Forty engines that failed, and ten still flying; one has a gap."""
    failed, flying = simulate_fleet(40, seed=1, to_failure=True, conditions=2), simulate_fleet(50, seed=1, conditions=2)
    failed.histories[0].values[50:60, 3] = np.nan
    return replace(failed, histories=failed.histories + flying.histories[40:])


@pytest.fixture(scope="module")
def detector():
    return train_detector(training(), TrainingOptions())


@pytest.fixture(scope="module")
def unseen(detector):
    return score_fleet(detector, simulate_fleet(60, seed=2, to_failure=True, conditions=2))


def test_it_finds_the_last_tenth_of_life_on_other_engines(detector, unseen):
    found = evaluate_detection(unseen)
    assert found.recall.value > 0.96 and found.f1.value > 0.92
    assert not detector.card.caveats


def test_the_watch_comes_early_but_not_at_half_life(detector, unseen):
    assert detector.watch_threshold < detector.threshold
    assert np.mean([engine.scores[-41] > detector.watch_threshold for engine in unseen]) >= 0.95
    assert np.mean([engine.scores[len(engine.scores) // 2] > detector.watch_threshold for engine in unseen]) <= 0.05


def test_the_cards_figures_come_from_engines_that_the_network_did_not_see(detector):
    card = detector.card
    assert sorted(card.fitted_engines + card.held_out_engines) == sorted(h.engine for h in training().histories)
    assert (card.threshold_rule, card.threshold_target) == (ThresholdRule.RECALL, 0.985)
    held_out = [each for each in score_fleet(detector, training()) if each.history.engine in card.held_out_engines]
    assert evaluate_detection(held_out) == card.detection


def test_the_threshold_holds_the_recall_on_all_training_engines_with_room_for_new_ones(detector):
    assert 0.985 < evaluate_detection(score_fleet(detector, training())).recall.value < 1


def test_out_of_fold_an_engine_has_no_say_in_its_own_weights(detector):
    fleet = simulate_fleet(8, seed=1, to_failure=True, conditions=2)
    before = plain_out_of_fold(fleet, detector.healthy, 10)
    fleet.histories[0].values[-30:, 1] += 5
    after = plain_out_of_fold(fleet, detector.healthy, 10)
    np.testing.assert_array_equal(after[0].scores[:-30], before[0].scores[:-30])
    assert not np.allclose(after[1].scores[9:], before[1].scores[9:])


def test_a_burst_of_false_readings_near_failure_blinds_no_sensor(detector):
    fleet = simulate_fleet(30, seed=1, to_failure=True, conditions=2)
    clean = failure_scaling(fleet, detector.healthy, 10).gain
    fleet.histories[0].values[-12:-8, 3] = 99999
    np.testing.assert_allclose(failure_scaling(fleet, detector.healthy, 10).gain, clean, rtol=0.3)


@pytest.mark.parametrize("recall", [0.5, 0.9, 1.0])
def test_the_threshold_follows_the_recall_asked_for(unseen, recall):
    threshold = thresholds.alert_threshold(unseen, TrainingOptions(recall=recall))
    faulty = np.concatenate([engine.scores[truth(engine)] for engine in unseen])
    assert (faulty > threshold).mean() == pytest.approx(recall, abs=0.01 * (recall < 1))


def test_a_multiplier_or_a_fixed_threshold_replaces_the_rule(unseen):
    healthy = np.concatenate([engine.scores[9:][~truth(engine)[9:]] for engine in unseen])
    assert thresholds.alert_threshold(unseen, TrainingOptions(multiplier=3)) == healthy.mean() + 3 * healthy.std()
    assert thresholds.alert_threshold(unseen, TrainingOptions(threshold=0.25)) == 0.25


def test_sensors_that_only_show_their_rounding_are_left_out(detector):
    left_out = {f"sensor{number}" for number in range(1, 22)} - set(detector.features)
    assert left_out == {f"sensor{number}" for number in (1, 5, 6, 10, 16, 18, 19)}


def test_a_wear_pattern_that_training_never_had_is_flagged(detector):
    fans = score_fleet(detector, simulate_fleet(30, seed=3, to_failure=True, conditions=2, wear=("fan",)))
    assert all(engine.flagged[-10:].all() for engine in fans)


def test_an_offset_on_any_one_or_two_sensors_is_flagged_and_left_in_their_error(detector):
    columns = range(len(detector.features))
    for planted in [*combinations(columns, 1), *combinations(columns, 2)]:
        for size in (-5, 5, 20):
            windows = detector.reference[:8].copy()
            windows[:, :, planted] += size
            assert (detector.scorer.scores(windows) > detector.threshold).all()
            errors = np.square(windows - detector.scorer.reconstruct(windows)).sum(axis=(0, 1))
            assert errors.argmax() in planted


def test_the_same_seed_gives_the_same_bytes_and_shows_progress(detector):
    steps = Steps()
    assert detector_files(train_detector(training(), TrainingOptions(), steps)) == detector_files(detector)
    assert steps.seen == sorted(steps.seen) and len(steps.seen) > 10 and len(set(steps.seen[-1])) == 1


def test_stock_keras_loads_the_model_and_gives_the_same_scores(detector, unseen, tmp_path):
    import keras

    save_detector(detector, tmp_path)
    windows = np.stack([unseen[0].window_at(row) for row in range(9, len(unseen[0].scores))])
    errors = windows - np.asarray(keras.saving.load_model(tmp_path / MODEL)(windows))
    np.testing.assert_allclose(unseen[0].scores[9:], np.square(errors).mean(axis=(1, 2)), rtol=1e-5)


def test_damaged_histories_with_phases_give_a_sound_detector():
    def damaged(engines, seed):
        rng = np.random.default_rng(seed)
        takeoff = frame_of(simulate_fleet(engines, seed=seed, to_failure=True))
        cruise = takeoff.assign(sensor4=takeoff.sensor4 - 300 + rng.normal(0, 3, len(takeoff)))
        frame = pd.concat([takeoff.assign(phase="takeoff"), cruise.assign(phase="cruise")]).sample(
            frac=0.75, random_state=0
        )
        frame.iloc[:4, frame.columns.get_loc("sensor11")] = 99999
        return read_fleet(frame.sort_values(["engine", "cycle"]))

    options = TrainingOptions(histories="failed", cell="gru", window=6)
    detector = train_detector(damaged(30, 1), options)
    assert {"sensor4@takeoff", "sensor4@cruise"} <= set(detector.features) and "GRU" in detector.card.architecture
    found = evaluate_detection(score_fleet(detector, settle_histories(damaged(30, 2), "failed")[0]))
    assert found.recall.value > 0.95 and found.f1.value > 0.85


def empty_late_in_life(history):
    history.values[-50:] = np.nan
    return history


@pytest.mark.parametrize(
    ("engines", "change", "histories", "cause"),
    [
        (5, replace, "failed", "at least 6 engines.*has 5"),
        (12, first(9), "failed", "too short for a window of 10"),
        (12, first(200), None, "how the histories end"),
        (12, first(60), "failed", "show no wear"),
        (40, lambda h: first(len(h.cycles) * 6 // 10)(h), "failed", "show no wear"),
        (12, lambda h: replace(h, remaining_life=100), None, "reach the last tenth"),
        (12, lambda h: replace(h, values=np.ones_like(h.values)), "failed", "Nothing varies"),
        (12, lambda h: replace(h, values=h.values * np.nan), "failed", "no sensor with values"),
        (12, empty_late_in_life, "failed", "windows of 10 usable cycles"),
    ],
)
def test_data_that_cannot_give_a_sound_detector_is_refused(engines, change, histories, cause):
    fleet = with_histories(simulate_fleet(engines, seed=1, to_failure=True), change)
    with pytest.raises(InputError, match=cause):
        train_detector(fleet, TrainingOptions(histories=histories))


def test_failures_without_warning_that_would_ruin_the_threshold_are_named(detector, unseen):
    sudden = simulate_fleet(4, seed=4, to_failure=True, conditions=2, wear=("none",))
    named = with_histories(sudden, lambda history: replace(history, engine=f"sudden-{history.engine}"))
    engines = unseen[:20] + score_fleet(detector, named)
    with pytest.raises(InputError, match="engines such as sudden-"):
        require_quiet_early_life(engines, thresholds.alert_threshold(engines, TrainingOptions()), 0.985)


@pytest.mark.parametrize(
    "options",
    [
        {"window": 1},
        {"recall": 98},
        {"threshold": float("nan")},
        {"threshold": 1, "multiplier": 2},
        {"healthy_fraction": 0},
        {"false_alarm_rate": -1},
        {"seed": -1},
        {"cell": "rnn"},
    ],
)
def test_impossible_options_are_refused(options):
    with pytest.raises(InputError):
        TrainingOptions(**options)


def test_the_shipped_detector_belongs_to_the_demo_training_fleet():
    shipped = open_detector(DEMO_DETECTOR)
    scored = score_fleet(shipped, demo_training_fleet())
    found = evaluate_detection([each for each in scored if each.history.engine in shipped.card.held_out_engines])
    assert shipped.card.simulated
    assert found.f1.value == pytest.approx(shipped.card.detection.f1.value, abs=0.002)
