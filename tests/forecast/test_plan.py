from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from reportgen.assess.results import Reason, Status
from reportgen.assess.status import assess_engine
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.history import History
from reportgen.fleet.simulator import EnginePlan
from reportgen.forecast.due import with_forecast
from reportgen.forecast.figures import judge
from reportgen.forecast.plan import make_plan
from reportgen.forecast.results import Forecast, ForecastKind, Track

TODAY = date(2026, 6, 30)


def evenly(low, high, pace=None):
    outcomes = tuple(np.linspace(low, high, 40).round().astype(int).tolist())
    start = TODAY if pace else None
    return Forecast(ForecastKind.FAILURE, None, outcomes[20], low, high, None, pace, outcomes=outcomes, start=start)


def test_the_due_date_follows_recent_use_and_ignores_time_on_the_ground(fly, foresee):
    fleet = fly([EnginePlan("1", life=260, last_cycle=200)])
    waits = np.r_[np.full(50, 3), np.tile([0, 1], 75)]
    waits[-11] = 45
    dates = np.datetime64(TODAY) - (waits.sum() - np.cumsum(waits))
    (forecast,) = foresee(fleet, replace(fleet.histories[0], dates=dates))
    assert forecast.cycles_per_day == pytest.approx(2, rel=0.05)
    assert (forecast.due_date - TODAY).days == pytest.approx(forecast.low / 2, abs=2)
    assert foresee(fleet)[0].due_date is None


@pytest.mark.parametrize(("days", "status"), [(14, Status.WATCH), (15, Status.NORMAL), (-3, Status.WATCH)])
def test_an_engine_due_before_the_next_review_is_never_normal(detector, fly, days, status):
    (scored,) = score_fleet(detector, fly([EnginePlan("1", life=250, last_cycle=60)]))
    found = assess_engine(scored, detector)
    dated = replace(evenly(80, 120, pace=6), due_date=TODAY + timedelta(days))
    for forecast in (dated, evenly(max(days, 0), 120)):
        judged = with_forecast(found, forecast, scored.history, TODAY, 14)
        assert (judged.status, judged.reason is Reason.DUE) == (status, status is Status.WATCH)
        alert = replace(found, status=Status.ALERT)
        assert with_forecast(alert, forecast, scored.history, TODAY, 14) == alert


def test_the_plan_orders_by_date_and_adds_up_the_chances():
    far = replace(evenly(900, 2000, pace=1), cycles_left=None, high=None)
    forecasts = {"slow": evenly(41, 80, pace=1), "busy": evenly(50, 100, pace=5), "far": far, "unknown": Forecast()}
    plan = make_plan(forecasts, TODAY)
    assert (plan.unit, plan.start, plan.engines) == ("days", TODAY, ("busy", "slow"))
    assert [(each.expected, each.low, each.high) for each in plan.removals] == [(1, 1, 1), (1.5, 1, 2), (2, 2, 2)]
    assert make_plan(forecasts, TODAY + timedelta(30)).removals[0].expected == 1.5


def test_without_dates_the_plan_is_in_cycles():
    plan = make_plan({str(each): evenly(41, 80) for each in range(100)}, None)
    assert (plan.unit, plan.start) == ("cycles", None)
    assert (plan.removals[1].low, plan.removals[1].high) == (42, 58)  # a binomial's
    assert make_plan({"1": Forecast()}, None) is None


def test_figures_cap_the_error_and_not_the_coverage():
    cycles = np.array([1, 181, 191])
    track = Track(cycles, np.array([np.nan, 30, 10]), np.array([210.0, 15, 8]), np.array([np.nan, 35, 12]))
    history = History("1", cycles, np.zeros((3, 1)), remaining_life=10)
    figures = judge([(history, Forecast(ForecastKind.FAILURE, None, track=track))])
    assert figures.overall.rmse == pytest.approx((100 / 3) ** 0.5)
    assert figures.overall.nasa_score == pytest.approx((np.e - 1) / 3)
    assert figures.overall.coverage == pytest.approx(2 / 3)
    assert [(band.nearest, band.forecasts, band.width) for band in figures.bands] == [(0, 2, 12), (126, 1, None)]
    assert figures.last_cycles.rmse == 0
    assert judge([(replace(history, remaining_life=None), Forecast(ForecastKind.FAILURE, None, track=track))]) is None
