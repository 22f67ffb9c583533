import io
from dataclasses import replace

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from reportgen.render.documents import render_engine, render_fleet
from reportgen.render.themes.look import load_look
from tests import outside
from tests.render import cases
from tests.render.airline import Airline


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: its event loop would stop later tests from running their own."""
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


def _write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    """A folder like a run's, with every kind of engine in both languages and formats."""
    folder, context = tmp_path_factory.mktemp("reports"), cases.context(("en", "es"))
    _write(folder, render_fleet(context, cases.fleet_case()))
    for plan in cases.PLANS:
        _write(folder / "engines" / plan.engine, render_engine(context, cases.engine_case(plan.engine)))
    return folder


@pytest.fixture(scope="session")
def awkward_reports(tmp_path_factory):
    """On Letter paper with a logo, where the ids and every text of the look are `cases.AWKWARD`."""
    folder = tmp_path_factory.mktemp("awkward")
    logo = io.BytesIO()
    Image.new("CMYK", (3000, 500), (200, 90, 0, 40)).save(logo, "JPEG")
    (folder / "logo.jpg").write_bytes(logo.getvalue())
    look = load_look(cases.AWKWARD, cases.AWKWARD, cases.AWKWARD, "letter", folder / "logo.jpg")
    context = replace(cases.context(("es",)), look=look)
    fleet = cases.fleet_case(["suspect", "overhauled"])
    _write(folder, render_fleet(context, replace(fleet, engines=tuple(map(cases.renamed, fleet.engines)))))
    for name in ("suspect", "overhauled"):
        _write(folder / "engines" / name, render_engine(context, cases.renamed(cases.engine_case(name))))
    return folder


@pytest.fixture(scope="session")
def airline(airline_detector):
    return Airline(airline_detector)
