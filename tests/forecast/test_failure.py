import logging
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import open_detector, save_detector
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.simulator import EnginePlan, SensorFault
from reportgen.forecast.engine import forecast_engine
from reportgen.forecast.figures import judge
from reportgen.forecast.fitting import with_life_model
from reportgen.forecast.results import ForecastKind, Withheld

WORN = EnginePlan("1", life=220, last_cycle=195)


def rows_of(history, rows):
    return replace(history, cycles=history.cycles[rows], values=history.values[rows], gaps=())


def table(forecast):
    track = forecast.track
    return np.column_stack([track.cycles, track.left, track.low, track.high])


def holds(forecast, truth):
    return forecast.low <= truth <= forecast.high


@pytest.fixture(scope="module")
def unseen(fly):
    return fly(30, seed=12, to_failure=True)


def test_intervals_hold_on_new_engines_and_narrow_towards_failure(detector, foresee, unseen):
    figures = judge(zip(unseen.histories, foresee(unseen), strict=True))
    for found in (figures, detector.card.forecast):
        assert found.overall.rmse < 13
        assert 0.85 < found.overall.coverage < 0.99
        assert found.bands[0].width < min(20, found.bands[1].width)


def test_a_young_engine_has_more_than_so_many_cycles(fly, foresee):
    (forecast,) = foresee(fly([EnginePlan("1", life=270, last_cycle=10)]))
    assert (forecast.kind, forecast.withheld) == (ForecastKind.FAILURE, None)
    assert forecast.cycles_left is forecast.high is None
    assert 90 < forecast.low < 245


@given(st.integers(1, 219))
def test_later_flights_change_no_forecast(fly, foresee, cycle):
    fleet = fly([replace(WORN, last_cycle=220, shop_visit=90)])
    whole, cut = map(table, foresee(fleet, fleet.histories[0]) + foresee(fleet, fleet.histories[0].up_to(cycle)))
    np.testing.assert_array_equal(cut, whole[:cycle])


def test_missing_flights_and_late_starts_widen_the_interval_and_keep_it_true(foresee, unseen):
    def cut(rows):
        histories = [rows_of(each.up_to(each.cycles[-41]), rows) for each in unseen.histories]
        found = foresee(unseen, *histories)
        return np.mean([each.high - each.low for each in found]), np.mean([holds(each, 40) for each in found])

    whole = cut(slice(None))
    for width, coverage in (cut(np.arange(-100, 0, 3)), cut(slice(-15, None))):
        assert width > whole[0]
        assert coverage >= 0.8


@pytest.mark.parametrize("marked", [True, False])
def test_an_overhaul_starts_a_new_life(fly, foresee, marked):
    fleet = fly([EnginePlan("1", life=420, last_cycle=230, shop_visit=200)])
    history = fleet.histories[0] if marked else replace(fleet.histories[0], shop_visits=())
    (forecast,) = foresee(fleet, history)
    assert forecast.track.low[forecast.track.cycles == 198] < 10
    assert forecast.low > 60


@pytest.mark.parametrize(
    "fault",
    [
        SensorFault("step", "sensor11", 170, size=-25),
        SensorFault("stuck", "sensor4", 130),
        SensorFault("spike", "sensor9", 194, size=900),
        SensorFault("empty", "sensor7", 100),
    ],
    ids=lambda fault: fault.kind,
)
def test_a_faulty_sensor_is_set_aside(fly, foresee, fault):
    (sound,), (faulty,) = foresee(fly([WORN])), foresee(fly([replace(WORN, faults=(fault,))]))
    assert faulty.cycles_left == pytest.approx(sound.cycles_left, abs=4)


def test_an_open_shift_has_no_figure(fly, foresee):
    steps = tuple(SensorFault("step", name, 90, size=12) for name in ("sensor3", "sensor4", "sensor11", "sensor15"))
    (forecast,) = foresee(fly([EnginePlan("1", life=250, last_cycle=100, faults=steps)]))
    assert (forecast.withheld, forecast.low) == (Withheld.OPEN_SHIFT, None)
    assert 85 <= forecast.track.cycles[-1] < 95


def test_wear_that_training_never_saw_has_no_figure(fly, foresee):
    (forecast,) = foresee(fly([replace(WORN, wear="fan", last_cycle=210)]))
    assert (forecast.withheld, forecast.low) == (Withheld.UNFAMILIAR, None)


def test_a_forecast_counts_down_through_a_few_empty_flights_and_then_stops(detector, fly):
    fleet = fly([replace(WORN, last_cycle=180)])
    found = []
    for empty in (0, 5, 40):
        values = fleet.histories[0].values.copy()
        values[140 : 140 + empty] = np.nan
        history = replace(fleet.histories[0], values=values).up_to(140 + empty)
        (scored,) = score_fleet(detector, replace(fleet, histories=(history,)))
        found.append(forecast_engine(scored, assess_engine(scored, detector), detector, fleet))
    assert found[1].low == found[0].low - 5
    assert found[2].withheld is Withheld.TOO_FEW_CYCLES


def test_engines_that_have_not_failed_are_no_failures(plain, fly, foresee, unseen):
    failed, flying = fly(20, seed=13, to_failure=True), fly(20, seed=14)
    others = tuple(replace(each, engine=f"F{each.engine}", remaining_life=None) for each in flying.histories)
    detector = with_life_model(plain, replace(failed, histories=failed.histories + others), seed=0)
    assert detector.card.forecast.engines == 20
    found = foresee(unseen, *(each.up_to(each.cycles[-71]) for each in unseen.histories), detector=detector)
    assert np.mean([each.low <= 70 <= (each.high or np.inf) for each in found]) >= 0.8
    assert np.median([each.cycles_left or 125 for each in found]) == pytest.approx(70, abs=12)


def test_too_few_failures_give_no_forecast_and_say_so(plain, fly, foresee, caplog):
    fleet = fly(4, to_failure=True)
    with caplog.at_level(logging.WARNING):
        assert with_life_model(plain, fleet, seed=0) is plain
    assert "needs 5 failures" in caplog.text
    assert foresee(fleet, detector=plain)[0].withheld is Withheld.NO_MODEL


def test_a_saved_detector_forecasts_the_same(detector, fly, foresee, tmp_path):
    save_detector(detector, tmp_path)
    fleet = fly([WORN])
    np.testing.assert_array_equal(table(foresee(fleet)[0]), table(foresee(fleet, detector=open_detector(tmp_path))[0]))
