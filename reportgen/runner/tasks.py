"""The units of work that workers are given. Each returns its results; only the driver writes.

Imports wait until a task runs, so that a worker loads TensorFlow or the rendering libraries only if it needs them.
"""

import importlib
from dataclasses import dataclass, replace
from typing import Self

from reportgen.arrays import Floats, Singles
from reportgen.detector.bundle import Detector
from reportgen.explainers.cycle import ScoreEvidence, explain_by_scores
from reportgen.explainers.integrated_gradients import integrated_gradients
from reportgen.explainers.problem import Problem
from reportgen.explainers.results import Attribution
from reportgen.explainers.seeding import rng_for
from reportgen.explainers.shapley import shap_values
from reportgen.render.inputs import Context, EngineCase, FleetCase
from reportgen.runner.worker import Task


@dataclass(frozen=True)
class Shared:
    detector: Detector
    context: Context


@dataclass(frozen=True, eq=False)
class Window:
    engine: str
    cycle: int | None  # None for a reference window
    values: Singles


def problem_of(detector: Detector) -> Problem:
    return Problem(detector.scorer, detector.reference, detector.threshold, detector.features)


@dataclass(frozen=True, eq=False)
class WindowTask(Task):
    windows: list[Window]

    def parts(self) -> list[Self]:
        engines = dict.fromkeys(window.engine for window in self.windows)
        return [replace(self, windows=[each for each in self.windows if each.engine == engine]) for engine in engines]


class GradientTask(WindowTask):
    def run(self, shared: Shared) -> list[Attribution]:
        problem, differentiable = problem_of(shared.detector), shared.detector.differentiable
        return [integrated_gradients(problem, differentiable, window.values) for window in self.windows]


class EvidenceTask(WindowTask):
    def run(self, shared: Shared) -> list[ScoreEvidence]:
        problem = problem_of(shared.detector)
        return [explain_by_scores(problem, each.values, each.engine, each.cycle or 0) for each in self.windows]


class SampleTask(WindowTask):
    def run(self, shared: Shared) -> list[Floats | None]:
        problem = problem_of(shared.detector)
        return [
            shap_values(problem, each.values, rng_for(each.engine, each.cycle or 0, "shap")).cells
            for each in self.windows
        ]


class WarmUpTask(Task):
    """Loads the fleet report's libraries in a worker that would otherwise wait for TensorFlow."""

    def run(self, shared: Shared) -> None:
        for module in ("reportgen.render.documents", "seaborn", "shap"):
            importlib.import_module(module)
        if "pdf" in shared.context.formats:
            from reportgen.render.pdf import require_pango

            require_pango()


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
