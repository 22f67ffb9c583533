"""The fleet report's main path in a second browser. The engine report's is in tests/render/test_browser.py."""

import pytest

from tests.render.fleet.firefox import firefox

SHOWN = (
    "[...document.querySelectorAll('#engines tbody tr')].filter((row) => row.offsetHeight).map((row) => row.dataset.id)"
)


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("profile")) as opened:
        yield opened
    assert opened.errors == []


@pytest.mark.parametrize("width", [390, 1100])
def test_the_fleets_filter_search_and_sort_survive_back(tab, site, width):
    tab.open(site / "index.html", width)
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    tab.click("#counts [value=alert]")
    tab.click("#filters input")
    tab.type("egt")
    tab.click("thead .score button")
    tab.click("[data-id=worse] a")
    tab.wait_for("worse/report.html")
    tab.back()
    tab.wait_for("index.html")
    assert tab.evaluate(SHOWN) == ["booked", "worse", "open", "absent"]
    assert tab.evaluate("document.querySelector('#filters input').value") == "egt"
