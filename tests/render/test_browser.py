import os
import re
import shutil
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from reportgen.render.language import load_language
from tests import outside
from tests.render import cases
from tests.render.fleet.firefox import firefox

PAGES = ["engines/alert/report.es.html", *(f"engines/{name}/report.html" for name in ("step", "short", "normal"))]
ALERT = "engines/alert/report.html"


@pytest.fixture
def explore(visit):
    def ready(file, *arguments, **options):
        page = visit(file, *arguments, **options)
        page.wait_for_selector("#tip", state="attached")
        return page

    return ready


def place_of(chart, cycle):
    """Where a cycle is on the screen."""
    chart.scroll_into_view_if_needed()
    box, (first, last) = chart.locator("svg").first.bounding_box(), map(float, chart.get_attribute("data-span").split())
    return box["x"] + box["width"] * (cycle - first) / (last - first), box["y"] + box["height"] / 2


def span(page):
    return [int(page.locator(f"input[name={name}]").input_value()) for name in ("from", "to")]


def test_nothing_passes_the_edge_of_a_phone(visit, reports, awkward_reports):
    outside_the_screen = """() => [...document.querySelectorAll("main *:not(svg, path, .scrolls *)")]
        .filter((each) => { const box = each.getBoundingClientRect(); return box.left < 0 || box.right > 390; })
        .map((each) => each.outerHTML.slice(0, 80))"""
    for file in (*(reports / name for name in PAGES), *awkward_reports.glob("engines/*/*.html")):
        page = visit(file, width=390)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, file
        assert page.evaluate(outside_the_screen) == [], file
        assert (
            page.evaluate("document.fonts.ready.then((all) => [...all].map((each) => each.status))") == ["loaded"] * 2
        )


@pytest.mark.parametrize("width", [390, 1100])
def test_axe_finds_nothing_serious(explore, reports, width):
    axe = Path(os.environ.get("REPORTGEN_AXE") or outside.missing("REPORTGEN_AXE is not set")).read_text()
    for name in PAGES[1::2] if width == 390 else PAGES[::2]:
        page = explore(reports / name, width)
        page.locator("figure[tabindex]").first.press("Enter")
        page.evaluate(axe)
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], name


def test_links_lead_round_the_run_without_javascript(visit, reports):
    first, second = (each.folder for each in cases.analysis().ranked[:2])
    page = visit(reports / f"engines/{first}/report.html", 390, java_script_enabled=False)
    assert page.locator("nav a").all_inner_texts() == ["Fleet", f"Next: {second} →", "PDF", "Español"]
    assert all(link.bounding_box()["height"] >= 40 for link in page.locator("nav a").all())
    assert page.locator("#flagged tbody tr:visible").count() == len(cases.engine_case(first).explanations)
    steps = {
        "Next": f"{second}/report.html",
        "Español": f"{second}/report.es.html",
        "Anterior": f"{first}/report.es.html",
    }
    for link, file in steps.items():
        page.get_by_role("link", name=link).click()
        assert page.url == (reports / "engines" / file).as_uri()
    assert page.get_by_role("link", name="PDF").get_attribute("href") == "report.es.pdf"
    page.get_by_role("link", name="Flota").click()
    assert page.url == (reports / "index.es.html").as_uri()


def test_a_page_shows_its_links_only_in_the_runs_folder(visit, reports, tmp_path):
    assert visit(reports / ALERT).get_by_role("link").count() >= 4
    assert visit(Path(shutil.copy(reports / ALERT, tmp_path))).get_by_role("link").count() == 0


@pytest.mark.parametrize("has_touch", [False, True])
def test_pointing_or_tapping_shows_a_flights_raw_and_corrected_readings(explore, reports, has_touch):
    scored, english = cases.engine_case("alert").scored, load_language("en")
    page = explore(reports / ALERT, 390 if has_touch else 1100, has_touch=has_touch)
    chart = page.locator(".chart[data-span]").first
    (page.touchscreen.tap if has_touch else page.mouse.move)(*place_of(chart, 170))
    day, score = english.date(scored.history.date_of(170)), english.significant(scored.scores[169])
    expect(page.locator("#tip p")).to_have_text(f"Cycle 170 · {day} · Score {score}")
    at = 169, scored.features.index(chart.get_attribute("data-series"))
    cells = page.locator("#tip tbody tr").first.locator("td").all_inner_texts()
    raw, corrected = (float(cell.split()[0].replace(",", "").replace("−", "-")) for cell in cells)
    assert raw == pytest.approx(scored.readings[at], rel=1e-5)
    assert corrected == pytest.approx(scored.readings[at] - scored.expected[at], abs=scored.noise[at] / 10)


def test_the_keyboard_steps_chooses_and_zooms(explore, reports):
    page = explore(reports / ALERT)
    page.get_by_role("button", name="Reset").focus()
    start = span(page)
    for key, shown in (("Tab", 193), ("ArrowLeft", 192), ("PageUp", 182), ("Home", start[0]), ("End", 193)):
        page.keyboard.press(key)
        expect(page.locator("#tip p")).to_contain_text(f"Cycle {shown} ")
    page.keyboard.press("Enter")
    assert page.locator("#chosen tbody tr").count() == len(cases.context().features)
    page.keyboard.press("+")
    assert span(page) == [pytest.approx((start[0] + 193) / 2, abs=2), 193]
    page.keyboard.press("Escape")
    assert (span(page), page.locator("#chosen").count()) == (start, 0)


def test_a_drag_or_two_cycles_zoom_every_large_chart(explore, reports):
    page = explore(reports / ALERT)
    large, life = (page.locator(".chart[data-span]").nth(number) for number in (0, 1))
    drawn = large.inner_html()
    page.mouse.move(*place_of(life, 20))
    page.mouse.down()
    page.mouse.move(*place_of(life, 50))
    page.mouse.up()
    assert span(page) == [pytest.approx(20, abs=1), pytest.approx(50, abs=1)]
    page.locator("input[name=from]").fill("31")
    page.locator("input[name=to]").fill("40")
    page.get_by_role("button", name="Zoom").click()
    assert large.locator("path[stroke-linecap]").first.get_attribute("d").count("M") == 10
    page.locator(".chart[data-series='']").first.hover(position={"x": 1, "y": 50})
    expect(page.locator("#tip p")).to_contain_text("Cycle 31 ")
    page.get_by_role("button", name="Reset").click()
    assert large.inner_html() == drawn


def test_choosing_a_flagged_cycle_shows_its_explanation_in_shares(explore, reports):
    case, page = cases.engine_case("alert"), explore(reports / ALERT)
    chosen = case.explanations[1]
    symbol = cases.context().catalogue[chosen.features[chosen.shap.by_feature.argmax()]].symbol
    share = chosen.shap.by_feature.max() / (chosen.score - chosen.base_value)

    def by_chart():
        page.mouse.click(*place_of(page.locator(".chart[data-series='']").first, chosen.cycle))

    for choose in (page.get_by_role("button", name=str(chosen.cycle)).click, by_chart):
        choose()
        expect(page.locator("#chosen")).to_contain_text(re.compile(f"Cycle {chosen.cycle} .*Share of the score’s rise"))
        assert page.locator("#chosen .bars p").first.inner_text() == f"{symbol}\xa0{share:.0%}"
        assert page.locator("#chosen .bars i").first.bounding_box()["width"] > 5
        page.get_by_role("button", name="Close").click()


def test_the_main_paths_in_firefox(reports, tmp_path):
    with firefox(tmp_path) as tab:
        tab.open(reports / ALERT, 390)
        assert any(time.sleep(0.05) or tab.evaluate("!!document.getElementById('tip')") for _ in range(600))
        tab.click(".chart[data-span]")
        assert tab.evaluate("document.querySelector('#chosen p').textContent").startswith("Cycle 16")
        before = tab.evaluate("document.forms[0].from.valueAsNumber")
        tab.evaluate("document.querySelector('figure').focus()")
        tab.type("+")
        assert tab.evaluate("document.forms[0].from.valueAsNumber") > before
        tab.click("nav a")
        tab.wait_for("index.html")
    assert tab.errors == []


def test_awkward_text_stays_text(visit, awkward_reports):
    for file in awkward_reports.rglob("*.html"):
        page = visit(file)
        assert cases.AWKWARD in page.locator("h1").inner_text()
        assert cases.AWKWARD in page.title()
        assert page.locator("#own").count() == 0
