import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.assess.episodes import find_episodes
from reportgen.assess.results import Episode, Status
from reportgen.assess.rules import ALERT_RUN, CLEAR_RUN, WATCH_RUN
from reportgen.fleet.history import History

# One character a cycle: flagged, above the watch threshold, low, unscored, and low only once its gap was filled in.
SCORES = {"A": 3.0, "w": 1.5, ".": 0.0, "?": np.nan, "f": 0.0}


def episodes(text, level=Status.ALERT, visits=(), watch_threshold=1.0):
    history = History("e", np.arange(1, len(text) + 1), np.zeros((len(text), 1)), shop_visits=visits)
    scores = np.array([SCORES[mark] for mark in text])
    found = find_episodes(history, scores, np.array([mark not in "?f" for mark in text]), 2.0, watch_threshold)
    return [episode for episode in found if episode.level is level]


def test_the_fifth_flag_in_a_row_raises_an_alert():
    assert episodes("..AAAA.AAAA") == []
    assert episodes("..AAAAA") == [Episode(Status.ALERT, 3, 7, 7, is_open=True)]


def test_an_alert_holds_until_the_tenth_low_cycle():
    assert episodes("AAAAA" + "." * 9)[0].is_open
    assert episodes("AAAAA" + "." * 10) == [Episode(Status.ALERT, 1, 5, 14, is_open=False)]


def test_a_flickering_score_is_one_episode():
    assert episodes("AAAAA" + "......A" * 10) == [Episode(Status.ALERT, 1, 5, 75, is_open=True)]


@pytest.mark.parametrize("mark", "?f")
def test_cycles_without_a_score_of_their_own_clear_nothing(mark):
    assert episodes("AAAAA" + mark * 50)[0].is_open


def test_unscored_cycles_neither_break_nor_delay_a_run():
    assert episodes("AAA???AA")[0].raised_cycle == 7
    assert episodes("A????A") == []


def test_a_watch_opens_sooner_and_outlasts_the_alert():
    text = "..wwwAAAAA" + "w" * 12
    assert episodes(text, Status.WATCH) == [Episode(Status.WATCH, 3, 5, 22, is_open=True)]
    assert not episodes(text)[0].is_open


def test_flags_count_towards_a_watch_whatever_its_threshold():
    assert episodes("AAA", Status.WATCH, watch_threshold=9.0)[0].is_open


def test_a_shop_visit_closes_an_episode_and_breaks_a_run():
    assert episodes("AAAAAAA???", visits=(8,)) == [Episode(Status.ALERT, 1, 5, 7, False, closed_by_visit=True)]
    assert episodes("AAAAAA", visits=(4,)) == []


@given(st.lists(st.tuples(st.sampled_from("Aw.?"), st.integers(1, 12)), min_size=1, max_size=15))
def test_episodes_follow_the_rule_applied_cycle_by_cycle(pieces):
    text = "".join(mark * count for mark, count in pieces)
    found = episodes(text)
    high = low = began = 0
    in_alert = False
    for cycle, mark in enumerate(text, start=1):
        if mark != "?":
            high, low = (high + 1, 0) if mark == "A" else (0, low + 1)
            began = cycle if high == 1 else began
            in_alert = (high >= WATCH_RUN and cycle - began + 1 >= ALERT_RUN) or (in_alert and low < CLEAR_RUN)
            assert in_alert == any(one.raised_cycle <= cycle <= one.last_cycle for one in found)
        assert in_alert == any(one.is_open for one in episodes(text[:cycle]))


def test_a_watch_closes_after_five_low_cycles():
    assert episodes("www....", Status.WATCH)[0].is_open
    assert not episodes("www.....", Status.WATCH)[0].is_open
