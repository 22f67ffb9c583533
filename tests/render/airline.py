"""Engines in service, scored by a detector that is trained once on the simulated airline."""

from datetime import UTC, datetime
from functools import cache

from reportgen.fleet.datasets.demo import AIRLINE_QUIET_UNTIL, demo_airline
from reportgen.pipeline.analysis import analyse
from reportgen.pipeline.cases import make_context
from reportgen.render.inputs import Look
from reportgen.store.record import Settings
from reportgen.training.options import TrainingOptions
from reportgen.training.train import train_detector
from tests.render import cases


@cache
def detector():
    return train_detector(demo_airline().fleet, TrainingOptions(until=AIRLINE_QUIET_UNTIL))


@cache
def analysed(fleet):
    """None stands for the demo."""
    return analyse(fleet or demo_airline().fleet, detector(), Settings())


def case_in(fleet, name):
    """The context of a run on the fleet, and that engine's case."""
    analysis, settings = analysed(fleet), Settings(formats=("html", "pdf"), languages=("en",))
    context = make_context(analysis, "abcdef012345", datetime(2026, 7, 1, tzinfo=UTC), settings, Look())
    return context, cases.case_of(analysis.engines[name], detector())


@cache
def demo_case(name):
    return case_in(None, name)


def page_in(fleet, name):
    context, case = case_in(fleet, name)
    return cases.page_of(case, context)
