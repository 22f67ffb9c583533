"""The fleet report, collected from the sections beside this file."""

from reportgen.render.fleet_sections.story import FleetStory
from reportgen.render.inputs import FleetCase
from reportgen.render.page import Page
from reportgen.render.report import Report


class FleetView(Report):
    """Each function marked `@view` in this folder is one of its attributes."""


def fleet_view(page: Page, case: FleetCase) -> FleetView:
    return FleetView.of(FleetStory(page, case))
