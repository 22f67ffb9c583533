"""The table of engines, used as a reader would in Chromium."""

import os
from pathlib import Path

import pytest

from tests import outside
from tests.render.fleet import review


def shown(page):
    return page.locator("#engines tbody tr:visible th a").all_inner_texts()


def count(page, name):
    return page.locator("#counts").get_by_role("button", name=name)


def sort(page, name):
    page.locator("#engines thead").get_by_role("button", name=name).click()


def test_each_count_filters_to_that_many_engines(visit, site):
    page = visit(site / "index.html")
    for button in page.locator("#counts button").all():
        button.click()
        assert len(shown(page)) == int(button.locator("b").inner_text())
    for name, engines in (("Watch", ["probe", "margin"]), ("Normal", ["130", "7", "30"]), ("Removed", ["off"])):
        count(page, name).click()
        assert shown(page) == engines
    count(page, "Removed").click()
    assert len(shown(page)) == len(review.engines())


def test_filter_search_and_sort_survive_back_and_reload(visit, site):
    page = visit(site / "index.html")
    count(page, "Alert").click()
    page.get_by_label("Find").fill("egt")
    sort(page, "score")
    page.get_by_role("link", name="Removal plan").click()
    page.get_by_role("link", name="worse").click()
    assert page.title() == "An engine"
    for come_back in (page.go_back, page.reload):
        come_back()
        assert shown(page) == ["booked", "worse", "open", "absent"]
        assert count(page, "Alert").get_attribute("aria-pressed") == "true"
        assert page.get_by_label("Find").input_value() == "egt"
        assert page.locator("[aria-sort=descending]").inner_text() == "Trend and score"
        assert page.locator("output").inner_text() == "Shown: 4 / 14"


def test_find_puts_an_id_or_a_tail_first_and_ignores_amounts(visit, site):
    page = visit(site / "index.html")
    for wanted, found in (("30", ["30", "130", "7", "open"]), (" n701xa", ["booked", "130"]), ("61", [])):
        page.get_by_label("Find").fill(wanted)
        assert shown(page) == found


def test_sorting_is_by_value_with_a_faulty_sensors_score_marked_and_set_aside(visit, site):
    page = visit(site / "index.es.html")
    ranked = shown(page)
    sort(page, "puntuación")
    assert shown(page)[:7] == ["booked", "worse", "open", "fan", "off", "absent", "probe"]
    assert page.locator("[data-id=probe] .score").inner_text().split() == ["40,0", "◆", "sospechoso"]
    sort(page, "puntuación")
    assert shown(page)[-2:] == ["booked", "lost"]
    sort(page, "Ciclos restantes")
    assert shown(page)[:4] == ["margin", "130", "7", "30"]
    sort(page, "Motor")
    assert shown(page)[:4] == ["7", "30", "130", "absent"]
    sort(page, "Estado")
    assert shown(page) == ranked


def test_the_table_and_find_are_near_the_top_with_a_trend_in_every_row(visit, site):
    page = visit(site / "index.html")
    assert page.locator("#engines tbody tr").first.bounding_box()["y"] < 750
    assert page.locator("#engines tbody tr svg[role=img]").count() == len(review.engines())
    stops = 0
    while not page.evaluate("document.activeElement.type === 'search'") and stops < 16:
        page.keyboard.press("Tab")
        stops += 1
    assert stops < 16


@pytest.mark.parametrize("name", ["index.html", "index.es.html"])
def test_on_a_phone_everything_fits_and_can_be_tapped(visit, site, name):
    page = visit(site / name, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    boxes = [each.bounding_box() for each in page.locator("main :is(a, button, input)").all()]
    assert len(boxes) > 25
    assert min(min(box["width"], box["height"]) for box in boxes) >= 43


def test_without_javascript_every_row_and_link_is_there_and_no_control_is_dead(visit, site):
    page = visit(site / "index.html", java_script_enabled=False)
    assert len(shown(page)) == len(review.engines())
    assert page.locator("input:visible, button:enabled").count() == 0
    page.get_by_role("link", name="Español").click()
    page.get_by_role("link", name="English").click()
    page.get_by_role("link", name="fan").click()
    assert page.url.endswith("engines/fan/report.html")


@pytest.mark.parametrize("width", [390, 1100])
def test_axe_finds_nothing_serious(visit, site, width):
    page = visit(site / "index.html", width)
    page.evaluate(Path(os.environ.get("REPORTGEN_AXE") or outside.missing("REPORTGEN_AXE is not set")).read_text())
    violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
