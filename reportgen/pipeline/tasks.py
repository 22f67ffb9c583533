"""The units of work that workers are given. Each returns its results; only the driver writes.

The driver imports this too, so the rendering libraries wait until a task runs or a worker preloads them.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from reportgen.arrays import Floats, Singles
from reportgen.detector.bundle import Detector
from reportgen.explainers.cycle import explain_window
from reportgen.explainers.findings import Attribution
from reportgen.explainers.methods.integrated_gradients import ig_values
from reportgen.explainers.methods.shap import shap_values
from reportgen.explainers.problem import Problem
from reportgen.explainers.results import CycleExplanation
from reportgen.explainers.seeding import rng_for
from reportgen.parallel.worker import Task
from reportgen.render.inputs import Context, EngineCase, FleetCase


@dataclass(frozen=True)
class Shared:
    detector: Detector
    context: Context


@dataclass(frozen=True, eq=False)
class Window:
    engine: str
    cycle: int | None  # None for a reference window
    values: Singles


def preloads(formats: Sequence[str]) -> list[str]:
    """What every worker will need, imported while the driver reads and scores and the other cores are idle."""
    pdf = ["reportgen.render.pdf.writer"] * ("pdf" in formats)
    return [
        __name__,
        "reportgen.pipeline.judging",
        "numba",
        "scipy.linalg",
        "lime.lime_base",
        "reportgen.render.documents",
        *pdf,
    ]


@cache
def _thread_pools() -> Any:
    """Finding them takes as long as explaining a cycle. Only NumPy's matters, and it is loaded by now."""
    return ThreadpoolController()


def problem_of(detector: Detector, *, by_cell: bool = False) -> Problem:
    return Problem(detector.scorer, detector.reference, detector.threshold, detector.features, by_cell)


@dataclass(frozen=True, eq=False)
class WindowTask(Task):
    windows: Sequence[Window]
    by_cell: bool = False

    def run(self, shared: Shared) -> list[Any]:
        return self.explain(shared.detector)

    def explain(self, detector: Detector) -> list[Any]:
        problem = problem_of(detector, by_cell=self.by_cell)
        # A matrix product's last bit depends on the number of threads, which must change no number.
        with _thread_pools().limit(limits=1):
            return [self._one(problem, window) for window in self.windows]

    @abstractmethod
    def _one(self, problem: Problem, window: Window) -> object: ...


class CycleTask(WindowTask):
    def _one(self, problem: Problem, window: Window) -> CycleExplanation:
        return explain_window(problem, window.values, window.engine, window.cycle or 0)


class LatestTask(CycleTask):
    """The latest cycle of an engine that needs attention, where it is not flagged."""


class HealthyTask(WindowTask):
    def _one(self, problem: Problem, window: Window) -> Attribution:
        return ig_values(problem, window.values)


class SampleTask(WindowTask):
    def _one(self, problem: Problem, window: Window) -> Floats | None:
        return shap_values(problem, window.values, rng_for(window.engine, window.cycle or 0, "shap")).cells


@dataclass(frozen=True, eq=False)
class EngineTask(Task):
    case: EngineCase

    def run(self, shared: Shared) -> dict[str, bytes]:
        from reportgen.render.documents import render_engine

        return render_engine(shared.context, self.case)


@dataclass(frozen=True, eq=False)
class FleetTask(Task):
    case: FleetCase

    def run(self, shared: Shared) -> dict[str, bytes]:
        from reportgen.render.documents import render_fleet

        return render_fleet(shared.context, self.case)
