"""Healthy histories of other machines, with no settings and no catalogue of directions."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from reportgen.assess.results import Status
from reportgen.assess.status import assess_engine
from reportgen.detector.healthy.model import fit_healthy
from reportgen.detector.scoring import score_fleet
from reportgen.errors import InputError
from reportgen.fleet.history import Catalogue, Feature, Fleet, History
from reportgen.fleet.simulator import simulate_airline, simulate_fleet
from reportgen.training.glitches import without_glitches
from reportgen.training.in_service.recipe import fit_own_level
from reportgen.training.options import TrainingOptions
from reportgen.training.train import flown_until, train_detector

NAMES = ("heat", "speed", "flow", "oil")
USUAL, NOISE = np.array([700, 95, 2, 60]), np.array([2, 0.1, 0.02, 0.5])
HEALTHY = TrainingOptions(histories="healthy")


def machines(count, seed, cycles=120, duties=(2,), coarse_oil=False):
    rng, histories = np.random.default_rng(seed), []
    for place in range(count):
        values = USUAL + [0, 0, duties[place % len(duties)] - 2, 0] + NOISE * rng.standard_normal((cycles, 4))
        values[:, 3] = np.round(60 + (values[:, 3] - 60) / 2) if coarse_oil else values[:, 3]
        histories.append(History(str(place), np.arange(1, cycles + 1), values))
    return Fleet(NAMES, tuple(histories), Catalogue(tuple(Feature(name, name, name) for name in NAMES)))


@pytest.fixture(scope="module")
def one_machine():
    return train_detector(machines(1, seed=1, cycles=1500), HEALTHY)


def outcome(detector, training, fleet, column, change):
    """The statuses of healthy machines and of the last, which has a step. The network is that of `detector`."""
    if training:
        healthy = fit_own_level(training)
        scaling = replace(detector.scaling, gain=detector.scaling.gain * detector.healthy.noise / healthy.noise)
        detector = replace(detector, healthy=healthy, scaling=scaling)
    fleet.histories[-1].values[80:, NAMES.index(column)] += change
    *others, faulty = (assess_engine(each, detector) for each in score_fleet(detector, fleet))
    assert {each.status for each in others} == {Status.NORMAL}
    (move,) = faulty.open_events[0].moves
    assert (move.feature, move.size) == (column, pytest.approx(change, rel=0.15))
    return faulty.status


def test_one_machine_with_a_long_history_is_enough(one_machine):
    assert outcome(one_machine, None, machines(6, seed=2), "heat", 12) is Status.ALERT


def test_glitches_in_training_blind_no_sensor(one_machine):
    training = machines(12, seed=1)
    for history in training.histories[:4]:
        history.values[50, 0] = 99999
    assert fit_own_level(training).noise[0] == pytest.approx(NOISE, rel=0.1)
    assert outcome(one_machine, training, machines(6, seed=2), "heat", 12) is Status.ALERT


def test_a_coarse_sensor_is_watched(one_machine):
    training, fleet = (machines(12, seed=seed, coarse_oil=True) for seed in (1, 2))
    assert outcome(one_machine, training, fleet, "oil", -30) is Status.ALERT


def test_machines_at_different_steady_levels(one_machine):
    training, fleet = (machines(12, seed=seed, duties=(2, 5, 8)) for seed in (1, 2))
    assert outcome(one_machine, training, fleet, "flow", -0.3) is Status.ALERT


def test_a_machine_far_from_the_fleet_is_reported_by_its_true_distance(one_machine):
    detector = replace(one_machine, healthy=fit_own_level(machines(12, seed=1)))
    fleet = machines(1, seed=2)
    fleet.histories[0].values[:, 0] += 56
    found = assess_engine(score_fleet(detector, fleet)[0], detector)
    assert (found.status, found.open_events[0].moves[0].size) == (Status.ALERT, pytest.approx(56, abs=2))


@pytest.mark.parametrize("value", [99999, 0, 1700])
def test_glitches_are_blanked_for_the_other_recipes_and_nothing_else_is(value):
    clean, spoilt = (simulate_fleet(12, seed=1, to_failure=True, conditions=3, wear=("hpc", "fan")) for _ in range(2))
    column = clean.features.index("sensor4")
    for history in spoilt.histories[:4]:
        history.values[20, column] = value
    blanked = without_glitches(spoilt)
    assert [np.argwhere(np.isnan(each.values)).tolist() for each in blanked.histories] == [[[20, column]]] * 4 + [
        []
    ] * 8
    wanted, found = (fit_healthy(each, ("sensor4",), 0.3).noise for each in (clean, blanked))
    np.testing.assert_allclose(found, wanted, rtol=0.03)


def test_training_until_a_date_sees_no_later_flight():
    fleet = simulate_airline(4, seed=1, flights=200, as_of=date(2026, 6, 30)).fleet
    for early, whole in zip(flown_until(fleet, date(2026, 6, 15)).histories, fleet.histories, strict=True):
        assert early.dates.max() <= np.datetime64("2026-06-15") < whole.dates[len(early.dates)]


@pytest.mark.parametrize(
    ("fleet", "options", "cause"),
    [
        (machines(2, seed=1, cycles=15), HEALTHY, "too short"),
        (machines(6, seed=1, cycles=12), HEALTHY, "too short for a window"),
        (machines(6, seed=1), TrainingOptions(until=date(2026, 1, 1)), "needs a column of dates"),
    ],
)
def test_refusals_name_the_cause(fleet, options, cause):
    with pytest.raises(InputError, match=cause):
        train_detector(fleet, options)
