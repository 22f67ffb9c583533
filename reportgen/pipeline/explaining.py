"""Splits the explaining of a fleet into tasks, and joins what they return."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from reportgen.detector.bundle import Detector
from reportgen.explainers.results import Attribution, CycleExplanation
from reportgen.parallel.worker import Failure
from reportgen.pipeline.analysis import Engine
from reportgen.pipeline.tasks import CycleTask, HealthyTask, SampleTask, Window, WindowTask

SAMPLE_SIZE = 100
# Small enough that one engine's many cycles spread over all the cores.
_WINDOWS_PER_TASK = 8

_T = TypeVar("_T", bound=WindowTask)


@dataclass(frozen=True, eq=False)
class Explained:
    cycles: tuple[CycleExplanation, ...] = ()
    healthy_ig: tuple[int | None, Attribution] | None = None


def window_at(engine: Engine, row: int) -> Window:
    return Window(engine.id, int(engine.scored.history.cycles[row]), engine.scored.window_at(row))


def _flagged_windows(engines: Iterable[Engine]) -> list[Window]:
    return [window_at(engine, row) for engine in engines for row in np.flatnonzero(engine.scored.flagged).tolist()]


def _unflagged_rows(engine: Engine) -> list[int]:
    rows: list[int] = np.flatnonzero(np.isfinite(engine.scored.scores) & ~engine.scored.flagged).tolist()
    return rows


def _split(kind: type[_T], windows: list[Window]) -> list[_T]:
    return [kind(windows[first : first + _WINDOWS_PER_TASK]) for first in range(0, len(windows), _WINDOWS_PER_TASK)]


def sample_tasks(engines: Sequence[Engine]) -> list[SampleTask]:
    """The seeded sample of unflagged windows for the fleet's SHAP summary."""
    ends = np.cumsum([len(_unflagged_rows(engine)) for engine in engines])
    picks = np.sort(np.random.default_rng(0).choice(ends[-1], min(SAMPLE_SIZE, ends[-1]), replace=False))
    owners = np.searchsorted(ends, picks, side="right")
    windows = [
        window_at(engines[owner], _unflagged_rows(engines[owner])[pick - ends[owner]])
        for owner, pick in zip(owners, picks, strict=True)
    ]
    return _split(SampleTask, windows)


class Explaining:
    """Holds what the tasks return until an engine is complete."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._results: dict[tuple[type, str, int | None], Any] = {}

    def tasks(self, engines: Sequence[Engine]) -> list[WindowTask]:
        healthy = [self._healthy_window(engine) for engine in engines]
        return [*_split(CycleTask, _flagged_windows(engines)), *_split(HealthyTask, healthy)]

    def accept(self, task: WindowTask, results: list[Any] | Failure) -> None:
        for index, window in enumerate(task.windows):
            result = results if isinstance(results, Failure) else results[index]
            self._results[type(task), window.engine, window.cycle] = result

    def take(self, engine: Engine) -> Explained | Failure:
        cycles = [self._results.pop((CycleTask, engine.id, window.cycle)) for window in _flagged_windows([engine])]
        healthy_cycle = self._healthy_window(engine).cycle
        healthy = self._results.pop((HealthyTask, engine.id, healthy_cycle))
        failure = next((each for each in (*cycles, healthy) if isinstance(each, Failure)), None)
        return failure or Explained(tuple(cycles), (healthy_cycle, healthy))

    def take_sample(self, tasks: Sequence[SampleTask]) -> list[tuple[Window, Any]]:
        windows = (window for task in tasks for window in task.windows)
        sample = [(window, self._results.pop((SampleTask, window.engine, window.cycle))) for window in windows]
        return [(window, cells) for window, cells in sample if not isinstance(cells, Failure)]

    def _healthy_window(self, engine: Engine) -> Window:
        if rows := _unflagged_rows(engine):
            return window_at(engine, rows[int(engine.scored.scores[rows].argmin())])
        return Window(engine.id, None, self._detector.reference[0])
