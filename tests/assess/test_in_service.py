from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.assess.ageing import ageing_signs, check_ageing
from reportgen.assess.partners import with_partners
from reportgen.assess.results import EventKind, Partner, Reason, Status
from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import open_detector, save_detector
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.history import Catalogue
from reportgen.fleet.simulator import Fault, plan_airline, simulate_airline

FIRST, LAST = 1001, 1500


def fly(*faults, engines=8, **plan):
    plans = [
        replace(each, **{"first_cycle": FIRST, "last_cycle": LAST, "margin": 80, "faults": faults} | plan)
        for each in plan_airline(engines, seed=7)
    ]
    return simulate_airline(plans, seed=7, mark_washes=False)


def columns(fleet, sensor):
    return [at for at, name in enumerate(fleet.features) if fleet.catalogue[name].sensor == sensor]


@pytest.fixture(scope="module")
def assess(airline_detector):
    return lambda fleet: [assess_engine(each, airline_detector) for each in score_fleet(airline_detector, fleet)]


def statuses(found):
    return {each.status for each in found}


def test_healthy_engines_old_and_new_are_normal(assess):
    airline = simulate_airline(16, seed=8, flights=1500, mark_washes=False)
    found = assess(airline.fleet)
    assert statuses(found) == {Status.NORMAL}
    assert not any(event.raised_cycle for each in found for event in each.events)


@pytest.mark.parametrize("marked", [True, False])
def test_a_wash_is_a_recovery_and_is_not_flagged(assess, marked):
    fleet = fly(Fault("gas_path", LAST - 30, moves={"egt": -14, "fuel_flow": -1, "n2": 0.17}), washes=()).fleet
    histories = tuple(replace(each, washes=(LAST - 30,) * marked) for each in fleet.histories)
    for found in assess(replace(fleet, histories=histories)):
        (event,) = found.events
        assert (found.status, found.flagged_cycles, event.kind) == (Status.NORMAL, 0, EventKind.RECOVERY)
        assert event.marked == marked
        assert {move.feature: move.size for move in event.moves}["egt@cruise"] == pytest.approx(-14, rel=0.25)


@pytest.mark.parametrize(
    ("kind", "size", "cause", "confirm"),
    [
        ("gas_path", 4, "hot_section", False),
        ("bleed_leak", 4, "bleed_leak", False),
        ("fan_vibration", 6, "fan_damage", True),
        ("oil_pressure", 6, "oil_system", True),
        ("oil_leak", 30, "oil_system", False),
    ],
)
def test_a_step_is_an_alert_with_its_flight_size_and_cause(assess, kind, size, cause, confirm):
    fault = Fault(kind, LAST - 30, size)
    airline = fly(fault)
    for found in assess(airline.fleet):
        (event,) = found.open_events
        assert (found.status, found.reason, event.cause, event.confirm) == (Status.ALERT, Reason.SHIFT, cause, confirm)
        assert abs(event.first_cycle - fault.first_cycle) <= 4 and event.raised_cycle <= fault.first_cycle + 8
        planted = airline.truth[found.engine].sizes[0]
        assert {airline.fleet.catalogue[move.feature].sensor for move in event.moves} == set(fault.sensors)
        assert event.moves[0].size == pytest.approx(planted[event.moves[0].feature], rel=0.25)
        assert found.flagged_cycles >= 10


def test_damage_does_not_become_normal_by_lasting_or_by_a_wash(assess):
    found = assess(fly(Fault("gas_path", LAST - 400), washes=(LAST - 100,)).fleet)
    assert statuses(found) == {Status.ALERT}


@pytest.mark.parametrize("mark", ["washes", "repairs", "shop_visits"])
def test_a_mark_closes_nothing_that_the_readings_still_show(assess, mark):
    fleet = fly(Fault("fan_vibration", LAST - 100, 6)).fleet
    marked = replace(fleet, histories=tuple(replace(each, **{mark: (LAST - 50,)}) for each in fleet.histories))
    assert statuses(assess(marked)) == {Status.ALERT}


def test_a_wash_excuses_no_damage_on_the_same_day(assess):
    fleet = fly(Fault("fan_vibration", LAST - 20, 6), washes=(LAST - 20,)).fleet
    marked = replace(fleet, histories=tuple(replace(each, washes=(LAST - 20,)) for each in fleet.histories))
    assert statuses(assess(marked)) == {Status.ALERT}


@pytest.mark.parametrize("kind", ["gas_path", "core_vibration"])
def test_a_repair_that_brings_the_readings_back_closes_the_alert(assess, kind):
    for found in assess(fly(Fault(kind, LAST - 100, 6, repaired=LAST - 40), washes=()).fleet):
        shift, recovery = found.events
        assert (found.status, shift.is_open, recovery.kind) == (Status.NORMAL, False, EventKind.RECOVERY)
        assert abs(recovery.first_cycle - (LAST - 40)) <= 4


@pytest.mark.parametrize("kind", ["gas_path", "fan_vibration", "oil_pressure"])
def test_a_ramp_is_one_alert(assess, kind):
    for found in assess(fly(Fault(kind, LAST - 60, 6, ramp=60), washes=()).fleet):
        assert (found.status, len(found.open_events)) == (Status.ALERT, 1)


@pytest.mark.parametrize("size", [6, -8])
def test_a_probe_is_blamed_where_others_vouch_for_the_engine(assess, size):
    for found in assess(fly(Fault("egt_probe", LAST - 40, size), washes=(), margin=15).fleet):
        (event,) = found.open_events
        assert (found.status, event.kind) == (Status.CHECK_DATA, EventKind.SENSOR)
        assert {move.feature for move in event.moves} == {"egt@takeoff", "egt@cruise", "egt_margin@takeoff"}
        assert found.judged_score < found.latest_score


def test_damage_behind_a_faulty_probe_is_still_an_alert(assess):
    fleet = fly(Fault("egt_probe", LAST - 150, 6), Fault("gas_path", LAST - 20), washes=()).fleet
    assert statuses(assess(fleet)) == {Status.ALERT}


@pytest.mark.parametrize("value", [0, 9999, 65535, 400])
def test_a_glitch_is_nothing_even_on_the_last_flight(assess, value):
    fleet = fly().fleet
    for history in fleet.histories:
        history.values[[-1, -4, -30], columns(fleet, "egt")[0]] = value
    assert {(found.status, found.flagged_cycles) for found in assess(fleet)} == {(Status.NORMAL, 0)}


@pytest.mark.parametrize("value", [np.nan, 0, 9999, "stuck"])
def test_a_sensor_that_no_longer_reads_needs_checking(assess, value):
    fleet = fly().fleet
    for history in fleet.histories:
        own = columns(fleet, "fuel_flow")
        history.values[-25:, own] = np.nanmedian(history.values[:, own], axis=0) if value == "stuck" else value
    for found in assess(fleet):
        assert (found.status, fleet.catalogue[found.suspect_feature].sensor) == (Status.CHECK_DATA, "fuel_flow")


@pytest.mark.parametrize(("flights", "status"), [(1, Status.WATCH), (2, Status.ALERT)])
def test_a_violent_event_is_seen_on_its_first_flight(assess, flights, status):
    fleet = fly(Fault("gas_path", LAST - 20, 40)).fleet
    cut = (each.up_to(each.cycles[each.cycles.searchsorted(LAST - 20) + flights - 1]) for each in fleet.histories)
    assert statuses(assess(replace(fleet, histories=tuple(cut)))) == {status}


def test_an_engine_damaged_before_its_record_began_is_not_normal(assess):
    for found in assess(fly(Fault("fan_vibration", 1, 30)).fleet):
        assert (found.status, found.open_events[0].moves[0].feature[:13]) == (Status.ALERT, "vibration_fan")


@pytest.mark.parametrize(("margin", "status"), [(-8, Status.ALERT), (12, Status.NORMAL)])
def test_a_limit_is_judged_on_the_smoothed_reading(assess, margin, status):
    found = assess(fly(margin=margin, washes=()).fleet)
    assert statuses(found) == {status}
    for event in (event for each in found for event in each.open_events if event.kind is not EventKind.WEAR):
        assert (event.kind, event.limit, event.moves[0].size) == (EventKind.LIMIT, 0, pytest.approx(margin, abs=7))


def test_a_users_upper_limit(assess):
    fleet = fly().fleet
    features = (
        replace(each, high=0.01) if each.name == "vibration_core" else each for each in fleet.catalogue.features
    )
    found = assess(replace(fleet, catalogue=Catalogue(tuple(features))))
    assert {(each.status, each.reason) for each in found} == {(Status.ALERT, Reason.LIMIT)}


@given(st.integers(FIRST + 1, LAST), st.sampled_from(["gas_path", "egt_probe", "oil_leak"]), st.integers(1, 60))
def test_a_score_uses_no_later_flight(airline_detector, cycle, kind, ramp):
    fleet = fly(Fault(kind, 1200, 6, ramp, repaired=1350), engines=1, shop_visit=1400).fleet
    (whole,) = score_fleet(airline_detector, fleet)
    (early,) = score_fleet(airline_detector, replace(fleet, histories=(whole.history.up_to(cycle),)))
    for name in ("scores", "inputs", "healthy"):
        np.testing.assert_array_equal(getattr(early, name), getattr(whole, name)[: len(early.scores)])


@given(st.integers(1, 80), st.integers(0, 2**32 - 1), st.sampled_from([0.01, 0.3, 0.9, 1.0]))
def test_any_damage_to_the_data_gives_a_status_and_no_nan(assess, flights, seed, share):
    rng, fleet = np.random.default_rng(seed), fly(engines=1).fleet
    history = fleet.histories[0].up_to(FIRST + flights + 5)
    damaged = rng.random(history.values.shape) < share
    history.values[damaged] = rng.choice([np.nan, 0.0, 1e9, -5.0], damaged.sum())
    (found,) = assess(replace(fleet, histories=(history,)))
    assert "nan" not in repr(found)
    assert found.status is not Status.NORMAL or found.latest_score is not None


def test_the_detector_is_the_same_after_saving(airline_detector, tmp_path):
    save_detector(airline_detector, tmp_path)
    fleet = fly(Fault("gas_path", LAST - 30), engines=1).fleet
    (before,), (after,) = (score_fleet(each, fleet) for each in (airline_detector, open_detector(tmp_path)))
    np.testing.assert_array_equal(after.scores, before.scores)


@pytest.mark.parametrize("both", [True, False])
def test_a_shift_says_whether_the_aircrafts_other_engine_moved_too(assess, both):
    fleet, quiet = fly(Fault("gas_path", LAST - 30), engines=2).fleet, fly(engines=2).fleet
    fleet = fleet if both else replace(fleet, histories=(fleet.histories[0], quiet.histories[1]))
    found = with_partners({each.engine: each for each in assess(fleet)}, fleet)["SIM-001"]
    assert (found.status, found.open_events[0].partners) == (Status.ALERT, (Partner("SIM-002", both),))


def test_the_detector_is_said_to_age_when_the_fleet_leaves_what_it_knows(airline_detector):
    def ageing(fleet):
        scored = score_fleet(airline_detector, fleet)
        signs = [ageing_signs(each, assess_engine(each, airline_detector), airline_detector) for each in scored]
        return check_ageing(signs, airline_detector)

    fleet, rng = fly().fleet, np.random.default_rng(0)
    assert ageing(fleet) is None
    for history in fleet.histories:
        history.values[-100:, fleet.features.index("oil_pressure@takeoff")] += rng.normal(0, 3, 100)
        history.values[-30:, fleet.features.index("altitude@cruise")] = 10_000
    found = ageing(fleet)
    assert found.outside_domain == pytest.approx(0.23, abs=0.05)
    assert [name for name, _ in found.noisier] == ["oil_pressure@takeoff"]


def edited(fleet, sensor, rows, edit, phase=""):
    for history in fleet.histories:
        own = [at for at in columns(fleet, sensor) if fleet.features[at].endswith(phase)]
        history.values[rows, own] = edit(history.values[rows, own])
    return fleet


@pytest.mark.parametrize(("value", "reason"), [(np.nan, Reason.MISSING_DATA), (10_000, Reason.OUTSIDE_DOMAIN)])
def test_a_phase_that_can_no_longer_be_judged_is_not_normal(assess, value, reason):
    found = assess(edited(fly().fleet, "altitude", slice(-40, None), lambda _: value, "cruise"))
    assert {(each.status, each.reason) for each in found} == {(Status.NOT_ASSESSED, reason)}


@pytest.mark.parametrize(("kind", "size"), [("fan_vibration", 15), ("gas_path", 15)])
def test_an_engine_that_comes_back_worse_from_the_shop_is_in_alert(assess, kind, size):
    plans = {"shop_visit": LAST - 40, "first_cycle": 1, "washes": ()}
    assert statuses(assess(fly(**plans).fleet)) == {Status.NORMAL}
    assert statuses(assess(fly(Fault(kind, LAST - 40, size), **plans).fleet)) == {Status.ALERT}


def test_a_rise_in_egt_is_no_recovery_whatever_fuel_flow_does(assess):
    fleet = fly(Fault("gas_path", LAST - 30, moves={"egt": 14, "fuel_flow": -3}), washes=()).fleet
    assert statuses(assess(fleet)) == {Status.ALERT}


def test_damage_just_after_a_wash_is_not_netted_against_it(assess):
    wash = Fault("gas_path", LAST - 40, moves={"egt": -18, "fuel_flow": -1.3})
    damage = Fault("gas_path", LAST - 28, moves={"egt": 20, "fuel_flow": 2})
    assert statuses(assess(fly(wash, damage, washes=()).fleet)) == {Status.ALERT}


def test_one_sensor_that_leaps_in_every_phase_of_the_last_flight_is_on_watch(assess):
    fleet = edited(fly().fleet, "vibration_fan", slice(-1, None), lambda values: values + 4)
    assert statuses(assess(fleet)) == {Status.WATCH}


def test_a_partial_repair_leaves_the_alert_open_at_the_size_that_remains(assess):
    faults = Fault("fan_vibration", LAST - 150, 7), Fault("fan_vibration", LAST - 100, 30, repaired=LAST - 50)
    for found in assess(fly(*faults).fleet):
        assert (found.status, found.open_events[0].moves[0].in_noise) == (Status.ALERT, pytest.approx(7, rel=0.3))


@pytest.mark.parametrize(
    ("kind", "sensor", "rows", "edit"),
    [
        ("gas_path", "fuel_flow", slice(-30, None), lambda values: values * 2.2),
        ("fan_vibration", "fuel_flow", slice(-60, None), lambda values: values * 2.2),
        ("fan_vibration", "vibration_fan", slice(-60, -30), lambda values: values * 0 + np.nanmean(values).round(2)),
        ("fan_vibration", "vibration_fan", slice(-30, None), lambda values: values * 0),
    ],
)
def test_a_later_sensor_fault_erases_no_alert(assess, kind, sensor, rows, edit):
    fleet = edited(fly(Fault(kind, LAST - 100, 10), washes=()).fleet, sensor, rows, edit)
    assert statuses(assess(fleet)) == {Status.ALERT}


def test_vibration_at_the_end_of_its_scale_is_an_alert(assess):
    fleet = edited(fly().fleet, "vibration_fan", slice(-30, None), lambda values: values * 0 + 5)
    assert statuses(assess(fleet)) == {Status.ALERT}


def test_a_limit_is_judged_on_a_short_history_too(assess):
    found = assess(fly(margin=-6, first_cycle=LAST - 24).fleet)
    assert all(any(event.kind is EventKind.LIMIT for event in each.open_events) for each in found)


def test_a_long_gap_in_the_cycles_invents_no_shift(assess):
    fleet = fly().fleet
    later = (replace(each, cycles=np.r_[each.cycles[:-20], each.cycles[-20:] + 30_000]) for each in fleet.histories)
    assert statuses(assess(replace(fleet, histories=tuple(later)))) == {Status.NORMAL}
