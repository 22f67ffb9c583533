"""The engine and fleet reports of a run, in each of its languages and formats."""

from collections.abc import Mapping

from reportgen.assess import rules
from reportgen.render.fleet_sections.fleet import FleetView
from reportgen.render.fleet_sections.story import FleetStory
from reportgen.render.inputs import Context, EngineCase, FleetCase
from reportgen.render.language import own_name
from reportgen.render.naming import document_id, file_name
from reportgen.render.page import Page
from reportgen.render.sections.engine import EngineView
from reportgen.render.stamp import engine_stamp, fleet_stamp
from reportgen.render.story.engine import Story

_RULES = {
    "alert": rules.ALERT_RUN,
    "watch": rules.WATCH_RUN,
    "close": rules.CLEAR_RUN,
    "close_watch": rules.WATCH_CLEAR_RUN,
}


def render_engine(context: Context, case: EngineCase) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for language in context.languages:
        name = document_id(context.run_id, case.folder, language)
        page = Page(context, language, name, engine_stamp(name, case.assessment, case.forecast))
        files |= _files(page, EngineView.of(Story(page, case)), case.attachments)
    return files


def render_fleet(context: Context, case: FleetCase) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for language in context.languages:
        name = document_id(context.run_id, None, language)
        page = Page(context, language, name, fleet_stamp(name, (each.assessment for each in case.engines)))
        files |= _files(page, FleetView.of(FleetStory(page, case)), case.attachments)
    return files


def template_for(page: Page, view: EngineView | FleetView, format: str) -> tuple[str, dict[str, object]]:
    engine_file = file_name(False, format, page.language.code, page.context.languages)
    template = "fleet.html" if isinstance(view, FleetView) else "engine.html"
    versions = other_versions(isinstance(view, FleetView), page.language.code, page.context)
    return template, {"report": view, "rules": _RULES, "engine_file": engine_file, "versions": versions}


def other_versions(is_fleet: bool, code: str, context: Context) -> list[tuple[str, str, str | None]]:
    """The file, the name and any other language of a page's PDF and of its translations."""
    languages = context.languages
    pdf = [(file_name(is_fleet, "pdf", code, languages), "PDF", None)] if "pdf" in context.formats else []
    others = (other for other in languages if other != code)
    return [*pdf, *((file_name(is_fleet, "html", c, languages), own_name(c), c.replace("_", "-")) for c in others)]


def _files(page: Page, view: EngineView | FleetView, attachments: Mapping[str, bytes]) -> dict[str, bytes]:
    files = {}
    for format in page.context.formats:
        template, values = template_for(page, view, format)
        name = file_name(isinstance(view, FleetView), format, page.language.code, page.context.languages)
        files[name] = page.pdf(template, attachments, **values) if format == "pdf" else page.html(template, **values)
    return files
