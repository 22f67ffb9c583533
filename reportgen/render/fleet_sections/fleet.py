"""The fleet report, collected from the sections beside this file."""

from reportgen.render.report import Report


class FleetView(Report):
    """Each function marked `@view` in this folder is one of its attributes."""
