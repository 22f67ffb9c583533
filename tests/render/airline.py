"""Engines in service, as the cases that their reports are made from."""

from datetime import UTC, datetime
from functools import cache

from reportgen.fleet.datasets.demo import demo_airline
from reportgen.pipeline.analysis import analyse
from reportgen.pipeline.cases import make_context
from reportgen.render.inputs import Look
from reportgen.store.record import Settings
from tests.render import cases

SETTINGS = Settings(formats=("html", "pdf"), languages=("en",))


class Airline:
    def __init__(self, detector):
        self._detector = detector
        self._demo = cache(lambda: analyse(demo_airline().fleet, detector, SETTINGS))

    def demo_case(self, name):
        return self._case(self._demo(), name)

    def case_in(self, fleet, name):
        """The context of a run on the fleet, and that engine's case."""
        return self._case(analyse(fleet, self._detector, SETTINGS), name)

    def page_in(self, fleet, name):
        context, case = self.case_in(fleet, name)
        return cases.page_of(case, context)

    def _case(self, analysis, name):
        context = make_context(analysis, "abcdef012345", datetime(2026, 7, 1, tzinfo=UTC), SETTINGS, Look())
        return context, cases.case_of(analysis.engines[name], self._detector)
