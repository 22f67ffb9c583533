"""The reports of an airline's engines."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from reportgen.fleet.simulator import AirlineEngine, Fault, simulate_airline
from reportgen.render.documents import render_engine
from tests import outside
from tests.render import cases
from tests.render.reading import assert_layout_holds, facts, pages, visible_text


def html_of(airline, name):
    context, case = airline.demo_case(name)
    return cases.page_of(case, context)


def test_the_first_page_says_what_an_engineer_acts_on_in_order(airline):
    context, case = airline.demo_case("SIM-201")
    first = pages(render_engine(replace(context, formats=("pdf",)), case)["report.pdf"])[0]
    order = ["Alert · Shift, typical of hot-section damage", "is an inference", "SIM-A1, position 1", "What moved"]
    order += ["Jun 2026 (cycle 528", "Time left", "Next step", "borescope", "Trends", "Whole history"]
    assert re.search(".*".join(map(re.escape, order)), first)
    assert not re.search("Steady|threshold|SIM-202", first)


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("SIM-205", ["Confirm the indication", "No other sensor can vouch", "No other engine on this aircraft moved"]),
        ("SIM-206", ["Watch · Nearing a limit", "to the limit of EGTM", "°C, as read", "What raises the score"]),
        ("SIM-212", ["Alert · Limit passed", "(smoothed), limit 0 °C", "the status does not rest on it"]),
        ("SIM-211", ["(moved from SIM-A7, position 2,", "Moved to SIM-A6, position 1.", "Change of aircraft"]),
        ("SIM-213", ["✓ Normal", "Its last alert ran from", "Core vib +", "Changes are corrected", "Closed at cycle"]),
    ],
)
def test_each_kind_of_event_is_told(airline, name, phrases):
    text = visible_text(html_of(airline, name))
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert not re.search(r"run of high scores|@|\bnan\b| – of the rise|None\b(?!:)", text)


def test_a_sensor_outside_the_score_is_charted_as_read_when_it_moves(airline):
    fleet = simulate_airline([AirlineEngine("own", "T", 1, 3001, 3200)], seed=4).fleet
    history, spare = fleet.histories[0], replace(fleet.catalogue.features[0], name="spare", symbol="Spare", unit="bar")
    values = np.column_stack([history.values, np.where(history.cycles > 3190, 2.01, 4.03)])
    catalogue = replace(fleet.catalogue, features=(*fleet.catalogue.features, replace(spare, description="")))
    histories = (replace(history, values=values),)
    html = airline.page_in(
        replace(fleet, features=(*fleet.features, "spare"), histories=histories, catalogue=catalogue), "own"
    )
    assert facts(html)["What moved"].startswith("Spare −2.0 bar")
    assert re.search(rb'data-series="spare".*?bar, as read', html)


def test_twenty_thousand_flights_make_a_small_page_and_six_sheets(airline, visit, tmp_path):
    plan = AirlineEngine("long", "T", 1, 1, 20_000, 45, (Fault("gas_path", 17_000, 6),), shop_visit=10_000)
    context, case = airline.case_in(simulate_airline([plan], seed=2, missing=0).fleet, "long")
    assert len(case.explanations) > 2500
    files = render_engine(context, case)
    assert len(files["report.html"]) < 2_000_000
    assert len(pages(files["report.pdf"])) <= 6
    assert_layout_holds(files["report.pdf"])
    (tmp_path / "report.html").write_bytes(files["report.html"])
    page = visit(tmp_path / "report.html")
    page.locator("figure[tabindex]").first.press("End")
    assert page.locator("#tip p").inner_text().startswith("Cycle 20000 · 30 Jun 2026")
    assert page.locator("#flagged tbody tr").count() == len(case.explanations)


def test_the_pdfs_meet_both_standards(airline, tmp_path):
    for name, language in (("SIM-201", "es"), ("SIM-206", "en"), ("SIM-213", "es")):
        context, case = airline.demo_case(name)
        pdf = render_engine(replace(context, formats=("pdf",), languages=(language,)), case)["report.pdf"]
        assert_layout_holds(pdf)
        assert (len(pages(pdf)) == 1) == (case.assessment.status == "normal")
        (tmp_path / f"{name}.pdf").write_bytes(pdf)
    command = [outside.program("verapdf"), "--format", "text", *sorted(tmp_path.glob("*.pdf"))]
    verdicts = [line.split() for line in subprocess.run(command, capture_output=True, text=True).stdout.splitlines()]
    assert sorted((each[0], each[-1]) for each in verdicts) == [("PASS", "3a")] * 3 + [("PASS", "ua1")] * 3
