from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from reportgen.assess.results import Status, Trend, WearPattern
from reportgen.assess.status import assess_engine, rank
from reportgen.detector.results import Unscored
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.simulator import EnginePlan, SensorFault


def at(cycle, *faults, engine="e", **options):
    return EnginePlan(engine, life=200, last_cycle=cycle, faults=faults, **options)


def test_an_engine_goes_from_normal_through_watch_to_alert(assess):
    statuses = [assess(at(cycle)).status for cycle in range(5, 201, 5)]
    assert list(dict.fromkeys(statuses)) == [Status.NOT_ASSESSED, Status.NORMAL, Status.WATCH, Status.ALERT]
    assert sum(map(str.__ne__, statuses, statuses[1:])) == 3


def test_a_healthy_engine(assess):
    found = assess(at(60))
    assert (found.status, found.trend, found.pattern, found.onset_cycle) == (Status.NORMAL, Trend.STEADY, None, None)
    assert found.findings == found.episodes == found.flagged_deviations == ()


@pytest.mark.parametrize("wear", ["hpc", "fan"])
def test_a_worn_engine_gets_onset_trend_and_pattern(assess, wear):
    found = assess(at(198, wear=wear), as_of=date(2026, 3, 1))
    assert (found.status, found.trend, found.pattern) == (Status.ALERT, Trend.RISING, WearPattern(wear))
    assert 160 < found.onset_cycle < 194
    assert found.last_date == date(2026, 3, 1)
    assert found.onset_date == found.last_date - timedelta(days=198 - found.onset_cycle)


def test_an_unknown_date_is_not_guessed(fly, assess_all):
    fleet = fly(at(198), as_of=date(2026, 3, 1))
    fleet.histories[0].dates[100:] = np.datetime64("NaT")
    (found,) = assess_all(fleet)
    assert (found.last_date, found.onset_date) == (None, None)


def test_no_pattern_when_the_signs_disagree(fly, assess_all):
    hpc, fan = fly(at(198)), fly(at(198, wear="fan"))
    columns = [hpc.features.index(name) for name in ("sensor20", "sensor21", "sensor15")]
    hpc.histories[0].values[:, columns] = fan.histories[0].values[:, columns]
    (found,) = assess_all(hpc)
    assert (found.status, found.pattern) == (Status.ALERT, None)


def test_no_pattern_for_a_fleet_without_the_telling_sensors(fly, detector):
    coupling = replace(detector.healthy.coupling, symbols=("other",) * len(detector.healthy.coupling.symbols))
    other = replace(detector, healthy=replace(detector.healthy, coupling=coupling))
    found = assess_engine(score_fleet(other, fly(at(198)))[0], other)
    assert (found.status, found.pattern) == (Status.ALERT, None)


def test_deviations_are_window_means_of_sensors_largest_first(fly, detector):
    (scored,) = score_fleet(detector, fly(at(60, SensorFault("step", "sensor4", 40, size=-20))))
    deviations = assess_engine(scored, detector).deviations
    column = scored.features.index("sensor4")
    assert deviations[0].feature == "sensor4"
    assert deviations[0].in_noise == pytest.approx(-20, rel=0.2)
    assert deviations[0].difference == pytest.approx((scored.readings - scored.healthy)[-10:, column].mean())
    assert deviations[0].healthy == scored.healthy[-1, column]
    assert all(one.feature.startswith("sensor") for one in deviations)


def test_a_shop_visit_closes_the_alert(assess):
    def after_visit(cycle):
        return assess(EnginePlan("e", life=400, last_cycle=cycle, shop_visit=201))

    assert after_visit(200).status is Status.ALERT
    assert after_visit(203).status is Status.NOT_ASSESSED
    found = after_visit(240)
    assert (found.status, found.findings, found.trend) == (Status.NORMAL, (), Trend.STEADY)
    assert [(one.last_cycle, one.closed_by_visit) for one in found.episodes if one.level is Status.ALERT] == [
        (200, True)
    ]


@pytest.mark.parametrize(("cycle", "status"), [(60, Status.NOT_ASSESSED), (200, Status.ALERT)])
def test_a_last_cycle_outside_the_domain_is_never_normal_and_clears_nothing(fly, assess_all, cycle, status):
    fleet = fly(at(cycle))
    fleet.histories[0].values[-1, fleet.features.index("setting1")] = 500
    (found,) = assess_all(fleet)
    assert (found.status, found.unscored, found.latest_score) == (status, Unscored.OUTSIDE_DOMAIN, None)


@pytest.mark.parametrize("cycles", range(1, 10))
def test_an_engine_shorter_than_the_window_is_not_assessed(assess, cycles):
    found = assess(at(cycles))
    assert (found.status, found.deviations, found.judged_score) == (Status.NOT_ASSESSED, (), None)


def test_ranking_goes_by_status_and_ignores_a_wild_sensor(fly, assess_all):
    wild = SensorFault("step", "sensor4", 50, size=500)
    plans = [
        at(60, engine="normal"),
        at(160, engine="watch"),
        at(4, engine="short"),
        at(60, wild, engine="sensor"),
        at(192, wild, engine="alert"),
        at(200, engine="failing"),
    ]
    ranked = [one.engine for one in rank(assess_all(fly(*plans)))]
    assert ranked == ["failing", "alert", "sensor", "short", "watch", "normal"]


def test_an_early_spike_does_not_make_a_new_engine_start_in_mid_life(assess):
    assert not assess(at(90, SensorFault("spike", "sensor12", 6, size=30))).starts_mid_life
    assert assess(at(170, first_cycle=130)).starts_mid_life


def test_a_flag_is_recent_until_a_shop_visit(assess):
    assert assess(at(198)).flag_is_recent
    serviced = assess(EnginePlan("e", 380, 191, shop_visit=188))
    assert (serviced.flagged_cycles > 0, serviced.flag_is_recent) == (True, False)


def test_an_engine_whose_last_cycle_has_no_score_has_no_trend(assess):
    found = assess(at(90, SensorFault("empty", "sensor4", 88, 90)))
    assert (found.latest_score, found.judged_cycle, found.trend) == (None, 90, None)
