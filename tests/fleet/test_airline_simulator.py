from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from reportgen import read_fleet
from reportgen.fleet.datasets.demo import AIRLINE_QUIET_UNTIL, demo_airline
from reportgen.fleet.simulator import Fault, Swap, plan_airline, simulate_airline

CLEAN = {"missing": 0, "missing_snapshots": 0, "glitches": 0}


def column(airline, name, engine=0):
    return airline.fleet.histories[engine].values[:, airline.fleet.features.index(name)]


def test_a_fault_moves_its_sensors_by_the_stated_size_and_nothing_else():
    (plan,) = plan_airline(1, seed=1, flights=400)
    fault = Fault("gas_path", plan.first_cycle + 200, 4)
    healthy, damaged = (simulate_airline([each], seed=1, **CLEAN) for each in (plan, replace(plan, faults=(fault,))))
    truth = damaged.truth[plan.engine]
    for name in healthy.fleet.features:
        moved = column(damaged, name) - column(healthy, name)
        assert not moved[:200].any()
        assert moved[200:].mean() == pytest.approx(truth.sizes[0].get(name, 0), rel=0.05)
    assert truth.sizes[0]["egt@cruise"] == 4 * truth.noise["egt@cruise"]
    assert truth.sizes[0]["egt_margin@takeoff"] == -truth.sizes[0]["egt@takeoff"]


def test_cutting_a_history_keeps_its_earlier_readings():
    (plan,) = plan_airline(1, seed=2, flights=400)
    (whole,) = simulate_airline([plan], seed=2).fleet.histories
    (by_cycle,) = simulate_airline([replace(plan, cut=plan.first_cycle + 99)], seed=2).fleet.histories
    (by_date,) = simulate_airline([plan], seed=2, until=date(2026, 6, 1)).fleet.histories
    for cut in (by_cycle, by_date):
        assert 0 < len(cut.cycles) < len(whole.cycles)
        np.testing.assert_array_equal(cut.values, whole.values[: len(cut.cycles)])


def test_the_stated_noise_and_the_margins_zero_are_true():
    (plan,) = plan_airline(1, seed=3, flights=3000)
    airline = simulate_airline([replace(plan, margin=-6)], seed=3, **CLEAN)
    margin, truth = column(airline, "egt_margin@takeoff"), airline.truth[plan.engine]
    noise = 1.4826 * np.median(np.abs(np.diff(margin))) / np.sqrt(2)
    assert noise == pytest.approx(truth.noise["egt_margin@takeoff"], rel=0.15)
    row = truth.zero_margin_cycle - plan.first_cycle
    assert margin[row - 60 : row].mean() == pytest.approx(0, abs=2)


def test_engines_share_the_air_data_of_the_aircraft_they_are_on():
    first, second, third = plan_airline(3, seed=4, flights=300)
    airline = simulate_airline([first, replace(second, swap=Swap(20, third.tail, 2)), third], seed=4, **CLEAN)
    flights = airline.table().groupby(["tail", "timestamp"])["tat"].agg(["size", "nunique"])
    assert (flights["nunique"] == 1).all()
    assert set(flights[flights["size"] == 2].index.get_level_values("tail")) == {first.tail, third.tail}
    assert [each.tail for each in airline.fleet.histories[1].fittings] == [third.tail, first.tail]


def test_the_demo_airline_is_quiet_until_its_date():
    airline = demo_airline()
    assert airline.fleet.simulated
    assert len(airline.fleet.histories) == 16
    for truth in airline.truth.values():
        for fault in truth.plan.faults:
            assert truth.times[fault.first_cycle - truth.plan.first_cycle] > np.datetime64(
                AIRLINE_QUIET_UNTIL
            ) + np.timedelta64(1, "D")


def test_the_export_reads_back_as_the_same_fleet(tmp_path):
    airline = simulate_airline(3, seed=5, flights=900, glitches=0, mark_washes=True)
    airline.table().to_csv(tmp_path / "export.csv", index=False)
    read = read_fleet(tmp_path / "export.csv")
    assert read.features == airline.fleet.features
    for ours, theirs in zip(airline.fleet.histories, read.histories, strict=True):
        np.testing.assert_allclose(theirs.values, ours.values)
        assert (theirs.washes, theirs.fittings) == (ours.washes, ours.fittings)
