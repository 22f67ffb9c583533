from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.detector.bundle import open_detector
from reportgen.detector.healthy.model import fit_healthy
from reportgen.detector.results import MisfitKind, Unscored
from reportgen.detector.scaling import Scaling
from reportgen.detector.scoring import score_fleet
from reportgen.detector.validation.misfit import score_checked
from reportgen.errors import InputError
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.simulator import simulate_fleet
from reportgen.resources import DEMO_DETECTOR
from tests.fleet.frames import frame_of

FLEET = simulate_fleet(4, seed=5, to_failure=True, conditions=6, wear=("hpc", "fan"))
SEA_LEVEL = simulate_fleet(4, seed=6, to_failure=True)


def refitted(training):
    """The demo's network over another fleet's healthy readings."""
    demo = open_detector(DEMO_DETECTOR)
    healthy = fit_healthy(training, demo.features, 0.3)
    return replace(demo, healthy=healthy, scaling=Scaling(healthy.mean, 0.1 / healthy.spread, own_share=0.5))


@pytest.fixture(scope="module")
def detector():
    return refitted(simulate_fleet(30, seed=1, to_failure=True, conditions=6))


@pytest.fixture(scope="module")
def one_condition():
    return refitted(simulate_fleet(30, seed=1, to_failure=True))


def edited(fleet, edit, engines=4, start=0):
    histories = [replace(history, values=history.values.copy()) for history in fleet.histories]
    for history in histories[:engines]:
        history.values[start:] = edit(history.values[start:].copy())
    return replace(fleet, histories=tuple(histories))


def first_alone(fleet):
    return replace(fleet, histories=fleet.histories[:1])


def sensors(numbers, convert):
    def edit(values):
        columns = np.subtract(numbers, 1)
        values[:, columns] = convert(values[:, columns])
        return values

    return edit


def swapped(*numbers):
    return sensors(numbers, lambda values: np.roll(values, 1, axis=1))


ALL = range(1, 22)
MISTAKES = {
    "kelvin": (sensors([1, 2, 3, 4], lambda x: x / 1.8), "T24.* in K, not °R.*T30.*T50", MisfitKind.OTHER_UNITS),
    "one in Celsius": (sensors([4], lambda x: x / 1.8 - 273.15), "T50.* in °C", MisfitKind.OTHER_UNITS),
    "one in Fahrenheit": (sensors([3], lambda x: x - 459.67), "T30.* in °F", MisfitKind.OTHER_UNITS),
    "one in kPa": (sensors([11], lambda x: x * 6.89476), "Ps30.* in kPa, not psia", MisfitKind.OTHER_UNITS),
    "swapped": (swapped(3, 4), "swapped.*T30.*T50", MisfitKind.MISPLACED_COLUMNS),
    "near values swapped": (swapped(7, 12), "swapped.*P30.*phi", MisfitKind.MISPLACED_COLUMNS),
    "three rotated": (swapped(2, 9, 20), "swapped.*T24.*Nc.*W31", MisfitKind.MISPLACED_COLUMNS),
    "shifted": (swapped(*ALL), "shifted", MisfitKind.IMPLAUSIBLE),
    "scaled": (
        sensors(ALL, lambda x: (x - x.min(0)) / (np.ptp(x, 0) + 1e-9)),
        "already scaled",
        MisfitKind.ALREADY_SCALED,
    ),
    "another machine": (sensors(ALL, lambda x: x * 17), "nowhere near", MisfitKind.IMPLAUSIBLE),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_in_every_engine_is_refused_with_its_cause(mistake, detector, one_condition):
    edit, cause, _ = MISTAKES[mistake]
    for used, fleet in ((detector, FLEET), (one_condition, SEA_LEVEL), (one_condition, first_alone(SEA_LEVEL))):
        with pytest.raises(InputError, match=cause):
            score_checked(used, edited(fleet, edit), scaled=False)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_in_one_engine_costs_only_that_engine(mistake, detector):
    edit, _, kind = MISTAKES[mistake]
    wrong, *others = score_checked(detector, edited(FLEET, edit, engines=1), scaled=False)
    assert np.isnan(wrong.scores).all()
    assert wrong.unscored[-1] == Unscored.DOES_NOT_FIT
    assert wrong.misfit.kind == kind
    for engine, clean in zip(others, score_fleet(detector, FLEET)[1:], strict=True):
        np.testing.assert_array_equal(engine.scores, clean.scores)


@pytest.mark.parametrize("mistake", ["kelvin", "swapped", "scaled"])
def test_a_later_mistake_changes_no_earlier_score(mistake, detector):
    engine = score_checked(detector, edited(FLEET, MISTAKES[mistake][0], engines=1, start=100), scaled=False)[0]
    np.testing.assert_array_equal(engine.scores[:100], score_fleet(detector, FLEET)[0].scores[:100])
    assert (engine.unscored[100:] == Unscored.DOES_NOT_FIT).all()


def test_another_unit_is_refused_also_when_the_header_states_it(one_condition):
    frame = frame_of(first_alone(SEA_LEVEL))
    stated = read_fleet(frame.assign(sensor4=frame.sensor4 / 1.8).rename(columns={"sensor4": "T50 (K)"}))
    with pytest.raises(InputError, match=r"T50.* in K, not °R"):
        score_checked(one_condition, stated, scaled=False)


def assert_is_a_finding(detector, fleet):
    for tried in (fleet, first_alone(fleet)):
        engine = score_checked(detector, tried, scaled=False)[0]
        assert engine.misfit is None
        assert np.isfinite(engine.scores[detector.window - 1 :]).all()


@given(number=st.integers(1, 21), gain=st.sampled_from([0, 0.3, 0.8, 1, 2]), offset=st.sampled_from([0, -9999, 50]))
def test_one_failed_sensor_is_a_finding(one_condition, number, gain, offset):
    for start in (0, 80):
        fleet = edited(SEA_LEVEL, sensors([number], lambda x: x * gain + offset), engines=1, start=start)
        assert_is_a_finding(one_condition, fleet)


@given(times=st.floats(-12, 12), start=st.sampled_from([0, 80]))
def test_many_times_the_wear_at_failure_is_a_finding(one_condition, times, start):
    values = SEA_LEVEL.histories[0].values
    wear = (values[-10:].mean(axis=0) - values[:30].mean(axis=0))[:21]
    assert_is_a_finding(one_condition, edited(SEA_LEVEL, sensors(ALL, lambda x: x + times * wear), start=start))


def test_a_sensor_whose_healthy_level_is_zero_is_never_taken_for_another_unit():
    about_zero = sensors([7], lambda x: x - SEA_LEVEL.histories[0].values[0, 6])
    detector = refitted(edited(simulate_fleet(30, seed=1, to_failure=True), about_zero, engines=30))
    assert_is_a_finding(detector, edited(edited(SEA_LEVEL, about_zero), sensors([7], lambda x: x + 30), engines=1))


def test_one_sensor_in_an_unknown_unit_in_every_engine_is_refused(detector):
    with pytest.raises(InputError, match=r"every engine, sensor9 \(Nc\)"):
        score_checked(detector, edited(FLEET, sensors([9], lambda x: x / 90)), scaled=False)


@pytest.mark.parametrize("decimals", [0, 1])
def test_readings_rounded_beyond_their_noise_are_refused(one_condition, decimals):
    with pytest.raises(InputError, match=r"fewer digits.*BPR"):
        score_checked(one_condition, edited(SEA_LEVEL, lambda values: values.round(decimals)), scaled=False)


def test_harmless_rounding_beside_a_dead_sensor_is_a_finding(one_condition):
    rounded = edited(SEA_LEVEL, sensors(ALL, lambda x: x.round(2)))
    assert_is_a_finding(one_condition, edited(rounded, sensors([8], lambda x: 0 * x)))


def keeping(fleet, names):
    columns = [fleet.features.index(name) for name in names]
    histories = tuple(replace(history, values=history.values[:, columns]) for history in fleet.histories)
    return replace(fleet, features=tuple(names), histories=histories)


def test_missing_columns_are_named(detector):
    with pytest.raises(InputError, match="sensor2, sensor3"):
        score_checked(detector, keeping(FLEET, FLEET.features[3:]), scaled=False)


def test_operating_conditions(detector, one_condition):
    assert_is_a_finding(detector, SEA_LEVEL)
    assert_is_a_finding(one_condition, keeping(SEA_LEVEL, FLEET.features[:21]))
    assert {engine.unscored[-1] for engine in score_checked(one_condition, FLEET, scaled=False)} == {
        Unscored.OUTSIDE_DOMAIN
    }
    with pytest.raises(InputError, match=r"across operating conditions.*setting1"):
        score_checked(one_condition, keeping(FLEET, FLEET.features[:21]), scaled=False)
    with pytest.raises(InputError, match=r"No cycle was flown.*setting3.*shifted"):
        score_checked(detector, edited(FLEET, lambda values: np.roll(values, 3, axis=1)), scaled=False)
    with pytest.raises(InputError, match="no values for setting2"):
        score_checked(detector, edited(FLEET, sensors([23], lambda x: x * np.nan)), scaled=False)


def test_a_detector_that_scales_by_itself_takes_no_scaled_data(detector):
    with pytest.raises(InputError, match="is not scaled"):
        score_checked(detector, FLEET, scaled=True)
    with pytest.raises(InputError, match="give the raw ones"):
        score_checked(detector, edited(FLEET, MISTAKES["scaled"][0]), scaled=True)


def test_no_engine_of_nasas_is_a_misfit_even_with_a_fault_never_seen(public_data):
    for seen, unseen in (("FD001", "FD003"), ("FD002", "FD004")):
        training, fleet = (read_fleet(public_data / "cmapss", subset=name, part="train") for name in (seen, unseen))
        assert not any(engine.misfit for engine in score_checked(refitted(training), fleet, scaled=False))


@pytest.mark.parametrize(("fleet", "trained"), [(SEA_LEVEL, "one_condition"), (FLEET, "detector")])
def test_swapped_settings_are_refused(request, fleet, trained):
    order = list(range(len(fleet.features)))
    first, second = fleet.features.index("setting1"), fleet.features.index("setting2")
    order[first], order[second] = second, first
    with pytest.raises(InputError, match="setting1 and setting2 seem to be swapped"):
        score_checked(request.getfixturevalue(trained), edited(fleet, lambda values: values[:, order]), scaled=False)
