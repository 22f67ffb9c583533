"""Standings over several reviews of one engine."""

from dataclasses import replace
from datetime import date
from functools import cache

import msgspec
import pytest

from reportgen.assess.results import Deviation, Event, EventKind, Move, Status
from reportgen.detector.bundle import open_detector
from reportgen.fleet.history import LogEntry, LogEvent
from reportgen.fleet.simulator import EnginePlan, simulate_fleet
from reportgen.forecast.results import Forecast
from reportgen.pipeline.analysis import analyse
from reportgen.resources import DEMO_DETECTOR
from reportgen.review.handling import State, handle
from reportgen.review.memory import Remembered
from reportgen.store.record import Settings


@cache
def engine():
    fleet = simulate_fleet([EnginePlan("E", 200, 30)], seed=1)
    return analyse(fleet, open_detector(DEMO_DETECTOR), Settings()).engines["E"]


def event(first, level="alert", kind="shift", size=6.0, feature="egt", closed=None):
    return Event(EventKind(kind), first, None, closed or 0, (Move(feature, size, size),), Status(level), not closed)


def state(status, *events, deviation=0.0, low=None, is_due=False):
    deviations = (Deviation("egt", 0, deviation, deviation),)
    found = replace(engine().assessment, status=Status(status), events=events, deviations=deviations)
    return State(found, Forecast(low=low), is_due)


def reviews(*states, acknowledged=()):
    """One review every 100 cycles; an acknowledgement is written some days after its review's report."""
    states = [replace(s, assessment=replace(s.assessment, last_cycle=100 * n)) for n, s in enumerate(states, 1)]
    remembered, found = None, []
    for week, now in enumerate(states, 1):
        log = [LogEntry(LogEvent.ACKNOWLEDGED, 100 * n + 50, date(2026, 1, n)) for n in acknowledged if n < week]
        history = replace(engine().scored.history, log=tuple(log))
        handling, remembered = handle(now, history, remembered, lambda held: states[held.seen_cycle // 100 - 1])
        remembered = msgspec.json.decode(msgspec.json.encode(remembered), type=Remembered)
        found.append(":".join(filter(None, (handling.standing, handling.reopened))))
    return found


ALERT = state("alert", event(90))


@pytest.mark.parametrize(
    ("later", "standings"),
    [
        ([state("alert", event(86)), state("alert", event(93))], ["open", "open"]),
        ([state("alert", event(90), event(99))], ["new"]),
        ([state("alert", event(90, closed=120), event(150))], ["new"]),
        ([state("alert", event(90, closed=95), event(98))], ["new"]),
        ([state("watch", event(90, "watch")), ALERT], ["open", "open"]),
        ([state("normal", event(90, closed=150)), state("alert", event(280))], ["quiet", "new"]),
        ([state("alert", event(90), event(150, "normal", "recovery"))], ["open"]),
        ([state("not_assessed")], ["new"]),
    ],
    ids=["start moves", "second", "replaced", "replaced early", "wavers", "returns", "recovery", "lost from view"],
)
def test_an_event_is_new_exactly_once(later, standings):
    assert reviews(ALERT, *later) == ["new", *standings]


def test_a_limit_is_new_when_it_is_due_and_again_when_it_is_passed():
    due, passed = (
        lambda first, level=level: state(level, event(first, level, "limit")) for level in ("watch", "alert")
    )
    assert reviews(due(100), due(200), passed(290), passed(290)) == ["new", "open", "new", "open"]


def test_an_engine_that_falls_silent_and_returns_is_new_once_for_each():
    watch, silent = state("watch", event(90, "watch")), state("not_assessed", event(90, "watch"))
    assert reviews(watch, silent, silent, watch, watch) == ["new", "new", "open", "open", "open"]


@pytest.mark.parametrize(
    ("later", "standing"),
    [
        (state("alert", event(88, size=7), deviation=7.5), "in_hand"),
        (state("watch", event(90, "watch", size=3)), "in_hand"),
        (state("alert", event(90), deviation=10), "new:worse"),
        (state("alert", event(90, feature="oil")), "new:worse"),
        (state("alert", event(90), event(120, "watch")), "new:new_event"),
        (state("alert", event(90), is_due=True), "new:due"),
    ],
    ids=["same", "better", "grows", "spreads", "unseen event", "due"],
)
def test_an_acknowledgement_holds_until_something_is_worse(later, standing):
    assert reviews(ALERT, later, acknowledged=[1]) == ["new", standing]


def test_a_lapsed_acknowledgement_stays_lapsed_until_it_is_renewed():
    worse = state("alert", event(90), deviation=12)
    found = reviews(ALERT, worse, ALERT, worse, worse, acknowledged=[1, 4])
    assert found == ["new", "new:worse", "open:worse", "open:worse", "in_hand"]


def test_an_engine_acknowledged_when_due_is_in_hand_until_it_outflies_that_time():
    due = state("alert", event(90), low=150, is_due=True)
    assert reviews(due, due, due, acknowledged=[1]) == ["new", "in_hand", "new:due"]


def test_an_acknowledgement_does_not_cover_the_next_trouble():
    assert reviews(ALERT, state("normal"), ALERT, ALERT, acknowledged=[1]) == ["new", "quiet", "new", "open"]
