import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.assess.results import Status
from reportgen.fleet.history import Catalogue, Feature
from reportgen.mailing.body import MAX_ROWS, Enclosure, Source, render_mail
from reportgen.mailing.digest import digest_of
from reportgen.store.briefs import Brief
from reportgen.store.record import ChangeRecord, EngineRecord, RemovalsRecord, RunRecord, Settings

TODAY = date(2027, 1, 4)
CATALOGUE = Catalogue((Feature("egt", "EGT", "exhaust gas temperature"),))
BRIEF = Brief("Shift", "N701XA, position 1", "12 Dec 2026", "EGT +20 °C", "14 cycles (9 to 21)", "Borescope it.")
ALL_CLEAR = re.compile("No engine needs|None of")


def engine(name, status="alert", standing="new", due_in=None, **fields):
    if due_in is not None:
        fields |= {"cycles_left": 6 * due_in, "cycles_left_low": 5 * due_in, "due_date": TODAY + timedelta(due_in)}
    return replace(EngineRecord(name, name, status, 99, 80, 0, None, None, False, standing), **fields)


def written(*engines, scope=None, changes=(), brief=BRIEF, language="en"):
    settings, removals = Settings(previous_run_id="before"), (RemovalsRecord(30, "days", 1.7, 0, 3),)
    made = datetime(2027, 1, 4, tzinfo=UTC)
    record = RunRecord(2, "run", "id", made, settings, {}, "", {}, False, None, engines, changes, (), {})
    record = replace(record, removals=removals)
    briefs = {language: {each.engine: brief for each in engines}} if brief else {}
    source = Source(record, briefs, CATALOGUE, {each.engine: TODAY for each in engines}, None, None)
    enclosures = [Enclosure("RG-1", None, "f" * 64, None)]
    return render_mail(source, digest_of(record, scope and frozenset(scope)), language, enclosures, 1, 1)


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def test_the_news_leads_and_hashes_come_last():
    held = engine("HELD", standing="in_hand", note="Booked <b>", noted_by="JO", noted_on=TODAY)
    others = engine("OLD", standing="open"), engine("GONE", standing="removed"), engine("FINE", "normal", "quiet")
    body = written(held, *others, engine("FRESH"), engine("SLIGHT", "watch"))
    assert body.subject.startswith("1 new alert (FRESH); 1 other new finding; 1 alert still open; 1 in hand; 1 removed")
    for text in (body.text, body.html):
        assert in_order(text, "Engine FRESH", "Engine SLIGHT", "Engine OLD", "Engine HELD", "GONE", "f" * 64)
        assert all(phrase in text for phrase in vars(BRIEF).values()) and "FINE" not in text
    assert "Booked <b> (JO, 4 Jan 2027)" in body.text and "Booked &lt;b&gt; (JO" in body.html


def test_the_plan_is_in_order_of_due_date_and_leaves_out_a_removed_engine():
    engines = engine("LATE", due_in=40), engine("SOON", "normal", "quiet", 20), engine("OFF", "alert", "removed", 1)
    vague = (engine(name, "normal", "quiet", cycles_left_low=low) for name, low in (("MAYBE", 80), ("FAR", 125)))
    plan = written(*engines, *vague).text.partition("REMOVAL PLAN")[2]
    assert "MAYBE" in plan and "FAR" not in plan
    plan = written(*engines).text.partition("REMOVAL PLAN")[2]
    assert in_order(plan, "within 30 days: 1.7 (0 to 3)", "SOON", "LATE") and "OFF" not in plan


STATES = st.tuples(st.sampled_from(Status), st.sampled_from([None, "new", "open", "in_hand"]), st.booleans())


def fleet_of(states):
    return [
        engine(f"E{number}", status, "quiet" if status == "normal" else standing, number + 1, is_missing=is_missing)
        for number, (status, standing, is_missing) in enumerate(states)
    ]


@given(st.lists(STATES, min_size=1, max_size=3), st.booleans())
def test_all_clear_is_said_only_when_every_engine_is_there_and_normal(states, is_limited):
    engines = fleet_of(states)
    body = written(*engines, scope=[each.engine for each in engines] if is_limited else None)
    troubled = [each.engine for each in engines if each.status != "normal" or each.is_missing]
    for text in (body.subject, body.text, body.html):
        assert bool(ALL_CLEAR.search(text)) == (not troubled)
    assert all(name in body.text.partition("REMOVAL PLAN")[0] for name in troubled)


@given(st.lists(STATES, min_size=2, max_size=5))
def test_other_engines_change_nothing_for_a_limited_reader(states):
    own, *others = fleet_of(states)
    changes = (ChangeRecord("E1", "cleared", "alert", "normal"), ChangeRecord("E9", "missing", "alert", None))
    body = written(*others, own, scope=["E0"], changes=changes)
    assert body == written(own, scope=["E0"]) and "Expected" not in body.text


@pytest.mark.parametrize("scope", [None, ["LOST"]])
def test_an_engine_that_a_format_1_run_lacks_is_named(scope):
    changes = (ChangeRecord("LOST", "missing", "alert", None),)
    body = written(engine("FINE", "normal", None), changes=changes, scope=scope, brief=None)
    assert "1 engine missing" in body.subject and "LOST: Last known status: Alert" in body.text


@pytest.mark.parametrize(
    ("status", "suspect", "is_named"), [("alert", None, True), ("alert", "egt", False), ("watch", None, False)]
)
def test_without_briefs_a_leading_sensor_is_named_only_if_it_speaks_for_the_status(status, suspect, is_named):
    body = written(engine("E", status, None, leading_feature="egt", suspect_feature=suspect), brief=None)
    assert ("Leading sensor: EGT" in body.text) == is_named and "cycle 80" in body.text


def test_a_large_fleets_body_is_cut_to_what_mail_programs_show_and_keeps_the_news():
    body = written(*(engine(f"E{number}", standing="open", due_in=number) for number in range(300)), engine("FRESH"))
    for text in (body.text, body.html):
        assert "Engine FRESH" in text and re.findall(r"And (\d+) more", text) == [str(301 - MAX_ROWS), "290"]
    assert len(body.html.encode()) < 80_000
