from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import open_detector
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.datasets.demo import demo_fleet
from reportgen.fleet.history import Gap, GapKind
from reportgen.fleet.simulator import EnginePlan, SensorFault, plan_fleet, simulate_fleet
from reportgen.fleet.snapshot import content_hash
from reportgen.resources import DEMO_DETECTOR

PLAN = EnginePlan("A", life=200, last_cycle=120)


def flown(**changes):
    return simulate_fleet([replace(PLAN, **changes)], seed=3).histories[0]


def test_the_seed_decides():
    one, again, other = (content_hash(simulate_fleet(4, seed=seed)) for seed in (1, 1, 2))
    assert one == again != other


def test_the_truth_is_known():
    fleet = simulate_fleet(12, seed=1, start=0.5, as_of=date(2030, 1, 31))
    assert fleet.simulated
    for plan, history in zip(plan_fleet(12, seed=1, start=0.5), fleet.histories, strict=True):
        assert (history.engine, history.cycles[0]) == (plan.engine, plan.life // 2 + 1)
        assert history.cycles[-1] + history.remaining_life == plan.life
        assert str(history.dates[-1]) == "2030-01-31"


@pytest.mark.parametrize("conditions", [1, 3, 6])
def test_operating_conditions(conditions):
    history = simulate_fleet([PLAN], seed=1, conditions=conditions).histories[0]
    assert len(set(history.values[:, 21].round())) == len(set(history.values[:, 0])) == conditions


def test_constant_sensors_and_a_rounding_step():
    values = np.concatenate([history.values for history in simulate_fleet(10, seed=1).histories])
    assert (np.flatnonzero(np.ptp(values[:, :21], axis=0) == 0) + 1).tolist() == [1, 5, 10, 16, 18, 19]
    assert np.unique(values[:, 5]).tolist() == [21.5, 21.51]


@pytest.mark.parametrize(("wear", "signs"), [("hpc", [1, -1, -1, 1]), ("fan", [1, 1, 1, -1])])
def test_wear_patterns(wear, signs):
    values = flown(last_cycle=200, wear=wear).values[:, [2, 6, 11, 14]]  # T30, P30, phi, BPR
    assert np.sign(values[-10:].mean(axis=0) - values[:30].mean(axis=0)).tolist() == signs


def test_a_shop_visit_removes_the_wear():
    history = flown(life=400, last_cycle=250, shop_visit=201)
    new, worn, overhauled = (history.values[start : start + 10, 3].mean() for start in (0, 190, 200))
    assert history.shop_visits == (201,)
    assert worn - new > 15 and abs(overhauled - new) < 6


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("step", lambda clean: clean[49:] + 40),
        ("spike", lambda clean: clean[49:] + 40 * (np.arange(71) == 0)),
        ("drift", lambda clean: clean[49:] + 40 * np.arange(1, 72) / 71),
        ("stuck", lambda clean: np.full(71, clean[49])),
        ("empty", lambda clean: np.full(71, np.nan)),
    ],
)
def test_a_fault_changes_its_sensor_and_nothing_else(kind, expected):
    values = flown().values
    values[49:, 3] = expected(values[:, 3])
    np.testing.assert_allclose(flown(faults=(SensorFault(kind, "sensor4", 50),)).values, values, rtol=0, atol=0.011)


def test_missing_rows():
    assert flown(faults=(SensorFault("missing", None, 50, 59),)).gaps == (Gap(GapKind.MISSING_CYCLES, 50, 59),)


def test_the_demo_shows_every_status():
    detector = open_detector(DEMO_DETECTOR)
    assessments = [assess_engine(scored, detector) for scored in score_fleet(detector, demo_fleet())]
    assert {a.status for a in assessments} == {"alert", "check_data", "not_assessed", "watch", "normal"}
    assert {a.pattern for a in assessments if a.status == "alert"} == {"hpc", "fan"}
