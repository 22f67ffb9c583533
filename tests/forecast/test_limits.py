from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.assess.results import EventKind, Reason, Status
from reportgen.assess.status import assess_engine
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.history import Catalogue
from reportgen.fleet.simulator import EnginePlan, SensorFault, plan_airline, simulate_airline
from reportgen.forecast.due import with_forecast
from reportgen.forecast.engine import forecast_engine
from reportgen.forecast.limits import to_limit
from reportgen.forecast.results import ForecastKind, Withheld

TODAY = date(2026, 6, 30)


def margin_course(airline, history):
    margin = history.values[:, airline.fleet.features.index("egt_margin@takeoff")]
    return to_limit(history.cycles, margin, np.zeros(len(margin)), np.array(history.washes, int))


@pytest.mark.parametrize("marked", [False, True])
def test_the_interval_holds_through_washes_and_glitches(marked):
    plans = [replace(plan, margin=3 + place % 10) for place, plan in enumerate(plan_airline(60, seed=21, flights=2500))]
    airline = simulate_airline(plans, seed=21, glitches=0.005, mark_washes=marked)
    found = [
        (airline.truth[each.engine].zero_margin_cycle - each.cycles[-1], *margin_course(airline, each).figures[-1])
        for each in airline.fleet.histories
    ]
    truth, left, low, high = np.array([row for row in found if row[0] > 0]).T
    assert 0.8 <= np.mean((low <= truth) & ~(truth > high)) < 1
    assert np.isfinite(left).mean() > 0.8
    assert np.nanmedian(left / truth) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("flights", [80, 300, 1500])
def test_a_healthy_margin_is_not_due_within_90_days(flights):
    airline = simulate_airline(30, seed=22, flights=flights)
    assert min(margin_course(airline, each).figures[-1, 1] for each in airline.fleet.histories) > 90 * 5.6


@given(st.integers(0, 1499), st.booleans())
def test_later_flights_change_no_projection(flight, marked):
    (plan,) = plan_airline(1, seed=23)
    airline = simulate_airline([replace(plan, margin=4)], seed=23, mark_washes=marked)
    (history,) = airline.fleet.histories
    cut = margin_course(airline, history.up_to(plan.first_cycle + flight)).figures
    np.testing.assert_array_equal(cut, margin_course(airline, history).figures[: len(cut)])


def test_a_fall_that_began_lately_is_followed():
    cycles = np.arange(1, 2501)
    distance = 14 - 0.02 * np.maximum(cycles - 2100, 0) + np.random.default_rng(0).normal(0, 1, len(cycles))
    _, low, high = to_limit(cycles, distance, np.zeros(len(cycles)), np.empty(0, int)).figures[-1]
    assert 150 < low <= 300 <= high < 900


def test_a_reading_that_never_moves_is_far_from_its_limit():
    cycles = np.arange(1, 301)
    left, low, _ = to_limit(cycles, np.ones(300), np.zeros(300), np.empty(0, int)).figures[-1]
    assert np.isnan(left)
    assert low == 1000


@pytest.fixture
def review(plain, fly):
    """A steady engine with one limit, at so many noise deviations from where the given sensor now reads."""

    def review(side, room, *faults, detector=plain, quiet=False):
        fleet = fly([EnginePlan("1", 900, 600, wear="none", faults=faults)], as_of=TODAY)
        (scored,) = score_fleet(detector, fleet)
        column = scored.features.index("sensor4")
        rows = scored.condition == scored.condition[-1]  # a limit means little over several conditions
        history = fleet.histories[0]
        history = replace(history, cycles=history.cycles[rows], values=history.values[rows], dates=history.dates[rows])
        distance = room * scored.noise[-1, column] * (1 if side == "high" else -1)
        limit = {side: float(np.median(scored.readings[rows, column][:60]) + distance)}
        features = (replace(each, **limit) if each.name == "sensor4" else each for each in fleet.catalogue.features)
        fleet = replace(fleet, histories=(history,), catalogue=Catalogue(tuple(features)))
        (scored,) = score_fleet(detector, fleet)
        found = assess_engine(scored, detector)
        if quiet:  # the drift stands for wear, so the sensor is not to be blamed
            found = replace(found, status=Status.NORMAL, findings=(), events=())
        forecast = forecast_engine(scored, found, detector, fleet)
        return forecast, with_forecast(found, forecast, history, TODAY, 14)

    return review


@pytest.mark.parametrize(("side", "way"), [("high", 1), ("low", -1)])
def test_a_limit_that_is_near_puts_the_engine_on_watch(review, side, way):
    forecast, found = review(side, 6.6, SensorFault("drift", "sensor4", 150, size=6 * way), quiet=True)
    assert (forecast.kind, forecast.feature) == (ForecastKind.LIMIT, "sensor4")
    assert TODAY <= forecast.due_date <= TODAY + timedelta(90)
    assert (found.status, found.reason) == (Status.WATCH, Reason.LIMIT_DUE)
    (event,) = found.open_events
    assert (event.kind, event.raised_cycle, event.limit) == (EventKind.LIMIT, None, forecast.limit)


def test_a_limit_that_is_far_changes_nothing(review):
    forecast, found = review("high", 12)
    assert forecast.cycles_left is None
    assert forecast.low >= 1000
    assert (found.status, found.events) == (Status.NORMAL, ())


def test_a_passed_limit_leaves_no_cycles(review):
    forecast, found = review("high", -3)
    assert (forecast.cycles_left, forecast.high, found.status) == (0, 0, Status.ALERT)
    assert len(found.open_events) == 1


def test_a_suspect_sensor_gives_no_projection(review):
    forecast, found = review("high", 16, SensorFault("step", "sensor4", 540, size=15))
    assert (forecast.withheld, found.status) == (Withheld.SUSPECT_SENSOR, Status.CHECK_DATA)


def test_a_near_limit_counts_beside_a_forecast_of_failure(review, detector):
    forecast, found = review("high", 6.6, SensorFault("drift", "sensor4", 150, size=6), quiet=True, detector=detector)
    assert (forecast.kind, forecast.to_limit.kind) == (ForecastKind.FAILURE, ForecastKind.LIMIT)
    assert found.status is Status.WATCH
