from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.assess.results import FindingKind, Status
from reportgen.assess.sensor_faults.checks import check_data
from reportgen.detector.healthy.model import fit_healthy
from reportgen.detector.scaling import Scaling
from reportgen.detector.scoring import prepare_fleet, score_fleet
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.simulator import EnginePlan, SensorFault, plan_fleet, simulate_fleet

NOISY = [f"sensor{number}" for number in (2, 3, 4, 7, 8, 9, 11, 12, 13, 14, 15, 17, 20, 21)]


def at(cycle, *faults, **options):
    return EnginePlan("e", life=200, last_cycle=cycle, faults=faults, **options)


def current(assessment):
    return [(finding.kind, finding.feature) for finding in assessment.findings if finding.is_current]


def checker(training, features):
    """Current findings for each engine of a fleet. They need no network."""
    healthy = fit_healthy(training, tuple(features), 0.3)
    scaling = Scaling(healthy.mean, 1 / healthy.noise)
    return lambda fleet: [
        [finding for finding in check_data(engine, healthy).findings if finding.is_current]
        for engine in prepare_fleet(fleet, healthy, scaling, 10)
    ]


@pytest.mark.parametrize("sensor", NOISY)
@pytest.mark.parametrize(
    ("kind", "first", "size"),
    [("step", 50, 10), ("step", 5, -10), ("spike", 72, 12), ("drift", 30, -15), ("stuck", 51, 0)],
)
def test_a_sensor_fault_is_named_and_raises_no_alert(assess, sensor, kind, first, size):
    found = assess(at(80, SensorFault(kind, sensor, first, size=size)))
    assert (found.status, found.suspect_feature, current(found)) == (Status.CHECK_DATA, sensor, [(kind, sensor)])
    assert found.onset_cycle == pytest.approx(first, abs=15 if kind == "drift" else 2)
    assert found.episodes == ()


@pytest.mark.parametrize("wear", ["hpc", "fan"])
@pytest.mark.parametrize("kind", ["step", "stuck", "empty"])
@pytest.mark.parametrize("sensor", ["sensor4", "sensor9", "sensor11", "sensor12"])
def test_a_sensor_fault_neither_hides_nor_moves_an_alert(assess, wear, kind, sensor):
    clean = assess(at(197, wear=wear))
    found = assess(at(197, SensorFault(kind, sensor, 150, size=-10), wear=wear))
    assert (found.status, found.suspect_feature, found.pattern) == (Status.ALERT, sensor, clean.pattern)
    assert found.onset_cycle == pytest.approx(clean.onset_cycle, abs=3)


def test_scores_and_flags_stay_the_detectors_own(assess, detector):
    found = assess(at(80, SensorFault("step", "sensor11", 50, size=60)))
    assert found.flagged_cycles >= 25
    assert found.latest_score > detector.threshold > found.judged_score
    assert found.status is Status.CHECK_DATA


def test_a_steps_size_is_in_the_sensors_unit(fly, assess_all):
    fleet = fly(at(80))
    fleet.histories[0].values[49:, fleet.features.index("sensor4")] -= 60
    (finding,) = assess_all(fleet)[0].findings
    assert (finding.first_cycle, finding.last_cycle, finding.size) == (50, 80, pytest.approx(-60, abs=4))


@pytest.mark.parametrize(
    "second",
    [("step", "sensor9", 50), ("step", "sensor9", 20), ("stuck", "sensor7", 45), ("drift", "sensor15", 20)],
)
def test_two_faulty_sensors_are_both_named(assess, second):
    found = assess(at(80, SensorFault("step", "sensor4", 50, size=40), SensorFault(*second, size=15)))
    assert set(current(found)) == {("step", "sensor4"), second[:2]}
    assert found.episodes == ()


def test_a_jump_that_several_sensors_share_is_the_engines(assess):
    found = assess(at(80, *(SensorFault("step", sensor, 60, size=15) for sensor in NOISY[:5])))
    assert (found.status, found.findings) == (Status.ALERT, ())


def test_a_sensor_that_is_off_from_the_first_cycle(assess):
    assert current(assess(at(60, SensorFault("step", "sensor3", 1)))) == [("step", "sensor3")]


def test_an_erratic_sensor_raises_no_alert(fly, assess_all):
    fleet = fly(at(90))
    fleet.histories[0].values[40:, fleet.features.index("sensor4")] += np.random.default_rng(1).normal(0, 150, 50)
    (found,) = assess_all(fleet)
    assert (found.status, found.suspect_feature, found.episodes) == (Status.CHECK_DATA, "sensor4", ())


@pytest.mark.parametrize("value", [0.0, -9999.0, 1e30])
@pytest.mark.parametrize("cycles", [1, 3, 30])
def test_a_dead_sensors_filler_value_raises_no_alert(fly, assess_all, value, cycles):
    fleet = fly(at(90))
    fleet.histories[0].values[85 - cycles : 85, fleet.features.index("sensor11")] = value
    (found,) = assess_all(fleet)
    assert (found.status, found.episodes) == (Status.CHECK_DATA, ())
    assert {finding.feature for finding in found.findings} == {"sensor11"}


@pytest.mark.parametrize("value", [0.0, -9999.0])
@pytest.mark.parametrize("cycles", [1, 2, 6, 30])
@pytest.mark.parametrize(("last", "status"), [(90, Status.CHECK_DATA), (198, Status.ALERT)])
def test_several_dead_sensors_neither_raise_an_alert_nor_hide_one(fly, assess_all, value, cycles, last, status):
    fleet, dead = fly(at(last)), ["sensor3", "sensor7", "sensor9", "sensor20"]
    fleet.histories[0].values[-cycles:, [fleet.features.index(name) for name in dead]] = value
    (found,) = assess_all(fleet)
    assert (found.status, bool(found.episodes)) == (status, status is Status.ALERT)
    assert sorted(finding.feature for finding in found.findings) == sorted(dead)


@pytest.mark.parametrize(
    "fault", [SensorFault("spike", "sensor4", 30, size=60), SensorFault("step", "sensor4", 20, 30)]
)
def test_a_finished_fault_bears_on_the_status_for_thirty_cycles(assess, fault):
    assert assess(at(59, fault)).status is Status.CHECK_DATA
    found = assess(at(60, fault))
    assert (found.status, found.suspect_feature) == (Status.NORMAL, None)
    assert [(one.kind, one.last_cycle, one.is_current) for one in found.findings] == [(fault.kind, 30, False)]


def test_a_fault_mended_at_a_shop_visit_no_longer_counts(assess):
    fault = SensorFault("step", "sensor4", 150, 200)
    found = assess(EnginePlan("e", life=400, last_cycle=215, faults=(fault,), shop_visit=201))
    assert (found.status, [one.is_current for one in found.findings]) == (Status.NORMAL, [False])


@pytest.mark.parametrize(
    "fault",
    [
        SensorFault("empty", "sensor4", 78, 80),
        SensorFault("empty", "setting1", 78, 78),
        SensorFault("missing", None, 75, 75),
        SensorFault("missing", None, 21, 70),
    ],
)
def test_routine_gaps_are_no_finding(assess, fault):
    found = assess(at(80, fault))
    assert (found.status, found.findings) == (Status.NORMAL, ())


@pytest.mark.parametrize(("last", "status"), [(80, Status.CHECK_DATA), (79, Status.NORMAL)])
def test_a_sensor_that_has_stopped_reporting_needs_checking_until_it_is_back(assess, last, status):
    found = assess(at(80, SensorFault("empty", "sensor4", 70, last)))
    assert found.status is status
    assert [(one.kind, one.feature, one.first_cycle) for one in found.findings] == [(FindingKind.GAPS, "sensor4", 70)]


def test_a_frozen_recorder_is_no_evidence_about_the_engine(assess):
    found = assess(at(90, *(SensorFault("stuck", sensor, 60) for sensor in NOISY)))
    assert (found.status, found.episodes, found.trend) == (Status.CHECK_DATA, (), None)


def test_constant_and_coarse_sensors_are_never_stuck():
    training = simulate_fleet(20, seed=1, to_failure=True)
    fleet = simulate_fleet(20, seed=2)
    for history in fleet.histories:  # this export is rounded more coarsely than the training data
        history.values[:, fleet.features.index("sensor11")] = history.values[:, fleet.features.index("sensor11")].round(
            1
        )
    assert not any(checker(training, training.features)(fleet))


@pytest.mark.parametrize("features", [NOISY[:1], NOISY[:2], NOISY[:3], ["sensor4", "setting1"]])
def test_a_detector_with_very_few_sensors(features):
    check = checker(simulate_fleet(20, seed=1, to_failure=True), features)
    assert not any(check(simulate_fleet(10, seed=2, to_failure=True)))
    (found,) = check(simulate_fleet([at(80, SensorFault("stuck", features[0], 51))], seed=2))
    assert [(one.kind, one.feature) for one in found] == [("stuck", features[0])]


@pytest.mark.parametrize("start", [0.0, 0.6])
def test_untouched_engines_rarely_get_findings(fly, assess_all, start):
    found = assess_all(fly(*plan_fleet(200, seed=3, wear=("hpc", "fan"), start=start)))
    assert sum(bool(current(one)) for one in found) <= 4


@given(st.integers(1, 70), st.integers(0, 2**32 - 1), st.sampled_from([0.002, 0.05, 0.5, 1.0]))
def test_any_damage_gives_a_status_and_no_nan(fly, assess_all, detector, cycles, seed, share):
    rng = np.random.default_rng(seed)
    fleet = fly(at(cycles))
    values = fleet.histories[0].values
    damaged = rng.random(values.shape) < share
    values[damaged] = rng.choice([np.nan, 0.0, 1e9], damaged.sum())
    (found,) = assess_all(fleet)
    assert "nan" not in repr(found)
    assert found.status is not Status.NORMAL or np.isfinite(score_fleet(detector, fleet)[0].scores[-1])


@pytest.mark.parametrize("subset", ["FD001", "FD004"])
def test_rates_on_nasas_engines(public_data, subset):
    fleet = read_fleet(public_data / "cmapss", subset=subset, part="train")
    training = replace(fleet, histories=fleet.histories[::2])
    check = checker(training, fleet.features[:21])
    healthy = fit_healthy(training, fleet.features[:21], 0.3)
    rng = np.random.default_rng(0)
    untouched, stepped, stuck, sensors = [], [], [], []
    for history in rng.choice(fleet.histories[1::2], 200):
        end, sensor = rng.integers(40, len(history.cycles) + 1), rng.choice(NOISY)
        cut = replace(history, cycles=history.cycles[:end], values=history.values[:end])
        column, start = fleet.features.index(sensor), rng.integers(end)
        step, frozen = cut.values.copy(), cut.values.copy()
        noise = healthy.noise[healthy.conditions.locate(step[start:, 21:]), column]
        step[start:, column] += rng.choice([-10, 10]) * noise
        frozen[-30:, column] = frozen[-30, column]
        untouched.append(cut)
        stepped.append(replace(cut, values=step))
        stuck.append(replace(cut, values=frozen))
        sensors.append(sensor)
    assert sum(map(bool, check(replace(fleet, histories=tuple(untouched))))) <= 4
    for histories in (stepped, stuck):
        named = [found[0].feature if found else None for found in check(replace(fleet, histories=tuple(histories)))]
        assert np.mean(np.array(named) == sensors) >= 0.95


def test_few_training_engines_with_their_own_calibrations():
    fleet = simulate_fleet(115, seed=1, to_failure=True)
    columns = [fleet.features.index(sensor) for sensor in NOISY]
    noise = fleet.histories[0].values[:60, columns].std(axis=0)
    rng = np.random.default_rng(0)
    for history in fleet.histories:
        history.values[:, columns] += 4 * noise * rng.standard_normal(len(NOISY))
    check = checker(replace(fleet, histories=fleet.histories[:15]), NOISY)
    assert sum(map(bool, check(replace(fleet, histories=fleet.histories[15:])))) <= 4


def test_a_filler_value_in_the_training_data_does_not_blind_the_checks():
    training = simulate_fleet(20, seed=1, to_failure=True)
    training.histories[0].values[-30:, training.features.index("sensor4")] = -9999
    (found,) = checker(training, NOISY)(simulate_fleet([at(80, SensorFault("step", "sensor4", 51))], seed=2))
    assert [(one.kind, one.feature) for one in found] == [("step", "sensor4")]


@pytest.mark.parametrize(("rounding_steps", "moved"), [(1, []), (5, [("step", "sensor6")])])
def test_a_coarse_sensor_may_move_by_a_rounding_step_and_nothing_vouches_for_its_jump(rounding_steps, moved):
    training, fleet = simulate_fleet(20, seed=1, to_failure=True), simulate_fleet([at(80)], seed=2)
    fleet.histories[0].values[50:, fleet.features.index("sensor6")] += 0.01 * rounding_steps
    healthy = fit_healthy(training, (*NOISY, "sensor6"), 0.3)
    checks = check_data(prepare_fleet(fleet, healthy, Scaling(healthy.mean, 1 / healthy.noise), 10)[0], healthy)
    assert (checks.findings, [(one.kind, one.feature) for one in checks.unvouched]) == ((), moved)


@pytest.mark.parametrize("rows", [[0], [70], [70, 71]])
@pytest.mark.parametrize("value", [0, -999])
def test_a_row_that_the_recorder_dropped_raises_no_alert(fly, assess_all, rows, value):
    fleet = fly(at(max(rows) + 20))
    values = fleet.histories[0].values.copy()
    values[np.ix_(rows, [fleet.features.index(name) for name in NOISY])] = value
    [found] = assess_all(replace(fleet, histories=(replace(fleet.histories[0], values=values),)))
    assert found.episodes == ()
    assert found.status is (Status.CHECK_DATA if found.findings else Status.NORMAL)
    assert {finding.kind for finding in found.findings} <= {FindingKind.SPIKE}
