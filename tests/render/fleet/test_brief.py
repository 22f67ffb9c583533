import re
import subprocess
import sys
from dataclasses import astuple, replace
from itertools import product

import pytest

from reportgen.assess.results import (
    Episode,
    EventKind,
    Finding,
    FindingKind,
    Move,
    Partner,
    Reason,
    Status,
    WearPattern,
)
from reportgen.fleet.history import Fitting
from reportgen.forecast.results import Forecast, ForecastKind, Withheld
from reportgen.render.brief import Phrases, make_briefs
from reportgen.render.language import load_language
from tests.render.fleet import review
from tests.render.fleet.review import assessment, event

ENGLISH, SPANISH = (Phrases(load_language(code), review.CATALOGUE) for code in ("en", "es"))
CAUSES = ("hot_section", "bleed_leak", "fan_damage", "core_vibration", "oil_system")
STATUSES = {
    Status.NORMAL: [Reason.QUIET],
    Status.ALERT: [Reason.WEAR, Reason.SHIFT, Reason.LIMIT],
    Status.CHECK_DATA: [Reason.SENSOR, Reason.GAPS],
    Status.WATCH: [Reason.WEAR, Reason.SHIFT, Reason.HIGH_SCORE, Reason.LIMIT_DUE, Reason.DUE],
}
STATUSES[Status.NOT_ASSESSED] = [each for each in Reason if not any(each in found for found in STATUSES.values())]


def plain(text):
    return text.replace("\xa0", " ")


def to_failure(left, low, high):
    return Forecast(ForecastKind.FAILURE, None, left, low, high)


def shifted(level=Status.ALERT, moves=review.HOT, **more):
    return assessment("1", level, Reason.SHIFT, event(EventKind.SHIFT, level, moves, **more))


def test_every_reason_has_its_own_words_and_a_next_step_in_both_languages():
    found = [
        assessment("1", status, reason, silent_days=20 * (reason == Reason.STALE))
        for status in STATUSES
        for reason in STATUSES[status]
    ]
    english, spanish = ([phrases.brief(each, Forecast()) for each in found] for phrases in (ENGLISH, SPANISH))
    assert len({each.reason for each in english}) >= len(Reason)
    for each, one, other in zip(found, english, spanish, strict=True):
        assert one.reason != other.reason
        assert one.next_step != other.next_step
        assert re.fullmatch(r"[A-Z].*\.", other.next_step)
        assert ("routine" in one.next_step) == (each.status == Status.NORMAL)
        assert ("condition is unknown" in one.next_step) == (each.status == Status.NOT_ASSESSED)


def test_every_kind_of_event_cause_and_withheld_figure_is_worded():
    for phrases in (ENGLISH, SPANISH):
        assert len({phrases.event(event(kind, Status.ALERT)) for kind in EventKind}) == len(EventKind)
        briefs = [phrases.brief(shifted(cause=cause), Forecast()) for cause in (None, *CAUSES)]
        assert len({each.reason for each in briefs}) == len({each.next_step for each in briefs}) == len(briefs)
        assert len({phrases.time_left(Forecast(withheld=why)) for why in Withheld}) == len(Withheld)


def test_a_sensor_that_moved_in_two_phases_is_given_once_with_its_phase():
    said = plain(ENGLISH.amounts(shifted()))
    assert said == "EGT +20 °C, Fuel flow +61 kg/h (cruise); EGT margin −20 °C (take-off)"


@pytest.mark.parametrize(
    ("forecast", "step"),
    [
        (to_failure(6, 3, 9), "Before the next flight, borescope the HPC or remove the engine."),
        (to_failure(25, 18, 33), "Within 5 flights, borescope the HPC. Plan the removal within 18 flights."),
        (Forecast(), "Within 5 flights, borescope the HPC. Prepare for a removal."),
    ],
)
def test_wear_is_as_urgent_as_its_time_left(forecast, step):
    assert ENGLISH.next_step(assessment("1", Status.ALERT, Reason.WEAR, pattern=WearPattern.HPC), forecast) == step


def test_a_watch_waits_for_the_next_check_only_while_it_has_time():
    found = assessment("1", Status.WATCH, Reason.WEAR)
    assert ENGLISH.next_step(found, to_failure(60, 48, 73)).startswith("At the next check")
    assert ENGLISH.next_step(found, to_failure(15, 11, 18)).startswith("Within 5 flights")


def test_a_level_beyond_the_training_fleet_is_not_called_wear():
    found = assessment("1", Status.ALERT, Reason.WEAR, event(EventKind.WEAR, Status.ALERT))
    brief = Phrases(load_language("en"), review.CATALOGUE, follows_own_level=True).brief(found, Forecast())
    assert brief.reason == "Steady, but worse than any engine in training"
    assert brief.next_step.startswith("Confirm the indication within 5 flights")


def test_a_short_history_with_high_scores_says_so():
    high = (Episode(Status.WATCH, 10, 10, 11, is_open=True),)
    found = assessment("1", Status.NOT_ASSESSED, Reason.TOO_FEW_CYCLES, episodes=high)
    assert ENGLISH.reason(found) == "Too few flights to judge; its scores so far are high"


def test_a_shift_is_as_urgent_as_its_size_and_cause():
    def step(*level, **more):
        return ENGLISH.next_step(shifted(*level, **more), Forecast())

    assert step(cause="hot_section").startswith("Within 5 flights, borescope")
    assert step(cause="hot_section", moves=(Move("egt@cruise", 45, 13),)).startswith("Before the next flight")
    assert step(Status.WATCH).startswith("Look again after 5 more flights.")
    assert step(cause="oil_system", confirm=True).startswith("Confirm the indication before the next flight;")
    assert step(partners=(Partner("2", True),)).endswith("inspect the engine. Check the aircraft’s air data too.")


@pytest.mark.parametrize(
    ("forecast", "said"),
    [
        (to_failure(14, 9, 21), "14 cycles (9 to 21)"),
        (to_failure(None, 125, None), "More than 125 cycles"),
        (review.to_limit(240, 110, 420), "240 cycles (110 to 420) to the limit of EGT margin, due 26 Jan 2027"),
        (review.to_limit(0, 0, 0), "None: EGT margin has reached its limit"),
        (review.SHIFTED, "No figure: a shift is open"),
        (Forecast(), ""),
    ],
)
def test_time_left(forecast, said):
    assert plain(ENGLISH.time_left(forecast)) == said


def test_a_reading_is_not_worded_as_a_change():
    limit = event(EventKind.LIMIT, Status.ALERT, (Move("margin@takeoff", -1.23, -0.4),), limit=0.0)
    passed = assessment("1", Status.ALERT, Reason.LIMIT, limit)
    assert plain(ENGLISH.amounts(passed)) == "EGT margin at −1.2 °C (smoothed), limit 0 °C"
    stuck = (Finding(FindingKind.STUCK, "fuel@cruise", 1, 9, 9045.57, True),)
    found = assessment("1", Status.CHECK_DATA, Reason.SENSOR, findings=stuck)
    assert plain(ENGLISH.amounts(found)) == "Fuel flow stuck at 9,045.57 kg/h"


def test_only_a_recent_swap_is_marked():
    def aircraft(flown):
        fittings = (Fitting(1, "N705XA", "2"), Fitting(review.LAST - flown + 1, "N701XA", "1"))
        return ENGLISH.aircraft(assessment(fitting=fittings[-1]), fittings)

    assert aircraft(80) == "N701XA, position 1 (moved from N705XA, position 2, 80 cycles ago)"
    assert aircraft(2000) == "N701XA, position 1"


def test_briefs_reassure_of_no_engine_without_recent_data_and_name_no_other():
    engines = [
        replace(each, assessment=replace(each.assessment, engine=f"id-{each.folder}")) for each in review.engines()
    ]
    briefs = make_briefs(review.context(("en", "es")), engines)
    assert briefs["en"]["id-7"].time_left.startswith("More than")
    assert briefs["en"]["id-silent"].time_left == briefs["en"]["id-away"].time_left == ""
    assert briefs["en"]["id-away"].reason == "Missing from this export"
    for code, engine in product(briefs, engines):
        assert not re.search(r"id-|ngine \d|otor \d", " ".join(astuple(briefs[code][engine.assessment.engine])))


def test_the_briefs_and_a_report_on_one_engine_load_no_plotting_library():
    program = """import sys
from reportgen.render.brief import make_briefs
from tests.render.fleet import review
make_briefs(review.context(), review.engines())
assert "weasyprint" not in sys.modules
from reportgen.render.documents import render_fleet
render_fleet(review.context(), review.fleet(engines=review.engines()[:1], summary=review.shap_values()))
print({"matplotlib", "seaborn", "shap"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
