from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.detector.bundle import open_detector
from reportgen.detector.results import Unscored
from reportgen.detector.scoring import rescore, score_fleet
from reportgen.errors import InputError
from reportgen.fleet.simulator import EnginePlan, SensorFault, simulate_fleet
from reportgen.resources import DEMO_DETECTOR


@pytest.fixture(scope="module")
def detector():
    return open_detector(DEMO_DETECTOR)


def fly(*plans):
    return simulate_fleet(plans, seed=5, conditions=3)


def renumbered(fleet):
    return replace(fleet, histories=tuple(replace(h, cycles=h.cycles - h.cycles[0] + 1) for h in fleet.histories))


def cycles_with(engine, reason):
    return engine.history.cycles[engine.unscored == reason].tolist()


@given(start=st.integers(1, 170), rows=st.integers(1, 80), visit=st.none() | st.integers(2, 199))
def test_a_score_uses_no_later_cycle_and_no_other_engine(detector, start, rows, visit):
    gap = SensorFault("empty", "sensor4", start + 14, start + 15)
    plan = EnginePlan("2", 200, 200, start, faults=(gap,), shop_visit=visit)
    fleet = renumbered(fly(EnginePlan("1", 150, 77), plan))
    whole = score_fleet(detector, fleet)[1]
    so_far = replace(whole.history, cycles=whole.history.cycles[:rows], values=whole.history.values[:rows])
    (alone,) = score_fleet(detector, replace(fleet, histories=(so_far,)))
    for field in ("scores", "inputs", "healthy", "unscored"):
        np.testing.assert_array_equal(getattr(alone, field), getattr(whole, field)[:rows])


def test_the_score_is_the_mean_squared_reconstruction_error(detector):
    (engine,) = score_fleet(detector, fly(EnginePlan("1", 200, 200)))
    windows = np.stack([engine.window_at(row) for row in range(9, 200)])
    expected = np.square(windows - detector.scorer.reconstruct(windows)).mean(axis=(1, 2))
    np.testing.assert_allclose(engine.scores[9:], expected, rtol=1e-4)
    assert engine.flagged[-10:].all() and not engine.flagged[:150].any()


def test_missing_data_costs_only_itself(detector):
    faults = (
        SensorFault("missing", None, 30, 31),
        SensorFault("empty", "sensor4", 60, 60),
        SensorFault("empty", "setting1", 80, 80),
        SensorFault("empty", "sensor1", 100, 100),  # which the detector does not use
    )
    (engine,) = score_fleet(detector, fly(EnginePlan("1", 200, 120, faults=faults)))
    assert cycles_with(engine, Unscored.TOO_FEW_CYCLES) == list(range(1, 10))
    assert cycles_with(engine, Unscored.MISSING_DATA) == [80]
    assert engine.history.cycles[engine.window_rows(82)].tolist() == [75, 76, 77, 78, 79, 81, 82, 83, 84, 85]
    assert not engine.flagged.any()
    assert (np.isfinite(engine.scores) == (engine.unscored == Unscored.SCORED)).all()


def test_a_cycle_outside_the_domain_is_not_scored(detector):
    fleet = fly(EnginePlan("1", 200, 60))
    fleet.histories[0].values[39, fleet.features.index("setting3")] = 20
    (engine,) = score_fleet(detector, fleet)
    assert cycles_with(engine, Unscored.OUTSIDE_DOMAIN) == [40]
    assert np.isnan(engine.healthy[39]).all() and np.isnan(engine.inputs[39]).all()


def test_a_shop_visit_starts_a_new_history(detector):
    fleet = fly(EnginePlan("1", 400, 260, first_cycle=100, shop_visit=201))
    (engine,) = score_fleet(detector, fleet)
    assert cycles_with(engine, Unscored.TOO_FEW_CYCLES) == [*range(100, 109), *range(201, 210)]
    assert engine.flagged[100] and engine.own_baseline and not engine.starts_mid_life
    after = replace(engine.history, cycles=np.arange(1, 61), values=engine.history.values[101:], shop_visits=())
    np.testing.assert_array_equal(
        score_fleet(detector, replace(fleet, histories=(after,)))[0].scores, engine.scores[101:]
    )


def test_new_engines_get_their_own_baseline(detector):
    engines = score_fleet(detector, simulate_fleet(60, seed=6, conditions=3, wear=("hpc", "fan")))
    assert all(engine.own_baseline and not engine.starts_mid_life for engine in engines)
    offsets = [(engine.healthy - engine.expected) / detector.scaling.own_share for engine in engines]
    own = [(e.readings - e.expected - offset)[20:35].mean(axis=0) for e, offset in zip(engines, offsets, strict=True)]
    fleet_wide = [(engine.readings - detector.healthy.mean[engine.condition])[20:35].mean(axis=0) for engine in engines]
    assert (np.std(own, axis=0) / np.std(fleet_wide, axis=0)).mean() < 0.75


@pytest.mark.parametrize("start", [0.6, 0.8])
def test_wear_is_not_absorbed_however_cycles_are_numbered(detector, start):
    fleet = simulate_fleet(40, seed=7, conditions=3, to_failure=True, wear=("hpc", "fan"), start=start)
    for numbered, anew in zip(score_fleet(detector, fleet), score_fleet(detector, renumbered(fleet)), strict=True):
        assert numbered.starts_mid_life and anew.starts_mid_life and not anew.own_baseline
        assert anew.flagged[-5:].all()
        assert anew.scores[-1] == numbered.scores[-1]


@pytest.mark.parametrize("cycle", [1, 12, 30])
def test_an_early_sensor_fault_is_neither_absorbed_nor_called_mid_life(detector, cycle):
    fault = SensorFault("step", "sensor4", cycle, size=12)
    (engine,) = score_fleet(detector, fly(EnginePlan("1", 250, 70, faults=(fault,))))
    column = detector.features.index("sensor4")
    assert not engine.starts_mid_life
    assert ((engine.readings - engine.healthy) / detector.healthy.noise[engine.condition])[-20:, column].mean() > 9


@pytest.mark.parametrize("size", [3, -5, 1e30])
def test_a_sensor_fault_does_not_make_an_engines_own_offset_pass_for_wear(detector, size):
    plans = [
        EnginePlan(f"{sensor}-{copy}", 250, 30, faults=(SensorFault("step", sensor, 1, size=size),))
        for sensor in detector.features
        for copy in range(8)
    ]
    engines = score_fleet(detector, fly(*plans))
    assert sum(not engine.own_baseline for engine in engines) > len(engines) / 4
    assert not any(engine.starts_mid_life for engine in engines)


@pytest.mark.parametrize("row", [0, 3, 19])
@pytest.mark.parametrize("size", [80, -1e9])
def test_a_wild_early_reading_changes_neither_the_baseline_nor_a_mid_life_start(detector, row, size):
    column = detector.features.index("sensor11")
    new, worn = (simulate_fleet(20, seed=7, conditions=3, to_failure=True, start=start) for start in (0, 0.6))
    for clean in (*score_fleet(detector, new), *score_fleet(detector, renumbered(worn))):
        readings = clean.readings.copy()
        readings[row, column] += size * clean.noise[row, column]
        spiked = rescore(detector, clean, readings)
        assert (spiked.own_baseline, spiked.starts_mid_life) == (clean.own_baseline, clean.starts_mid_life)
        assert spiked.scores[-1] == pytest.approx(clean.scores[-1], rel=0.02)


def test_absurd_readings_give_a_finite_flagged_score(detector):
    fleet = fly(EnginePlan("1", 200, 30))
    fleet.histories[0].values[[4, 25], fleet.features.index("sensor4")] = 1e200
    with np.errstate(over="raise"):
        (engine,) = score_fleet(detector, fleet)
    assert np.isfinite(engine.scores[9:]).all() and engine.flagged[25]


def test_rescoring_repaired_readings_gives_the_clean_scores(detector):
    plan = EnginePlan("1", 200, 60)
    (clean,) = score_fleet(detector, fly(plan))
    (faulty,) = score_fleet(detector, fly(replace(plan, faults=(SensorFault("empty", "sensor4", 5, 25),))))
    np.testing.assert_array_equal(rescore(detector, faulty, clean.readings).scores, clean.scores)


def test_missing_columns_are_named(detector):
    fleet = fly(EnginePlan("1", 200, 30))
    histories = tuple(replace(history, values=history.values[:, :20]) for history in fleet.histories)
    with pytest.raises(InputError, match="sensor21, setting1, setting2, setting3"):
        score_fleet(detector, replace(fleet, features=fleet.features[:20], histories=histories))
