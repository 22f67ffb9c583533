from dataclasses import replace

import pytest

from reportgen.assess.outcomes import outcome
from reportgen.assess.results import Episode, Outcome, Status
from reportgen.assess.status import assess_engine
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.simulator import EnginePlan


@pytest.fixture(scope="module")
def scored(detector, fly):
    return score_fleet(detector, fly(EnginePlan("e", life=200, last_cycle=197)))[0]


@pytest.mark.parametrize(
    ("episode", "warning", "false_alerts"),
    [
        (Episode(Status.ALERT, 176, 180, 197, True), 20, 0),
        (Episode(Status.ALERT, 36, 40, 197, True), 160, 1),
        (Episode(Status.ALERT, 126, 130, 150, False), None, 1),
        (Episode(Status.ALERT, 171, 175, 190, False), None, 0),
        (Episode(Status.ALERT, 36, 40, 60, False, closed_by_visit=True), None, 0),
        (Episode(Status.WATCH, 36, 40, 197, True), None, 0),
    ],
)
def test_warning_time_and_false_alerts(scored, detector, episode, warning, false_alerts):
    assessment = replace(assess_engine(scored, detector), episodes=(episode,))
    assert outcome(scored, assessment) == Outcome("e", warning, false_alerts)


def test_no_outcome_without_remaining_life(scored, detector):
    unknown = replace(scored, history=replace(scored.history, remaining_life=None))
    assert outcome(unknown, assess_engine(unknown, detector)) is None


def test_a_prompt_alert_on_an_engine_first_seen_worn_is_not_false(detector, fly):
    (scored,) = score_fleet(detector, fly(EnginePlan("e", life=400, last_cycle=400, first_cycle=370)))
    assert outcome(scored, assess_engine(scored, detector)) == Outcome("e", 17, 0)
