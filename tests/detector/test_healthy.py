from dataclasses import replace

import numpy as np
import pytest

from reportgen.detector.healthy.model import fit_healthy, life_fraction
from reportgen.detector.results import Unscored
from reportgen.detector.scaling import Scaling
from reportgen.detector.scoring import prepare_fleet
from reportgen.errors import InputError
from reportgen.fleet.datasets.simulated_engine import NOISE
from reportgen.fleet.history import Catalogue, Feature, Fleet, History
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.simulator import EnginePlan, simulate_fleet

SENSORS = ("sensor2", "sensor4", "sensor9", "sensor11")
PUMP = Catalogue(tuple(Feature(name, name, name, is_setting=name in "uv") for name in "abuv"))


def prepared(healthy, fleet):
    return prepare_fleet(fleet, healthy, Scaling(healthy.mean, 1 / healthy.noise, removes_trend=True), 10)


def reasons(healthy, fleet):
    return np.concatenate([engine.unscored[9:] for engine in prepared(healthy, fleet)])


def pumps(seed, settings):
    """Two sensors with noise 0.1 that follow two settings along curved surfaces."""
    rng = np.random.default_rng(seed)

    def history(engine):
        u, v = settings(rng, 150).T
        readings = np.column_stack([500 + 80 * np.sin(u / 25) * (1 + v), 14 * np.exp(-u / 30) * (1 + v**2) * 10])
        return History(str(engine), np.arange(1, 151), np.column_stack([readings + rng.normal(0, 0.1, (150, 2)), u, v]))

    return Fleet(tuple("abuv"), tuple(map(history, range(20))), PUMP)


def anywhere(rng, count):
    return rng.uniform([0, 0], [40, 0.8], (count, 2))


def along_a_climb(rng, count):
    height = rng.uniform(0, 40, count)
    return np.column_stack([height, height / 50 + rng.uniform(0, 0.05, count)])


def in_two_bands(rng, count):
    return rng.uniform([0, 0], [10, 0.8], (count, 2)) + [30, 0] * rng.integers(2, size=(count, 1))


def on_a_grid(rng, count):
    return rng.integers(9, size=(count, 2)) * [5, 0.1]


@pytest.mark.parametrize("conditions", [1, 3, 6])
def test_conditions_and_noise_are_found_from_the_data(conditions):
    fleet = simulate_fleet(30, seed=1, to_failure=True, conditions=conditions)
    healthy = fit_healthy(fleet, SENSORS, 0.3)
    assert healthy.conditions.degrees == (0,) * conditions
    planted = [NOISE[fleet.features.index(name)] for name in SENSORS]
    np.testing.assert_allclose(healthy.noise, np.tile(planted, (conditions, 1)), rtol=0.15)
    np.testing.assert_allclose(healthy.resolution, 0.01, rtol=1e-6)
    assert (reasons(healthy, simulate_fleet(30, seed=2, conditions=conditions)) == Unscored.SCORED).all()


@pytest.mark.parametrize("settings", [anywhere, along_a_climb, in_two_bands, on_a_grid])
def test_the_effect_of_continuous_settings_is_removed(settings):
    healthy = fit_healthy(pumps(1, settings), ("a", "b"), 1.0)
    engines = prepared(healthy, pumps(2, settings))
    assert np.mean([engine.unscored[9:] == Unscored.SCORED for engine in engines]) > 0.99
    assert np.nanstd([engine.readings - engine.healthy for engine in engines]) < 0.115


@pytest.mark.parametrize(
    ("trained", "flown"), [(anywhere, (50, 0.4)), (in_two_bands, (20, 0.4)), (along_a_climb, (2, 0.8))]
)
def test_settings_that_training_never_came_near_are_outside_the_domain(trained, flown):
    healthy = fit_healthy(pumps(1, trained), ("a", "b"), 1.0)
    elsewhere = pumps(2, lambda rng, count: np.tile(flown, (count, 1)))
    assert (reasons(healthy, elsewhere) == Unscored.OUTSIDE_DOMAIN).all()


def test_a_mistyped_setting_does_not_widen_the_domain():
    fleet = simulate_fleet(20, seed=1, to_failure=True)
    fleet.histories[0].values[3, fleet.features.index("setting1")] = 9999
    (altitude, *_), *others = fit_healthy(fleet, SENSORS, 0.3).conditions.ranges
    assert altitude.high < 1 and not others


@pytest.mark.parametrize("conditions", [1, 6])
def test_without_settings_the_sensors_name_the_condition(conditions):
    fleet = simulate_fleet(30, seed=1, to_failure=True, conditions=conditions)
    histories = tuple(replace(history, values=history.values[:, :21]) for history in fleet.histories)
    bare = replace(fleet, features=fleet.features[:21], histories=histories)
    healthy = fit_healthy(bare, SENSORS, 0.3)
    assert len(healthy.conditions) == conditions
    assert healthy.noise.max(axis=0) == pytest.approx(fit_healthy(fleet, SENSORS, 0.3).noise.max(axis=0))
    assert (reasons(healthy, bare) == Unscored.SCORED).all()


def test_an_empty_feature_is_named():
    fleet = simulate_fleet(3, seed=1)
    for history in fleet.histories:
        history.values[:, fleet.features.index("sensor4")] = np.nan
    with pytest.raises(InputError, match="sensor4 has no values"):
        fit_healthy(fleet, SENSORS, 0.3)


def test_life_counts_remaining_cycles_and_restarts_at_a_shop_visit():
    (history,) = simulate_fleet([EnginePlan("1", life=300, last_cycle=150, shop_visit=101)], seed=1).histories
    assert life_fraction(history)[[49, 99, 100, 149]] == pytest.approx([0.5, 1, 1 / 200, 0.25])


def test_nasa_domains(public_data):
    def read(subset, part):
        return read_fleet(public_data / "cmapss", subset=subset, part=part)

    one, six = (fit_healthy(read(subset, "train"), SENSORS, 0.3) for subset in ("FD001", "FD002"))
    assert (len(one.conditions), len(six.conditions)) == (1, 6)
    for healthy in (one, six):
        assert (reasons(healthy, read("FD001", "test")) == Unscored.SCORED).sum() == 12_196
    for engine in prepared(one, read("FD002", "test")):
        assert ((engine.condition == 0) == (engine.settings[:, 0] < 1)).all()
    for engine in prepared(six, read_fleet(public_data / "exports" / "phm08_text_cells.xlsx")):
        assert ((engine.condition >= 0) == (engine.settings[:, 0] < 1)).all()


def test_a_level_between_two_trained_ones_is_inside_the_domain():
    def at_levels(*levels):
        return lambda rng, count: np.column_stack([rng.choice(levels, count), rng.uniform(0, 0.8, count)])

    healthy = fit_healthy(pumps(1, at_levels(31, 33, 35, 39)), ("a", "b"), 1.0)
    engines = prepared(healthy, pumps(2, at_levels(32, 37)))
    assert np.mean([engine.unscored[9:] == Unscored.SCORED for engine in engines]) > 0.99
    assert np.nanstd([engine.readings - engine.expected for engine in engines]) < 0.15
