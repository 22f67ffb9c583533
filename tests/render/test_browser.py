import os
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests import outside
from tests.render import cases

PAGES = ["index.html", "index.es.html", "engines/alert/report.es.html"]
PAGES += [f"engines/{name}/report.html" for name in ("step", "short", "watch", "normal")]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=outside.program("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test on a console error or on a request for anything but a page that was opened."""
    problems, contexts = [], []

    def open_file(file, width=1100, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        page.goto(file.as_uri())
        return page

    yield open_file
    for context in contexts:
        context.close()
    assert [problem for problem in problems if not problem.startswith("data:")] == []


def column(page, number):
    return page.locator(f"#engines tbody tr:visible > :nth-child({number})").all_inner_texts()


def test_nothing_passes_the_edge_of_a_phone(visit, reports, awkward_reports):
    outside_the_screen = """() => [...document.querySelectorAll("main *:not(svg, path)")]
        .filter((each) => { const box = each.getBoundingClientRect(); return box.left < 0 || box.right > 390; })
        .map((each) => each.outerHTML.slice(0, 80))"""
    for file in (*(reports / name for name in PAGES), *awkward_reports.rglob("*.html")):
        page = visit(file, width=390)
        page.evaluate("document.querySelectorAll('details').forEach((each) => { each.open = true; })")
        assert page.evaluate("document.documentElement.scrollWidth") == 390, file
        assert page.evaluate(outside_the_screen) == [], file
        assert (
            page.evaluate("document.fonts.ready.then((all) => [...all].map((each) => each.status))") == ["loaded"] * 2
        )


@pytest.mark.parametrize("width", [390, 1100])
def test_axe_finds_nothing_serious(visit, reports, width):
    axe = Path(os.environ.get("REPORTGEN_AXE") or outside.missing("REPORTGEN_AXE is not set")).read_text()
    for name in PAGES[1:] if width == 390 else PAGES[::2]:
        page = visit(reports / name, width)
        page.evaluate(axe)
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], name


def test_the_fleet_table_sorts_by_value_not_by_text(visit, reports):
    page = visit(reports / "index.es.html")
    ranked = column(page, 1)
    heading = page.get_by_role("button", name="Última puntuación")
    heading.click()
    scores = [float(text.replace(",", ".")) for text in column(page, 4) if text != "–"]
    assert scores == sorted(scores)
    heading.click()
    assert float(column(page, 4)[0].replace(",", ".")) == max(scores)
    page.get_by_role("button", name="Último ciclo").click()
    assert list(map(int, column(page, 3))) == sorted(plan.last_cycle for plan in cases.PLANS)
    page.get_by_role("button", name="Estado").click()
    assert column(page, 1) == ranked


def test_the_fleet_table_filters(visit, reports):
    page = visit(reports / "index.html")
    page.get_by_label("Status").select_option("not_assessed")
    assert sorted(column(page, 1)) == ["outside", "short", "units"]
    page.get_by_label("Find").fill("SHO")
    assert column(page, 1) == ["short"]
    assert page.locator("output").inner_text() == "Shown: 1 / 12"


def test_links_and_opening_rows_work_without_javascript(visit, reports):
    page = visit(reports / "index.es.html", java_script_enabled=False)
    assert len(column(page, 1)) == len(cases.PLANS)
    assert page.locator("#filters").is_hidden()
    page.locator("#engines").get_by_role("link", name="alert").click()
    assert page.url.endswith("engines/alert/report.es.html")
    bars = page.locator("details").first.locator(".bars i")
    assert bars.first.is_hidden()
    page.locator("summary").first.click()
    assert bars.count() == 9
    assert all(bar.is_visible() for bar in bars.all())


def test_awkward_text_stays_text(visit, awkward_reports):
    for file in awkward_reports.rglob("*.html"):
        page = visit(file)
        assert cases.AWKWARD in page.locator("h1").inner_text()
        assert cases.AWKWARD in page.title()
        assert page.locator("#own").count() == 0
