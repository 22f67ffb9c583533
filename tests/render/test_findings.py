"""What the reports say of damaged histories agrees with the readings, the scores and the status."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from reportgen.assess.results import Status
from reportgen.fleet.simulator import EnginePlan, simulate_fleet
from reportgen.pipeline.analysis import analyse
from reportgen.pipeline.cases import engine_summary
from reportgen.pipeline.result_files import EngineWork
from reportgen.render.documents import render_engine, render_fleet
from reportgen.review.results import Change, ChangeKind
from reportgen.store.record import Settings
from tests.render import cases
from tests.render.reading import visible_text

PLANS = {plan.engine: plan for plan in cases.PLANS}
SECOND_LINE = "Score with faulty readings set aside"


def damaged(plan, rows=slice(0), features=(), change=lambda values: values):
    """The engine, with its twin in `cases` but for the change."""
    plans = [plan if each.engine == plan.engine else each for each in cases.PLANS]
    fleet = simulate_fleet(plans, seed=5, conditions=3)
    (history,) = (each for each in fleet.histories if each.engine == plan.engine)
    for column in map(fleet.features.index, features):
        history.values[rows, column] = change(history.values[rows, column])
    return analyse(fleet, cases.detector(), Settings()).engines[plan.engine]


def report(engine):
    return visible_text(render_engine(cases.context(formats=("html",)), cases.case_of(engine))["report.html"])


def fleet_report(fleet):
    return visible_text(render_fleet(cases.context(formats=("html",)), fleet)["index.html"])


def test_a_quoted_amount_is_the_mean_over_the_cycles_it_names():
    engine = cases.analysis().engines["alert"]
    scored, text = engine.scored, report(engine)
    first, last, symbol, amount = re.search(r"over cycles (\d+)–(\d+), (\w+) \(.*?\) was ([\d.]+) ", text).groups()
    (column,) = (at for at, name in enumerate(scored.features) if cases.context().catalogue[name].symbol == symbol)
    difference = (scored.readings - scored.healthy)[int(first) - 1 : int(last), column]
    assert abs(difference.mean()) == pytest.approx(float(amount), rel=0.01)
    assert SECOND_LINE not in text


@pytest.mark.parametrize("rows", [slice(None), slice(-40, None)])
def test_an_alert_with_an_empty_column_quotes_the_latest_cycles(rows):
    text = report(damaged(PLANS["alert"], rows, ["sensor4"], lambda values: np.nan))
    assert re.search(
        r"Alert since .* With T50 set aside, .* times that threshold. On average over cycles 184–193", text
    )
    assert "points to the engine" in text
    assert SECOND_LINE in text


def test_a_score_that_an_early_fault_changed_is_not_quoted_as_the_detectors():
    engine = damaged(PLANS["alert"], slice(0, 25), ["sensor4"], lambda values: values + 200)
    text = report(engine)
    assert "With earlier faulty readings set aside, the score passed" in text
    assert f"is now {engine.assessment.judged_score:#.3g}," in text
    assert re.search(r"T50 \(LPT outlet temperature\) was offset by \+\d+ °R over cycles 1–25", text)
    assert "healthy values are the fleet’s" in text


@pytest.mark.parametrize(
    ("feature", "value", "status"), [("setting1", 60, Status.NOT_ASSESSED), ("sensor4", np.nan, Status.CHECK_DATA)]
)
def test_a_watch_beneath_another_status_is_not_hidden(feature, value, status):
    engine = damaged(PLANS["watch"], slice(-3, None), [feature], lambda values: value)
    onset = cases.analysis().engines["watch"].assessment.onset_cycle
    assert engine.assessment.status == status
    assert f"its watch since cycle {onset} stays open" in report(engine)
    fleet = replace(cases.fleet_case(["normal"]), engines=(engine_summary(engine, EngineWork()),))
    assert f"Also on watch since cycle {onset}." in fleet_report(fleet)


def test_readings_from_before_a_shop_visit_do_not_stand_for_the_engine():
    first_page, _, evidence = report(cases.analysis().engines["overhauled"]).partition("Why cycle 187 was flagged")
    assert "Largest deviations at cycle 240" in first_page
    assert evidence.startswith(" This is an earlier flag")
    first_page = report(damaged(EnginePlan("overhauled", 380, 191, shop_visit=188))).partition("Why cycle")[0]
    assert "No cycle has been scored since the shop visit" in first_page
    assert "σ" not in first_page


def test_a_suspect_is_left_out_of_the_finding_and_named_in_the_evidence():
    case = cases.engine_case("suspect")
    text = report(cases.analysis().engines["suspect"])
    quoted = re.findall(r"(\w+) \([^)]*\) was [\d.]+ \S+ (?:above|below)", text.partition("Latest cycle")[0])
    assert quoted
    assert "T50" not in quoted
    assert all(
        f" {symbol}, " in text.partition("Leading sensors at")[2].partition("Means over")[0] for symbol in quoted
    )
    assert f"Why cycle {case.explanations[-1].cycle} was flagged The figures include suspect readings of T50." in text


def test_a_row_of_zeros_is_reported_with_its_cycle_long_after():
    sensors = [f"sensor{number}" for number in range(1, 22)]
    assert "Readings at cycle 31 do not fit" in report(damaged(PLANS["normal"], slice(30, 31), sensors, lambda _: 0))


def test_the_fleet_lead_counts_changes_and_names_the_oldest_data():
    fleet = cases.fleet_case(["watch", "normal"])
    watch, normal = fleet.engines
    old = replace(normal, assessment=replace(normal.assessment, last_date=date(2026, 1, 5)))
    changes = tuple(Change(name, ChangeKind.NEW, Status.NORMAL, Status.WATCH) for name in "ab")
    text = fleet_report(replace(fleet, engines=(watch, old), changes=changes))
    assert "The oldest data, from engine normal, ends on 5 Jan 2026. Since the previous run: 2 new." in text
    assert "New (2): a, b (Normal → Watch)" in text
    assert "oldest" not in fleet_report(fleet)


def test_the_detection_figures_say_how_many_flags_a_faulty_sensor_raised():
    flags = cases.engine_case("step").assessment.flagged_cycles
    assert flags > 0
    assert f"including {flags} that are due to suspect readings" in fleet_report(cases.fleet_case(["alert", "step"]))


def test_several_dead_sensors_point_to_the_recorder():
    text = report(damaged(PLANS["normal"], slice(-6, None), ["sensor3", "sensor9", "sensor20"], lambda _: 0))
    assert re.search("Check data since cycle 65 .* their recording are the likely cause.* 3 sensors are suspect", text)
