"""What the reports say of damaged histories agrees with the readings, the scores and the status."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from reportgen.assess.results import Reason, Status
from reportgen.detector.card import LeftOut, LeftOutReason
from reportgen.fleet.history import LogEntry, LogEvent
from reportgen.fleet.simulator import EnginePlan, simulate_fleet
from reportgen.forecast.results import Forecast, ForecastKind, Track, Withheld
from reportgen.pipeline.analysis import analyse
from reportgen.review.results import Handling, Standing
from reportgen.store.record import Settings
from tests.render import cases
from tests.render.reading import facts, visible_text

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
    return visible_text(cases.page_of(cases.case_of(engine)))


@pytest.mark.parametrize("rows", [slice(None), slice(-40, None)])
def test_an_alert_with_an_empty_column_still_points_to_the_engine(rows):
    text = report(damaged(PLANS["alert"], rows, ["sensor4"], lambda values: np.nan))
    assert re.search(r"▲ Alert .* points to the engine .* T50 \(LPT outlet temperature\) has readings missing", text)


def test_a_score_that_a_fault_changed_is_quoted_beside_the_detectors():
    case = cases.engine_case("suspect")
    found, text = case.assessment, report(cases.analysis().engines["suspect"])
    assert f"is {found.latest_score:#.3g}. With faulty readings set aside it is {found.judged_score:#.3g}," in text
    assert SECOND_LINE in text
    assert "T50" not in facts(cases.page_of(case))["What moved"]
    assert SECOND_LINE not in report(cases.analysis().engines["alert"])


def test_an_alerts_onset_is_not_called_the_first_flag():
    case = cases.engine_case("alert")
    onset = case.assessment.open_episode.first_cycle
    flagged = (case.scored.history.cycles >= onset) | (case.scored.history.cycles == onset - 4)
    text = visible_text(cases.page_of(replace(case, scored=replace(case.scored, flagged=flagged))))
    assert (
        f"raised the alert began at cycle {onset}. {flagged.sum()} cycles were flagged, the first {onset - 4} " in text
    )


@pytest.mark.parametrize(
    ("feature", "value", "status"), [("setting1", 60, Status.NOT_ASSESSED), ("sensor4", np.nan, Status.CHECK_DATA)]
)
def test_a_watch_beneath_another_status_is_not_hidden(feature, value, status):
    engine = damaged(PLANS["watch"], slice(-14, None), [feature], lambda values: value)
    assert engine.assessment.status == status
    assert f"watch since cycle {engine.assessment.open_episode.first_cycle}" in report(engine).partition("Next step")[0]


def test_a_short_history_mentions_a_shop_visit_only_if_it_had_one():
    assert "shop visit" not in report(cases.analysis().engines["short"]).lower()
    first_page = report(damaged(EnginePlan("overhauled", 380, 191, shop_visit=188))).partition("Why cycle")[0]
    assert "10 flights since the shop visit, and a status several scores. The data has 4 flights." in first_page
    assert "σ" not in first_page


def test_a_row_of_zeros_is_reported_with_its_cycle_long_after():
    sensors = [f"sensor{number}" for number in range(1, 22)]
    assert "Readings at cycle 31 do not fit" in report(damaged(PLANS["normal"], slice(30, 31), sensors, lambda _: 0))


def test_several_dead_sensors_point_to_the_recorder():
    text = report(damaged(PLANS["normal"], slice(-6, None), ["sensor3", "sensor9", "sensor20"], lambda _: 0))
    assert re.search("Check data .* their recording are the likely cause", text)


def test_left_out_sensors_are_named_and_not_counted_as_healthy():
    case, card = cases.engine_case("normal"), cases.context().card
    card = replace(card, left_out=(LeftOut("sensor10", LeftOutReason.CONSTANT),))
    text = visible_text(cases.page_of(case, card=card))
    assert f"the {len(case.scored.features)} parameters that the detector scores" in text
    assert "watched only for a gross change: epr." in text


def time_left(forecast, **changes):
    return facts(cases.page_of(replace(cases.engine_case("alert"), forecast=forecast), **changes))["Time left"]


def test_a_forecast_gives_its_figure_interval_kind_and_how_it_moved():
    cycles = np.arange(150, 194)
    track = Track(cycles, 207.0 - cycles, 202.0 - cycles, 214.0 - cycles)
    forecast = Forecast(ForecastKind.FAILURE, None, 14, 9, 21, date(2026, 7, 9), track=track)
    said = time_left(forecast)
    assert said.startswith("14 cycles (9 to 21), due 9 Jul 2026 Forecast to failure. The range is a 90% interval")
    assert "20 cycles ago it was 34." in said
    text = visible_text(cases.page_of(replace(cases.engine_case("alert"), forecast=forecast)))
    assert (text.count("never a life limit"), text.count("The forecast as it stood")) == (1, 1)


@pytest.mark.parametrize("why", [each for each in Withheld if each != Withheld.NO_MODEL])
def test_a_withheld_forecast_says_why(why):
    assert re.fullmatch(r"No figure: \D{10,}", time_left(Forecast(ForecastKind.FAILURE, why)))


def test_a_detector_with_no_forecast_says_how_to_get_one():
    card = cases.context().card
    assert "train or import it again" in time_left(Forecast(), card=replace(card, histories="failed"))
    assert "a limit in the catalogue" in time_left(Forecast(), card=replace(card, histories="healthy"))


def test_a_stale_engine_gives_its_last_date_and_is_not_called_normal():
    case = cases.engine_case("normal")
    found = replace(case.assessment, status=Status.NOT_ASSESSED, reason=Reason.STALE, silent_days=61)
    text = visible_text(cases.page_of(replace(case, assessment=found)))
    assert "No data for 61 days Its last reading is from 30 Jun 2026 (cycle 70)." in text
    assert "do not read this as normal" in text


def test_the_log_is_shown_as_text_on_the_first_page_and_in_the_history():
    case = cases.engine_case("alert")
    entry = LogEntry(LogEvent.ACKNOWLEDGED, 190, date(2026, 6, 27), "Borescope <b>booked</b>", "Night shift")
    scored = replace(case.scored, history=replace(case.scored.history, log=(entry,)))
    page = cases.page_of(replace(case, scored=scored, handling=Handling(Standing.IN_HAND, entry)))
    assert facts(page)["Review"] == "In hand: Borescope <b>booked</b> (Night shift, 27 Jun 2026)."
    assert "Events and log 27 Jun 2026 Acknowledged: Borescope <b>booked</b> (Night shift)." in visible_text(page)
