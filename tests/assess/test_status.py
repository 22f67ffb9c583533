from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from reportgen.assess.results import EventKind, Reason, Status, Trend, WearPattern
from reportgen.assess.status import assess_engine, newest_date
from reportgen.detector.results import Unscored
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.history import Catalogue
from reportgen.fleet.simulator import EnginePlan, SensorFault, plan_fleet


def at(cycle, *faults, engine="e", **options):
    return EnginePlan(engine, life=200, last_cycle=cycle, faults=faults, **options)


def test_an_engine_goes_from_normal_through_watch_to_alert(assess):
    statuses = [assess(at(cycle)).status for cycle in range(5, 201, 5)]
    assert list(dict.fromkeys(statuses)) == [Status.NOT_ASSESSED, Status.NORMAL, Status.WATCH, Status.ALERT]
    assert sum(map(str.__ne__, statuses, statuses[1:], strict=False)) == 3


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
    fleet.histories[0].dates[100:] = np.datetime64("NaT", "s")
    (found,) = assess_all(fleet)
    assert (found.last_date, found.onset_date) == (None, None)


def test_no_pattern_when_the_signs_disagree(fly, assess_all):
    hpc, fan = fly(at(198)), fly(at(198, wear="fan"))
    columns = [hpc.features.index(name) for name in ("sensor20", "sensor21", "sensor15")]
    hpc.histories[0].values[:, columns] = fan.histories[0].values[:, columns]
    (found,) = assess_all(hpc)
    assert (found.status, found.pattern) == (Status.ALERT, None)


def test_cmapss_wear_patterns_are_not_read_into_another_catalogue(fly, assess_all):
    fleet = fly(at(198))
    other = Catalogue(tuple(replace(each, description=f"pump {each.symbol}") for each in fleet.catalogue.features))
    (found,) = assess_all(replace(fleet, catalogue=other))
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


def test_an_early_spike_does_not_make_a_new_engine_start_in_mid_life(assess):
    assert not assess(at(90, SensorFault("spike", "sensor12", 6, size=30))).starts_mid_life
    assert assess(at(170, first_cycle=130)).starts_mid_life


def test_a_flag_is_recent_until_a_shop_visit(assess):
    assert assess(at(198)).flag_is_recent
    serviced = assess(EnginePlan("e", 380, 191, shop_visit=188))
    assert (serviced.flagged_cycles > 0, serviced.flag_is_recent) == (True, False)


def test_an_engine_whose_last_cycle_has_no_score_has_no_trend(assess):
    found = assess(at(90, SensorFault("empty", "setting1", 88, 90)))
    assert (found.status, found.reason) == (Status.NOT_ASSESSED, Reason.MISSING_DATA)
    assert (found.latest_score, found.judged_cycle, found.trend) == (None, 87, None)


@pytest.mark.parametrize("flights", [10, 11, 13])
def test_too_few_scores_to_raise_an_alert_are_never_normal(fly, assess, assess_all, flights):
    fleet = fly(at(200))
    visited = replace(fleet, histories=(replace(fleet.histories[0], shop_visits=(201 - flights,)),))
    for found in (assess(at(200, first_cycle=201 - flights)), assess(at(flights)), *assess_all(visited)):
        assert (found.status, found.reason) == (Status.NOT_ASSESSED, Reason.TOO_FEW_CYCLES)
    assert assess(at(200, first_cycle=201 - flights)).open_episode.level is Status.WATCH
    assert assess(at(14)).status is Status.NORMAL


def test_a_latest_score_above_the_threshold_is_at_least_a_watch(fly, detector):
    (scored,) = score_fleet(detector, fly(at(60)))
    scores = np.r_[scored.scores[:-1], 1.01 * detector.threshold]
    found = assess_engine(replace(scored, scores=scores), detector)
    assert (found.status, found.reason, found.onset_cycle) == (Status.WATCH, Reason.HIGH_SCORE, 60)


@pytest.mark.parametrize(("flights", "status"), [(1, Status.WATCH), (2, Status.ALERT), (3, Status.ALERT)])
@pytest.mark.parametrize("size", [-100, 25])
def test_a_gross_move_of_several_sensors_is_seen_at_once(assess, flights, status, size):
    moved = ["sensor3", "sensor4", "sensor7", "sensor11"]
    found = assess(at(70, *(SensorFault("step", name, 71 - flights, size=size) for name in moved)))
    (event,) = found.open_events
    assert (found.status, found.reason, event.first_cycle) == (status, Reason.SHIFT, 71 - flights)
    assert sorted(move.feature for move in event.moves) == sorted(moved)
    assert [move.in_noise for move in event.moves] == pytest.approx([size] * 4, rel=0.25)


def test_wear_is_no_shift(fly, assess_all):
    for found in assess_all(fly(*plan_fleet(40, seed=3, to_failure=True, wear=("hpc", "fan")))):
        assert {event.kind for event in found.events} - {EventKind.SENSOR} == {EventKind.WEAR}


@pytest.mark.parametrize(
    ("days", "cycle", "status"), [(14, 60, "normal"), (15, 60, "not_assessed"), (90, 200, "alert")]
)
def test_a_silent_engine_is_not_normal(fly, detector, days, cycle, status):
    today = date(2026, 3, 1)
    silent, other = fly(at(cycle), as_of=today - timedelta(days)), fly(at(60, engine="f"), as_of=today)
    fleet = replace(silent, histories=silent.histories + other.histories)
    found = assess_engine(score_fleet(detector, fleet)[0], detector, newest_date(fleet))
    assert (found.status, found.silent_days) == (status, days if days > 14 else None)


def test_an_undated_engine_in_a_dated_fleet_is_not_normal(fly, detector):
    found = assess_engine(score_fleet(detector, fly(at(60)))[0], detector, date(2026, 3, 1))
    assert (found.status, found.reason) == (Status.NOT_ASSESSED, Reason.UNDATED)


@pytest.mark.parametrize(("visit", "status"), [(None, Status.CHECK_DATA), (41, Status.ALERT)])
def test_a_left_out_sensor_that_is_off_since_the_start_or_a_visit(fly, assess_all, visit, status):
    fleet = fly(at(70))
    fleet.histories[0].values[(visit or 1) - 1 :, fleet.features.index("sensor10")] /= 2
    history = replace(fleet.histories[0], shop_visits=(visit,) if visit else ())
    (found,) = assess_all(replace(fleet, histories=(history,)))
    assert (found.status, found.open_events[0].moves[0].feature) == (status, "sensor10")


@pytest.mark.parametrize(("factor", "flights", "status"), [(0.5, 20, "alert"), (0.5, 1, "watch"), (0, 5, "check_data")])
def test_a_sensor_that_the_detector_left_out_is_watched(fly, assess_all, detector, factor, flights, status):
    fleet = fly(at(60))
    assert "sensor10" in {each.feature for each in detector.card.left_out}
    column = fleet.histories[0].values[:, fleet.features.index("sensor10")]
    change = np.median(column[-flights:] * (factor - 1))
    column[-flights:] *= factor
    (found,) = assess_all(fleet)
    (move,) = found.open_events[0].moves
    assert (found.status, move.feature, move.size) == (status, "sensor10", pytest.approx(change))


def test_missing_flights_neither_hide_a_failure_nor_trouble_a_healthy_engine(fly, assess_all):
    fleet, rng = fly(*plan_fleet(40, seed=4, to_failure=True)), np.random.default_rng(0)
    kept = [rng.random(len(each.cycles)) > 0.3 for each in fleet.histories]
    thin = [replace(h, cycles=h.cycles[k], values=h.values[k]) for h, k in zip(fleet.histories, kept, strict=True)]
    for share, status in ((0.98, Status.ALERT), (0.4, Status.NORMAL)):
        cut = tuple(each.up_to(int(share * each.cycles[-1])) for each in thin)
        assert sum(found.status is status for found in assess_all(replace(fleet, histories=cut))) >= 38
